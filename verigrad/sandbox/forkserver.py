"""Runs each program in its own fork of a warm interpreter.

The server's side is a loop: fork, write the fork's pid as a line to descriptor 4, and wait for the fork.
The fork closes descriptor 4, reads one request from descriptor 3, writes one line back, and waits to be killed.
So the server never holds a request, and the descriptor that keeps it in step is out of a program's reach.
"""

import fcntl
import os
import select
import signal
import subprocess
import sys
import termios
from contextlib import suppress

from verigrad.errors import CheckerFault, UserError
from verigrad.sandbox.budget import TICK, Budget
from verigrad.sandbox.child import START_SECONDS, Child, ChildDied, read_waiting
from verigrad.sandbox.confinement import MB, Policy

GATE_PROBE = """
import sys
sys.path[:] = sys.argv[1:]
from verigrad.sandbox.syscalls import Gate
try:
    Gate.install()
except OSError:
    print("refused")
"""


def require_fork_gate() -> None:
    """Raise UserError, with the fix, unless the kernel lets a warden decide about a server's forks."""
    if subprocess.run([sys.executable, "-I", "-c", GATE_PROBE, *sys.path], capture_output=True).stdout:
        raise UserError(
            "The sandbox for Prolog and Lisp needs a seccomp listener, and the kernel refuses one, as it does where "
            "another program already holds one. On WSL2, set networkingMode=nat in .wslconfig and run "
            "`wsl --shutdown`. In a container, use Docker's default runtime. TLA+ needs no listener."
        )


class ForkServer(Child):
    """An interpreter whose forks cannot fork, start programs or signal another process."""

    def __init__(self, command: list[str], policy: Policy, *, max_reply: int = MB, max_printed: int = MB) -> None:
        super().__init__(command, policy, max_reply=max_reply)
        self.seconds_used = 0.0
        """By all programs so far, to within a TICK each."""
        self._max_printed = max_printed
        self._poll.register(self._events, select.POLLIN)
        self._event_poll = select.poll()
        self._event_poll.register(self._events, select.POLLIN)
        try:
            self._fork: int | None = self._next_fork()
        except ChildDied:
            require_fork_gate()
            raise

    def run(self, request: bytes, timeout: float) -> bytes | None:
        """The reply of a fresh fork, or None if it ended without one. Raises TimedOut or TooMuchOutput."""
        idle, self._fork = self._fork, None
        fork = idle if idle and self._stop.alive and not self._event_poll.poll(0) else self._next_fork()
        budget = Budget(fork, timeout)
        try:
            return self._exchange(request, budget, self._max_printed)
        except OSError:
            raise self._death() from None
        finally:
            self.seconds_used += budget.used
            if not self._stop.alive or any(fcntl.ioctl(self._channel, termios.TIOCOUTQ, bytes(4))):
                self.close()  # The next fork would read the rest of this request.
                raise CheckerFault("The checker ended before it had run the program.")
            if not self._event_poll.poll(0):  # Otherwise it has been reaped, and its pid is free for others.
                with suppress(ProcessLookupError):
                    os.kill(fork, signal.SIGKILL)

    def _next_fork(self) -> int:
        """Wait for the next fork, which means that the last is gone, and discard what the last left behind."""
        budget = None
        while self._stop.alive and not self._event_poll.poll(TICK * 1000):
            if (budget := budget or Budget(self.pid, START_SECONDS)).spent():
                self.close()
                raise CheckerFault("The checker's server does not answer.")
        if not (self._stop.alive and (pids := read_waiting(self._events).split())):
            raise self._death()
        while read_waiting(self._channel) or read_waiting(self._output):
            pass
        return int(pids[-1])
