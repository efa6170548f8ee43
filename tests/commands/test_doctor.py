import os
from contextlib import closing
from pathlib import Path

import pytest

from cluster.local import start_head
from jobs import diagnosis, machine
from tests.commands.helpers import HEAVY, in_new_process, rows
from tests.nodes import start_worker
from tests.tiny import save_tiny
from verigrad.errors import UserError
from verigrad.model_settings import ModelSettings


def findings(text):
    return {row["check"]: (row["status"], row["message"]) for row in rows(text)}


def fake_program(name, script, monkeypatch):
    Path(name).write_text(f"#!/bin/sh\n{script}\n")
    Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")


def test_an_install_for_checkers_alone_is_healthy_and_is_told_what_it_lacks():
    done = in_new_process("doctor", "--json", "--storage=runs/new", without=HEAVY)
    found = findings(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {found[name][0] for name in ("sandbox", "tla", "prolog", "lisp")} == {"ok"}
    assert found["engine"][0] == "warning"
    assert "`cpu` or `gpu` extra" in found["engine"][1]
    assert not Path("runs").exists()


def test_each_fault_has_its_fix_and_hides_no_other(verigrad, monkeypatch):
    fake_program("sbcl", "exit 1", monkeypatch)
    fake_program("nvidia-smi", "echo Driver/library version mismatch; exit 18", monkeypatch)
    Path("limit").touch()
    monkeypatch.setattr(machine, "memory_limit", lambda: 2**30)
    only = [f"--only={name}" for name in ("lisp", "prolog", "gpus", "memory", "storage")]
    found = findings(verigrad("doctor", *only, "--storage=limit/runs", "--json", status=1).out)
    expected = {
        "prolog": ("ok", "SWI-Prolog"),
        "lisp": ("fault", "Install it again"),
        "gpus": ("fault", "version mismatch. Install the NVIDIA driver"),
        "memory": ("warning", "of 1.0 GiB free"),
        "storage": ("fault", "Name another folder"),
    }
    assert found.keys() == expected.keys()
    for name, (status, words) in expected.items():
        assert found[name][0] == status
        assert words in found[name][1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("chat_template.jinja", None, "no chat template"),
        ("model.safetensors", None, "no safetensors weights"),
        ("config.json", "{", "config.json is damaged"),
    ],
)
def test_a_model_that_training_would_refuse_is_a_fault(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder, settings = save_tiny(tmp_path / "model"), ModelSettings(name="~/model")
    assert diagnosis.model(settings) == str(folder)
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(UserError, match=message):
        diagnosis.model(settings)


def test_gpus_are_listed(verigrad, monkeypatch):
    fake_program("nvidia-smi", "echo 'NVIDIA L4, 22000, 23034'", monkeypatch)
    assert "NVIDIA L4 (22000 of 23034 MiB free)" in verigrad("doctor", "--only=gpus").out


def test_the_sandbox_check_fails_where_nothing_is_confined(monkeypatch):
    class Unconfined:
        def __init__(self, function):
            self.function = function

        def __call__(self, *arguments, timeout):
            return self.function(*arguments)

        def close(self):
            pass

    monkeypatch.setattr(diagnosis, "SandboxedFunction", Unconfined)
    with pytest.raises(UserError, match="could read a file and open a connection"):
        diagnosis.sandbox(runs_programs=False)


@pytest.mark.parametrize(
    ("vllm_device", "usable", "present", "kind", "fix"),
    [
        ("cpu", 0, 2, UserError, "sees none of the 2 GPUs"),
        ("cpu", 1, 1, UserError, "DEVICE=gpu"),
        (False, 0, 0, UserError, "DEVICE=cpu"),
        (None, 0, 0, diagnosis.Caution, "slower"),
    ],
)
def test_an_engine_that_does_not_fit_the_machine(vllm_device, usable, present, kind, fix):
    with pytest.raises(kind, match=fix):
        diagnosis.judge_engine("", vllm_device, usable, present)


def test_a_recipe_is_checked_with_its_own_options_and_model(verigrad):
    changes = ["language.options.jar=missing.jar", f"model.name={Path.cwd()}"]
    found = findings(verigrad("doctor", "smoke", *changes, "--only=tla", "--only=model", "--json", status=1).out)
    assert "tla2tools.jar" in found["tla"][1]
    assert "no config.json" in found["model"][1]


def test_every_node_of_a_cluster_is_checked(monkeypatch):
    with closing(start_head("--num-cpus=0")) as head:
        with monkeypatch.context() as on_the_worker:
            fake_program("nvidia-smi", "exit 9", on_the_worker)
            worker = start_worker(head, {}, "--num-cpus=0")
        with closing(worker):
            done = in_new_process("doctor", "--only=gpus", "--only=sandbox", "--json", RAY_ADDRESS=head.address)
    found = rows(done.stdout)
    assert len({row["node"] for row in found}) == 2, done.stderr
    assert [row["check"] for row in found if row["status"] != "ok"] == ["gpus"]
    assert (len(found), done.returncode) == (4, 1)
