"""What a checker's faults do to a step's figures and to its run."""

import pytest

from jobs.training.guards import FaultGuard
from jobs.training.measures import sample_measures
from verigrad.errors import UserError
from verigrad.records import FAULT, Group, Sample, Task, Verdict
from verigrad.settings import GrpoSettings


def group_with(faults, passes):
    verdicts = [Verdict(FAULT, None, message="KeyError: bug")] * faults + [Verdict("right", 1.0, True)] * passes
    samples = [Sample([], [], "stop", 0, verdict=verdict, reward=verdict.reward) for verdict in verdicts]
    return [Group(Task("task"), [], samples)]


def test_a_steps_pass_rate_does_not_rise_because_checks_failed():
    row = sample_measures(group_with(3, 1), ["right"], 0, 1.0)
    assert (row["pass_rate"], row["reward"]) == (0.25, 1.0)


def test_many_faults_stop_a_run_and_a_few_do_not():
    guard = FaultGuard("grpo", GrpoSettings())
    for _ in range(30):
        guard.admit(group_with(2, 62))
    FaultGuard("grpo", GrpoSettings()).admit(group_with(2, 2))
    with pytest.raises(UserError, match=r"failed on 78 of the last 640 samples.*KeyError: bug"):
        guard.admit(group_with(60, 4))


def test_a_first_step_of_nothing_but_faults_stops_it():
    with pytest.raises(UserError, match="failed on 4 of the last 4 samples"):
        FaultGuard("grpo", GrpoSettings(max_fault_share=1)).admit(group_with(4, 0))
