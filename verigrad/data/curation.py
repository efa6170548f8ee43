"""Makes an SFT corpus: from the solutions that tasks have, or from a model's samples."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from verigrad.data.files import replacing
from verigrad.data.overlap import DropReport
from verigrad.data.similarity import fingerprint, program_text
from verigrad.errors import UserError
from verigrad.evaluation.attempts import Attempt, check
from verigrad.evaluation.chat import Completion, Sampler, build_chat
from verigrad.evaluation.flow import Ask, Flow
from verigrad.evaluation.judge import approvals
from verigrad.evaluation.plan import EvalPlan
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.records import Task

log = logging.getLogger(__name__)

CHECKED_AT_ONCE = 256


def _batches(tasks: Sequence[Task], size: int) -> Iterator[Sequence[Task]]:
    return (tasks[start : start + size] for start in range(0, len(tasks), size))


def solutions_of(tasks: Sequence[Task], report: DropReport) -> Iterator[list[Task]]:
    for batch in _batches(tasks, CHECKED_AT_ONCE):
        for task in batch:
            if not task.solution:
                report.drop(task, "no solution")
        yield [task for task in batch if task.solution]


def grow(
    tasks: Sequence[Task],
    language: Language,
    sampler: Sampler,
    plan: EvalPlan,
    report: DropReport,
    examples: Sequence[Task] = (),
    judge: Sampler | None = None,
) -> Iterator[list[Task]]:
    """A copy of each task for each sample, with it as the solution. The judge, if any, sees them before the checker."""
    size = max(1, CHECKED_AT_ONCE // plan.samples)
    drawn: dict[tuple[int, int], Task] = {}

    def arrived(position: int, task: Task, index: int, completion: Completion) -> None:
        sample = replace(task, id=f"{task.id}#sample-{index + 1}", solution=completion.text)
        if completion.finish_reason == "error":
            report.drop(sample, "no answer", completion.text)
        elif completion.finish_reason == "length":
            report.drop(sample, "cut off")
        else:
            drawn[position, index] = sample

    def taken() -> list[Task]:
        return [drawn.pop(key) for key in sorted(drawn)]

    for turn, batch in enumerate(_batches(tasks, size), 1):
        try:
            with Flow(sampler) as flow:
                for position, task in enumerate(batch):
                    sampling = plan.samples, plan.temperature, plan.max_tokens
                    ask = Ask(build_chat(language, task, examples), *sampling, (turn, position), any_temperature=True)
                    flow.draw(ask, partial(arrived, position, task))
        except (UserError, KeyboardInterrupt):
            if not judge:  # a stop does not wait for more requests
                yield taken()
            raise
        yield _approved(taken(), judge, report) if judge else taken()
        log.info("Sampled %d of %d tasks, and kept %d samples.", min(turn * size, len(tasks)), len(tasks), report.kept)


def _approved(tasks: list[Task], judge: Sampler, report: DropReport) -> list[Task]:
    opinions = list(zip(tasks, approvals(judge, [(task, task.solution or "") for task in tasks]), strict=True))
    for task, approved in opinions:
        if not approved:
            report.drop(task, "no verdict from the judge" if approved is None else "refused by the judge")
    return [task for task, approved in opinions if approved]


def curate(batches: Iterable[list[Task]], language: Language, pool: VerifierPool, report: DropReport) -> Iterator[Task]:
    """The tasks whose solutions pass, each solution once. A copy that fails shuts out no later one.

    Where a task is unchecked, a solution that the checker accepts is kept, and marked so.
    """
    kept: dict[bytes, str] = {}
    for attempt in _checked(batches, language, pool):
        task, verdict = attempt.task, attempt.verdict
        # A TLA+ module is a duplicate whatever asked for it. A short sum may well answer two problems.
        context = (task.broken or "") + ("" if language.name == "tla" else task.prompt)
        key = fingerprint(context + program_text(attempt.completion.text))
        if key in kept:
            report.drop(task, "duplicate", kept[key])
        elif verdict.passed:
            kept[key] = task.id
            yield task
        elif attempt.scored and language.accepts(verdict) and language.unchecked(task):
            kept[key] = task.id
            report.unchecked += 1
            yield replace(task, fields=task.fields | {"unchecked": True})
        else:
            best = verdict.status == language.statuses[-1]
            report.drop(task, f"{verdict.status}, but no pass" if best else verdict.status, verdict.message[:300])


def _checked(batches: Iterable[list[Task]], language: Language, pool: VerifierPool) -> Iterator[Attempt]:
    memory: dict[str, Any] = {}
    for batch in batches:
        attempts = [Attempt(i, task, Completion(task.solution or "", "stop")) for i, task in enumerate(batch)]
        try:
            check(pool, language, attempts, memory)
        except KeyboardInterrupt:
            yield from (attempt for attempt in attempts if attempt.scored)
            raise
        yield from attempts


def write_tasks(path: Path, tasks: Iterable[Task], report: DropReport) -> None:
    """As JSONL that loads to the same tasks. If making them fails or is interrupted, those made so far are kept."""
    report.kept = 0
    failure: BaseException | None = None
    with replacing(path) as draft:
        with draft.open("w", encoding="utf-8") as file:
            try:
                for task in tasks:
                    parts = {name: getattr(task, name) for name in ("id", "prompt", "solution", "broken", "feedback")}
                    row = {name: value for name, value in parts.items() if value is not None}
                    file.write(json.dumps(row | {k: v for k, v in task.fields.items() if k not in row}) + "\n")
                    report.kept += 1
            except (UserError, KeyboardInterrupt) as error:
                failure = error
        if not report.kept:
            raise failure or UserError(f"No task is left, so {path} was not written. {report}")
    if failure:
        raise UserError(f"Stopped early, with {report.kept:,} tasks saved in {path}. {failure}") from failure
