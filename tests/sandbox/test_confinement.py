import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.sandbox.attempts import ATTEMPTS, SECRET
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.sandbox import Policy, SandboxedFunction, confine, confinement

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
ROOT = Path(__file__).parents[2]


def python_for_nobody(environment):
    """The project's Python may live in root's home, where an ordinary user cannot reach it."""
    for python in (sys.executable, shutil.which(f"python3.{sys.version_info.minor}", path=os.defpath) or "python3"):
        try:
            probe = [python, "-c", "import pydantic, tests.sandbox.attempts"]
            if subprocess.run(probe, env=environment, cwd="/", capture_output=True, **NOBODY).returncode == 0:
                return python
        except OSError:
            continue
    return pytest.skip("an ordinary user cannot read this Python environment")


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_what_works_outside_the_sandbox_fails_inside(user):
    if user == "root" and os.getuid():
        pytest.skip("not root")
    environment = {
        "PATH": f"{os.environ['PATH']}:{sys.prefix}/checkers/bin",
        "PYTHONPATH": os.pathsep.join([str(ROOT), *(entry for entry in sys.path if "site-packages" in entry)]),
        SECRET: "key",
    }
    drop = user == "ordinary" and not os.getuid()
    command = [python_for_nobody(environment) if drop else sys.executable, "-c"]
    command.append("from tests.sandbox.attempts import main; main()")
    output = subprocess.check_output(command, env=environment, cwd="/", **(NOBODY if drop else {}))
    report = json.loads(output)
    assert (report["uid"] == 0) == (user == "root")
    assert report["inside"] == []
    assert set(ATTEMPTS) - set(report["outside"]) <= {"copy the owner's descriptor"}  # Containers forbid that one too.
    assert report["statuses"] == {"prolog": ["correct", "error"], "lisp": ["correct", "error"], "tla": "diamond"}


def test_other_systems_are_refused(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(UserError, match="Linux container"):
        SandboxedFunction(abs)
    with pytest.raises(UserError, match="Linux container"):
        load_language("prolog").start_checker()


def test_a_kernel_without_landlock_is_refused(monkeypatch):
    def missing():
        raise OSError("Function not implemented")

    monkeypatch.setattr(confinement, "landlock_abi_version", missing)
    with pytest.raises(UserError, match="needs Landlock"):
        load_language("lisp").start_checker()


def test_a_process_with_threads_is_not_half_confined(tmp_path):
    release = threading.Event()
    thread = threading.Thread(target=release.wait)
    thread.start()
    try:
        with pytest.raises(UserError, match="threads"):
            confine(Policy(), tmp_path)
    finally:
        release.set()
        thread.join()
