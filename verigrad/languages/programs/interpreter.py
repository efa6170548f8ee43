"""Finds an interpreter, and talks to its harness.

A request is a few texts, each after a line with its length in characters. The first is a random token. The reply is
one line: the token, a kind, and a text. A program can reach that channel, but has no use for it: it does not know the
answer, and whatever it reports is tested for hard-coding like a value that it returns.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from verigrad.errors import UserError
from verigrad.sandbox import ForkServer, TimedOut, TooMuchOutput

ADDRESS = re.compile(r"\(0x[\da-f]+\)| ?\{[\dA-F]{6,}\}")
"""Differs from one server to the next, and tells a model nothing."""


class Outcome(NamedTuple):
    kind: str
    """`value`, `true`, `false`, `no_output`, `load_error`, `error`, `exhausted` (memory) or `timeout`."""
    text: str = ""
    """The value, or a message."""


def find_interpreter(program: str, chosen: str | None, packages: str) -> Path:
    folders = [os.environ.get("PATH", ""), f"{sys.prefix}/checkers/bin", f"{sys.prefix}/bin"]
    named = os.path.expanduser(chosen or program)  # noqa: PTH111 - Path would turn ./swipl into swipl.
    if found := shutil.which(named, path=os.pathsep.join(folders)):
        return Path(found).resolve()
    if chosen:
        raise UserError(f"The option `interpreter` names {chosen}, which is no program. Give the path of {program}.")
    raise UserError(f"Cannot find {program}. Install it ({packages}), or set the language's option `interpreter`.")


def ask_interpreter(path: Path, *arguments: str) -> str:
    """What the interpreter says about itself. It runs no model code here."""
    try:
        return subprocess.run(
            [path, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True, timeout=60, env={}
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError(f"{path} does not work. Install it again, or set the option `interpreter`. {error}") from error


def installed_files(home: Path) -> tuple[Path, ...]:
    """An interpreter's own folder, and the shared libraries beside it, which is where conda puts them."""
    beside = () if home.resolve().is_relative_to("/usr/lib") else home.resolve().parent.glob("*.so*")
    return (home, *beside)


def run(server: ForkServer, texts: tuple[str, ...], timeout: float) -> Outcome:
    token = os.urandom(8).hex()
    request = "".join(f"{len(text)}\n{text}" for text in (token, *texts))
    try:
        reply = server.run(request.encode(errors="replace"), timeout)
    except TimedOut:
        return Outcome("timeout", f"The program did not finish within {timeout:g} seconds.")
    except TooMuchOutput:
        return Outcome("error", "The program printed or returned too much.")
    if reply is None:
        return Outcome("exhausted", "The program ended without a result: it quit, or ran out of memory.")
    echoed, _, rest = reply.decode(errors="replace").partition(" ")
    if echoed != token:
        return Outcome("error", "The program wrote to the checker's own channel.")
    kind, _, text = rest.partition(" ")
    return Outcome(kind, text if kind == "value" else ADDRESS.sub("", text))
