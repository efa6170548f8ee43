"""The install script, with stand-ins for the package managers."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "install-checkers.sh"


@pytest.fixture
def install(tmp_path):
    def run(user=1000, **programs):
        for tool in ("cat", "env"):
            (tmp_path / tool).symlink_to(shutil.which(tool))
        for name, body in {"uname": "echo Linux", "id": f"echo {user}", **programs}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        done = subprocess.run(
            [SCRIPT, "/venv"], env={"PATH": str(tmp_path)}, capture_output=True, text=True, check=True
        )
        return done.stdout, done.stderr

    return run


def test_it_does_nothing_when_both_are_there(install):
    assert install(0, swipl="", sbcl="", **{"apt-get": "echo apt"}) == ("", "")


def test_root_installs_only_what_is_missing(install):
    assert install(0, swipl="", **{"apt-get": 'echo "$@"'})[0].endswith("--no-install-recommends sbcl\n")


def test_others_use_conda_forge_and_learn_what_to_do_if_that_fails(install):
    called, advice = install(micromamba='echo "$@"; exit 1', **{"apt-get": "echo apt"})
    assert called == "create -y -q -p /venv/checkers --override-channels -c conda-forge swi-prolog sbcl\n"
    assert "sudo apt-get install swi-prolog-nox sbcl" in advice
