"""`verigrad data`: look at task sources, and make SFT corpora from them."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.commands.options import (
    Changes,
    Columns,
    Concurrency,
    EndpointUrl,
    JudgeEndpoint,
    LanguageName,
    Limit,
    LocalCopy,
    Split,
    Trust,
    Workers,
    implied_language,
    printable_lines,
    task_source,
)
from jobs.stopping import stoppable
from verigrad.errors import UserError
from verigrad.records import Task

if TYPE_CHECKING:
    from verigrad.data.curation import Curator
    from verigrad.data.sources import TaskSource
    from verigrad.evaluation.chat import Sampler
    from verigrad.languages.base import Language

data = typer.Typer(help="Look at task sources, and make SFT corpora from them.", no_args_is_help=True)

Source = Annotated[
    str, typer.Argument(help="NAME or NAME:SPLIT of a built-in source, a file, a folder, hf:// or s3://.")
]
Out = Annotated[Path, typer.Option("--out", "-o", help="The JSONL file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
HeldOut = Annotated[list[str] | None, typer.Option(help="A source whose problems must be left out. Repeatable.")]
Templated = Annotated[bool, typer.Option("--templated", help="Only an equal prompt or solution counts as held out.")]
JsonReport = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


@data.command("list")
def list_sources() -> None:
    """List the built-in sources."""
    from verigrad.data.catalog import BUILT_IN

    for name, source in BUILT_IN.items():
        splits = ", ".join(split + " (evaluate only)" * part.evaluate_only for split, part in source.splits.items())
        typer.echo(f"{typer.style(name, bold=True)} ({', '.join(source.languages)}): {source.about}")
        typer.echo(f"    splits: {splits}\n    credit: {source.credit}")


@data.command()
@stoppable()
def show(
    source: Source,
    language_name: LanguageName = None,
    split: Split = None,
    path: LocalCopy = None,
    columns: Columns = None,
    limit: Limit = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every task as a JSON object.")] = False,
) -> None:
    """Load a source, count its tasks and print the first."""
    from verigrad.data.sources import load_tasks

    chosen, language = _choose(source, language_name, columns, split=split, path=path, limit=limit)
    tasks = load_tasks(chosen, language, None)
    if as_json:
        sys.stdout.writelines(json.dumps(asdict(task)) + "\n" for task in tasks)
        return
    solved, repairs = sum(bool(task.solution) for task in tasks), sum(task.broken is not None for task in tasks)
    typer.echo(f"{len(tasks):,} tasks, {solved:,} with a solution, {repairs:,} to repair. The first:")
    first = asdict(tasks[0])
    for name, value in (first | first.pop("fields")).items():
        if value is not None and name not in ("fields", "question"):
            typer.secho(f"\n{name}", bold=True)
            typer.echo(printable_lines(str(value)))


@data.command("curate")
@stoppable()
def curate_source(
    source: Source,
    out: Out,
    language_name: LanguageName = None,
    split: Split = None,
    path: LocalCopy = None,
    columns: Columns = None,
    limit: Limit = None,
    held_out: HeldOut = None,
    templated: Templated = False,
    workers: Workers = None,
    force: Force = False,
    as_json: JsonReport = False,
) -> None:
    """Check a source's solutions, and keep those that pass, less duplicates and held-out problems."""
    from verigrad.data.curation import curate

    chosen, language = _choose(source, language_name, columns, split=split, path=path, limit=limit, templated=templated)
    _check_output(out, force)
    _make_corpus(chosen, language, held_out, curate, out, workers, as_json)


@data.command()
@stoppable()
def grow(
    source: Source,
    out: Out,
    model: Annotated[str | None, typer.Option(help="A hub name, folder, run or checkpoint, or a served name.")] = None,
    endpoint: EndpointUrl = None,
    samples: Annotated[int, typer.Option(min=1, max=1024, help="Completions for each task.")] = 4,
    temperature: Annotated[float, typer.Option(min=0)] = 0.8,
    max_tokens: Annotated[int, typer.Option(min=1)] = 4096,
    shots: Annotated[int, typer.Option(min=0, help="Worked examples in the prompt, from the source.")] = 0,
    judge: Annotated[str | None, typer.Option(help="A model that must approve each sample that passes.")] = None,
    judge_endpoint: JudgeEndpoint = None,
    concurrency: Concurrency = 8,
    changes: Changes = None,
    trust: Trust = False,
    language_name: LanguageName = None,
    split: Split = None,
    path: LocalCopy = None,
    columns: Columns = None,
    limit: Limit = None,
    held_out: HeldOut = None,
    templated: Templated = False,
    workers: Workers = None,
    force: Force = False,
    as_json: JsonReport = False,
) -> None:
    """Sample a model on a source's tasks, and keep the samples that pass."""
    from jobs.console import start_console
    from jobs.evaluation_display import EvaluationDisplay
    from jobs.subject import Subject, judge_at
    from verigrad.data import curation
    from verigrad.evaluation import EvalPlan, pick_examples

    console = start_console(stderr=True)
    chosen = task_source(source, columns, split=split, path=path, limit=limit, templated=templated)
    _check_output(out, force)
    plan = EvalPlan(samples=samples if temperature else 1, temperature=temperature, max_tokens=max_tokens)
    subject = Subject(model, endpoint, changes or (), concurrency, trust)
    language = subject.language(language_name, implied_language(chosen))
    referee = judge_at(judge_endpoint, judge, endpoint, concurrency)

    def sample(tasks: Sequence[Task], curator: "Curator") -> None:
        examples = pick_examples(tasks, shots)
        with subject.sampler(max_tokens) as sampler, EvaluationDisplay(console, "grow") as display:
            curation.grow(tasks, curator, sampler, plan, examples, display.show)

    _make_corpus(chosen, language, held_out, sample, out, workers, as_json, referee)


def _choose(name: str, language: str | None, columns: list[str] | None, **rest: Any) -> tuple["TaskSource", "Language"]:
    source = task_source(name, columns, **rest)
    if not (language := language or implied_language(source)):
        raise UserError(f"Say what {name} holds: --language tla, prolog, lisp, or your own as module:Class.")
    from jobs.recipe import named_language

    return source, named_language(language, {})


def _check_output(out: Path, force: bool) -> None:
    if out.suffix != ".jsonl" or out.is_dir():
        raise UserError(f"The corpus is written as JSONL. Give --out a file name that ends in .jsonl, not {out}.")
    if out.exists() and not force:
        raise UserError(f"{out} exists. Choose another name, or replace it with --force.")


def _make_corpus(
    source: "TaskSource",
    language: "Language",
    held_out: list[str] | None,
    offer: Callable[[Sequence[Task], "Curator"], None],
    out: Path,
    workers: int | None,
    as_json: bool,
    judge: "Sampler | None" = None,
) -> None:
    from verigrad.data import curation
    from verigrad.data.corpus import corpus_file
    from verigrad.data.sources import TaskSource, load_tasks, load_training_tasks
    from verigrad.pool import VerifierPool
    from verigrad.verify import default_workers

    reserved = [task for name in held_out or () for task in load_tasks(TaskSource(source=name), language, "test")]
    tasks, report = load_training_tasks(source, language, reserved)
    language.prepare()
    with (
        corpus_file(out, report) as keep,
        VerifierPool(language, workers or default_workers()) as pool,
        curation.Curator(pool, report, keep, judge) as curator,
    ):
        offer(tasks, curator)
    if as_json:
        typer.echo(json.dumps(asdict(report)))
        return
    typer.echo(f"Kept {report.kept:,} tasks in {out}, and dropped {sum(report.dropped.values()):,}.")
    if report.unchecked:
        typer.echo(f"{report.unchecked:,} of them are marked `unchecked`: nothing shows that they do their tasks.")
    for reason, count in report.dropped.items():
        examples = [example["id"] for example in report.examples if example["reason"] == reason][:3]
        typer.echo(printable_lines(f"{count:>8,}  {reason}: {', '.join(examples)}{', ...' * (count > len(examples))}"))
