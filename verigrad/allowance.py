"""How much of this machine the process may use, given its CPU affinity and the limits of its cgroups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cpus() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroups("cpu"):
        match _numbers(folder, "cpu.max") or _numbers(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota > 0:
                cores = min(cores, max(1, quota // period))
    return cores


def memory_limit() -> float:
    """In bytes, and infinite where there is none."""
    names = ("memory.max", "memory.limit_in_bytes")
    limits = [limit for folder in _cgroups("memory") for name in names for limit in _numbers(folder, name)]
    return min(limits, default=math.inf)


def _cgroups(controller: str) -> Iterator[Path]:
    """The process's own and those above it, in both versions of cgroups. A container may show only the topmost."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, place = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, own = CGROUPS / controller if controllers else CGROUPS, Path(place.lstrip("/"))
                yield from (root / group for group in (own, *own.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """None if a file is missing, or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for name in names for word in (folder / name).read_text().split()]
    return []
