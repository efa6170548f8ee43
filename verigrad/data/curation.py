"""Makes an SFT corpus: from the solutions that tasks have, or from a model's samples."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from verigrad.data.overlap import DropReport
from verigrad.data.similarity import fingerprint, program_text
from verigrad.errors import UserError
from verigrad.evaluation.attempts import Attempt, review, verdict_of
from verigrad.evaluation.chat import Completion, Sampler, build_chat
from verigrad.evaluation.flow import Ask, Flow
from verigrad.evaluation.judge import ask_judge
from verigrad.evaluation.phase import Phase
from verigrad.evaluation.plan import EvalPlan
from verigrad.pool import VerifierPool
from verigrad.records import Task, Verdict

CHECKED_AT_ONCE = 256
GRACE_SECONDS = 3.0
"""How long a stop waits for the checks of solutions that are at hand."""


class Curator:
    """Hands `keep` each solution that the checker accepts, and the judge if there is one. Use it in a `with` block.

    A solution whose meaning the checker cannot judge is kept too, and marked so.
    """

    def __init__(
        self, pool: VerifierPool, report: DropReport, keep: Callable[[Task], None], judge: Sampler | None = None
    ) -> None:
        self.language, self.report = pool.language, report
        self._pool, self._keep, self._judge = pool, keep, judge
        self._waiting: deque[tuple[Task, Future[Verdict]]] = deque()
        self._kept: dict[bytes, str] = {}
        self._memory: dict[str, Any] = {}

    def offer(self, task: Task) -> None:
        if task.solution:
            self._waiting.append((task, self._pool.submit(task, task.solution)))
        else:
            self.report.drop(task, "no solution")

    def settle(self, at_least: int = 0) -> None:
        """Decides on the solutions whose checks are done, once there are that many. Waits while too many are open."""
        if len(self._waiting) >= CHECKED_AT_ONCE:
            wait([future for _, future in self._waiting])
        if len(self._waiting) < at_least:
            return
        attempts = []
        for _ in range(len(self._waiting)):
            task, future = self._waiting.popleft()
            if future.done():
                attempts.append(Attempt(0, task, Completion(task.solution or "", "stop"), verdict=verdict_of(future)))
            else:
                self._waiting.append((task, future))
        review(self.language, attempts, self._memory)
        accepted = [self._marked(attempt) for attempt in attempts if self._is_accepted(attempt)]
        if self._judge:
            answers = [(task, task.solution or "") for task in accepted if self._is_new(task)]
            ask_judge(self._judge, answers, lambda number, approved, _: self._decide(answers[number][0], approved))
        else:
            for task in accepted:
                self._decide(task, True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        futures = [future for _, future in self._waiting]
        try:
            if not kind:
                wait(futures)
                self.settle()
        finally:
            if self._waiting and not self._judge:  # a judge may take minutes
                done = wait(futures, GRACE_SECONDS).done
                self._waiting = deque(each for each in self._waiting if each[1] in done)
                with suppress(UserError):  # one error is on its way up already
                    self.settle()

    def _is_accepted(self, attempt: Attempt) -> bool:
        verdict = attempt.verdict
        is_underpaid = verdict.passed and not self.language.pays_in_full(verdict)  # SFT would teach the shortcut.
        if attempt.scored and self.language.accepts(verdict) and not is_underpaid:
            return True
        best = verdict.status == self.language.statuses[-1]
        reason = ", but not paid in full" if is_underpaid else ", but no pass" * best
        self.report.drop(attempt.task, verdict.status + reason, verdict.message[:300])
        return False

    def _marked(self, attempt: Attempt) -> Task:
        """Some rules pass a module without comparing it, even where its task has a reference."""
        task = attempt.task
        is_unchecked = self.language.unchecked(task) or attempt.verdict.details.get("faithful", True) is None
        return replace(task, fields=task.fields | {"unchecked": True}) if is_unchecked else task

    def _key(self, task: Task) -> bytes:
        # A TLA+ module is a duplicate whatever asked for it. A short sum may well answer two problems.
        context = (task.broken or "") + ("" if self.language.name == "tla" else task.prompt)
        return fingerprint(context + program_text(task.solution or ""))

    def _is_new(self, task: Task) -> bool:
        if original := self._kept.get(self._key(task)):
            self.report.drop(task, "duplicate", original)
        return not original

    def _decide(self, task: Task, approved: bool | None) -> None:
        if not approved:
            self.report.drop(task, "no verdict from the judge" if approved is None else "refused by the judge")
        elif self._is_new(task):
            self._kept[self._key(task)] = task.id
            self.report.unchecked += task.fields.get("unchecked") is True
            self._keep(task)


def curate(tasks: Sequence[Task], curator: Curator) -> None:
    for task in tasks:
        curator.offer(task)
        curator.settle(CHECKED_AT_ONCE)  # in fixed batches, so that the corpus does not depend on timing


def grow(
    tasks: Sequence[Task],
    curator: Curator,
    sampler: Sampler,
    plan: EvalPlan,
    examples: Sequence[Task],
    progress: Callable[[Phase], None],
) -> None:
    """Offers a copy of each task for each sample, with it as the solution."""
    phase = Phase("samples", len(tasks) * plan.samples)

    def arrived(task: Task, index: int, completion: Completion) -> None:
        phase.done, phase.tokens = phase.done + 1, phase.tokens + (completion.tokens or 0)
        sample = replace(task, id=f"{task.id}#sample-{index + 1}", solution=completion.text)
        if completion.finish_reason == "error":
            curator.report.drop(sample, "no answer", completion.text)
        elif completion.finish_reason == "length":
            curator.report.drop(sample, "cut off")
        else:
            curator.offer(sample)

    def tick() -> None:
        curator.settle()
        phase.passed = curator.report.kept
        progress(phase)

    with Flow(sampler, tick) as flow:
        for position, task in enumerate(tasks):
            chat = build_chat(curator.language, task, examples)
            ask = Ask(chat, plan.samples, plan.temperature, plan.max_tokens, (position,), any_temperature=True)
            flow.draw(ask, partial(arrived, task))
