"""Samples, checks, corrects and judges."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from verigrad.errors import UserError
from verigrad.evaluation.attempts import Attempt, check
from verigrad.evaluation.chat import Sampler, build_chat, pick_examples, sample_or_fault
from verigrad.evaluation.judge import approvals
from verigrad.evaluation.plan import EvalPlan
from verigrad.evaluation.summary import summarise
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.records import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]
    """Flat JSON. Each rate comes with `_count`, `_total`, `_low` and `_high`."""
    samples: list[dict[str, Any]]
    """A JSON row for every completion."""


def evaluate(
    sampler: Sampler,
    pool: VerifierPool,
    language: Language,
    tasks: Sequence[Task],
    plan: EvalPlan,
    examples: Sequence[Task] = (),
    judge: Sampler | None = None,
) -> Evaluation:
    """Prompts show the first `plan.shots` examples that have solutions. Raises UserError if nothing is scored."""
    if not tasks:
        raise UserError("There are no tasks to evaluate.")
    shown = pick_examples(examples, plan.shots)
    memory: dict[str, Any] = {}

    def draw(todo: dict[int, Task], n: int, temperature: float, kind: str, first: int = 0) -> list[Attempt]:
        chats = [build_chat(language, task, shown) for task in todo.values()]
        sample = sampler.sample if kind == "sample" else partial(sample_or_fault, sampler)
        groups = sample(chats, n, temperature, plan.max_tokens) if chats else []
        return [
            Attempt(position, task, completion, kind, index)
            for (position, task), group in zip(todo.items(), groups, strict=True)
            for index, completion in zip(range(first, first + n), group, strict=True)
        ]

    numbered = dict(enumerate(tasks))
    samples = draw(numbered, plan.samples, plan.temperature, "sample")
    greedy = draw(numbered, 1, 0.0, "greedy") if plan.greedy else []
    attempts = samples + greedy
    check(pool, language, attempts, memory)
    if not any(attempt.scored for attempt in samples):
        raise UserError(f"No sample could be checked. The first fault, on {tasks[0].id}: {samples[0].verdict.message}")

    latest = greedy or samples[:: plan.samples]
    for round_number in range(1, plan.corrections + 1):
        repairs = {a.position: a.repair_task() for a in latest if a.scored and not a.verdict.passed}
        latest = draw(repairs, 1, plan.temperature, "correction", round_number)
        check(pool, language, latest, memory)
        attempts += latest

    if judge:
        _judge(judge, [attempt for attempt in attempts if attempt.verdict.passed])
    if faults := [attempt for attempt in attempts if not attempt.scored]:
        first = faults[0]
        log.warning(
            "%d completions have no score. The first, on %s: %s", len(faults), first.task.id, first.verdict.message
        )
    attempts.sort(key=lambda attempt: attempt.position)
    return Evaluation(summarise(attempts, language, plan, judged=judge is not None), [a.row() for a in attempts])


def _judge(judge: Sampler, passes: list[Attempt]) -> None:
    try:
        answers = approvals(judge, [(attempt.task, attempt.completion.text) for attempt in passes])
    except UserError as error:
        log.warning("The judge gave no verdicts, so only the checker's are reported. %s", error)
        return
    for attempt, approved in zip(passes, answers, strict=True):
        attempt.approved = approved
