"""An evaluation's progress for people: a bar on a terminal, and plain lines in a log."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from verigrad.evaluation.phase import Phase

QUIET_SECONDS = 30.0
"""A log gets a line for each tenth of a phase, and at least this often."""


class EvaluationDisplay:
    def __init__(self, console: Console, title: str) -> None:
        self._console, self._title = console, title
        name, rest = (TextColumn(f"{{task.fields[{part}]}}", markup=False) for part in ("name", "text"))
        self._bar = Progress(name, BarColumn(12), MofNCompleteColumn(), rest, console=console, transient=True)
        self._task = self._bar.add_task("", total=None, name=title, text="")
        self._phase: Phase | None = None
        self._first = self._tenth = 0
        self._started = self._printed = 0.0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def show(self, phase: Phase) -> None:
        if not phase.total:
            return
        now, name = time.monotonic(), f"{self._title} {phase.name}"
        if phase is not self._phase:
            self._phase, self._first, self._started, self._tenth = phase, phase.done, now, -1
        text = f"{phase.passed:,} pass"
        text += "".join(f"  {n:,} {what}" for what, n in (("faults", phase.faults), ("tokens", phase.tokens)) if n)
        if self._first < phase.done < phase.total:
            left = (now - self._started) / (phase.done - self._first) * (phase.total - phase.done)
            text += f"  {timedelta(seconds=round(left))} left"
        tenth = 10 * phase.done // phase.total
        is_due = self._tenth < 0 or (tenth > self._tenth and (tenth == 10 or now - self._printed >= 1))
        if self._console.is_terminal:
            self._bar.update(self._task, completed=phase.done, total=phase.total, name=name, text=text)
        elif is_due or now - self._printed >= QUIET_SECONDS:
            self._tenth, self._printed = tenth, now
            print(f"{name} {phase.done}/{phase.total}  {text}", file=self._console.file, flush=True)
