"""A recipe's tasks, with the held-out ones kept out of training."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from verigrad.data.files import downloaded_path
from verigrad.data.similarity import fingerprint
from verigrad.data.sources import TaskSource, load_tasks, load_training_tasks
from verigrad.data.table import Selection
from verigrad.errors import UserError
from verigrad.evaluation.chat import pick_examples
from verigrad.languages.base import Language
from verigrad.records import Task
from verigrad.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Datasets:
    train: Sequence[Task]
    solved: Sequence[Task]
    examples: Sequence[Task]
    held_out: dict[str, Sequence[Task]]
    """By split: `validation` and `test`, where the recipe names them."""
    offered: Sequence[Task] = ()
    """The training tasks, with those that `train` leaves out as unchecked."""

    def digests(self) -> dict[str, str]:
        """Of each set's problems and their order, on which a checkpoint's cursor and the scores depend.

        Answers and configurations are left out, so that a wrong one can be mended in mid-run.
        """
        sets = {**self.held_out, "train": self.train, "sft": self.solved}
        return {f"data.{name}": _digest(tasks) for name, tasks in sets.items() if tasks}


def _digest(tasks: Sequence[Task]) -> str:
    digest = hashlib.sha256()
    for task in tasks:
        digest.update(fingerprint(task.prompt + (task.broken or "")))
    return f"{len(tasks):,} tasks with the digest {digest.hexdigest()[:12]}"


def load_datasets(settings: Settings, language: Language, as_in_format_1: bool = False) -> Datasets:
    data = settings.data
    held_out: dict[str, Sequence[Task]] = {}
    if data.validation:
        held_out["validation"] = load_tasks(data.validation, language, "validation")
    if data.test:
        held_out["test"] = load_tasks(data.test, language, "test")

    def for_training(source: TaskSource) -> Sequence[Task]:
        reserved = [task for each in held_out.values() for task in each]
        tasks, report = load_training_tasks(source, language, reserved, as_in_format_1=as_in_format_1)
        log.info("%s: %s", source, report)
        return tasks

    train = for_training(data.train)
    solved: Sequence[Task] = ()
    shots = max(data.shots, settings.eval.shots)
    if settings.sft.steps or shots:
        candidates = for_training(data.sft) if data.sft else train
        solved = Selection(candidates, [index for index, task in enumerate(candidates) if task.solution])
        if not solved:
            raise UserError(f"No task of {data.sft or data.train} has a solution. Name some that do, in data.sft.")
    if settings.train.validate_every:
        _require_some_checked(held_out["validation"], language, "validation")
    return Datasets(_to_sample(train, settings, language), solved, pick_examples(solved, shots), held_out, train)


def check_data_at_hand(settings: Settings, language: Language) -> None:
    """For a dry run, which downloads nothing."""
    source = settings.data.train
    if built_in := source.built_in:
        needed = filter(None, (built_in.splits[source.split_name("train")].origin, built_in.answers))
        is_at_hand = bool(source.path) or all(downloaded_path(origin).exists() for origin in needed)
    else:
        is_at_hand = "://" not in source.source
    if is_at_hand and _samples(settings):
        _to_sample(load_tasks(source, language, "train"), settings, language)


def _samples(settings: Settings) -> bool:
    return bool(settings.train.steps or settings.dpo.steps)


def _to_sample(tasks: Sequence[Task], settings: Settings, language: Language) -> Sequence[Task]:
    """A reward on a task whose meaning cannot be checked would pay for not doing it. SFT may still imitate one."""
    checked = Selection(tasks, [index for index, task in enumerate(tasks) if not language.unchecked(task)])
    if _samples(settings) and len(checked) < len(tasks):
        _require_some_checked(tasks, language, "train")
        reason = next(filter(None, map(language.unchecked, tasks)))
        count = f"{len(tasks) - len(checked):,} of {len(tasks):,}"
        log.warning("%s tasks are left out of GRPO and DPO, since their meaning cannot be checked. %s", count, reason)
    return checked


def _require_some_checked(tasks: Sequence[Task], language: Language, name: str) -> None:
    if all(map(language.unchecked, tasks)):
        raise UserError(f"data.{name}: the meaning of none of its tasks can be checked. {language.unchecked(tasks[0])}")
