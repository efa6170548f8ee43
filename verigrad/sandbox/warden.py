"""The small, unconfined parent of each sandboxed child. It runs no model code.

When the owner asks, or dies in any way, or the child ends, it kills the child's process group, reaps it and removes
the scratch folder. It watches the owner's process, not the thread that happened to start it.
"""

import ctypes
import fcntl
import os
import pickle
import select
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verigrad.sandbox.confinement import Policy, confine

CHANNEL, EVENTS = 3, 4
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
SYS_PIDFD_OPEN = 434


@dataclass(frozen=True)
class Orders:
    """What to run: an interpreter's command line, or a pickled Python callable."""

    job: list[str] | bytes
    policy: Policy
    scratch: Path
    owner: int
    sockets: tuple[int, int]
    """The descriptors that the child gets as CHANNEL and EVENTS."""


def main() -> None:
    """Standard input is a socket: orders arrive on it, the child's pid goes back, and its end means stop."""
    from verigrad.sandbox.syscalls import Gate

    with open(0, "rb", closefd=False) as source:
        orders: Orders = pickle.load(source)
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        try:
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            os.setsid()
            with suppress(OSError):  # When memory runs out, lose a checker, not a learner.
                Path("/proc/self/oom_score_adj").write_text("1000")
            os.write(0, b"%d\n" % os.getpid())
            if isinstance(orders.job, list):
                socket.send_fds(theirs, [b"."], [Gate.install()])
            ours.detach(), theirs.detach()
            _become_child(orders)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        for descriptor in (*orders.sockets, theirs.detach()):
            os.close(descriptor)
        gates = {listener: Gate(listener, child) for listener in socket.recv_fds(ours, 1, 1)[1]}
        watched = select.poll()
        for descriptor in (0, _watch(orders.owner), _watch(child), *gates):
            watched.register(descriptor, select.POLLIN)
        while all(descriptor in gates and event == select.POLLIN for descriptor, event in watched.poll()):
            for gate in gates.values():
                gate.decide()
    finally:
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
            os.killpg(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with suppress(ChildProcessError):
            while True:
                os.wait()
        shutil.rmtree(orders.scratch, ignore_errors=True)
    os._exit(code if code >= 0 else 128 - code)


def _watch(pid: int) -> int:
    """A descriptor that turns readable when the process ends. Portable builds of Python lack os.pidfd_open."""
    if (descriptor := ctypes.CDLL(None, use_errno=True).syscall(SYS_PIDFD_OPEN, pid, 0)) < 0:
        raise OSError(ctypes.get_errno(), f"cannot watch process {pid}")
    return descriptor


def _become_child(orders: Orders) -> None:
    sources = [os.open(os.devnull, os.O_RDONLY), *(fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in orders.sockets)]
    for source, target in zip(sources, (0, CHANNEL, EVENTS), strict=True):
        os.dup2(source, target)
    os.closerange(EVENTS + 1, os.sysconf("SC_OPEN_MAX"))
    if isinstance(orders.job, list):
        confine(orders.policy, orders.scratch, program=Path(orders.job[0]))
        os.execv(orders.job[0], orders.job)
    else:
        job = pickle.loads(orders.job)  # Imports its modules while the project can still be read.
        confine(orders.policy, orders.scratch)
        job()
