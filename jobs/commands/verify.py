"""`verigrad verify`: verdicts without training."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.commands.options import Columns, pairs, printable
from jobs.stopping import stoppable
from verigrad.errors import UserError
from verigrad.records import FAULT

if TYPE_CHECKING:
    from verigrad.verify import Result

SOME_UNCHECKED = 1
BELOW_REQUIRED = 3
ROW = "{:<28}  {:<9}  {:>6}  {}"


@stoppable()
def verify(
    file: Annotated[Path, typer.Argument(help="Rows in a JSONL, JSON, CSV or Parquet file, or a .tla module.")],
    language: Annotated[str | None, typer.Option(help="tla, prolog, lisp, or your own as module:Class.")] = None,
    config: Annotated[Path | None, typer.Option(help="The TLC configuration of a .tla module.")] = None,
    against: Annotated[Path | None, typer.Option(help="Another .tla module. Exit with 3 if the two differ.")] = None,
    allow_deadlock: Annotated[bool, typer.Option("--allow-deadlock", help="TLA+: let a behaviour end.")] = False,
    columns: Columns = None,
    workers: Annotated[int | None, typer.Option(help="Checkers to run at once. One a core by default.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds that one completion may run.")] = None,
    require: Annotated[str | None, typer.Option(help="Exit with 3 if any status is below this one.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each input, in order.")] = False,
) -> None:
    """Check completions, or a TLA+ module of your own, and print the verdicts.

    Exits with 0 if every input got a verdict, 1 if some could not be checked, and 2 if the command could not run.
    """
    from verigrad.verify import BAD_ROW, Verifier

    is_module = file.suffix.lower() == ".tla"
    options: dict[str, Any] = {} if timeout is None else {"timeout": timeout}
    options |= {"allow_deadlock": True} if allow_deadlock else {}
    if not file.exists():
        raise UserError(f"There is no file {file}.")
    if is_module:
        if language and language.lower() != "tla":
            raise UserError(f"{file} is a TLA+ module. Leave out --language {language}.")
        if columns:
            raise UserError(f"{file} is a TLA+ module, so it has no columns. Leave out --column.")
        language, workers, options = "tla", 1, options | {"all_mutants": against is None}
    elif file.suffix.lower() == ".cfg":
        raise UserError(f"{file} is a configuration. Give the module, and this file after --config.")
    elif config:
        raise UserError("--config goes with a .tla module. In a file of rows, use a `config` column.")
    elif against:
        raise UserError("--against goes with a .tla module. In a file of rows, use a `reference` column.")
    elif not language:
        raise UserError(f"Say what {file} holds: --language tla, prolog, lisp, or your own as module:Class.")

    mapping = pairs(columns, "--column", "completion=Response")
    counts: Counter[str] = Counter()
    show = _print_json if as_json else _print_module if is_module else _print_row
    with Verifier(language, workers=workers, **options) as verifier:
        statuses = verifier.language.statuses
        if require and require not in statuses:
            raise UserError(f"--require takes one of {', '.join(statuses)}, not {require!r}.")
        for result in [verifier.module(file, config, against)] if is_module else verifier.file(file, mapping):
            if show is _print_row and not counts:
                typer.secho(ROW.format("id", "status", "reward", "message"), bold=True)
            show(result)
            counts[result.verdict.status] += 1
    if not counts:
        raise UserError(f"{file} holds no rows.")
    if show is _print_row:
        typer.echo(f"\n{counts.total():,} in all: " + ", ".join(f"{n:,} {name}" for name, n in counts.most_common()))
    if unchecked := counts[BAD_ROW] + counts[FAULT]:
        typer.echo(f"{unchecked:,} of {counts.total():,} could not be checked; their messages say why.", err=True)
        raise typer.Exit(SOME_UNCHECKED)
    if against and not (faithful := result.verdict.details["faithful"]):
        if faithful is None:
            typer.echo(f"{file} could not be compared with {against}; its message says why.", err=True)
        raise typer.Exit(SOME_UNCHECKED if faithful is None else BELOW_REQUIRED)
    if require and counts.keys() & statuses[: statuses.index(require)]:
        raise typer.Exit(BELOW_REQUIRED)


def _print_json(result: "Result") -> None:
    typer.echo(json.dumps(result.as_dict(), default=str))


def _print_row(result: "Result") -> None:
    """Columns have fixed widths, so that rows can appear as they are checked."""
    verdict = result.verdict
    reward = "" if verdict.reward is None else f"{verdict.reward:.2f}"
    line = ROW.format(_one_line(result.id), verdict.status, reward, _one_line(verdict.message)).rstrip()
    width = shutil.get_terminal_size().columns
    if sys.stdout.isatty() and verdict.reward is not None and len(line) > width:
        line = line[: width - 3] + "..."
    typer.secho(line, fg="green" if verdict.passed else "red" if verdict.reward is None else None)


def _print_module(result: "Result") -> None:
    verdict, details = result.verdict, result.verdict.details
    states = f", {count:,} distinct states" if (count := details.get("distinct_states")) else ""
    outcome = f" ({details['outcome']}{states})" if "outcome" in details else ""
    typer.secho(f"{_one_line(result.id)}: {verdict.status}{outcome}", bold=True)
    for line in verdict.message.splitlines():
        typer.echo(printable(line))
    if tried := details.get("mutants"):
        survivors, undecided = details["surviving_mutants"], details["undecided_mutants"]
        decided = tried - len(undecided)
        summary = f"The invariants catch {decided - len(survivors)} of {decided} changes to the behaviour."
        typer.secho(f"\n{summary}{' These survive:' if survivors else ''}", bold=True)
        for mutant in survivors:
            place = f"{mutant.get('module', '')} line {mutant['line']}"
            typer.echo("  " + _one_line(f"{place}: `{mutant['original']}` to `{mutant['mutated']}`"))
        if reasons := Counter(mutant["reason"] for mutant in undecided):
            listed = ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
            typer.echo(f"{len(undecided)} more could not be followed to the end ({listed}). --json lists them.")


def _one_line(text: object) -> str:
    return printable(" ".join(str(text).split()))
