"""A short selection from `make chaos`."""

from benchmarks.chaos.scenarios import Runner, Scenario


def test_a_run_that_meets_faults_ends_with_the_weights_of_an_unbroken_one(s3, tmp_path):
    scenario = Scenario([("kill driver", "upload"), ("kill verifier", "verify"), ("S3 outage", "upload")])
    *survived, ending = Runner(tmp_path, s3, steps=12).run("selection", scenario, seed=0)
    assert len(survived) == 3
    assert ending.endswith("same weights as unbroken")
