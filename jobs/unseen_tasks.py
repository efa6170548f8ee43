"""Keeps a run's training tasks out of an evaluation on tasks that its recipe did not hold out."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobs.recipe import validated
from verigrad.data.overlap import without_trained
from verigrad.data.sources import Purpose, TaskSource, load_tasks, load_training_tasks
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.records import Task

OWN_TASKS = "These are the run's own training tasks."


def unseen_tasks(
    tasks: Sequence[Task], tested: TaskSource, recipe: dict[str, Any], language: Language
) -> tuple[Sequence[Task], str | None]:
    """The tasks to score, and what has to be said of their overlap with training. `recipe` is as a run stored it."""
    sources = {
        name: validated(TaskSource, given)
        for name in ("train", "sft", "validation", "test")
        if (given := recipe.get("data", {}).get(name))
    }
    if not sources or tested == sources.get("test"):
        return tasks, None
    trained_on = [sources[name] for name in ("train", "sft") if name in sources]
    if any(_identity(source, "train") == _identity(tested, "test") for source in trained_on):
        return tasks, OWN_TASKS
    held_out: list[Task] = []
    for purpose in ("validation", "test"):
        if purpose in sources:
            with suppress(UserError):  # without them, a few more tasks count as trained on
                held_out += load_tasks(sources[purpose], language, purpose)
    unseen, notes = tasks, []
    for source in trained_on:
        try:
            unseen = without_trained(unseen, load_training_tasks(source, language, held_out)[0], source.templated)
        except UserError as error:
            notes.append(f"Overlap with the run's training tasks could not be checked: {error}")
    if not unseen and any(_place(source) == _place(tested) for source in trained_on):  # as a folder without splits
        return tasks, OWN_TASKS
    if not unseen:
        raise UserError(
            f"The run was trained on every task of {tested}, or on one like it. Name other tasks. "
            f"To score its training tasks, name their own source, {trained_on[0]}."
        )
    if seen := len(tasks) - len(unseen):
        notes.insert(0, f"Left out {seen:,} of {len(tasks):,} tasks, which overlap the run's training tasks.")
    return unseen, " ".join(notes) or None


def _identity(source: TaskSource, purpose: Purpose) -> tuple[str, str | None]:
    place = _place(source)
    if source.built_in:
        return place, source.split_name(purpose)
    return place, None if Path(place).is_file() else source.split or purpose


def _place(source: TaskSource) -> str:
    return source.source if source.built_in else str(Path(source.source).expanduser().resolve())
