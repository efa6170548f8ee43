"""Runs one training command as often as it takes, and lets it go on only from gate to gate."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos.testbed import Cluster, until


@dataclass(frozen=True)
class Status:
    driver: int
    step: int
    actors: dict[str, int]
    """The process id of each live actor, by name."""
    busy: int | None
    """The actor to which the held thread is about to give work."""
    engines: int
    verifiers: int
    learner_restarts: int
    saving: bool

    def pids(self, kind: str) -> list[int]:
        return [pid for name, pid in sorted(self.actors.items()) if f"-{kind}-" in name]


class Job:
    def __init__(self, cluster: Cluster, folder: Path, arguments: Sequence[str], launcher: Sequence[str] = ()) -> None:
        """`arguments` go to `verigrad train`, and `launcher` comes before the whole command."""
        self.cluster, self.folder = cluster, folder
        self._command = [*launcher, sys.executable, "-m", "benchmarks.chaos.gated", str(folder), "train", *arguments]
        self._held: Path | None = None
        self._armed: dict[str, Path] = {}
        self.steps: list[int] = []
        """Every step that was finished, with those that were made again."""
        folder.mkdir()

    def start(self) -> None:
        self._arm("step")
        with (self.folder / "log").open("a") as log:
            environment = os.environ | {"RAY_ADDRESS": self.cluster.head.address, "PYTHONUNBUFFERED": "1"}
            self.process = subprocess.Popen(self._command, env=environment, stdout=log, stderr=log)

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    @property
    def status(self) -> Status:
        assert self._held
        return Status(**json.loads((self._held / "status").read_text()))

    def run_to(self, phase: str) -> Status:
        """Hold the job as it next enters the phase. The phase `step` is the end of one."""
        self._arm(phase)
        while (reached := self._next_gate()) != phase:
            assert reached, f"the job ended with status {self.process.returncode} before it reached `{phase}`"
        return self.status

    def run_to_step(self, step: int) -> Status:
        while self.run_to("step").step < step:
            pass
        return self.status

    def run_to_end(self) -> int:
        while self._next_gate():
            pass
        self.cluster.require_idle()
        return self.process.returncode

    def wait_for(self, condition: Callable[[Status], object], what: str) -> Status:
        until(lambda: condition(self.status), what)
        return self.status

    def release(self) -> None:
        self._arm("step")
        if self._held:
            (self._held / "released").touch()
            self._held = None

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _arm(self, phase: str) -> None:
        if phase not in self._armed:
            self._armed[phase] = Path(tempfile.mkdtemp(dir=self.folder))
            (self.folder / phase).symlink_to(self._armed[phase])

    def _next_gate(self) -> str | None:
        """None if the job ends first."""

        def reached() -> str | None:
            return next((phase for phase, hold in self._armed.items() if (hold / "status").exists()), None)

        self.release()
        until(lambda: reached() or self.process.poll() is not None, "the job to go on")
        if phase := reached():
            self._held = self._armed.pop(phase)
            if phase == "step":
                self.steps.append(self.status.step)
        return phase
