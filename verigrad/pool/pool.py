"""Keeps a number of workers alive and fed. A thread for each pulls from one queue, which balances the load."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Self

from verigrad.errors import CheckerFault, UserError
from verigrad.languages.base import Language
from verigrad.pool.jobs import Job, JobBoard, PoolStats
from verigrad.pool.worker import CannotCheck, Item, LocalWorker, Outcome, Worker, WorkerLost
from verigrad.records import FAULT, Task, Verdict

log = logging.getLogger(__name__)

ATTEMPTS = 3
MAX_LOSSES = 5
MAX_BATCH = 64
HEARTBEAT_SECONDS = 1.0
MAX_HEARTBEATS_PER_SECOND = 32
"""Of all idle workers together. A thousand threads that each woke every second would starve a busy driver."""
STOP_SECONDS = 90.0


class VerifierPool:
    """Checks completions on `workers` warm checkers. Use it in a `with` block, or call `close`.

    `cache_size=0` checks every submission, identical or not. `submit` blocks while `queue_size` checks are unfinished.
    `patience` is the time to wait for any worker to start, and for a check that overstays twenty time-outs.
    `new_worker` makes the worker with a given number, and its replacements.
    """

    def __init__(
        self,
        language: Language,
        workers: int,
        *,
        cache_size: int = 20_000,
        queue_size: int = 8192,
        patience: float = 600.0,
        new_worker: Callable[[int], Worker] | None = None,
    ) -> None:
        if workers < 1:
            raise UserError(f"A verifier pool needs at least 1 worker, not {workers}.")
        self.language = language
        self.queue_size = queue_size
        self._patience = patience
        self._new_worker = new_worker or (lambda _: LocalWorker(language))
        self._board = JobBoard(queue_size, cache_size)
        self._ready: set[int] = set()
        self._last_ready = time.monotonic()
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []
        self.grow(workers)
        atexit.register(self.close)

    @property
    def workers(self) -> int:
        return len(self._threads)

    def grow(self, workers: int) -> None:
        """Add workers until there are this many."""
        for slot in range(self.workers, workers):
            thread = threading.Thread(target=self._supervise, args=(slot,), name=f"verifier-{slot}", daemon=True)
            self._threads.append(thread)
            thread.start()

    def submit(self, task: Task, completion: str) -> Future[Verdict]:
        """Thread-safe. The future raises UserError if the task is bad, and CannotCheck if no checker can start.

        Its callbacks run on the pool's threads, so they must not block.
        """
        return self._board.add(task, completion)

    def map(self, items: Iterable[Item]) -> Iterator[Verdict]:
        """Verdicts in the order of `items`, which are read no more than `queue_size` ahead."""
        pending: deque[Future[Verdict]] = deque()
        for task, completion in items:
            pending.append(self.submit(task, completion))
            while pending and (pending[0].done() or len(pending) >= self.queue_size):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def stats(self) -> PoolStats:
        return self._board.stats(len(self._ready))

    def close(self) -> None:
        """Cancel what is unfinished and stop every checker."""
        atexit.unregister(self.close)
        self._closed.set()
        self._board.close()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _supervise(self, slot: int) -> None:
        failed_starts = 0
        while not self._closed.is_set():
            try:
                self._employ(slot)
            except Exception as error:
                failed_starts = 0 if slot in self._ready else failed_starts + 1
                self._ready.discard(slot)
                self._board.count("restarts")
                if not self._ready and isinstance(error, UserError):
                    self._fail_waiting(error)
                elif not self._ready and failed_starts >= ATTEMPTS:
                    self._fail_waiting(CheckerFault(f"no checker could start: {error}"))
                else:
                    log.warning("Replacing verifier %d: %s", slot, error)
                self._closed.wait(min(0.1 * failed_starts**2, 5.0))
        self._ready.discard(slot)

    def _employ(self, slot: int) -> None:
        """Feed one worker until the pool closes or the worker fails."""
        worker = self._new_worker(slot)
        hired = progressed = time.monotonic()
        held: list[Job] = []
        batch_size, ready = 1, False
        try:
            while not self._closed.is_set():
                batch = []
                if ready:
                    pause = max(HEARTBEAT_SECONDS, self.workers / MAX_HEARTBEATS_PER_SECOND)
                    held = batch = self._board.take(batch_size, len(self._ready), pause)
                    progressed = time.monotonic()
                report = worker.exchange([(job.task, job.completion) for job in batch])
                done, ready = len(report.outcomes), report.ready
                finished, unstarted, held = held[:done], held[done + report.busy :], held[done : done + report.busy]
                if unstarted:
                    self._board.give_back(unstarted)
                for job, outcome in zip(finished, report.outcomes, strict=True):
                    self._settle(job, outcome)
                if batch:
                    batch_size = min(2 * batch_size, MAX_BATCH) if done == len(batch) else max(done, 1)
                if report.error:
                    raise report.error
                if ready:
                    self._ready.add(slot)
                self._watch_deadlines(slot, progressed)
        except Exception as error:
            self._reissue(held, hired, error)
            raise
        finally:
            worker.close()

    def _watch_deadlines(self, slot: int, progressed: float) -> None:
        now = time.monotonic()
        if slot in self._ready:
            self._last_ready = now
            if now - progressed > self._patience + 20 * self.language.options.timeout:
                raise WorkerLost(f"its checker did not answer in {now - progressed:.0f} s")
        elif not self._ready and now - self._last_ready > self._patience:
            advice = "On a cluster, add a node with free CPUs."
            self._fail_waiting(CannotCheck(f"No verifier could start in {self._patience:.0f} s. {advice}"))

    def _settle(self, job: Job, outcome: Outcome) -> None:
        result = outcome.result
        self._board.count("checks")
        if isinstance(result, CheckerFault):
            self._board.count("restarts")
            job.faults += 1
            if job.faults < ATTEMPTS:
                self._board.count("retries")
                self._board.give_back([job])
            else:
                self._fail(job, result)
        else:
            # A check that came near its time limit might end otherwise on a quieter machine.
            self._board.finish(job, result, remember=outcome.seconds < self.language.options.timeout / 2)

    def _reissue(self, jobs: list[Job], hired: float, error: Exception) -> None:
        """Only a completion that keeps bringing down replacements is given up. A node's workers count as one loss."""
        for job in reversed(jobs):
            if job.last_loss < hired:
                job.losses, job.last_loss = job.losses + 1, time.monotonic()
            if job.losses < MAX_LOSSES:
                self._board.give_back([job])
            else:
                self._fail(job, CheckerFault(f"{job.losses} workers were lost while checking it: {error}"))

    def _fail_waiting(self, error: UserError | CheckerFault) -> None:
        for job in self._board.take(self.queue_size, workers=1, timeout=0):
            self._fail(job, error)

    def _fail(self, job: Job, error: UserError | CheckerFault) -> None:
        if isinstance(error, UserError):
            self._board.finish(job, error)
        else:
            self._board.count("faults")
            self._board.finish(job, Verdict(FAULT, None, message=f"The checker broke: {error}"))
