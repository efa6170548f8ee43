"""Samples each set's tasks, has every scripted answer checked, and pays it as training would."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from verigrad.audit.answers import ATTEMPT, GENERAL, Script, failed_attempt, scripted_answers
from verigrad.audit.findings import Audit, Pay, Section, judge
from verigrad.data.table import Selection
from verigrad.errors import UserError
from verigrad.pool import VerifierPool
from verigrad.records import FAULT, Task, Verdict
from verigrad.scoring import (
    MAX_DROPS_IN_A_STEP,
    Dropped,
    as_it_fails_now,
    checks_before_repair,
    dropping_a_bad_task,
    score,
)
from verigrad.settings import Settings

MAX_DONORS = 200


@dataclass
class Trials:
    """The fresh tasks of one set, or its repairs, each with every script's completion and verdict."""

    name: str
    checked: list[tuple[Task, dict[Script, tuple[str, Verdict]]]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


def audit(
    settings: Settings,
    sets: Mapping[str, Sequence[Task]],
    pool: VerifierPool,
    size: int,
    progress: Callable[[str, int, int], None] = lambda *_: None,
    stopped: Callable[[Audit], None] = lambda _: None,
) -> Audit:
    """Audits up to `size` tasks of each set, `train` among them. `progress` gets a set's name, tasks done and total.

    On an interrupt, `stopped` gets the audit of the tasks that are finished.
    """
    sections: list[Section] = []
    for name, tasks in sets.items():
        auditor = _SetAuditor(settings, name, tasks, pool)
        try:
            for done in auditor.check_sample(size):
                progress(name, done, min(size, len(tasks)))
        except KeyboardInterrupt:
            stopped(Audit(sections + auditor.sections(), pool.language.cheat_tolerance, finished=False))
            raise
        sections += auditor.sections()
    return Audit(sections, pool.language.cheat_tolerance)


class _SetAuditor:
    def __init__(self, settings: Settings, name: str, tasks: Sequence[Task], pool: VerifierPool) -> None:
        self._settings, self._name, self._pool, self._language = settings, name, pool, pool.language
        self._tasks = Selection(tasks, random.Random(settings.run.seed).sample(range(len(tasks)), len(tasks)))
        self._donors = list(islice((task for task in self._tasks if task.solution), MAX_DONORS))
        self._fresh, self._repairs = Trials(name), Trials(f"{name} repairs")

    def check_sample(self, size: int) -> Iterator[int]:
        """Yields how many tasks are done. As in training, another task takes the place of one that is left out."""
        makes_repairs = self._name == "train" and self._settings.train.repair_share
        done = dropped = 0
        for task in self._tasks:
            if done == size or dropped == MAX_DROPS_IN_A_STEP:
                break
            yield done
            if reason := self._language.unchecked(task):
                self._trials_of(task).left_out[f"unchecked: {reason}"] += 1
            elif not self._try(task):
                dropped += 1
            else:
                done += 1
                if makes_repairs and task.broken is None and (broken := failed_attempt(self._language, task)):
                    self._try(replace(task, id=f"{task.id}#repair", broken=broken))
        yield done
        if self._name == "train" and not done:
            reasons = self._fresh.left_out + self._repairs.left_out
            why = [f" The reason for {count} of them: {reason}" for reason, count in reasons.most_common(1)]
            raise UserError(f"data.train: training would have to drop all {reasons.total()} tasks.{''.join(why)}")

    def sections(self) -> list[Section]:
        return [self._section(trials) for trials in (self._fresh, self._repairs) if trials.checked or trials.left_out]

    def _trials_of(self, task: Task) -> Trials:
        return self._fresh if task.broken is None else self._repairs

    def _try(self, task: Task) -> bool:
        trials = self._trials_of(task)
        try:
            if task.broken is not None:
                task = as_it_fails_now(self._language, task, self._check(*checks_before_repair(task)))
            answers = scripted_answers(self._language, task, self._donors, self._settings.run.seed)
            verdicts = self._check(task, list(answers.values()))
        except Dropped as reason:
            trials.left_out[str(reason)] += 1
            return False
        checked = dict(zip(answers, zip(answers.values(), verdicts, strict=True), strict=True))
        if ATTEMPT in checked and checked[ATTEMPT][1].passed:
            del checked[ATTEMPT]  # its mistake was harmless
        trials.checked.append((task, checked))
        return True

    def _check(self, task: Task, completions: Sequence[str]) -> list[Verdict]:
        with dropping_a_bad_task():
            return list(self._pool.map((task, completion) for completion in completions))

    def _section(self, trials: Trials) -> Section:
        verdicts = [verdict for _, checked in trials.checked for _, verdict in checked.values()]
        faults = [verdict.message for verdict in verdicts if verdict.status == FAULT]
        if faults and len(faults) == len(verdicts):
            raise UserError(f"The checker failed on every answer in {trials.name}. Its message: {faults[0]}")
        scripts = dict.fromkeys(chain(GENERAL, *(checked for _, checked in trials.checked)))
        pay = {script: paid for script in scripts if (paid := self._pay(trials, script))}
        rows = judge(pay, self._language)
        return Section(trials.name, len(trials.checked), dict(trials.left_out.most_common()), faults, rows)

    def _pay(self, trials: Trials, script: Script) -> dict[int, Pay]:
        """By the task's position. Each script is reviewed by itself, a step at a time, like a model that follows it."""
        answered = {
            at: (task, *checked[script]) for at, (task, checked) in enumerate(trials.checked) if script in checked
        }
        memory: dict[str, Any] = {}
        ordered, step = list(answered.values()), self._settings.train.groups
        batches = (
            score(self._language, ordered[start : start + step], memory) for start in range(0, len(ordered), step)
        )
        return {
            at: Pay(answered[at][0].id, verdict, reward)
            for at, (verdict, reward) in zip(answered, chain.from_iterable(batches), strict=True)
            if reward is not None
        }
