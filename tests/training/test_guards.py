"""A run that goes wrong stops with the cause, and one that is made longer stays comparable."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

from benchmarks.chaos.language import Letters
from benchmarks.chaos.testbed import write_recipe
from jobs.training.guards import IdleGuard
from learners.schedule import continued_rate, held_rate
from tests.tiny import tiny_tokenizer
from verigrad.pool import VerifierPool
from verigrad.records import FAULT, Task, Verdict
from verigrad.settings import GrpoSettings
from verigrad.storage.run import RunReader


class Buggy(Letters):
    class Checker:
        def check(self, task, completion):
            return [Verdict("noise", len(completion))][len(completion) % 2]

        def close(self):
            pass

    def start_checker(self):
        return self.Checker()


@pytest.fixture
def train(ray_cluster, tmp_path):
    write_recipe(tmp_path)

    def run(*overrides, status=0):
        command = [Path(sys.executable).with_name("verigrad"), "train", "recipe.yaml", "data.test=held-out.jsonl"]
        environment = os.environ | {"RAY_ADDRESS": ray_cluster.address, "PYTHONPATH": str(Path(__file__).parents[2])}
        done = subprocess.run([*command, *overrides], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def greedy_text(folder):
    tokenizer, model = tiny_tokenizer(), transformers.AutoModelForCausalLM.from_pretrained(folder)
    chat = [{"role": "user", "content": "Anything else?"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    with torch.no_grad():
        ids = model.generate(**prompt, max_new_tokens=6, do_sample=False)[0, prompt["input_ids"].shape[1] :]
    return tokenizer.decode(ids, skip_special_tokens=True)


def test_a_longer_run_loses_nothing_and_a_run_from_it_says_so(train, tmp_path):
    first = ("run.dir=mové", "train.schedule=linear", "train.learning_rate=0.02", "eval.samples=1")
    train(*first, "train.steps=2")
    earlier = RunReader(tmp_path / "mové").models()["grpo"].checksums
    shown = train(*first, "train.steps=5", "eval.temperature=0")
    run = RunReader(tmp_path / "mové")
    assert run.models()["grpo-000002"].checksums == earlier != run.models()["grpo"].checksums
    assert [row["learning_rate"] for row in run.metrics()] == pytest.approx([0.02, 0.01, 0.01, 0.008, 0.004])
    scored = [(row["stage"], row["split"], row["step"]) for row in run.comparable_evals()]
    assert scored[:3] == [("base", "test", 0), ("grpo", "test", 2), ("grpo", "validation", 2)]
    assert "at temperature 0" in shown and "grpo step 2 " in shown
    texts = {(row["stage"], row["step"]): row["completion"] for row in run.samples()}
    base, trained = greedy_text(tmp_path / "model"), greedy_text(tmp_path / "mové/models/grpo-000002")
    assert texts["eval-base-test", 0] == base != trained == texts["eval-grpo-test", 2]

    cut_off = ("train.mask_cut_off=true", "rollout.ignore_stop=true", "train.loss.kl_weight=0.1")
    idle = ("run.dir=idle", "train.start=mové/models/grpo", "train.steps=30", "train.max_idle_steps=3", *cut_off)
    shown = train(*idle, status=2)
    assert "no update in 3 steps. 100% of the completions were cut off" in shown and "Finished" not in shown
    run = RunReader(tmp_path / "idle")
    assert (run.evals()[0]["stage"], run.checkpoints()[-1].label, run.models()) == ("start", "grpo-000003", {})
    assert "equal rewards" not in {row["reason"] for row in run.tasks()}
    shutil.copytree(tmp_path / "mové/models/grpo-000002", tmp_path / "mové/models/grpo", dirs_exist_ok=True)
    assert "train.start has changed" in train(*idle, status=2)


def test_dpo_stops_at_a_gap_without_keeping_the_step(train, tmp_path):
    shown = train("dpo.steps=2", "dpo.groups=2", "dpo.max_logprob_gap=1e-12", "train.validate_every=0", status=2)
    assert "dpo.max_logprob_gap allows" in shown
    assert RunReader(tmp_path / "runs/recipe").metrics("dpo") == []


def test_a_checkers_bug_is_logged_once(caplog):
    with VerifierPool(Buggy(), 1) as pool:
        verdicts = list(pool.map((Task("task"), "x" * length) for length in range(20)))
    assert [verdict.status for verdict in verdicts] == ["noise", FAULT] * 10
    assert len(caplog.records) == 1 and "IndexError" in caplog.text


@pytest.mark.parametrize(
    ("history", "settings", "cause"),
    [
        ("-" * 9, {}, None),
        ("-" * 10, {}, r"in 10 steps\. .* equal rewards \(100% noise\)\. Warm"),
        ("--", {"steps": 2}, "in 2 steps"),
        ("+" * 10, {}, "already solves"),
        ("u" + "-" * 10, {}, "in its last 10 steps"),
        ("u" + "-" * 10, {"steps": 11}, None),
        ("u" + "+" * 20, {}, None),
        ("-" * 9 + "u" + "-" * 9, {}, None),
        ("-" * 30, {"max_idle_steps": 0}, None),
    ],
)
def test_steps_without_an_update(history, settings, cause):
    """`u` is an update, and `+` and `-` are steps in which every sample passes or fails."""
    rows = [
        {"step": step, "grad_norm": 1.0 if kind == "u" else None, "pass_rate": float(kind == "+")}
        | {"status_shares": {"noise": 1.0}, "skipped_groups": 4}
        for step, kind in enumerate(history, 1)
    ]
    complaint = IdleGuard("grpo", GrpoSettings(**{"steps": 30} | settings), len(rows), rows).complaint()
    assert re.search(cause, complaint) if cause else complaint is None


@pytest.mark.parametrize("schedule", ["constant", "linear", "cosine"])
@pytest.mark.parametrize("stopped_at", [1, 4, 9, 20])
def test_a_resumed_schedule_is_the_same_and_a_longer_one_never_jumps(schedule, stopped_at):
    def rates(steps, earlier=()):
        stage = GrpoSettings(steps=steps, schedule=schedule, warmup_share=0.2)
        held = held_rate(stage, earlier)
        return [*earlier, *(continued_rate(stage, step, held) for step in range(len(earlier), steps))]

    whole = rates(20)
    assert rates(20, whole[:stopped_at]) == pytest.approx(whole)
    if stopped_at >= 4:
        longer = rates(200, whole[:stopped_at])[3:]
        assert longer == sorted(longer, reverse=True) and longer[stopped_at - 3] == whole[stopped_at - 1]
