"""Copies of a run's metrics for TensorBoard, and for Weights & Biases where a project is named."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from verigrad.errors import UserError
from verigrad.nested import flatten
from verigrad.storage.logs import REWRITE_BYTES_PER_S
from verigrad.storage.run import Run
from verigrad.storage.store import FolderStore

UPLOAD_EVERY_S = 30.0


class Trackers:
    def __init__(self, run: Run, name: str, tensorboard: bool, wandb_project: str | None) -> None:
        self._trackers: list[TensorBoard | Wandb] = []
        if wandb_project:
            self._trackers.append(Wandb(run, name, wandb_project))
        if tensorboard:
            self._trackers.append(TensorBoard(run))

    def log(self, row: dict[str, Any]) -> None:
        """Take a metrics row, or an evaluation row (one with `pass_at_1`). Each stage has its own steps."""
        stage = row.get("stage", "grpo")
        section = f"eval_{stage}_{row.get('split', 'all')}" if "pass_at_1" in row else stage
        scalars = {key: value for key, value in flatten(row).items() if isinstance(value, int | float)}
        step = int(scalars.pop("step", 0))
        for tracker in self._trackers:
            tracker.log(section, step, scalars)

    def close(self) -> None:
        """Call it before the run is closed."""
        with ExitStack() as stack:
            while self._trackers:
                stack.callback(self._trackers.pop().close)


class TensorBoard:
    """One event file for each driver. Where a resumed run repeats steps, TensorBoard shows the later ones."""

    def __init__(self, run: Run) -> None:
        from tensorboardX.record_writer import RecordWriter

        self._run, self._key = run, f"tensorboard/events.out.tfevents.{run.token}"
        self._scratch = None if Path(run.url).is_absolute() else tempfile.TemporaryDirectory(prefix="verigrad-")
        self._folder = FolderStore(Path(self._scratch.name if self._scratch else run.url))
        self._folder.write(self._key, b"")
        # SummaryWriter's own thread would die on a full disk, and leave the next call waiting for ever.
        self._writer = RecordWriter(str(self._folder.root / self._key))
        self._next_upload = 0.0

    def log(self, section: str, step: int, scalars: dict[str, float]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        values = [{"tag": f"{section}/{name}", "simple_value": float(value)} for name, value in scalars.items()]
        with self._folder.explained():
            self._writer.write(Event(wall_time=time.time(), step=step, summary={"value": values}).SerializeToString())
            self._writer.flush()
        if self._scratch and time.monotonic() >= self._next_upload:
            self._upload()

    def close(self) -> None:
        with self._folder.explained():
            self._writer.close()
        if self._scratch:
            with self._scratch:
                self._upload()

    def _upload(self) -> None:
        data = self._folder.read(self._key)
        self._run.attach(self._key, data)
        self._next_upload = time.monotonic() + max(UPLOAD_EVERY_S, len(data) / REWRITE_BYTES_PER_S)


class Wandb:
    """A resumed run goes on in the same W&B run."""

    def __init__(self, run: Run, name: str, project: str) -> None:
        try:
            import wandb
        except ImportError as error:
            raise UserError(
                "Weights & Biases is not installed. Run `pip install wandb`, or name no project."
            ) from error
        try:
            self._run = wandb.init(project=project, name=name, id=run.id, resume="allow", config=run.settings)
        except wandb.Error as error:
            raise UserError(
                f"Weights & Biases did not start: {error} Set WANDB_API_KEY, or name no project."
            ) from error
        self._sections: set[str] = set()

    def log(self, section: str, step: int, scalars: dict[str, float]) -> None:
        if section not in self._sections:
            self._sections.add(section)
            # W&B's own step only goes up, and so would drop what a resumed run repeats.
            self._run.define_metric(f"{section}/*", step_metric=f"{section}/step")
        self._run.log({f"{section}/{name}": value for name, value in (scalars | {"step": step}).items()})

    def close(self) -> None:
        self._run.finish()
