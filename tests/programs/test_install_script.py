"""The install script, with stand-ins for the package managers."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "install-checkers.sh"


@pytest.fixture
def install(tmp_path):
    def run(user=1000, status=0, **programs):
        for tool in ("cat", "env"):
            (tmp_path / tool).symlink_to(shutil.which(tool))
        for name, body in {"uname": "echo Linux", "id": f"echo {user}", **programs}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        done = subprocess.run([SCRIPT, "/venv"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
        assert done.returncode == status
        return done.stdout, done.stderr

    return run


def test_it_does_nothing_when_both_are_there(install):
    assert install(0, swipl="", sbcl="", **{"apt-get": "echo apt"}) == ("", "")


def test_root_installs_only_what_is_missing(install):
    apt = f'echo "$@"; case $* in *install*) {shutil.which("cp")} "$0" "${{0%/*}}/sbcl";; esac'
    assert install(0, swipl="", **{"apt-get": apt})[0].endswith("--no-install-recommends sbcl\n")


def test_a_failed_install_fails_the_script(install):
    assert "Could not install: swipl sbcl" in install(0, status=1, **{"apt-get": "exit 100"})[1]


def test_others_use_conda_forge_and_learn_what_to_do_if_that_fails(install):
    called, advice = install(status=1, micromamba='echo "$@"; exit 1', **{"apt-get": "echo apt"})
    assert called == "create -y -q -p /venv/checkers --override-channels -c conda-forge swi-prolog sbcl\n"
    assert "sudo apt-get install swi-prolog-nox sbcl" in advice
