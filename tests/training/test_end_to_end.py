"""The job as users submit it, on the real model, Ray, vLLM, TLC and DeepSpeed."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx2
import huggingface_hub
import peft
import psutil
import pytest
import torch
from ray.util.state import list_actors

from cluster.local import LOOPBACK_ENVIRONMENT, free_port
from jobs.codec import Codec
from jobs.recipe import language_of, load_recipe
from learners.policy import load_model
from tests.tiny import plain_logprobs
from verigrad.data.sources import load_tasks
from verigrad.models import model_folder

ROOT, PROGRAMS = Path(__file__).parents[2], Path(sys.executable).parent
SETTINGS = load_recipe("smoke")


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def addresses_of(processes):
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            found |= {end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end}
    return found


@contextmanager
def cluster_up():
    """As from a user's shell, with no Ray variable set, but apart from any cluster that the user has up."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short, since socket paths are limited
        environment = {name: value for name, value in os.environ.items() if name not in LOOPBACK_ENVIRONMENT}
        environment |= {"RAY_TMPDIR": folder, "XDG_CACHE_HOME": folder, "HF_HOME": huggingface_hub.constants.HF_HOME}
        command, port = [PROGRAMS / "verigrad", "cluster"], free_port()
        ports = [f"--port={free_port()}", f"--dashboard-port={port}"]
        subprocess.run([*command, "up", *ports], env=environment, cwd=ROOT, check=True)
        try:
            keeper = psutil.Process(json.loads(Path(folder, "verigrad", "cluster.json").read_text())["pid"])
            yield SimpleNamespace(environment=environment, keeper=keeper, dashboard_url=f"http://127.0.0.1:{port}")
            processes = keeper.children(recursive=True)
        finally:
            subprocess.run([*command, "down"], env=environment, check=True)
        assert not any(process.is_running() for process in processes)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    model_folder(SETTINGS.model)  # the download is no part of what the cluster may call
    run = tmp_path_factory.mktemp("smoke") / "run"
    with cluster_up() as head:
        command = [PROGRAMS / "ray", "job", "submit", "jobs/grpo_tla.py", "smoke", f"run.dir={run}"]
        environment = head.environment | {"PYTHONUNBUFFERED": "1"}
        seen = SimpleNamespace(run=run, log="", addresses=set())
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as submitted:
            for line in submitted.stdout:
                seen.log += line
                seen.addresses |= addresses_of(head.keeper.children(recursive=True))
        assert submitted.returncode == 0, seen.log
        seen.actors = [actor.name for actor in list_actors(head.dashboard_url)]
        seen.without_token = httpx2.get(f"{head.dashboard_url}/api/jobs/", trust_env=False).status_code
    return seen


def test_the_log_names_the_parts_and_ends_with_the_table(job):
    for text in ("Rollout engine: vllm", "Checker: tlc 2.", "grpo step 2/2  reward", "Held-out tasks", "pass@1"):
        assert text in job.log


def test_actors_have_readable_names(job):
    for role in ("rollout-0", "learner-0", "verifier-0"):
        assert any(name.startswith("run-") and name.endswith(role) for name in job.actors)


def test_the_cluster_stays_on_loopback_and_wants_its_token(job):
    assert {address.removeprefix("::ffff:") for address in job.addresses} == {"127.0.0.1"}
    assert job.without_token == 401


def test_each_step_is_logged_and_engine_and_learner_agree(job):
    rows = [row for row in rows_of(job.run / "metrics.jsonl") if row["stage"] == "grpo"]
    assert [row["step"] for row in rows] == [1, 2]
    trained = [row for row in rows if row["logprob_gap"] is not None]
    assert trained
    assert all(0 < row["logprob_gap"] < 0.06 and row["grad_norm"] > 0 and row["entropy"] > 0 for row in trained)
    assert max(row["reward"] for row in rows) > 0
    assert [row["stage"] for row in rows_of(job.run / "eval.jsonl")] == ["base", "sft", "grpo"]


def test_the_adapter_loads_in_plain_peft_and_has_learnt(job):
    folder, language = model_folder(SETTINGS.model), language_of(SETTINGS)
    model = peft.PeftModel.from_pretrained(load_model(folder, torch.float32), job.run / "models" / "grpo")
    task, codec = load_tasks(SETTINGS.data.test, language, "test")[0], Codec(folder)
    ids = codec.prompt_ids(language.messages(task)), codec.solution_ids(language.messages(task), task.solution)
    with torch.no_grad():
        trained = plain_logprobs(model, *ids).mean()
        with model.disable_adapter():
            assert trained > plain_logprobs(model, *ids).mean() + 2


def test_the_same_command_again_trains_nothing_and_shows_the_table(job):
    before = (job.run / "metrics.jsonl").read_text()
    again = subprocess.run([PROGRAMS / "verigrad", "train", "smoke", f"run.dir={job.run}"], capture_output=True)
    assert again.returncode == 0, again.stderr
    assert b"Held-out tasks" in again.stdout
    assert b"grpo step" not in again.stdout
    assert (job.run / "metrics.jsonl").read_text() == before


def test_fewer_steps_than_were_made_are_refused_before_the_run_is_touched(job):
    before = sorted(job.run.rglob("*")), (job.run / "run.json").read_text()
    command = [PROGRAMS / "verigrad", "train", "smoke", f"run.dir={job.run}", "train.steps=1"]
    assert b"already made 2 steps" in subprocess.run(command, capture_output=True).stderr
    assert (sorted(job.run.rglob("*")), (job.run / "run.json").read_text()) == before
