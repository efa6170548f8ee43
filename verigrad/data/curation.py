"""Makes an SFT corpus: from the solutions that tasks have, or from a model's samples."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from verigrad.data.files import replacing
from verigrad.data.overlap import DropReport
from verigrad.data.similarity import fingerprint, program_text
from verigrad.errors import UserError
from verigrad.evaluation.attempts import Attempt, check
from verigrad.evaluation.chat import Completion, Sampler, build_chat
from verigrad.evaluation.judge import approvals
from verigrad.evaluation.plan import EvalPlan
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.records import Task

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
    for batch in _batches(tasks, max(1, CHECKED_AT_ONCE // plan.samples)):
        chats = [build_chat(language, task, examples) for task in batch]
        drawn = []
        for task, group in zip(
            batch, sampler.sample(chats, plan.samples, plan.temperature, plan.max_tokens), strict=True
        ):
            for number, completion in enumerate(group, 1):
                sample = replace(task, id=f"{task.id}#sample-{number}", solution=completion.text)
                if completion.finish_reason == "error":
                    report.drop(sample, "no answer", completion.text)
                elif completion.finish_reason == "length":
                    report.drop(sample, "cut off")
                else:
                    drawn.append(sample)
        yield _approved(drawn, judge, report) if judge else drawn


def _approved(tasks: list[Task], judge: Sampler, report: DropReport) -> list[Task]:
    opinions = list(zip(tasks, approvals(judge, [(task, task.solution or "") for task in tasks]), strict=True))
    for task, approved in opinions:
        if not approved:
            report.drop(task, "no verdict from the judge" if approved is None else "refused by the judge")
    return [task for task, approved in opinions if approved]


def curate(batches: Iterable[list[Task]], language: Language, pool: VerifierPool, report: DropReport) -> Iterator[Task]:
    """The tasks whose solutions pass, each solution once. A copy that fails shuts out no later one."""
    kept: dict[bytes, str] = {}
    memory: dict[str, Any] = {}
    for batch in batches:
        attempts = [Attempt(i, task, Completion(task.solution or "", "stop")) for i, task in enumerate(batch)]
        check(pool, language, attempts, memory)
        for attempt in attempts:
            task, verdict = attempt.task, attempt.verdict
            # A TLA+ module is a duplicate whatever asked for it. A short sum may well answer two problems.
            context = (task.broken or "") + ("" if language.name == "tla" else task.prompt)
            key = fingerprint(context + program_text(attempt.completion.text))
            if key in kept:
                report.drop(task, "duplicate", kept[key])
            elif verdict.passed:
                kept[key] = task.id
                yield task
            else:
                best = verdict.status == language.statuses[-1]
                report.drop(task, f"{verdict.status}, but no pass" if best else verdict.status, verdict.message[:300])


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
