"""The generated tasks."""

from itertools import combinations

import pytest

from verigrad.data.tla_families import FAMILIES, generate

SPLITS = ("train", "validation", "test")


def numbers(task):
    return tuple(int(part) for part in task.id.split("-") if part.isdigit())


@pytest.mark.parametrize("family", FAMILIES)
def test_references_of_all_sizes_are_paid_as_diamond(checker, family):
    tasks = sorted((task for split in SPLITS for task in generate(split, families=[family])), key=numbers)
    for task in (tasks[step * (len(tasks) - 1) // 4] for step in range(5)):
        verdict = checker.check(task, task.solution)
        assert (verdict.reward, verdict.passed, verdict.details["faithful"]) == (1, True, True), (task.id, verdict)


@pytest.mark.parametrize("family", FAMILIES)
def test_splits_share_no_task_even_under_other_names(family):
    splits = [generate(split, families=[family]) for split in SPLITS]
    assert all(splits)
    for first, second in combinations(splits, 2):
        for key in (numbers, lambda task: task.prompt, lambda task: task.solution):
            assert set(map(key, first)).isdisjoint(map(key, second))
