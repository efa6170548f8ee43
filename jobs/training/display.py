"""Progress for people: a bar on a terminal, and plain lines in a job's log."""

import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn


class StageDisplay:
    def __init__(self, console: Console, stage: str, steps_done: int, steps: int) -> None:
        self._console, self._stage, self._first, self._steps = console, stage, steps_done, steps
        self._started = time.monotonic()
        columns = (
            TextColumn(stage),
            BarColumn(12),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
        )
        self._bar = Progress(*columns, console=console, refresh_per_second=1)
        self._task = self._bar.add_task("", total=steps, completed=steps_done)
        if console.is_terminal:
            self._bar.start()

    def show(self, row: dict[str, Any]) -> None:
        step = row["step"]
        left = (time.monotonic() - self._started) / (step - self._first) * (self._steps - step)
        if "status_shares" in row:
            shares = " ".join(f"{status} {share:.0%}" for status, share in row["status_shares"].items() if share)
            text = f"reward {row['reward']:.2f}  pass {row['pass_rate']:.0%}  {shares}"
        else:
            text = f"loss {row['loss']:.3f}"
        text += f"  {timedelta(seconds=round(left))} left"
        if self._console.is_terminal:
            self._bar.update(self._task, completed=step, description=text)
        else:
            with suppress(BrokenPipeError):  # Ctrl-C also ends a `tee`, before the checkpoint is made
                print(f"{self._stage} step {step}/{self._steps}  {text}", flush=True)

    def close(self) -> None:
        if self._console.is_terminal:
            self._bar.stop()
