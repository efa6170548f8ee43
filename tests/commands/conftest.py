import os
import sys
from types import SimpleNamespace

import pytest

from jobs.cli import main


@pytest.fixture(autouse=True)
def private_place(tmp_path, monkeypatch):
    """A folder and a cache of its own, in which no cluster is known. Engines set variables, so those are restored."""
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    os.environ.pop("RAY_ADDRESS", None)
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.update(XDG_CACHE_HOME=str(tmp_path / "cache"), VERIGRAD_DATA_MIRROR=(tmp_path / "no-mirror").as_uri())
    os.environ["XDG_DATA_HOME"] = str(tmp_path / "user-data")
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def verigrad(monkeypatch, capsys):
    """Runs the command in this process, which saves importing PyTorch again, and checks its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["verigrad", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run
