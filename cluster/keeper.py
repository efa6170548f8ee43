"""Runs a command, and ends every process below it when it exits, on SIGTERM, or when its owner dies.

`python -m cluster.keeper tied|detached SCRATCH COMMAND...`. A tied keeper watches its standard input, which closes
when the owner dies in any way. Processes are ended by id, never by name.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading

import psutil

PR_SET_CHILD_SUBREAPER = 36


def kill_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.2)


def main(mode: str, scratch: str, *command: str) -> None:
    if sys.platform == "linux":
        # Orphans, such as the children of a killed actor, become ours instead of init's.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def watch_owner() -> None:
        os.read(0, 1)
        stop.set()

    def reap() -> None:
        with contextlib.suppress(ChildProcessError):
            while os.wait()[0] != child.pid:
                pass
        stop.set()

    threading.Thread(target=reap, daemon=True).start()
    if mode == "tied":
        threading.Thread(target=watch_owner, daemon=True).start()
    stop.wait()
    kill_descendants()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
