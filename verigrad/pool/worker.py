"""One checker on a thread of its own, behind a call that always returns promptly.

Work arrives in batches, since a call to another machine costs as much as a short check. A batch gets one slice of time.
What has not started by then goes back to the pool, so a slow completion delays its neighbours by a slice at most.
"""

import logging
import math
import threading
import time
import traceback
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from verigrad.errors import CheckerFault, UserError
from verigrad.languages.base import Checker, Language
from verigrad.records import FAULT, Task, Verdict

log = logging.getLogger(__name__)

SLICE_SECONDS = 0.25
CLOSE_SECONDS = 10.0
RECYCLE_AFTER = 10_000

Item = tuple[Task, str]


class Outcome(NamedTuple):
    result: Verdict | UserError | CheckerFault
    seconds: float


class Report(NamedTuple):
    outcomes: Sequence[Outcome] = ()
    """For the oldest items that the worker held, in order."""
    busy: bool = False
    """Whether it is still checking the item after those. It has dropped any others."""
    ready: bool = False
    """Whether it has a warm checker and wants more work."""
    error: UserError | CheckerFault | None = None
    """Why its checker could not start."""


class CannotCheck(UserError):
    """No checker can start, whatever the task."""


class WorkerLost(Exception):
    """A worker is gone, with the work that it held."""


class Worker(Protocol):
    def exchange(self, items: Sequence[Item]) -> Report:
        """Take new items, if any, and report progress. Raises WorkerLost."""

    def close(self) -> None:
        """Stop, even in the middle of a check."""


class LocalWorker:
    """Replaces its checker after a fault, and after `recycle_after` checks."""

    def __init__(self, language: Language, recycle_after: int = RECYCLE_AFTER) -> None:
        self._language = language
        self._recycle_after = recycle_after
        self._changed = threading.Condition()
        self._inbox: deque[Item] = deque()
        self._outcomes: list[Outcome] = []
        self._checker: Checker | None = None
        self._error: UserError | CheckerFault | None = None
        self._busy = self._closed = False
        self._reported: set[object] = set()
        self._thread = threading.Thread(target=self._run, name="checker", daemon=True)
        self._thread.start()

    def exchange(self, items: Sequence[Item]) -> Report:
        with self._changed:
            self._inbox.extend(items)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._error or self._is_idle(), SLICE_SECONDS)
            self._inbox.clear()
            outcomes, self._outcomes = self._outcomes, []
            return Report(outcomes, self._busy, self._is_idle(), self._error)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        deadline = time.monotonic() + CLOSE_SECONDS
        while self._thread.is_alive() and time.monotonic() < deadline:
            if self._busy:
                self._close_checker()  # repeated, since a check may start another child
            self._thread.join(SLICE_SECONDS)

    def _is_idle(self) -> bool:
        return self._checker is not None and not self._busy and not self._inbox

    def _run(self) -> None:
        while not self._closed:
            try:
                self._checker = checker = self._language.start_checker()
            except Exception as error:
                with self._changed:
                    self._error = self._classify(error, CannotCheck)
                    self._changed.notify_all()
                return
            for _ in range(self._recycle_after):
                if not self._check_next(checker):
                    break
            self._close_checker()
            self._checker = None

    def _check_next(self, checker: Checker) -> bool:
        """Returns whether the checker may be used again."""
        with self._changed:
            if not self._inbox:
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._inbox or self._closed)
            if self._closed:
                return False
            task, completion = self._inbox.popleft()
            self._busy = True
        started = time.monotonic()
        result: Verdict | UserError | CheckerFault
        try:
            result = self._usable(checker.check(task, completion))
        except Exception as error:
            result = self._classify(error)
        with self._changed:
            self._outcomes.append(Outcome(result, time.monotonic() - started))
            self._busy = False
        return not isinstance(result, CheckerFault)

    def _usable(self, verdict: object) -> Verdict:
        if not isinstance(verdict, Verdict):
            raise CheckerFault(f"`check` must return a Verdict, not {type(verdict).__name__}")
        if verdict.status == FAULT:
            raise CheckerFault(verdict.message)
        if verdict.status not in self._language.statuses:
            raise CheckerFault(f"the status {verdict.status!r} is not among the language's `statuses`")
        if not math.isfinite(verdict.reward or 0):
            raise CheckerFault(f"the reward {verdict.reward} is not a finite number")
        return verdict

    def _classify(self, error: Exception, user_error: type[UserError] = UserError) -> UserError | CheckerFault:
        """A plain copy, which pickles and keeps no frames alive. A bug in a checker is a fault like any other."""
        if isinstance(error, UserError):
            return user_error(str(error))
        if isinstance(error, CheckerFault):
            return CheckerFault(str(error))
        place = traceback.extract_tb(error.__traceback__)[-1]
        if not self._closed and (bug := (type(error), place.filename, place.lineno)) not in self._reported:
            self._reported.add(bug)  # one traceback is enough: each sample's verdict has the message
            log.error("The %s checker raised an unexpected error", self._language.name, exc_info=error)
        return CheckerFault(f"{type(error).__name__}: {error}")

    def _close_checker(self) -> None:
        if checker := self._checker:
            with suppress(Exception):  # a broken checker may not close cleanly, and its successor must still start
                checker.close()
