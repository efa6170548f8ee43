"""The pool's books: what waits, who asked for it, and what is known already. Starts no thread and no process."""

import hashlib
import json
import math
import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass

from verigrad.records import Task, Verdict


@dataclass(frozen=True)
class PoolStats:
    """The first three are levels; the others count from the pool's start."""

    ready_workers: int
    queue_depth: int
    running: int
    checks: int = 0
    cache_hits: int = 0
    retries: int = 0
    """Checks repeated because a checker broke."""
    faults: int = 0
    """Completions left without a score."""
    restarts: int = 0
    """Workers and checkers replaced because they were lost or broken."""


@dataclass(eq=False, slots=True)
class Job:
    task: Task
    completion: str
    key: object
    futures: list[Future[Verdict]]
    faults: int = 0
    losses: int = 0
    last_loss: float = -math.inf


def fingerprint(task: Task, completion: str) -> bytes:
    """Tasks that differ only in their id are the same task."""
    content = [task.prompt, task.fields, task.solution, task.broken, task.feedback, completion]
    return hashlib.blake2b(json.dumps(content, default=repr).encode(), digest_size=16).digest()


class JobBoard:
    """Thread-safe. Every job is finished exactly once, and futures are resolved outside the lock."""

    def __init__(self, capacity: int, cache_size: int) -> None:
        self._capacity = capacity
        self._cache_size = cache_size
        self._lock = threading.Lock()
        self._has_work = threading.Condition(self._lock)
        self._has_room = threading.Condition(self._lock)
        self._unfinished: dict[object, Job] = {}
        self._waiting: deque[Job] = deque()
        self._cache: OrderedDict[object, Verdict] = OrderedDict()
        self._counts: Counter[str] = Counter()
        self._closed = False

    def add(self, task: Task, completion: str) -> Future[Verdict]:
        future: Future[Verdict] = Future()
        key = fingerprint(task, completion) if self._cache_size else object()
        with self._lock:
            self._has_room.wait_for(lambda: self._closed or len(self._unfinished) < self._capacity)
            if self._closed:
                raise RuntimeError("The verifier pool is closed.")
            if key in self._cache:
                self._counts["cache_hits"] += 1
                self._cache.move_to_end(key)
                future.set_result(self._cache[key])
            elif key in self._unfinished:
                self._counts["cache_hits"] += 1
                self._unfinished[key].futures.append(future)
            else:
                self._unfinished[key] = job = Job(task, completion, key, [future])
                self._waiting.append(job)
                self._has_work.notify()
        return future

    def take(self, most: int, workers: int, timeout: float) -> list[Job]:
        """The oldest jobs, but no more than one worker's share of those that wait."""
        with self._lock:
            self._has_work.wait_for(lambda: self._waiting or self._closed, timeout)
            share = math.ceil(len(self._waiting) / max(workers, 1))
            return [self._waiting.popleft() for _ in range(min(most, share))]

    def give_back(self, jobs: Sequence[Job]) -> None:
        with self._lock:
            if not self._closed:
                self._waiting.extendleft(reversed(jobs))
                self._has_work.notify(len(jobs))

    def finish(self, job: Job, result: Verdict | Exception, *, remember: bool = False) -> None:
        with self._lock:
            self._unfinished.pop(job.key, None)
            self._has_room.notify_all()
            if remember and isinstance(result, Verdict):
                self._cache[job.key] = result
                if len(self._cache) > self._cache_size:
                    self._cache.popitem(last=False)
        for future in job.futures:
            with suppress(InvalidStateError):  # cancelled
                if isinstance(result, Verdict):
                    future.set_result(result)
                else:
                    future.set_exception(result)

    def count(self, event: str, times: int = 1) -> None:
        with self._lock:
            self._counts[event] += times

    def stats(self, ready_workers: int) -> PoolStats:
        with self._lock:
            waiting = len(self._waiting)
            return PoolStats(ready_workers, waiting, len(self._unfinished) - waiting, **self._counts)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            futures = [future for job in self._unfinished.values() for future in job.futures]
            self._unfinished.clear()
            self._waiting.clear()
            self._has_work.notify_all()
            self._has_room.notify_all()
        for future in futures:
            if future.cancel():
                future.set_running_or_notify_cancel()  # without this, concurrent.futures.wait never returns
