"""What the long-running commands do first."""

import importlib.util
import logging
import os
import sys

from rich.console import Console

from verigrad.errors import UserError

PACKAGES = ("actors", "cluster", "jobs", "verigrad")


class _Printer(logging.Handler):
    """Prints above the progress bar."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        self._console.print(self.format(record), style=style, markup=False, highlight=False, soft_wrap=True)


def start_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, width=None if sys.stdout.isatty() else 120)
    for package in PACKAGES:
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = [_Printer(console)], False
    return console


def require_training_packages() -> None:
    if missing := [name for name in ("ray", "torch", "transformers", "peft") if not importlib.util.find_spec(name)]:
        raise UserError(
            f"This command needs {', '.join(missing)}. Install Verigrad with its `cpu` or `gpu` extra, "
            "or run `make setup` in a checkout."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
