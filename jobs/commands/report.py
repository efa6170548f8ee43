"""`verigrad report`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from verigrad.errors import UserError

_MARKS = (b"script-src 'sha256-", " · Verigrad</title>".encode())
"""Every report begins with both."""


def report(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Folders or s3:// addresses of runs.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path("report.html"),
    samples: Annotated[int, typer.Option(min=0, max=20_000, help="How many samples of each run to show.")] = 1000,
    steps: Annotated[
        str | None, typer.Option(metavar="FIRST:LAST", help="Take samples and errors from these steps only.")
    ] = None,
) -> None:
    """Draw one run, or compare several, in a self-contained HTML page."""
    from verigrad.report.page import render
    from verigrad.storage.reader import RunReader

    if output.suffix.lower() not in (".html", ".htm") or not output.parent.is_dir():
        raise UserError(f"Cannot write the report to {output}. Give --output a .html file in a folder that exists.")
    if output.exists() and not _is_report(output):
        raise UserError(f"{output} exists, and is not a report of Verigrad's. Choose another --output.")
    readers = {reader.url: reader for reader in map(RunReader, runs)}
    page = render(list(readers.values()), samples, _step_range(steps) if steps else None)
    try:
        output.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from error
    print(f"Wrote {output.resolve()}")


def _is_report(path: Path) -> bool:
    """An empty file, as `mktemp` makes, may be replaced too."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(2**16)
        return not start or all(mark in start.partition(b"<style>")[0] for mark in _MARKS)
    return False


def _step_range(text: str) -> range:
    match = re.fullmatch(r"(\d{1,9}):(\d{1,9})", text)
    if not match or int(match[1]) > int(match[2]):
        raise UserError(f"--steps is {text!r}. Give the first step and the last, such as 100:120.")
    return range(int(match[1]), int(match[2]) + 1)
