"""Turns checked attempts into rates. A fault stays in the denominator, so it can never raise one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from verigrad.data.columns import template_of
from verigrad.data.similarity import NearIndex, fingerprint, program_text, shingles
from verigrad.evaluation.attempts import UNCHECKED, Attempt
from verigrad.evaluation.plan import EvalPlan
from verigrad.evaluation.statistics import pass_at_k, rate
from verigrad.languages.base import Language

VERSION = 2
NEAR_IDENTICAL = 0.9
Test = Callable[[Attempt], bool]


def summarise(
    attempts: Sequence[Attempt], language: Language, plan: EvalPlan, judged: bool, blind: Collection[int] | None
) -> dict[str, Any]:
    """`blind` has the positions of the tasks that the language's blind script passes, if it has one."""
    refused = {a.position for a in attempts if a.unchecked and a.verdict.status == UNCHECKED}
    with_status = [attempt for attempt in attempts if attempt.position not in refused]
    checked = [attempt for attempt in attempts if not attempt.unchecked]
    samples, checked_samples = _samples(with_status), _samples(checked)
    passes = [attempt for attempt in checked_samples if attempt.verdict.passed]
    rewards = [attempt.verdict.reward for attempt in samples if attempt.verdict.reward is not None]
    summary: dict[str, Any] = {
        "version": VERSION,
        "tasks": len({attempt.position for attempt in attempts}),
        "unchecked_tasks": len({attempt.position for attempt in attempts if attempt.unchecked}),
        "samples_per_task": plan.samples,
        "temperature": plan.temperature,
        "shots": plan.shots,
        "completions": len(attempts),
        "faults": sum(not (a.scored or a.position in refused) for a in attempts),
        "mean_reward": fmean(rewards) if rewards else None,
        "pass_at_1": None,
    }
    summary |= _share("pass_at_1", checked_samples, lambda a: a.verdict.passed)
    if blind is not None:
        summary |= _over_tasks("blind_pass_at_1", checked_samples, lambda group: group[0].position in blind)
    for k in sorted(set(plan.k) - {1}):
        summary |= _over_tasks(f"pass_at_{k}", checked_samples, partial(_pass_at, k))
    summary |= _protocols(checked, plan, "", lambda a: a.verdict.passed)
    examined = [attempt for attempt in passes if attempt.verdict.details.get("computed") is not None]
    summary |= _share("computed", examined, lambda a: bool(a.verdict.details["computed"]))
    for status in reversed(language.statuses):
        summary |= _share(f"share_{status}", samples, _has_status(status))
    if {"gold", "diamond"} <= set(language.statuses):
        summary |= _share("gold_or_better", samples, _has_status("gold", "diamond"))
        summary |= _share("gold_diamond_gap", samples, _has_status("gold"))
        summary |= _share(
            "published_diamond", samples, lambda a: bool(a.verdict.details.get("invariant_mutant_killed"))
        )
        summary |= _protocols(with_status, plan, "_diamond", _has_status("diamond"))
    if any("faithful" in attempt.verdict.details for attempt in passes):
        summary |= _share("unchecked_passes", passes, lambda a: a.verdict.details.get("faithful") is None)
    if judged:
        accepted = [a for a in samples if a.verdict.passed or (a.scored and language.accepts(a.verdict))]
        answered = [attempt for attempt in accepted if attempt.approved is not None]
        summary["judge_unanswered"] = len(accepted) - len(answered)
        summary["judge_tokens"] = sum(attempt.judge_tokens for attempt in attempts)
        summary |= _share("judge_approved", answered, lambda a: bool(a.approved))
        if answered or not accepted:
            summary |= _share("judged_pass_at_1", checked_samples, lambda a: a.verdict.passed and bool(a.approved))
    texts = [attempt for attempt in _samples(attempts) if attempt.answered]
    alike = _alike_across_tasks(texts)
    summary |= _share("near_identical", texts, lambda a: id(a) in alike)
    summary |= _share("empty", texts, lambda a: not a.completion.text.strip())
    summary |= _share("truncated", texts, lambda a: a.completion.finish_reason == "length")
    summary["prompt_tokens"] = _known_sum(attempt.completion.prompt_tokens for attempt in attempts)
    summary["completion_tokens"] = _known_sum(attempt.completion.tokens for attempt in attempts)
    return summary


def _samples(attempts: Iterable[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.kind == "sample"]


def _known_sum(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _has_status(*statuses: str) -> Test:
    return lambda attempt: attempt.verdict.status in statuses


def _pass_at(k: int, samples: list[Attempt]) -> float:
    return pass_at_k(len(samples), sum(attempt.verdict.passed for attempt in samples), k)


def _over_tasks(
    name: str,
    attempts: Iterable[Attempt],
    score: Callable[[list[Attempt]], float],
    counts: tuple[int, int] | None = None,
) -> dict[str, float]:
    """The mean of a score of each task's attempts."""
    groups = defaultdict(list)
    for attempt in attempts:
        groups[attempt.position].append(attempt)
    templates = [template_of(group[0].task) or position for position, group in groups.items()]
    return rate(name, list(map(score, groups.values())), counts, templates)


def _share(name: str, attempts: Sequence[Attempt], test: Test) -> dict[str, float]:
    """Every task weighs the same. The counts are of samples."""
    return _over_tasks(name, attempts, lambda group: fmean(map(test, group)), (sum(map(test, attempts)), len(attempts)))


def _protocols(attempts: Sequence[Attempt], plan: EvalPlan, suffix: str, test: Test) -> dict[str, float]:
    """The share of tasks that each way of using the model solves."""

    def solved(name: str, used: Test) -> dict[str, float]:
        return _over_tasks(name + suffix, filter(used, attempts), lambda group: any(map(test, group)))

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
