"""Tiny models of the papers' architectures go through SFT, DPO and GRPO, in the real job."""

import json
import os
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors.torch

from benchmarks.step_workloads import Trivial
from jobs.recipe import load_recipe
from jobs.subject import Subject
from jobs.training.curriculum import Curriculum
from jobs.training.stages import _require_synced, sft
from jobs.training.starting_model import starting_folder
from tests.tiny import save_tiny
from verigrad.errors import UserError
from verigrad.model_settings import ATTENTION, FEED_FORWARD
from verigrad.records import Task

TARGETS = {"gpt_oss": ATTENTION, "qwen2": ATTENTION + FEED_FORWARD}


@pytest.mark.parametrize(("architecture", "engine"), [("gpt_oss", "vllm"), ("qwen2", "transformers")])
def test_every_stage_moves_every_lora_target(ray_cluster, tmp_path, architecture, engine):
    tasks = [{"prompt": f"Say {number}.", "solution": str(number)} for number in range(8)]
    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    sampled = {"steps": 2, "groups": 2, "group_size": 4, "learning_rate": 0.01}
    recipe = {
        "model": {"name": str(save_tiny(tmp_path / "model", architecture)), "lora": {"targets": TARGETS[architecture]}},
        "language": {"name": "benchmarks.step_workloads:Trivial"},
        "data": {"train": str(tmp_path / "tasks.jsonl"), "shots": 1, "max_prompt_tokens": 200},
        "rollout": {"engine": engine, "max_tokens": 12, "temperature": 0.7, "cpu_cache_gib": 0.1},
        "placement": {"threads": 1, "verifiers": 1},
        "sft": {"steps": 2, "batch_size": 2, "learning_rate": 0.01},
        "dpo": sampled,
        "train": sampled | {"start": "dpo", "updates_per_batch": 2, "loss": {"kl_weight": 0.1}},
    }
    (tmp_path / "tiny.yaml").write_text(json.dumps(recipe))
    command = [Path(sys.executable).with_name("verigrad"), "train", "tiny.yaml"]
    train = partial(subprocess.run, command, cwd=tmp_path, env=os.environ | {"RAY_ADDRESS": ray_cluster.address})
    train(check=True)

    run = tmp_path / "runs" / "tiny"
    sft, dpo, grpo = (
        safetensors.torch.load_file(run / "models" / stage / "adapter_model.safetensors")
        for stage in ("sft", "dpo", "grpo")
    )
    assert {name.split(".")[-3] for name in sft} == set(TARGETS[architecture])
    for name in sft:
        assert sft[name].any() and (dpo[name] != sft[name]).any() and (grpo[name] != dpo[name]).any()
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert [(row["stage"], row["step"]) for row in rows] == list(product(("sft", "dpo", "grpo"), (1, 2)))
    assert all(row["loss"] for row in rows[:4]) and all(row["logprob_gap"] < 0.1 for row in rows[2:])
    rows = rows[4:]
    assert all(row["kl"] > 0 and row["clip_fraction"] > 0 and row["logprob_gap"] < 0.1 for row in rows)

    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks[::-1])))
    assert b"data.train has changed since the run" in train(capture_output=True).stderr
    assert [task.prompt for task in Subject(str(run), None, (), 1).examples(Trivial())] == ["Say 0."]
    (run / "examples.json").unlink()
    assert [task.prompt for task in Subject(str(run), None, (), 1).examples(Trivial())] == ["Say 7."]


def test_a_starting_adapter_that_is_not_plain_lora_is_refused(tmp_path):
    model = load_recipe("smoke").model
    config = {"r": model.lora.rank, "lora_alpha": model.lora.alpha, "target_modules": model.lora.targets}
    (tmp_path / "adapter_model.safetensors").touch()
    (tmp_path / "adapter_config.json").write_text(json.dumps(config))
    assert starting_folder(str(tmp_path), "", model) == tmp_path
    (tmp_path / "adapter_config.json").write_text(json.dumps(config | {"use_rslora": True}))
    with pytest.raises(UserError, match="sets use_rslora"):
        starting_folder(str(tmp_path), "", model)
    with pytest.raises(UserError, match="no safetensors weights at some/name"):
        starting_folder("some/name", "", model)


def test_sft_drops_a_long_prompt_even_if_its_solution_is_short():
    settings = load_recipe("smoke", ["data.max_prompt_tokens=5", "sft.batch_size=2"])
    session = SimpleNamespace(
        settings=settings,
        chat=lambda task: [],
        prompt_ids=lambda task: [1] * len(task.prompt),
        codec=SimpleNamespace(solution_ids=lambda *_: [2]),
        update=lambda *_: {},
    )
    step = next(sft(session, Curriculum([Task("fits", "12345"), Task("long", "123456")], seed=0)))
    reasons = {draw.task.id: reason for draw, reason in step.outcomes}
    assert reasons == {"fits": None, "long": "prompt over data.max_prompt_tokens"}


def test_a_gap_that_shows_a_failed_sync_stops_the_run():
    session = SimpleNamespace(plan=SimpleNamespace(max_staleness=0), progress=SimpleNamespace(stage="grpo", step=7))
    _require_synced(session, load_recipe("smoke").train, 0.04)
    with pytest.raises(UserError, match=r"At step 7 .* 0\.35 .* do not hold the learner's weights"):
        _require_synced(session, load_recipe("smoke").train, 0.35)
