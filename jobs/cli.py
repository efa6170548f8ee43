"""The `verigrad` command."""

import sys

import typer

from jobs.commands.data import data
from jobs.commands.report import report
from jobs.commands.verify import verify
from verigrad.errors import UserError

app = typer.Typer(
    help="Train language models to write formal languages, with real checkers as the reward.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
app.command()(verify)
app.command()(report)
app.add_typer(data, name="data")


def main() -> None:
    try:
        app()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
