"""Samples, checks, corrects and judges."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from verigrad.errors import UserError
from verigrad.evaluation.attempts import NOT_CHECKED, NOT_DRAWN, UNCHECKED, Attempt, check_in, review, verdict_of
from verigrad.evaluation.chat import Completion, Sampler, build_chat, pick_examples
from verigrad.evaluation.flow import Ask, Flow
from verigrad.evaluation.folder import Results
from verigrad.evaluation.judge import ask_judge
from verigrad.evaluation.phase import Phase
from verigrad.evaluation.plan import EvalPlan
from verigrad.evaluation.summary import summarise
from verigrad.languages.base import Language
from verigrad.pool import CannotCheck, VerifierPool
from verigrad.records import FAULT, Task, Verdict

log = logging.getLogger(__name__)

MAX_FAULT_SHARE = 0.1
FEW_FAULTS = 9
"""More faults than both of these, among the first attempts, stop an evaluation."""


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
    *,
    folder: Results | None = None,
    progress: Callable[[Phase], None] = lambda _: None,
    bears_unanswered: bool = False,
) -> Evaluation:
    """Prompts show the first `plan.shots` examples that have solutions. Raises UserError after many faults.

    An open `folder` gets each result at once, and what it holds already is not done again.
    With `bears_unanswered`, prompts that get no answer still count as failures, but never stop the evaluation.
    """
    if not tasks:
        raise UserError("There are no tasks to evaluate.")
    shown = pick_examples(examples, plan.shots)
    return _Evaluator(sampler, pool, language, plan, shown, folder, progress, bears_unanswered).run(list(tasks), judge)


@dataclass
class _Evaluator:
    sampler: Sampler
    pool: VerifierPool
    language: Language
    plan: EvalPlan
    examples: Sequence[Task]
    folder: Results | None
    progress: Callable[[Phase], None]
    bears_unanswered: bool

    def __post_init__(self) -> None:
        self._started = time.monotonic() - (self.folder.earlier_seconds if self.folder else 0)
        self._unreviewed: dict[tuple[int, str, int], Attempt] = {}
        self._memory: dict[str, Any] = {}

    def run(self, tasks: list[Task], judge: Sampler | None) -> Evaluation:
        plan, numbered = self.plan, list(enumerate(tasks))
        groups = [[Attempt(p, task, index=index) for index in range(plan.samples)] for p, task in numbered]
        if plan.greedy:
            groups += [[Attempt(p, task, kind="greedy")] for p, task in numbered]
        attempts = self._round("samples", groups, first=True)
        unchecked = self._unchecked(tasks, attempts)
        self._require_few_faults(attempts, len(attempts))
        if not self.bears_unanswered and all(a.verdict.status == FAULT for a in attempts if a.kind == "sample"):
            raise UserError(f"No sample could be checked. {_commonest_fault(attempts)}")

        latest = [a for a in attempts if a.index == 0 and a.kind == ("greedy" if plan.greedy else "sample")]
        for number in range(1, plan.corrections + 1):
            failed = [a for a in latest if a.scored and not self.language.accepts(a.verdict)]
            groups = [[Attempt(a.position, a.repair_task(), kind="correction", index=number)] for a in failed]
            latest = self._round(f"correction {number}", groups)
            attempts += latest
        for attempt in attempts:
            attempt.unchecked = unchecked.get(attempt.position)
        if judge:
            self._judge(judge, [attempt for attempt in attempts if self._is_accepted(attempt)])
        blind = self._blind([(position, task) for position, task in numbered if position not in unchecked])

        attempts.sort(key=lambda attempt: attempt.position)
        summary = summarise(attempts, self.language, plan, judge is not None, blind)
        if summary["faults"]:
            log.warning("Faults, which count as failures: %d. %s", summary["faults"], _commonest_fault(attempts))
        if unchecked:
            position = min(unchecked)
            described = f"{len(unchecked):,} of {len(tasks):,} tasks are unchecked, and in no pass rate"
            log.warning("%s. The first, %s: %s", described, tasks[position].id, unchecked[position])
        return Evaluation(summary | {"seconds": round(self._seconds, 3)}, [attempt.row() for attempt in attempts])

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _round(self, name: str, groups: list[list[Attempt]], first: bool = False) -> list[Attempt]:
        """Draws and checks what the folder lacks. The attempts of a group share their prompt."""
        attempts = [attempt for group in groups for attempt in group]
        for attempt in attempts:
            self._restore(attempt)
        try:
            self._complete(Phase(name, len(attempts)), groups, first)
        except UserError as error:
            if first or self.folder or isinstance(error, CannotCheck):
                raise
            for attempt in attempts:  # nothing is saved, so stopping would cost the samples that are already drawn
                if attempt.verdict is NOT_CHECKED:
                    attempt.verdict = Verdict(FAULT, None, message=str(error))
        finally:
            for attempt in attempts:
                if attempt.answered and attempt.verdict is NOT_CHECKED:
                    self._save(attempt)
        copies = list(map(replace, attempts))  # the folder keeps the checker's own verdicts
        review(self.language, copies, self._memory)
        return copies

    def _restore(self, attempt: Attempt) -> None:
        """What has no score is tried again: checked if it has an answer, and else drawn."""
        self._unreviewed[attempt.key] = attempt
        earlier = self.folder.earlier.get(attempt.key) if self.folder else None
        if earlier and earlier.answered and earlier.task.broken == attempt.task.broken:
            attempt.completion = earlier.completion
            if earlier.scored:
                attempt.verdict = earlier.verdict
                attempt.approved, attempt.judge_tokens = earlier.approved, earlier.judge_tokens

    def _complete(self, phase: Phase, groups: list[list[Attempt]], first: bool) -> None:
        faults: list[Attempt] = []
        for attempt in (attempt for group in groups for attempt in group if attempt.scored):
            phase.count(attempt)

        def checked(attempt: Attempt) -> None:
            self._save(attempt)
            phase.count(attempt)
            if first and attempt.verdict.status == FAULT:
                faults.append(attempt)
                self._require_few_faults(faults, phase.total)

        def check(attempt: Attempt) -> None:
            check_in(flow, self.pool, attempt, self.plan.max_tokens, partial(checked, attempt))

        def arrived(lacking: list[Attempt], index: int, completion: Completion) -> None:
            lacking[index].completion = completion
            check(lacking[index])

        self.progress(phase)
        with Flow(self.sampler, partial(self.progress, phase)) as flow:
            for group in groups:
                for attempt in group:
                    if attempt.answered and not attempt.scored:
                        flow.make_room()
                        check(attempt)
                if lacking := [attempt for attempt in group if attempt.completion is NOT_DRAWN]:
                    flow.draw(self._ask(lacking, len(group)), partial(arrived, lacking))

    def _ask(self, lacking: list[Attempt], group_size: int) -> Ask:
        attempt, plan = lacking[0], self.plan
        turn = {"sample": 1, "greedy": 2, "correction": 2 + attempt.index}[attempt.kind]
        # The rest of a group needs a seed of its own, or it would repeat the part that is saved.
        rest = [each.index for each in lacking] if len(lacking) < group_size else []
        temperature = 0.0 if attempt.kind == "greedy" else plan.temperature
        chat = build_chat(self.language, attempt.task, self.examples)
        return Ask(chat, len(lacking), temperature, plan.max_tokens, (turn, attempt.position, *rest))

    def _save(self, attempt: Attempt) -> None:
        if self.folder:
            self.folder.add(attempt, self._seconds)

    def _require_few_faults(self, attempts: Sequence[Attempt], total: int) -> None:
        if len(attempts) <= (limit := max(FEW_FAULTS, MAX_FAULT_SHARE * total)):
            return
        faults = [a for a in attempts if a.verdict.status == FAULT and (a.answered or not self.bears_unanswered)]
        if len(faults) > limit:
            raise UserError(
                f"The evaluation stopped: {len(faults):,} of its {total:,} completions are faults already, so its "
                f"rates would say little. {_commonest_fault(faults)}"
            )

    def _unchecked(self, tasks: list[Task], attempts: list[Attempt]) -> dict[int, str]:
        """The reason for each task that cannot be shown solved, by its position."""
        reasons = {position: why for position, task in enumerate(tasks) if (why := self.language.unchecked(task))}
        refused = [attempt for attempt in attempts if attempt.verdict.status == UNCHECKED]
        at_fault = self._tasks_at_fault(tasks, attempts, {attempt.position for attempt in refused})
        for attempt in refused:
            if attempt.position in at_fault:
                reasons.setdefault(attempt.position, attempt.verdict.message)
            else:
                attempt.verdict = replace(attempt.verdict, status=FAULT)
        return reasons

    def _tasks_at_fault(self, tasks: list[Task], attempts: list[Attempt], refused: set[int]) -> set[int]:
        """Those that the checker refuses whatever the completion. Leaving out any other would raise every rate."""

        def refusing(trials: Iterable[tuple[int, str]]) -> set[int]:
            pending = [(position, self.pool.submit(tasks[position], text)) for position, text in trials]
            return {position for position, trial in pending if verdict_of(trial).status == UNCHECKED}

        always = refusing((position, "") for position in refused - {a.position for a in attempts if a.scored})
        solutions = {position: solution for position in always if (solution := tasks[position].solution)}
        at_fault = refusing(solutions.items())
        # With no right answer to try, a refusal tells of the task only if the checker refuses no mere bad answer.
        if (unsure := always - solutions.keys()) and refused == always and at_fault == solutions.keys():
            solved = {attempt.position for attempt in attempts if attempt.verdict.passed}
            if not refusing((position, "") for position in solved):
                at_fault |= unsure
        return at_fault

    def _is_accepted(self, attempt: Attempt) -> bool:
        return attempt.verdict.passed or (attempt.scored and self.language.accepts(attempt.verdict))

    def _judge(self, judge: Sampler, accepted: list[Attempt]) -> None:
        waiting = [attempt for attempt in accepted if attempt.approved is None]
        phase = Phase("judge", len(accepted), len(accepted) - len(waiting), sum(bool(a.approved) for a in accepted))

        def decided(number: int, approved: bool | None, tokens: int) -> None:
            attempt = waiting[number]
            attempt.approved, attempt.judge_tokens = approved, attempt.judge_tokens + tokens
            self._save(replace(attempt, verdict=self._unreviewed[attempt.key].verdict))
            phase.done, phase.passed, phase.tokens = (
                phase.done + 1,
                phase.passed + bool(approved),
                phase.tokens + tokens,
            )
            self.progress(phase)

        self.progress(phase)
        try:
            ask_judge(judge, [(attempt.task, attempt.completion.text) for attempt in waiting], decided)
        except UserError as error:
            if self.folder:
                raise UserError(f"The judge failed. {error} To finish without it, leave out --judge.") from error
            log.warning("The judge stopped, so some passes have only the checker's verdict. %s", error)

    def _blind(self, tasks: list[tuple[int, Task]]) -> set[int] | None:
        """The tasks that the language's blind script passes. None if it has an answer to none."""
        answers = [(position, task, self.language.blind_answer(task)) for position, task in tasks]
        attempts = [Attempt(p, task, Completion(text, "stop")) for p, task, text in answers if text is not None]
        if not attempts:
            return None
        phase = Phase("blind script", len(attempts))
        with Flow(self.sampler, partial(self.progress, phase)) as flow:
            for attempt in attempts:
                flow.make_room()
                check_in(flow, self.pool, attempt, self.plan.max_tokens, partial(phase.count, attempt))
        review(self.language, attempts, {})
        return {attempt.position for attempt in attempts if attempt.verdict.passed}


def _commonest_fault(attempts: Iterable[Attempt]) -> str:
    faults = [attempt for attempt in attempts if attempt.verdict.status == FAULT]
    message = Counter(attempt.verdict.message for attempt in faults).most_common(1)[0][0]
    first = next(attempt for attempt in faults if attempt.verdict.message == message)
    return f"The commonest cause, as on {first.task.id}: {message}"
