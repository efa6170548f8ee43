"""What a real job keeps when a signal or an error stops it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import pytest

from benchmarks.chaos.language import Letters
from benchmarks.chaos.testbed import until, write_recipe
from verigrad.pool.worker import SLICE_SECONDS
from verigrad.records import Verdict
from verigrad.storage.run import RunReader


class Scripted(Letters):
    """Notes each check in its task's folder, where files tell it at which check to stall or to start failing."""

    class Checker:
        breaks: ClassVar[dict] = {}

        def check(self, task, completion):
            folder = Path(task.fields["folder"])
            with (folder / "checks").open("a") as checks:
                print(task.id, file=checks)
            number = len(checks_in(folder))
            while (folder / f"stall-{number}").exists():
                time.sleep(4 * SLICE_SECONDS)  # the checks before it in its batch are reported meanwhile
                (folder / "stalled").touch()
            if (folder / "break").exists() and number > int((folder / "break").read_text()):
                self.breaks.setdefault((task.id, completion), len(self.breaks) % 2)  # the same on a retry
                if self.breaks[task.id, completion]:
                    raise KeyError("bug")
            return Verdict("letters", number % 3, True)

        def close(self):
            pass

    def start_checker(self):
        return self.Checker()


def checks_in(folder):
    return (folder / "checks").read_text().split()


@pytest.fixture
def train(ray_cluster, tmp_path):
    write_recipe(tmp_path)
    for name, prompt in {"train": "Say word {}.", "test": "Name {} birds, please."}.items():
        rows = [{"id": f"{name}-{n}", "prompt": prompt.format(n), "folder": str(tmp_path)} for n in range(12)]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(*overrides, stop_at=None):
        """Returns the status and the output. With `stop_at`, it gets SIGTERM during the check of that number."""
        (tmp_path / "checks").write_text("")
        (tmp_path / "stalled").unlink(missing_ok=True)
        (stall := tmp_path / f"stall-{stop_at}").touch()
        command = [Path(sys.executable).with_name("verigrad"), "train", "recipe.yaml", "run.dir=run", *overrides]
        command += ["language.name=tests.training.test_stops:Scripted", "train.repair_share=0", "eval.samples=1"]
        command += ["train.validate_every=0", "data.validation=null", "run.checkpoint_every=100"]
        environment = os.environ | {"RAY_ADDRESS": ray_cluster.address, "PYTHONPATH": str(Path(__file__).parents[2])}
        with (tmp_path / "log").open("w") as log:
            driver = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log)
        try:
            if stop_at:
                until(lambda: (tmp_path / "stalled").exists() or driver.poll() is not None, "the stalled check")
                driver.terminate()
            return driver.wait(600), (tmp_path / "log").read_text()
        finally:
            driver.kill()
            stall.unlink()

    return run


def test_a_stopped_evaluation_goes_on_from_its_results(train, tmp_path):
    """The base evaluation has 12 checks, the step 16, and the last evaluation 12."""
    job = ("data.test=test.jsonl", "train.steps=1")
    status, shown = train(*job, stop_at=12 + 1)
    assert status == 128 + signal.SIGTERM, shown

    status, shown = train(*job, stop_at=16 + 9)
    assert status == 128 + signal.SIGTERM, shown
    assert "base on the test tasks goes on after 12 saved" in shown
    assert [name.partition("-")[0] for name in checks_in(tmp_path)] == ["train"] * 16 + ["test"] * 9
    finished = set(checks_in(tmp_path)[16:-1])

    status, shown = train(*job)
    assert status == 0, shown
    assert sorted([*finished, *checks_in(tmp_path)]) == sorted(f"test-{n}" for n in range(12))
    run = RunReader(tmp_path / "run")
    assert [(row["stage"], row["pass_at_1_count"]) for row in run.evals()] == [("base", 12), ("grpo", 12)]
    assert sum(row["stage"].startswith("eval") for row in run.samples()) == 24
    assert run.store.keys("evaluating") == []


def test_a_checker_that_raises_on_half_the_answers_stops_the_run_with_its_earlier_steps_kept(train, tmp_path):
    (tmp_path / "break").write_text(str(2 * 16))
    status, shown = train("train.steps=5")
    assert status == 2 and "The checker failed on 8 of the last 48 samples" in shown and "KeyError" in shown, shown
    run = RunReader(tmp_path / "run")
    assert ([each.label for each in run.checkpoints()], len(run.metrics()), run.models()) == (["grpo-000002"], 2, {})
