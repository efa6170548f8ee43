"""A warm, confined child process, as its owner sees it."""

import fcntl
import os
import pickle
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Self

from verigrad.errors import CheckerFault
from verigrad.sandbox.budget import TICK, Budget
from verigrad.sandbox.confinement import MB, Policy, require_isolation
from verigrad.sandbox.warden import Orders

START_SECONDS = 60.0
CHUNK = 1 << 16
SCRATCH_FILES = 16
SCRATCH_LOOK_SECONDS = 0.25
WARDEN = "import sys; sys.path[:] = sys.argv[1:]; from verigrad.sandbox.warden import main; main()"


class LimitExceeded(Exception):
    """The code in the sandbox went past a limit. That is the code's doing, so it may be scored."""


class TimedOut(LimitExceeded):
    """It used up its time."""


class TooMuchOutput(LimitExceeded):
    """It printed, wrote or replied with more than it may."""


class ChildDied(CheckerFault):
    """The child ended by itself. The message holds its exit code and the last that it printed."""


class Child:
    """A confined process group with a private scratch folder, and a channel that carries lines.

    It dies with its owner's process, even after SIGKILL. Any thread may use it, one at a time, and any may close it.
    Its descriptors are sockets, which, unlike pipes, cannot be opened again through /proc.
    """

    def __init__(self, job: list[str] | bytes, policy: Policy, *, max_reply: int = MB) -> None:
        require_isolation()
        self.scratch, lock = _new_scratch()
        self.printed = b""
        """The end of what it wrote to standard output and standard error."""
        self._max_reply = max_reply
        self._max_scratch = SCRATCH_FILES * policy.file_mb * MB
        self._next_look = 0.0 if policy.writes_scratch else float("inf")
        owned, given = zip(*(socket.socketpair() for _ in range(4)), strict=True)
        self._leash, self._output, self._channel, self._events = owned
        sockets = (given[2].fileno(), given[3].fileno())
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-c", WARDEN, *(str(Path(entry).absolute()) for entry in sys.path)],
            stdin=given[0].fileno(),
            stdout=given[1].fileno(),
            stderr=given[1].fileno(),
            pass_fds=sockets,
            env=policy.variables(self.scratch),
            start_new_session=True,
        )
        for end in given:
            end.close()
        self._stop = weakref.finalize(self, _stop, os.getpid(), self._warden, owned, self.scratch, lock)
        self._poll = select.poll()
        for end in (self._output, self._channel):
            self._poll.register(end, select.POLLIN)
        try:
            self._leash.sendall(pickle.dumps(Orders(job, policy, self.scratch, os.getpid(), sockets)))
            self.pid = int(self._leash.recv(32))
        except (OSError, ValueError):
            raise self._death() from None

    @property
    def alive(self) -> bool:
        return self._stop.alive and self._warden.poll() is None

    def close(self) -> None:
        """Kill the process group, wait for it, and remove the scratch folder."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, request: bytes, budget: Budget, max_printed: float = float("inf")) -> bytes | None:
        """Send the request, and return the first line of the reply, or None if anything else that is polled stirs."""
        reply = bytearray()
        unsent = memoryview(request)
        channel, output = self._channel.fileno(), self._output.fileno()
        while self._stop.alive:
            if unsent:
                with suppress(BlockingIOError):
                    unsent = unsent[self._channel.send(unsent, socket.MSG_DONTWAIT) :]
            ready = dict(self._poll.poll(1 if unsent else TICK * 1000))
            self._limit_scratch()
            if output in ready:
                max_printed -= self._read_output()
            if channel in ready:
                if not (chunk := self._channel.recv(CHUNK)):
                    return None
                reply += chunk
                if b"\n" in chunk and (end := reply.index(b"\n")) <= self._max_reply:
                    return bytes(reply[:end])
            elif ready.keys() - {output}:
                return None
            if max_printed < 0 or len(reply) > self._max_reply:
                raise TooMuchOutput
            if budget.spent():
                raise TimedOut
        return None

    def _limit_scratch(self) -> None:
        """The kernel limits each file, but not how many there are."""
        if time.monotonic() < self._next_look:
            return
        used = 0
        for folder, folders, files in os.walk(self.scratch):
            for name in (*folders, *files):
                with suppress(OSError):  # It has just been removed.
                    used += max(os.lstat(f"{folder}/{name}").st_size, 4096)
                if used > self._max_scratch:
                    raise TooMuchOutput
        self._next_look = time.monotonic() + SCRATCH_LOOK_SECONDS

    def _read_output(self) -> int:
        chunk = read_waiting(self._output)
        self.printed = (self.printed + chunk)[-4000:]
        return len(chunk)

    def _death(self) -> ChildDied:
        """Clean up after a child that ended by itself, and describe how it did."""
        with suppress(subprocess.TimeoutExpired):
            self._warden.wait(1)
        with suppress(OSError):
            self._read_output()
        self.close()
        last_words = self.printed.decode(errors="replace").strip()
        return ChildDied(f"The checker ended with exit code {self._warden.returncode}. {last_words}".strip())


def read_waiting(source: socket.socket) -> bytes:
    """What has arrived on a socket, without waiting for more."""
    try:
        return source.recv(CHUNK, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return b""


def _stop(owner: int, warden: subprocess.Popen, sockets: tuple[socket.socket, ...], scratch: Path, lock: int) -> None:
    if os.getpid() != owner:  # A fork of the owner is ending.
        return
    sockets[0].shutdown(socket.SHUT_RDWR)
    warden.wait()
    for end in sockets:
        end.close()
    shutil.rmtree(scratch, ignore_errors=True)
    os.close(lock)


def _new_scratch() -> tuple[Path, int]:
    """A folder that stays locked while in use. Unlocked ones were left when owner and warden died at once."""
    prefix = f"verigrad-sandbox-{os.getuid()}-"
    for folder in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > START_SECONDS:  # A new one may not be locked yet.
                os.close(_lock(folder))
                shutil.rmtree(folder)
    scratch = Path(tempfile.mkdtemp(prefix=prefix))
    return scratch, _lock(scratch)


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
