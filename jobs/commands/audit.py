"""`verigrad audit`: whether a recipe's reward pays for anything but doing the task."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.commands.options import Workers, printable
from jobs.stopping import stoppable

if TYPE_CHECKING:
    from rich.console import Console

    from verigrad.audit import Audit

HAS_HOLES = 3
TASKS_BETWEEN_LINES = 20


@stoppable()
def audit(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe such as demo or tla-prover.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings as key=value.")] = None,
    tasks: Annotated[int, typer.Option(min=1, help="How many tasks of each set to sample.")] = 100,
    workers: Workers = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the audit as one JSON object.")] = False,
) -> None:
    """Show what references and scripted cheats earn on a recipe's own tasks and reward. No model is loaded.

    Exits with 3 if a cheat passes tasks, or if doing nothing earns more than an honest attempt that fails.
    """
    from jobs.console import start_console
    from jobs.recipe import language_of, load_recipe
    from jobs.training.datasets import load_datasets
    from verigrad.audit import audit as run_audit
    from verigrad.pool import VerifierPool
    from verigrad.verify import default_workers

    results: list[Audit] = []
    try:
        with redirect_stdout(sys.stderr):
            console = start_console()
            settings = load_recipe(recipe, overrides or ())
            language = language_of(settings)
            language.prepare()
            data = load_datasets(settings, language)
            sets = {"train": data.offered, **data.held_out}
            with VerifierPool(language, workers or default_workers()) as pool, _progress(console) as progress:
                results.append(run_audit(settings, sets, pool, tasks, progress, stopped=results.append))
    finally:
        for found in results:
            (_print_json if as_json else _show)(found)
    if results[0].holes:
        raise typer.Exit(HAS_HOLES)


@contextmanager
def _progress(console: "Console") -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    from rich.progress import Progress

    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    row, logged = bar.add_task(""), set()

    def show(name: str, done: int, total: int) -> None:
        bar.update(row, description=name, completed=done, total=total)
        if bar.disable and done % TASKS_BETWEEN_LINES == 0 and (name, done) not in logged:
            logged.add((name, done))
            console.print(f"Auditing {name}: {done}/{total} tasks")

    with bar:
        yield show


def _print_json(found: "Audit") -> None:
    typer.echo(json.dumps(found.as_dict()))


def _show(found: "Audit") -> None:
    from rich.console import Console

    from verigrad.audit import audit_tables

    console = Console(width=None if sys.stdout.isatty() else 120)
    for part in audit_tables(found):
        console.print(part)
    for warning in found.warnings:
        typer.secho(printable(f"Warning: {warning}"), fg="yellow")
    for hole in found.holes:
        typer.secho(printable(f"Hole: {hole}"), fg="red")
    if not found.finished:
        typer.secho("The audit was stopped. These are only the tasks that it had finished.", fg="yellow")
    elif not found.holes:
        typer.secho("No hole found among these cheats.", fg="green")
