import os
import signal

import psutil
import pytest
import ray

from actors.verifiers import RayVerifierPool
from tests.pool.scripted import Scripted, eventually
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.records import Task

TASK = Task("t")


def process_of_running_check(gate):
    started = gate.with_suffix(".started")
    pid = int(eventually(lambda: started.exists() and started.read_text()))
    started.unlink()
    return pid


def test_named_actors_check_and_a_killed_one_is_replaced(ray_cluster, tmp_path):
    gate = tmp_path / "go"
    with RayVerifierPool(Scripted(), 2, "kill-") as pool:
        texts = [str(n) for n in range(500)]
        assert [verdict.message for verdict in pool.map((TASK, text) for text in texts)] == texts
        assert ray.get(ray.get_actor("kill-verifier-0").__ray_call__.remote(repr)) == "kill-verifier-0 (scripted)"
        with pytest.raises(UserError, match="no answer"):
            pool.submit(TASK, "bad-task").result(60)

        future = pool.submit(TASK, f"wait {gate}")
        os.kill(killed := process_of_running_check(gate), signal.SIGKILL)
        survivor = process_of_running_check(gate)
        gate.touch()
        assert future.result(60).details["pid"] == survivor != killed
        eventually(lambda: pool.stats().restarts and pool.stats().ready_workers == 2)
        assert (pool.stats().retries, pool.stats().faults) == (0, 0)
    eventually(lambda: not psutil.pid_exists(survivor))


def test_an_actor_without_a_place_takes_no_work_and_a_retired_node_is_left(ray_cluster, tmp_path):
    gate = tmp_path / "go"
    node = ray.get_runtime_context().get_node_id()
    room_for_one = {"num_cpus": 0, "resources": {"node:__internal_head__": 0.6}}
    with RayVerifierPool(Scripted(), 2, "spot-", actor_options=room_for_one) as pool:
        assert len({verdict.details["pid"] for verdict in pool.map((TASK, str(n)) for n in range(100))}) == 1
        assert pool.stats().ready_workers == 1

        future = pool.submit(TASK, f"wait {gate}")
        retired = process_of_running_check(gate)
        pool.retire_node(node)
        eventually(lambda: not psutil.pid_exists(retired))
        assert (pool.stats().ready_workers, pool.stats().queue_depth, future.done()) == (0, 1, False)


def test_a_node_with_another_interpreter_than_the_drivers_is_noted(ray_cluster, tmp_path, monkeypatch):
    (tmp_path / "swipl").write_text("#!/bin/sh\necho SWI-Prolog version 1.0\n")
    (tmp_path / "swipl").chmod(0o755)
    on_nodes = load_language("prolog").prepare()["swipl"]
    with RayVerifierPool(load_language("prolog"), 1, "same-") as pool:
        eventually(lambda: pool.stats().ready_workers)
        assert not pool.other_tools
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with RayVerifierPool(load_language("prolog"), 1, "other-") as pool:
        node = ray.get_runtime_context().get_node_id()
        assert eventually(lambda: pool.other_tools) == {f"swipl on node {node[:8]}": on_nodes}
