"""Rates over tasks, with confidence intervals."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import comb, fsum, sqrt
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)


def pass_at_k(samples: int, passes: int, k: int) -> float:
    """The chance that k of the samples, drawn without replacement, hold a pass (Chen et al. 2021). It is unbiased."""
    return 1 - comb(samples - passes, k) / comb(samples, k)


def interval(scores: Sequence[float], templates: Sequence[Hashable] | None = None) -> tuple[float, float]:
    """A 95% interval for the mean of scores between 0 and 1, one for each task.

    A task's samples are not independent, so the task is the unit. For scores of 0 and 1 this is Wilson's interval.
    Scores in between vary less, and count as so many more yes-or-no trials.
    Nor are tasks of one template independent: where `templates` gives each task's, the template is the unit.
    """
    mean = fsum(scores) / len(scores)
    deviations: dict[Hashable, float] = defaultdict(float)
    for unit, score in zip(templates or range(len(scores)), scores, strict=True):
        deviations[unit] += score - mean
    units, size = len(deviations), len(scores) / len(deviations)
    widest = mean * (1 - mean)
    # One imagined unit of the widest variance keeps a few that happen to agree from giving a narrow interval.
    variance = (fsum((deviation / size) ** 2 for deviation in deviations.values()) + widest) / (units + 1)
    trials = units * widest / variance if widest > 0 else units
    pull = Z_95**2 / trials
    centre = (mean + pull / 2) / (1 + pull)
    reach = Z_95 * sqrt((widest + pull / 4) / trials) / (1 + pull)
    return max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))


def rate(
    name: str,
    scores: Sequence[float],
    counts: tuple[int, int] | None = None,
    templates: Sequence[Hashable] | None = None,
) -> dict[str, float]:
    """A mean over tasks as flat keys, or nothing without tasks. The counts are of tasks, unless others are given."""
    if not scores:
        return {}
    count, total = counts or (round(fsum(scores), 2), len(scores))
    low, high = interval(scores, templates)
    return {
        name: fsum(scores) / len(scores),
        f"{name}_low": low,
        f"{name}_high": high,
        f"{name}_count": int(count) if count == int(count) else count,
        f"{name}_total": total,
    }
