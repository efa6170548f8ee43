"""Measures a process's time so that a loaded machine cannot use it up."""

import time
from contextlib import suppress
from pathlib import Path

from verigrad.errors import CheckerFault

TICK = 0.02
"""Seconds between looks at a process. One that answers sooner is never looked at."""
STARVED_AFTER = 60
"""Multiples of the budget, by the wall clock, after which the machine is at fault."""


def cpu_seconds(pid: int) -> float:
    """The CPU time of all threads of a process, ended ones too."""
    return time.clock_gettime(~pid << 3 | 2)  # The clock that clock_getcpuclockid(3) names.


class Budget:
    """Counts CPU time, plus time asleep. Time spent waiting for a core or a disk is free."""

    def __init__(self, pid: int, seconds: float) -> None:
        self.used = 0.0
        """Seconds, as of the last look."""
        self._pid = pid
        self._seconds = seconds
        self._started = self._looked = time.monotonic()
        self._cpu_before = self._asleep = 0.0
        with suppress(OSError):
            self._cpu_before = cpu_seconds(pid)

    def spent(self) -> bool:
        """Call at least once a TICK."""
        now = time.monotonic()
        if now - self._looked < TICK:
            return False
        interval, self._looked = min(now - self._looked, 2 * TICK), now
        if now - self._started > STARVED_AFTER * max(self._seconds, 1):
            raise CheckerFault("The checker got almost no CPU time. Use fewer workers on this machine.")
        with suppress(OSError):  # A thread has just ended.
            if all(_state(thread) in b"STZ" for thread in Path(f"/proc/{self._pid}/task").iterdir()):
                self._asleep += interval
        with suppress(OSError):
            self.used = cpu_seconds(self._pid) - self._cpu_before + self._asleep
        return self.used > self._seconds


def _state(thread: Path) -> bytes:
    return (thread / "stat").read_bytes().rpartition(b")")[2].split()[0]
