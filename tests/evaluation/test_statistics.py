import random
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verigrad.evaluation.statistics import interval, pass_at_k


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.integers(1, 8))
def test_pass_at_k_is_the_mean_over_all_subsets(passes, k):
    k = min(k, len(passes))
    assert pass_at_k(len(passes), sum(passes), k) == pytest.approx(fmean(map(any, combinations(passes, k))))


@pytest.mark.parametrize(
    ("passes", "tasks", "wilson"), [(9, 30, (0.1666, 0.4788)), (0, 20, (0, 0.1611)), (30, 30, (0.8865, 1))]
)
def test_yes_or_no_scores_give_wilsons_interval(passes, tasks, wilson):
    assert interval([1.0] * passes + [0.0] * (tasks - passes)) == pytest.approx(wilson, abs=1e-4)


@pytest.mark.parametrize(("alpha", "beta"), [(0.1, 0.3), (1, 1), (20, 60), (0.2, 4)])
def test_the_interval_covers_the_truth_when_tasks_differ_in_difficulty(alpha, beta):
    rng, covered = random.Random(0), 0
    for _ in range(600):
        chances = [rng.betavariate(alpha, beta) for _ in range(30)]
        low, high = interval([fmean(rng.random() < chance for _ in range(8)) for chance in chances])
        covered += low <= alpha / (alpha + beta) <= high
    assert 0.92 <= covered / 600 < 1
