"""One completion on its way from the model to a verdict."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from verigrad.errors import UserError
from verigrad.evaluation.chat import Completion
from verigrad.evaluation.flow import Flow
from verigrad.languages.base import Language
from verigrad.pool import CannotCheck, VerifierPool
from verigrad.records import FAULT, Task, Verdict
from verigrad.scoring import explain_cut_off

NOT_DRAWN = Completion("not drawn", "error")
NOT_CHECKED = Verdict(FAULT, None, message="not checked")
UNCHECKED = "unchecked"
"""The status of a completion whose task the checker refused."""


@dataclass(slots=True)
class Attempt:
    position: int
    """Its task's place among the tasks."""
    task: Task
    """For a correction, the repair task."""
    completion: Completion = NOT_DRAWN
    kind: str = "sample"
    """`sample`, `greedy` or `correction`."""
    index: int = 0
    """The sample's number from 0, or the round of correction from 1."""
    verdict: Verdict = NOT_CHECKED
    approved: bool | None = None
    """By the model judge."""
    judge_tokens: int = 0
    unchecked: str | None = None
    """Why no verdict on its task can show it solved."""

    @property
    def key(self) -> tuple[int, str, int]:
        return self.position, self.kind, self.index

    @property
    def answered(self) -> bool:
        return self.completion.finish_reason != "error"

    @property
    def scored(self) -> bool:
        return self.verdict.status not in (FAULT, UNCHECKED)

    def repair_task(self) -> Task:
        feedback = self.verdict.message or f"The checker's verdict was: {self.verdict.status}."
        return replace(self.task, broken=self.completion.text, feedback=feedback)

    def row(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "id": self.task.id,
            "position": self.position,
            "kind": self.kind,
            "index": self.index,
            "prompt": self.task.prompt,
            "broken": self.task.broken,
            "feedback": self.task.feedback,
            "completion": self.completion.text,
            "finish_reason": self.completion.finish_reason,
            "tokens": self.completion.tokens,
            "prompt_tokens": self.completion.prompt_tokens,
            "status": verdict.status,
            "passed": verdict.passed,
            "reward": verdict.reward,
            "message": verdict.message,
            "details": verdict.details,
            "unchecked": self.unchecked,
            "judge_approved": self.approved,
            "judge_tokens": self.judge_tokens,
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Attempt":
        """Its task lacks the checker's fields."""
        return cls(
            row["position"],
            Task(row["id"], row["prompt"], broken=row["broken"], feedback=row["feedback"]),
            Completion(row["completion"], row["finish_reason"], row["tokens"], row["prompt_tokens"]),
            row["kind"],
            row["index"],
            Verdict(row["status"], row["reward"], row["passed"], row["message"], row["details"]),
            row["judge_approved"],
            row["judge_tokens"],
        )


def check_in(flow: Flow, pool: VerifierPool, attempt: Attempt, max_tokens: int, checked: Callable[[], None]) -> None:
    """Starts the check of a completion that has just arrived. No answer is a fault."""
    completion = attempt.completion

    def settle(future: Future[Verdict]) -> None:
        limit = min(completion.tokens or max_tokens, max_tokens)  # a server's context may end it sooner
        attempt.verdict = explain_cut_off(verdict_of(future), pool.language, completion.finish_reason, limit)
        checked()

    if attempt.answered:
        flow.after(pool.submit(attempt.task, completion.text), settle)
    else:
        attempt.verdict = Verdict(FAULT, None, message=completion.text)
        checked()


def verdict_of(future: Future[Verdict]) -> Verdict:
    try:
        return future.result()
    except CannotCheck:
        raise
    except UserError as error:
        return Verdict(UNCHECKED, None, message=str(error))


def review(language: Language, attempts: Sequence[Attempt], memory: dict[str, Any]) -> None:
    """Revises the verdicts by what shows only across tasks."""
    scored = [attempt for attempt in attempts if attempt.scored]
    revised = language.review([(attempt.task, attempt.verdict) for attempt in scored], memory)
    for attempt, verdict in zip(scored, revised, strict=True):
        attempt.verdict = verdict
