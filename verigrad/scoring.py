"""How training poses a repair and pays a completion. The audit goes through the same steps."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.pool import CannotCheck
from verigrad.records import FAULT, Task, Verdict

MAX_DROPS_IN_A_STEP = 1000
CUT_OFF = "The completion was cut off at the limit of "


class Dropped(Exception):
    """Why a task cannot be trained on."""


@contextmanager
def dropping_a_bad_task() -> Iterator[None]:
    """Around the wait for a task's verdicts. That no checker can start is no fault of the task's."""
    try:
        yield
    except CannotCheck:
        raise
    except UserError as error:
        raise Dropped(f"not checkable: {error}") from error


def explain_cut_off(verdict: Verdict, language: Language, finish_reason: str, tokens: int) -> Verdict:
    """The checker sees only text, so it blames whatever the token limit left out."""
    if finish_reason != "length" or verdict.status not in language.statuses or language.accepts(verdict):
        return verdict
    return replace(verdict, message=f"{CUT_OFF}{tokens:,} tokens. {verdict.message}".strip())


def checks_before_repair(task: Task) -> tuple[Task, list[str]]:
    """The task from scratch, and what to check on it for `as_it_fails_now`: the broken text, then any solution."""
    return replace(task, broken=None, feedback=None), [task.broken or "", *filter(None, [task.solution])]


def as_it_fails_now(language: Language, task: Task, verdicts: Sequence[Verdict]) -> Task:
    """A repair task with the checker's own message, since a stored label may be out of date."""
    before, *after = verdicts
    if before.passed:
        raise Dropped("not broken")
    if before.status == FAULT or any(each.status == language.statuses[0] for each in after):
        raise Dropped("not checkable: the checker rejects its own fix")
    if (task.feedback or "").startswith(CUT_OFF):  # which the text alone does not show
        return task
    return replace(task, feedback=before.message)


def score(
    language: Language, checked: Sequence[tuple[Task, str, Verdict]], memory: dict[str, Any]
) -> list[tuple[Verdict, float | None]]:
    """For each of a batch's completions, its reviewed verdict and its training reward. A fault has no reward."""
    reviewed = language.review([(task, verdict) for task, _, verdict in checked], memory)
    scores = []
    for (task, completion, _), verdict in zip(checked, reviewed, strict=True):
        reward = None if verdict.status == FAULT else language.reward(task, completion, verdict)
        if not math.isfinite(reward or 0):
            raise UserError(f"{type(language).__name__}.reward gave {reward} on {task.id}. Make it finite.")
        scores.append((verdict, reward))
    return scores
