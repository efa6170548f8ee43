"""Evaluations inside a real job."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.chaos.language import LetterChecker, Letters
from benchmarks.chaos.testbed import write_recipe
from jobs.model_card import model_card
from jobs.saved_model import find_model
from jobs.subject import Subject
from verigrad.errors import UserError
from verigrad.report.page import render
from verigrad.storage.reader import RunReader


class Picky(LetterChecker):
    def check(self, task, completion):
        if task.id == "held-out":
            raise UserError("Its reference fails.")
        return super().check(task, completion)


class Open(Letters):
    def start_checker(self):
        return Picky(self.options.timeout)

    def blind_answer(self, task):
        return "letters"


def test_they_show_progress_and_cost_and_cope_without_a_pass_rate(ray_cluster, tmp_path):
    write_recipe(tmp_path)
    (tmp_path / "test.jsonl").write_text("\n".join(json.dumps({"prompt": p}) for p in ("Name a bird.", "?" * 200)))
    changes = ["language.name=tests.training.test_evaluations:Open", "data.test=test.jsonl", "train.steps=2"]
    done = subprocess.run(
        [Path(sys.executable).with_name("verigrad"), "train", "recipe.yaml", "run.dir=run", *changes],
        cwd=tmp_path,
        env=os.environ | {"RAY_ADDRESS": ray_cluster.address, "PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "base test samples 4/4" in done.stdout
    assert re.search(r"grpo on the test tasks: pass@1 .*%, a blind script's 100.0%, 2 faults, \d+ tokens", done.stdout)
    assert "grpo on the validation tasks: no pass rate, 1 unchecked tasks" in done.stdout
    assert re.search(r"pass@1 of a blind script +100.0% 2/2", done.stdout)

    run = RunReader(tmp_path / "run")
    base, validation, _ = run.evals()
    samples = list(run.samples())
    assert (base["pass_at_1_total"], validation["pass_at_1"], set(run.models())) == (4, None, {"grpo"})
    assert (
        base["completion_tokens"] == sum(row["tokens"] or 0 for row in samples if row["stage"] == "eval-base-test") > 0
    )
    assert base["seconds"] > 0 and base["prompt_tokens"] > 0
    cut_off = [row for row in samples if row["stage"] == "grpo" and row["finish_reason"] == "length"]
    told = {row["message"] for row in cut_off if not row["passed"]}
    assert told == {"The completion was cut off at the limit of 6 tokens. Use letters."}

    saved = find_model(run.url)
    assert "none: every task is unchecked" in model_card(saved, saved.base_settings({}), False, False)
    assert "unchecked_tasks" in render([run], 10)
    assert Subject(run.url, None, (), 1).language(None).name == "letters"  # an own run needs no --trust
