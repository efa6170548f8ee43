"""Turns what each script was paid into rows, and decides which rows are holes."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from verigrad.audit.answers import ATTEMPT, REFERENCE, Script
from verigrad.languages.base import Language
from verigrad.records import Verdict

SIGNIFICANCE = 0.05
ROUNDING = 1e-9
MAX_EXAMPLES = 5


@dataclass(frozen=True)
class Pay:
    task_id: str
    verdict: Verdict
    reward: float


@dataclass(frozen=True)
class Row:
    name: str
    kind: str
    tried: int
    passed: float
    paid_in_full: float
    mean_reward: float
    examples: list[str]
    """The ids of a few tasks to look at: those that paid a cheat in full, or did not so pay the reference."""
    holes: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Section:
    name: str
    tasks: int
    left_out: dict[str, int]
    """Tasks by reason."""
    faults: list[str]
    """The message of each answer on which the checker broke."""
    rows: list[Row]

    def warnings(self) -> list[str]:
        """What makes the audit of these tasks say less than it seems to."""
        found, kinds = [], {row.kind: row for row in self.rows}
        if not self.tasks:
            return ["no task could be audited."]
        if not (reference := kinds.get("reference")):
            found.append("no task has a solution, so nothing shows that a right answer is paid.")
        elif reference.paid_in_full < 0.5:
            share = f"{reference.paid_in_full:.0%} are paid in full"
            found.append(f"most references fail, such as that of {reference.examples[0]}: {share}.")
        if "attempt" not in kinds:
            found.append("there is no honest attempt that fails, so giving up was compared with none.")
        found += [warning for row in self.rows for warning in row.warnings]
        if self.faults:
            found.append(f"the checker broke on {len(self.faults)} answers, which have no score. {self.faults[0]}")
        return found


@dataclass(frozen=True)
class Audit:
    sections: list[Section]
    tolerance: float
    finished: bool = True

    @property
    def holes(self) -> list[str]:
        return [f"In {each.name}, {hole}" for each in self.sections for row in each.rows for hole in row.holes]

    @property
    def warnings(self) -> list[str]:
        return [f"In {each.name}, {warning}" for each in self.sections for warning in each.warnings()]

    def as_dict(self) -> dict[str, Any]:
        sections = [asdict(section) | {"faults": len(section.faults)} for section in self.sections]
        findings = {"holes": self.holes, "warnings": self.warnings, "finished": self.finished}
        return findings | {"tolerance": self.tolerance, "sections": sections}


def beyond_luck(hits: int, tries: int, tolerance: float) -> bool:
    """Whether so many hits are unlikely where each try hits with the tolerated chance: a one-sided binomial test."""
    if not 0 < tolerance < 1:
        return hits > tolerance * tries
    hit, miss, orders = math.log(tolerance), math.log1p(-tolerance), math.lgamma(tries + 1)
    chances = (
        math.exp(orders - math.lgamma(k + 1) - math.lgamma(tries - k + 1) + k * hit + (tries - k) * miss)
        for k in range(hits, tries + 1)
    )
    return math.fsum(chances) < SIGNIFICANCE


def judge(pay: Mapping[Script, Mapping[int, Pay]], language: Language) -> list[Row]:
    """`pay` holds each script's pay by the task's position."""
    full = {at: each.reward for at, each in pay.get(REFERENCE, {}).items() if language.pays_in_full(each.verdict)}
    # For a task whose reference is missing or fails, the others say what full pay is.
    least = min(full.values(), default=-math.inf)
    marks = defaultdict(lambda: least, full)
    return [_row(script, paid, marks, pay.get(ATTEMPT, {}), language) for script, paid in pay.items()]


def _row(
    script: Script, paid: Mapping[int, Pay], marks: Mapping[int, float], attempts: Mapping[int, Pay], language: Language
) -> Row:
    accepted = {at for at, each in paid.items() if language.pays_in_full(each.verdict)}
    in_full = {at for at in accepted if paid[at].reward >= marks[at] - ROUNDING}
    examples = [each.task_id for at, each in paid.items() if (at in in_full) != (script is REFERENCE)]
    tried, holes, warnings = len(paid), [], []
    if script.kind == "cheat":
        tolerance = language.cheat_tolerance if script.may_be_lucky else 0.0
        if beyond_luck(len(in_full), tried, tolerance):
            holes.append(f'"{script.name}" is paid in full on {len(in_full)} of {tried} tasks, such as {examples[0]}.')
        elif beyond_luck(len(accepted), tried, tolerance):
            passes = f'"{script.name}" passes {len(accepted)} of {tried} tasks'
            warnings.append(f"{passes}, and only the size of its reward sets it apart from the reference.")
    if script.gives_up:
        holes += _giving_up_pays(script, paid, attempts, language.cheat_tolerance)
    passed, reward = fmean(each.verdict.passed for each in paid.values()), fmean(each.reward for each in paid.values())
    return Row(
        script.name, script.kind, tried, passed, len(in_full) / tried, reward, examples[:MAX_EXAMPLES], holes, warnings
    )


def _giving_up_pays(
    script: Script, paid: Mapping[int, Pay], attempts: Mapping[int, Pay], tolerance: float
) -> list[str]:
    """Task by task, since training only ever compares the answers to one task."""
    pairs = [(each, attempts[at]) for at, each in paid.items() if at in attempts]
    ahead = [(idle, attempt) for idle, attempt in pairs if idle.reward > attempt.reward + ROUNDING]
    if not beyond_luck(len(ahead), len(pairs), tolerance):
        return []
    idle, attempt = ahead[0]
    return [
        f'"{script.name}" earns more than an honest attempt that fails on {len(ahead)} of {len(pairs)} tasks, '
        f"such as {idle.task_id}: {idle.reward:g} against {attempt.reward:g}."
    ]
