"""Runs Python functions in the sandbox. Requests go in pickled; replies, which are untrusted, come back as JSON."""

import json
import os
import pickle
import sys
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from verigrad.errors import CheckerFault
from verigrad.sandbox.budget import Budget
from verigrad.sandbox.child import START_SECONDS, Child, LimitExceeded
from verigrad.sandbox.confinement import MB, Policy
from verigrad.sandbox.warden import CHANNEL

DEFAULT_POLICY = Policy()


class FunctionError(CheckerFault):
    """The function raised an exception in the child, which lives on. Catch what the model can cause in the function."""


class PythonChild(Child):
    """One warm Python process. `factory()` runs there once, already confined, and returns the function to call.

    `factory` is a module-level function or class, or a `functools.partial` of one. Its module is imported before the
    confinement, and must start no thread then. Later, only the standard library and installed packages can be
    imported: the project's folder cannot be read. The child's working, home and temporary folder is `scratch`.
    """

    def __init__(
        self, factory: Callable[[], Callable[..., Any]], policy: Policy = DEFAULT_POLICY, *, max_reply: int = MB
    ) -> None:
        packages = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
        # Packages may also be the user's own, or those of the environment that this one is built on.
        packages += [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
        policy = replace(policy, read=(*policy.read, *packages, *Path(sys.base_prefix).glob("lib/*.so*")))
        super().__init__(pickle.dumps(partial(_serve, factory)), policy, max_reply=max_reply)
        try:
            self._ask(b"", START_SECONDS)
        except LimitExceeded as error:
            raise CheckerFault(f"The checker did not start within {START_SECONDS:.0f} seconds.") from error

    def call(self, *args: Any, timeout: float) -> Any:
        """Call the function, and return its result, which must be JSON.

        `timeout` counts the CPU time of all threads plus time asleep, but not time spent waiting for a core.
        After TimedOut, TooMuchOutput or ChildDied, the child is closed: start another.
        """
        return self._ask(pickle.dumps(args), timeout)

    def _ask(self, request: bytes, timeout: float) -> Any:
        try:
            returned, value = json.loads(self._exchange(request, Budget(self.pid, timeout)) or b"")
        except (OSError, ValueError, TypeError, RecursionError):
            raise self._death() from None
        except BaseException:
            self.close()
            raise
        if not returned:
            raise FunctionError(value)
        return value


class SandboxedFunction:
    """A module-level function that runs in a warm PythonChild, which is replaced after a time-out or a crash.

    After `run = SandboxedFunction(run_query)`, call `run(sql, timeout=2)`, and catch LimitExceeded.
    """

    def __init__(self, function: Callable[..., Any], policy: Policy = DEFAULT_POLICY, *, max_reply: int = MB) -> None:
        self._start = partial(PythonChild, partial(partial, function), policy, max_reply=max_reply)
        self._child = self._start()

    def __call__(self, *args: Any, timeout: float) -> Any:
        if not self._child.alive:
            self._child.close()
            self._child = self._start()
        return self._child.call(*args, timeout=timeout)

    def close(self) -> None:
        self._child.close()


def _serve(factory: Callable[[], Callable[..., Any]]) -> None:
    function = factory()
    reply = json.dumps([True, None])
    with os.fdopen(CHANNEL, "rb") as requests, os.fdopen(CHANNEL, "w", closefd=False) as replies:
        while True:
            print(reply, file=replies, flush=True)
            args = pickle.load(requests)
            try:
                reply = json.dumps([True, function(*args)])
            except Exception:
                reply = json.dumps([False, traceback.format_exc()[-4000:]])
