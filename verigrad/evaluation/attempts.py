"""One completion on its way from the model to a verdict."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from verigrad.errors import UserError
from verigrad.evaluation.chat import Completion
from verigrad.languages.base import Language
from verigrad.pool import CannotCheck, VerifierPool
from verigrad.records import FAULT, Task, Verdict

UNCHECKED = Verdict(FAULT, None, message="not checked")


@dataclass(slots=True)
class Attempt:
    position: int
    """Its task's place among the tasks."""
    task: Task
    """For a correction, the repair task."""
    completion: Completion
    kind: str = "sample"
    """`sample`, `greedy` or `correction`."""
    index: int = 0
    """The sample's number from 0, or the round of correction from 1."""
    verdict: Verdict = UNCHECKED
    approved: bool | None = None
    """By the model judge."""

    @property
    def scored(self) -> bool:
        return self.verdict.status != FAULT

    def repair_task(self) -> Task:
        feedback = self.verdict.message or f"The checker's verdict was: {self.verdict.status}."
        return replace(self.task, broken=self.completion.text, feedback=feedback)

    def row(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "id": self.task.id,
            "kind": self.kind,
            "index": self.index,
            "prompt": self.task.prompt,
            "broken": self.task.broken,
            "feedback": self.task.feedback,
            "completion": self.completion.text,
            "finish_reason": self.completion.finish_reason,
            "status": verdict.status,
            "passed": verdict.passed,
            "reward": verdict.reward,
            "message": verdict.message,
            "details": verdict.details,
            "judge_approved": self.approved,
        }


def check(pool: VerifierPool, language: Language, attempts: Sequence[Attempt], memory: dict[str, Any]) -> None:
    """Sets each verdict, as revised across tasks. No answer, or a task that cannot be checked, is a fault."""
    futures = [
        None if a.completion.finish_reason == "error" else pool.submit(a.task, a.completion.text) for a in attempts
    ]
    for attempt, future in zip(attempts, futures, strict=True):
        attempt.verdict = _verdict(future) if future else Verdict(FAULT, None, message=attempt.completion.text)
    scored = [attempt for attempt in attempts if attempt.scored]
    revised = language.review([(attempt.task, attempt.verdict) for attempt in scored], memory)
    for attempt, verdict in zip(scored, revised, strict=True):
        attempt.verdict = verdict


def _verdict(future: Future[Verdict]) -> Verdict:
    try:
        return future.result()
    except CannotCheck:
        raise
    except UserError as error:
        return Verdict(FAULT, None, message=str(error))
