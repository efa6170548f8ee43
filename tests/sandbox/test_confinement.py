import ctypes
import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from landlock import landlock_abi_version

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


def under_filter(rule, *arguments):
    """A `verigrad` command, on a machine whose first process has loaded a seccomp filter."""
    script = f"""
import errno, platform, pyseccomp as seccomp
rules = seccomp.SyscallFilter(seccomp.ALLOW)
rules.add_rule({rule})
rules.load()
platform.release = lambda: "6.1.123+"
from jobs.cli import main
main()"""
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, env=environment)
    assert "Traceback" not in done.stdout + done.stderr
    return done


def test_a_kernel_without_landlock_is_refused_whatever_its_name():
    done = under_filter("seccomp.ERRNO(errno.ENOSYS), 'landlock_create_ruleset'", "verify", ROOT / "examples/Mutex.tla")
    assert done.returncode == 2 and "needs Landlock" in done.stderr


def test_an_error_that_another_call_left_is_not_taken_for_landlocks():
    landlock_abi_version.cache_clear()
    ctypes.set_errno(errno.ENOENT)
    confinement.require_isolation()


def test_where_a_seccomp_listener_is_held_the_way_out_is_named():
    held = "seccomp.NOTIFY, 'swapon'"
    doctor = under_filter(
        held, "doctor", "--json", *(f"--only={name}" for name in ("sandbox", "tla", "prolog", "lisp"))
    )
    found = {row["check"]: row for row in map(json.loads, doctor.stdout.splitlines())}
    assert found.pop("tla")["status"] == "ok" and len(found) == 3
    assert all(row["status"] == "fault" and "already holds" in row["message"] for row in found.values())
    verify = under_filter(held, "verify", ROOT / "examples/prolog_completions.jsonl", "--language=prolog")
    assert verify.returncode == 2 and "networkingMode=nat" in verify.stderr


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
