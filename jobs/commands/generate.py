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
    pairs,
    printable_lines,
)
from jobs.commands.verify import BELOW_REQUIRED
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
    as_json: Annotated[bool, typer.Option("--json", help="Print the program and its verdict as JSON.")] = False,
) -> None:
    """Sample, check and repair. Print the best program, and its verdict on standard error.

    Exits with 0 if the program passes, 3 if it does not, and 2 if the command could not run.
    """
    from jobs.recipe import validated
    from jobs.subject import Subject
    from verigrad.evaluation import EvalPlan
    from verigrad.evaluation.best import best_first, program_in
    from verigrad.pool import VerifierPool

    subject = Subject(model, endpoint, changes or (), concurrency)
    language = subject.language(language_name)
    task = _task(language, description, pairs(fields, "--field", "answer=18"))
    sampling = {"samples": samples if temperature else 1, "temperature": temperature, "max_tokens": max_tokens}
    plan = validated(EvalPlan, sampling | {"corrections": repairs})
    examples = subject.examples(language)
    language.prepare()
    with VerifierPool(language, 1) as pool, subject.sampler(max_tokens, engines=1) as sampler:
        attempts = best_first(sampler, pool, language, task, plan, examples)

    best = attempts[0]
    program, notes = program_in(language, best.completion.text), _notes(attempts)
    if as_json:
        typer.echo(json.dumps({"program": program, "notes": notes} | best.row(), default=str))
    else:
        typer.echo(printable_lines(program or best.completion.text), err=not program)
        outcome = best.verdict.status + ("" if best.verdict.passed else ", not a pass")
        typer.secho(f"\nVerdict: {outcome}", bold=True, err=True)
        typer.echo(printable_lines("\n".join(filter(None, [best.verdict.message, *notes]))), err=True)
    if not best.verdict.passed:
        raise typer.Exit(BELOW_REQUIRED)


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


def _notes(attempts: list["Attempt"]) -> list[str]:
    """Where the best came from, and what its verdict does not show."""
    from verigrad.evaluation.best import RAN, agreeing

    best, verdict = attempts[0], attempts[0].verdict
    notes = [f"The best of {len(attempts)} checked" + (f", from repair round {best.index}." if best.index else ".")]
    if verdict.status == RAN:
        votes = agreeing(attempts)
        notes.append(f"{max(votes.values())} of the {votes.total()} that ran agree. No answer was given to check it.")
    if verdict.passed and verdict.details.get("faithful", True) is None:
        notes.append("TLC cannot tell whether the module is what you described: read it.")
    if best.completion.finish_reason == "length":
        notes.append("It was cut off. Raise --max-tokens.")
    return notes
