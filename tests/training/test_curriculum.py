import json

from hypothesis import given
from hypothesis import strategies as st

from jobs.training.curriculum import Curriculum
from verigrad.records import FAULT, Group, Sample, Task, Verdict

TASKS = [Task(str(number), f"problem {number}") for number in range(7)]
FAILED, PASSED = Verdict("silver", 0.1, message="TypeOK is violated"), Verdict("diamond", 1.0, passed=True)


def group_of(task, *verdicts):
    return Group(task, [], [Sample([], [], "stop", 0, verdict.status, verdict) for verdict in verdicts])


def train_on(curriculum, count):
    for _ in range(count):
        draw = curriculum.draw()
        curriculum.offer_repair(draw, group_of(draw.task, PASSED, FAILED))
        curriculum.finish(draw)
        yield draw


def test_each_epoch_has_every_task_once_in_a_new_order():
    drawn = [draw.task.id for draw in train_on(Curriculum(TASKS, seed=0), 14)]
    assert sorted(drawn[:7]) == sorted(drawn[7:]) == [task.id for task in TASKS]
    assert drawn[:7] != drawn[7:]


@given(st.integers(0, 20), st.integers(0, 5))
def test_a_restored_curriculum_reissues_unfinished_draws_and_skips_none(finished, unfinished):
    original = Curriculum(TASKS, 1, None, 0.3, 4)
    list(train_on(original, finished))
    in_flight = [original.draw() for _ in range(unfinished)]
    restored = Curriculum(TASKS, 1, json.loads(json.dumps(original.state())), 0.3, 4)
    assert [restored.draw() for _ in range(unfinished + 9)] == in_flight + [original.draw() for _ in range(9)]


def test_failed_samples_come_back_as_repairs_in_the_set_share():
    repairs = [draw.task for draw in train_on(Curriculum(TASKS, 0, None, 0.25, 4), 40) if draw.task.broken]
    assert [(task.broken, task.feedback) for task in repairs] == [("silver", "TypeOK is violated")] * 10


def test_neither_a_pass_nor_a_fault_is_repaired():
    curriculum = Curriculum(TASKS, 0, None, 1.0, 4)
    draw = curriculum.draw()
    curriculum.offer_repair(draw, group_of(draw.task, PASSED, Verdict(FAULT, None)))
    assert curriculum.draw().task.broken is None
