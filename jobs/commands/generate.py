"""`verigrad generate`: from a description to a checked program."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.commands.options import (
    Changes,
    Concurrency,
    EndpointUrl,
    LanguageName,
    Model,
    Trust,
    pairs,
    printable_lines,
)
from jobs.commands.verify import BELOW_REQUIRED
from jobs.stopping import stoppable
from verigrad.errors import UserError
from verigrad.records import Task

if TYPE_CHECKING:
    from verigrad.evaluation.attempts import Attempt
    from verigrad.languages.base import Language


def generate(
    model: Model,
    description: Annotated[str, typer.Argument(help="What to write. @FILE reads a file, and - standard input.")],
    language_name: LanguageName = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--field", help="NAME=VALUE or NAME=@FILE for the checker, such as answer=18. Repeatable."),
    ] = None,
    samples: Annotated[int, typer.Option(min=1, max=1024, help="Completions in each round.")] = 8,
    repairs: Annotated[int, typer.Option(min=0, max=16, help="Rounds of repair while none passes.")] = 2,
    temperature: Annotated[float, typer.Option(min=0, max=100)] = 0.7,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest completion.")] = 1024,
    endpoint: EndpointUrl = None,
    concurrency: Concurrency = 8,
    changes: Changes = None,
    trust: Trust = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the program and its verdict as JSON.")] = False,
) -> None:
    """Sample, check and repair. Print the best program, and its verdict on standard error.

    Exits with 0 if the checker accepts the program, 3 if it does not, and 2 if the command could not run.
    """
    from rich.console import Console

    from jobs.recipe import validated
    from jobs.subject import Subject
    from verigrad.evaluation import EvalPlan
    from verigrad.evaluation.best import Search
    from verigrad.pool import VerifierPool

    subject = Subject(model, endpoint, changes or (), concurrency, trust)
    language = subject.language(language_name)
    task = _task(language, description, pairs(fields, "--field", "answer=18"))
    sampling = {"samples": samples if temperature else 1, "temperature": temperature, "max_tokens": max_tokens}
    plan = validated(EvalPlan, sampling | {"corrections": repairs})
    examples = subject.examples(language)
    language.prepare()
    with stoppable(), VerifierPool(language, 1) as pool:
        search = Search(pool, language, task, plan)
        try:
            with subject.sampler(max_tokens, engines=1) as sampler, Console(stderr=True).status("Sampling"):
                search.run(sampler, examples)
        except KeyboardInterrupt as stop:
            if search.attempts:
                _show(language, task, search.attempts, as_json, f"{stop} The search was not finished.")
            raise
    _show(language, task, search.attempts, as_json)
    if not language.accepts(search.attempts[0].verdict):
        raise typer.Exit(BELOW_REQUIRED)


def _show(language: "Language", task: Task, attempts: list["Attempt"], as_json: bool, *remarks: str) -> None:
    from verigrad.evaluation.best import program_in

    best, verdict = attempts[0], attempts[0].verdict
    best.unchecked, accepted = language.unchecked(task), language.accepts(verdict)
    program, notes = program_in(language, best.completion.text), [*_notes(attempts, accepted), *remarks]
    if as_json:
        typer.echo(json.dumps({"program": program, "accepted": accepted, "notes": notes} | best.row(), default=str))
        return
    typer.echo(printable_lines(program or best.completion.text), err=not program)
    qualifier = ", not a pass" if not accepted else ", meaning unchecked" if best.unchecked else ""
    typer.secho(f"\nVerdict: {verdict.status}{qualifier}", bold=True, err=True)
    typer.echo(printable_lines("\n".join(filter(None, [verdict.message, *notes]))), err=True)
    if steps := verdict.details.get("first_steps"):
        typer.secho("\nIts first states and steps:", bold=True, err=True)
        typer.echo(printable_lines("\n".join(steps)), err=True)


def _task(language: "Language", description: str, fields: dict[str, str]) -> Task:
    from verigrad.data.columns import FIELDS, TaskBuilder
    from verigrad.evaluation.best import lacks_answer

    if (known := FIELDS.get(language.name)) and (unknown := fields.keys() - known.keys()):
        raise UserError(f"A {language.name} task has no field {min(unknown)!r}. It has {', '.join(known)}.")
    prompt = sys.stdin.read() if description == "-" else _read(description)
    if not prompt.strip():
        raise UserError("The description is empty. Say in words what the model should write.")
    values: dict[str, Any] = {name: _read(value) for name, value in fields.items()}
    for name, text in values.items():
        if text.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                values[name] = json.loads(text)
    task = TaskBuilder(language.name, {}).build(values | {"prompt": prompt}, "description")
    if not lacks_answer(language, task):
        language.validate(task)
    return task


def _read(value: str) -> str:
    from verigrad.data.rows import read_text

    return read_text(Path(value[1:]).expanduser()) if value.startswith("@") else value


def _notes(attempts: list["Attempt"], accepted: bool) -> list[str]:
    """Where the best came from, and what its verdict does not show."""
    from verigrad.evaluation.best import RAN, agreeing

    best, verdict = attempts[0], attempts[0].verdict
    notes = [f"The best of {len(attempts)} checked" + (f", from repair round {best.index}." if best.index else ".")]
    if verdict.status == RAN:
        votes = agreeing(attempts)
        notes.append(f"{max(votes.values())} of the {votes.total()} that ran agree. No answer was given to check it.")
    if accepted and (best.unchecked or verdict.details.get("faithful", True) is None):
        notes.append("Nothing here can tell whether it is what you described: read it.")
    if accepted and verdict.details.get("computed") is False:
        notes.append("It does not compute its result from the problem's numbers, so it may be wrong for others.")
    if best.completion.finish_reason == "length":
        notes.append("It was cut off. Raise --max-tokens.")
    return notes
