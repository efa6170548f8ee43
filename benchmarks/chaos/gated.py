"""The `verigrad` command, with gates at which another process can hold it.

python -m benchmarks.chaos.gated FOLDER ARGUMENTS...

A link FOLDER/PHASE arms that phase's gate, once. The thread that reaches it keeps a status file in the link's target
up to date, until a file `released` appears there.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray

from actors.fleet import RolloutFleet
from actors.learner_group import LearnerGroup
from actors.verifiers import RemoteWorker
from benchmarks.chaos import stand_in
from jobs.cli import main
from jobs.training.journal import Journal
from jobs.training.session import Session
from verigrad.storage.s3 import S3Store
from verigrad.storage.store import FolderStore


class Gates:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._upload_held = threading.Lock()
        self._session: Session

    def install(self) -> None:
        _before(Session, "begin", lambda session, *_: setattr(self, "_session", session))
        _before(RolloutFleet, "_generate_on", lambda fleet, member, *_: self._reach("rollout", member.actor))
        _before(RemoteWorker, "exchange", lambda worker, items: items and self._reach("verify", worker._actor))
        _before(LearnerGroup, "update", lambda *_: self._reach("learn"))
        _before(LearnerGroup, "weight_files", lambda *_: self._reach("sync"))
        _before(LearnerGroup, "broadcast", lambda *_: self._reach("broadcast"))
        _before(Session, "evaluate", lambda *_: self._reach("evaluate"))
        _after(Journal, "step", self._logged)
        for store in (FolderStore, S3Store):
            _after(store, "write", self._written)

    def _logged(self, journal: Journal, row: dict[str, Any], *_: object) -> None:
        with self._upload_held:  # or training would run on past a held upload
            pass
        if row["stage"] == "grpo":
            self._reach("step")

    def _written(self, store: object, key: str, data: bytes) -> None:
        if key.startswith("checkpoints/") and key.endswith("config.json"):  # the first of a checkpoint's files
            with self._upload_held:
                self._reach("upload")

    def _reach(self, phase: str, busy: Any = None) -> None:
        try:
            hold = (self._folder / phase).readlink()
            (self._folder / phase).unlink()
        except FileNotFoundError:
            return
        while not (hold / "released").exists():
            (hold / "next").write_text(json.dumps(self._status(busy)))
            (hold / "next").replace(hold / "status")
            time.sleep(0.05)

    def _status(self, busy: Any) -> dict[str, Any]:
        session = self._session
        actors = ray._private.state.actors(
            job_id=ray.JobID.from_hex(ray.get_runtime_context().get_job_id()), actor_state_name="ALIVE"
        )
        return {
            "driver": os.getpid(),
            "step": session.progress.step,
            "actors": {actor["Name"]: actor["Pid"] for actor in actors.values()},
            "busy": busy and actors.get(busy._actor_id.hex(), {}).get("Pid"),
            "engines": session.fleet.engines,
            "verifiers": session.verifiers.stats().ready_workers,
            "learner_restarts": session.learner_restarts,
            "saving": session.run.saving,
        }


def _before(owner: type, name: str, hook: Callable[..., object]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments: (hook(*arguments), original(*arguments))[1])


def _after(owner: type, name: str, hook: Callable[..., object]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments: (original(*arguments), hook(*arguments))[0])


if __name__ == "__main__":
    folder = Path(sys.argv.pop(1))
    Gates(folder).install()
    if "NCCL_STAND_IN" in os.environ:
        stand_in.install(folder)
    main()
