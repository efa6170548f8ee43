"""Runs one side of a comparison in a process of its own, and watches its memory."""

import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
SAMPLE_SECONDS = 3.0


class Finished(NamedTuple):
    lines: list[tuple[float, str]]
    """Each line of output, with the seconds from the start until it came."""
    peak_gib: float


def _gib_in_use(root: psutil.Process) -> float:
    """Proportional set size, so that pages which the processes share count once."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total / 2**30


def run_watched(command: Sequence[str]) -> Finished:
    started, readings, ended = time.perf_counter(), [0.0], threading.Event()
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:

        def watch() -> None:
            while not ended.wait(SAMPLE_SECONDS):
                readings.append(_gib_in_use(process))

        threading.Thread(target=watch, daemon=True).start()
        lines = [(time.perf_counter() - started, line.rstrip()) for line in process.stdout]
        ended.set()
        if process.wait():
            raise SystemExit("\n".join([*(line for _, line in lines[-30:]), f"Failed: {' '.join(command)}"]))
    return Finished(lines, max(readings))
