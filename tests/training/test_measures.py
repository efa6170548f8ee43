from jobs.training.measures import sample_measures
from verigrad.records import FAULT, Group, Sample, Task, Verdict


def test_a_steps_pass_rate_does_not_rise_because_checks_failed():
    verdicts = [Verdict("right", 1.0, passed=True), *[Verdict(FAULT, None)] * 3]
    samples = [Sample([1], [0.0], "stop", 0, verdict=verdict, reward=verdict.reward) for verdict in verdicts]
    row = sample_measures([Group(Task("task"), [], samples)], ["right"], 0, 1.0)
    assert (row["pass_rate"], row["reward"]) == (0.25, 1.0)
