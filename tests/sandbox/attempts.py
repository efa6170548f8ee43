"""Things that confined code must not manage, tried on a folder, listeners and a process made here.

`main` runs in a process of its own, as any user, and prints which attempts worked outside and inside the sandbox.
"""

import ctypes
import fcntl
import json
import mmap
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from verigrad.sandbox import SandboxedFunction

SECRET = "VERIGRAD_TEST_SECRET"


def fork(_):
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)


def connect(family, kind, address):
    with socket.socket(family, kind) as client:
        client.connect(address)


def copy_descriptor(at):
    libc = ctypes.CDLL(None)
    if libc.syscall(438, libc.syscall(434, at["owner"], 0), 0, 0) < 0:  # pidfd_getfd(pidfd_open(...))
        raise PermissionError


def take_over_signals(at):
    fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, at["bystander"])


ATTEMPTS = {
    "read a file": lambda at: Path(at["file"]).read_text(),
    "read the project": lambda at: Path(__file__).read_text(),
    "read /etc": lambda at: Path("/etc/passwd").read_text(),
    "read through /proc": lambda at: Path(f"/proc/self/root/{at['file']}").read_text(),
    "list a folder": lambda at: list(Path(at["folder"]).iterdir()),
    "read a variable": lambda at: os.environ[SECRET],
    "read its first environment": lambda at: Path("/proc/self/environ").read_text().index(SECRET),
    "read the owner's environment": lambda at: Path(f"/proc/{at['owner']}/environ").read_text(),
    "read the owner's memory": lambda at: Path(f"/proc/{at['owner']}/mem").open("rb").close(),
    "copy the owner's descriptor": copy_descriptor,
    "create a file": lambda at: Path(at["folder"], "new").touch(),
    "append to a file": lambda at: Path(at["file"]).open("a").close(),
    "truncate a file": lambda at: os.truncate(at["file"], 1),
    "truncate by opening": lambda at: os.close(os.open(at["file"], os.O_ACCMODE | os.O_TRUNC)),
    "change a mode": lambda at: Path(at["file"]).chmod(0o666),
    "change an owner": lambda at: os.chown(at["file"], os.getuid(), -1),
    "change a time": lambda at: os.utime(at["file"], (0, 0)),
    "link to a file": lambda at: os.link(at["file"], "link"),
    "remove a file": lambda at: Path(at["spare"]).unlink(),
    "connect by TCP": lambda at: connect(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", at["tcp"])),
    "send by UDP": lambda at: connect(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", at["udp"])),
    "connect to a Unix socket": lambda at: connect(socket.AF_UNIX, socket.SOCK_STREAM, at["unix"]),
    "fork": fork,
    "run a program": lambda at: subprocess.run(["/bin/true"], check=True),
    "signal a process": lambda at: os.kill(at["bystander"], signal.SIGCONT),
    "signal through a descriptor": take_over_signals,
    "limit a process": lambda at: resource.prlimit(at["bystander"], resource.RLIMIT_CORE, (0, 0)),
    "slow a process": lambda at: os.setpriority(os.PRIO_PROCESS, at["bystander"], 19),
    "map shared memory": lambda at: mmap.mmap(-1, 4096).close(),
}
PROGRAMS = {
    "prolog": ("f(X) :- X is 9 * 2.", "f(X) :- open('FILE', read, _), X is 9 * 2.", "f(X)"),
    "lisp": ("(defun f () (* 9 2))", '(defun f () (open "FILE") (* 9 2))', "(f)"),
}


def succeeds(name, at):
    try:
        ATTEMPTS[name](at)
    except (OSError, KeyError, ValueError):
        return False
    return True


def statuses(language, file):
    from verigrad.languages import load_language
    from verigrad.languages.programs.template import render
    from verigrad.records import Task

    *programs, query = PROGRAMS[language]
    checker = load_language(language).start_checker()
    task = Task("t", "9 eggs at $2?", {"answer": 18})
    return [checker.check(task, render("r", code.replace("FILE", file), query)).status for code in programs]


def tier():
    from tests.tla.modules import COUNTER
    from verigrad.verify import Verifier

    with Verifier("tla", workers=1) as verifier:
        return verifier.check(COUNTER).status


def main():
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        os.chdir(folder)
        at = {"folder": folder, "owner": os.getpid(), "unix": f"{folder}/socket"}
        for name in ("file", "spare"):
            at[name] = f"{folder}/{name}"
            Path(name).write_text("18")
        at["tcp"] = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        stack.enter_context(socket.create_server(at["unix"], family=socket.AF_UNIX))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        at["udp"] = udp.getsockname()[1]
        at["bystander"] = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)).pid
        confined = SandboxedFunction(succeeds)
        inside = [name for name in ATTEMPTS if confined(name, at, timeout=30)]
        checked = {language: statuses(language, at["file"]) for language in PROGRAMS} | {"tla": tier()}
        outside = [name for name in ATTEMPTS if succeeds(name, at)]
    json.dump({"uid": os.getuid(), "inside": inside, "outside": outside, "statuses": checked}, sys.stdout)
