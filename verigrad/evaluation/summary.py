"""Turns checked attempts into rates. A fault is in no numerator and no denominator."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from verigrad.data.similarity import NearIndex, fingerprint, program_text, shingles
from verigrad.evaluation.attempts import Attempt
from verigrad.evaluation.plan import EvalPlan
from verigrad.evaluation.statistics import pass_at_k, rate
from verigrad.languages.base import Language

VERSION = 1
NEAR_IDENTICAL = 0.9
Test = Callable[[Attempt], bool]


def summarise(attempts: Sequence[Attempt], language: Language, plan: EvalPlan, judged: bool) -> dict[str, Any]:
    samples = [attempt for attempt in attempts if attempt.kind == "sample" and attempt.scored]
    passes = [attempt for attempt in samples if attempt.verdict.passed]
    summary: dict[str, Any] = {
        "version": VERSION,
        "tasks": len({attempt.position for attempt in attempts}),
        "samples_per_task": plan.samples,
        "temperature": plan.temperature,
        "shots": plan.shots,
        "completions": len(attempts),
        "faults": sum(not attempt.scored for attempt in attempts),
        "mean_reward": fmean([a.verdict.reward for a in samples if a.verdict.reward is not None] or [0.0]),
    }
    summary |= _share("pass_at_1", samples, lambda a: a.verdict.passed)
    for k in sorted(set(plan.k) - {1}):
        groups = [group for group in _by_task(samples) if len(group) >= k]
        summary |= rate(f"pass_at_{k}", [pass_at_k(len(g), sum(a.verdict.passed for a in g), k) for g in groups])
    summary |= _protocols(attempts, plan, "", lambda a: a.verdict.passed)
    for status in reversed(language.statuses):
        summary |= _share(f"share_{status}", samples, _has_status(status))
    if {"gold", "diamond"} <= set(language.statuses):
        summary |= _share("gold_or_better", samples, _has_status("gold", "diamond"))
        summary |= _share("gold_diamond_gap", samples, _has_status("gold"))
        summary |= _share(
            "published_diamond", samples, lambda a: bool(a.verdict.details.get("invariant_mutant_killed"))
        )
        summary |= _protocols(attempts, plan, "_diamond", _has_status("diamond"))
    if any("faithful" in attempt.verdict.details for attempt in passes):
        summary |= _share("unchecked_passes", passes, lambda a: a.verdict.details.get("faithful") is None)
    if judged:
        answered = [attempt for attempt in passes if attempt.approved is not None]
        summary["judge_unanswered"] = len(passes) - len(answered)
        summary |= _share("judge_approved", answered, lambda a: bool(a.approved))
        if answered or not passes:
            summary |= _share("judged_pass_at_1", samples, lambda a: bool(a.approved))
    alike = _alike_across_tasks(samples)
    summary |= _share("near_identical", samples, lambda a: id(a) in alike)
    summary |= _share("empty", samples, lambda a: not a.completion.text.strip())
    return summary | _share("truncated", samples, lambda a: a.completion.finish_reason == "length")


def _has_status(*statuses: str) -> Test:
    return lambda attempt: attempt.verdict.status in statuses


def _by_task(attempts: Iterable[Attempt]) -> list[list[Attempt]]:
    groups = defaultdict(list)
    for attempt in attempts:
        groups[attempt.position].append(attempt)
    return list(groups.values())


def _share(name: str, attempts: Sequence[Attempt], test: Test) -> dict[str, float]:
    """Every task weighs the same. The counts are of samples."""
    scores = [fmean(map(test, group)) for group in _by_task(attempts)]
    return rate(name, scores, (sum(map(test, attempts)), len(attempts)))


def _protocols(attempts: Sequence[Attempt], plan: EvalPlan, suffix: str, test: Test) -> dict[str, float]:
    """The share of tasks that each way of using the model solves."""

    def solved(name: str, used: Test) -> dict[str, float]:
        # A task with a fault is left out even if another attempt passed: keeping only those would inflate the rate.
        # Only failed tasks get corrections, so leaving those out would inflate it too.
        tried = _by_task(filter(used, attempts))
        groups = [group for group in tried if all(a.scored or a.kind == "correction" for a in group)]
        return rate(name + suffix, [float(any(map(test, group))) for group in groups])

    def corrected(rounds: int) -> Test:
        start = "greedy" if plan.greedy else "sample"
        return lambda a: (a.kind == start and a.index == 0) or (a.kind == "correction" and a.index <= rounds)

    rates: dict[str, float] = {}
    if plan.greedy:
        rates |= solved("greedy", lambda a: a.kind == "greedy")
    if plan.samples > 1:
        rates |= solved("best_of_n", lambda a: a.kind == "sample")
    if plan.greedy:
        rates |= solved("union", lambda a: a.kind != "correction")
    for rounds in range(1, plan.corrections):
        rates |= solved(f"self_correction_round_{rounds}", corrected(rounds))
    if plan.corrections:
        rates |= solved("self_correction", corrected(plan.corrections))
    return rates


def _program(attempt: Attempt) -> str:
    """Reasoning that differs around the same code does not make another answer."""
    return program_text(attempt.completion.text.rpartition("<code>")[2])


def _alike_across_tasks(samples: Sequence[Attempt]) -> set[int]:
    """The identities of the samples whose program also answers another problem, nearly or exactly."""
    copies = defaultdict(list)
    # The index lists the first of many alike texts, so these must come from many tasks.
    for attempt in sorted(samples, key=lambda a: a.index):
        if (program := _program(attempt)).strip():
            copies[fingerprint(program)].append(attempt)
    groups = list(copies.values())
    problems = [{attempt.task.prompt or attempt.task.id for attempt in group} for group in groups]
    index = NearIndex((shingles(_program(group[0])) for group in groups), NEAR_IDENTICAL)
    alike: set[int] = set()
    for group, own, text in zip(groups, problems, index.texts, strict=True):
        near = (p for p in index.within(set(text)) if len(index.texts[p]) >= NEAR_IDENTICAL * len(text))
        if len(own) > 1 or any(problems[position] != own for position in near):
            alike.update(map(id, group))
    return alike
