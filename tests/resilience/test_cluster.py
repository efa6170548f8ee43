"""Jobs with two learner ranks and remote verifiers, on a head and three workers, storing to S3."""

import random
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest
import safetensors.torch
import torch

from benchmarks.chaos.faults import Target, kill_node, spot_notice, survive
from benchmarks.chaos.invariants import require_sound
from benchmarks.chaos.job import Job
from benchmarks.chaos.testbed import TASKS, Cluster, until, write_recipe
from tests.runs import metrics_row
from tests.tiny import save_tiny
from verigrad.storage.run import RunReader

EXAMPLES = Path(__file__).parents[2] / "examples"
LAYOUT = [
    "placement.learners=2",
    "placement.resources={learner: {learner: 1}, verifier: {verifier: 1}}",
]
SQL_RECIPE = """
model: {dtype: float32, lora: null}
language: {name: "my_sql:Sql"}
data: {train: tasks.jsonl, max_prompt_tokens: 320}
rollout: {engine: transformers, max_tokens: 48}
placement: {device: cpu, threads: 1, engines: 2, verifiers: 2}
run: {checkpoint_every: 100}
sft: {steps: 80, batch_size: 2, learning_rate: 0.01}
train: {steps: 5, groups: 2, group_size: 8, learning_rate: 0.0001}
"""


@pytest.fixture(scope="module")
def cluster(s3):
    with closing(Cluster([{"learner": 1}, {"learner": 1}, {"verifier": 2}], dashboard=True)) as cluster:
        cluster.start()
        yield cluster


def test_a_submitted_job_trains_a_users_language_and_outlives_one_of_its_engines(cluster, s3, tmp_path):
    """The language is importable from the working folder alone, so Ray must carry it to the verifiers' node."""
    (folder := tmp_path / "mine").mkdir()
    shutil.copy(EXAMPLES / "sql_language.py", folder / "my_sql.py")
    shutil.copy(EXAMPLES / "sql_tasks.jsonl", folder / "tasks.jsonl")
    (folder / "recipe.yaml").write_text(SQL_RECIPE)
    url, ray = s3.new_url(), str(Path(sys.executable).parent / "ray")
    submit = ["env", "-u", "RAY_ADDRESS", ray, "job", "submit", "--address", cluster.head.dashboard_url]
    arguments = ["recipe.yaml", f"model.name={save_tiny(tmp_path / 'model')}", f"run.dir={url}", *LAYOUT]

    with closing(Job(cluster, tmp_path / "job", arguments, [*submit, "--working-dir", str(folder), "--"])) as job:
        job.start()
        job.run_to_step(1)
        status = job.wait_for(lambda now: (now.engines, now.verifiers) == (2, 2), "all actors")
        head, *workers = cluster.nodes
        hosts = {kind: list(map(cluster.node_of, status.pids(kind))) for kind in ("rollout", "learner", "verifier")}
        assert cluster.node_of(status.driver) is head
        assert hosts["learner"] in (workers[:2], workers[1::-1]) and hosts["verifier"] == [workers[2]] * 2
        assert hosts["rollout"][0] is not hosts["rollout"][1] and head not in hosts["rollout"]
        assert survive(Target(job, random.Random(0), s3), "kill engine", "rollout", engines=2, verifiers=2) == 0
        assert job.status.pids("learner") == status.pids("learner")
        assert job.run_to_end() == 0

    assert "succeeded" in job.log and job.steps == [1, 2, 3, 4, 5]
    require_sound(url, tasks=8)
    run = RunReader(url)
    assert run.metrics()[-1]["restarts"] == {"engine": 1, "learner": 0, "verifier": 0}
    assert set(metrics_row(1)) <= set(run.metrics()[-1])  # the made-up row, with which the Grafana dashboard is tested
    assert {"error"} < {sample["status"] for sample in run.samples()}
    assert run.models()["grpo"].checksums != run.models()["sft"].checksums


def saved_adapter(job, url, step):
    """Holds the job one step later, when that step's checkpoint is the newest."""
    job.run_to_step(step + 1)
    job.wait_for(lambda now: not now.saving, "the upload")
    checkpoint = RunReader(url).checkpoints()[-1]
    assert checkpoint.state["step"] == step
    return checkpoint, safetensors.torch.load(checkpoint.read("adapter_model.safetensors"))


def test_the_learner_leaves_a_node_on_notice_makes_the_same_update_on_fewer_ranks_and_grows_again(
    cluster, s3, tmp_path
):
    url = s3.new_url()
    settings = ["train.steps=10", "run.checkpoint_every=6", "train.validate_every=0", "placement.straggler_seconds=10"]
    with closing(
        Job(cluster, tmp_path / "job", [str(write_recipe(tmp_path)), f"run.dir={url}", *settings, *LAYOUT])
    ) as job:
        job.start()
        target, warned = Target(job, random.Random(0), s3), cluster.node_of(job.run_to_step(1).pids("learner")[0])
        newcomer = cluster.add_worker(warned.resources)
        job.run_to_step(5)
        spot_notice(warned)
        until(lambda: "has a spot notice" in job.log, "the notice")
        checkpoint, on_two_ranks = saved_adapter(job, url, step=6)
        assert job.steps == [1, 2, 3, 4, 5, 6, 7]
        hosts = list(map(cluster.node_of, job.status.actors.values()))
        assert warned not in hosts and newcomer in map(cluster.node_of, job.status.pids("learner"))
        cluster.kill(warned)

        before = safetensors.torch.load(RunReader(url).checkpoints()[0].read("adapter_model.safetensors"))
        checkpoint.store.write(f"{checkpoint.folder}/adapter_model.safetensors", b"damaged")
        kill_node(target)
        assert job.run_to("step").step == 6
        _, on_one_rank = saved_adapter(job, url, step=6)
        job.run_to_step(8)
        cluster.add_worker(warned.resources)
        assert job.run_to_end() == 0

    assert "Skipping a DAMAGED checkpoint" in job.log and "Only 1 of 2 learner ranks" in job.log
    assert [row["actors"]["learner"] for row in RunReader(url).metrics()] == [2] * 5 + [1] * 3 + [2] * 2
    assert job.steps[7:] == [6, 7, 8, 9, 10]
    assert all(not torch.allclose(before[name], weight, atol=1e-4) for name, weight in on_two_ranks.items())
    torch.testing.assert_close(on_one_rank, on_two_ranks, rtol=0, atol=1e-5)
    require_sound(url, TASKS)
