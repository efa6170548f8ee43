"""`verigrad eval`: a model's rates on a set of tasks, with every sample saved."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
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
    Model,
    Split,
    Trust,
    Workers,
    given,
    implied_language,
    require_new_folder,
    task_source,
)
from jobs.stopping import stoppable
from verigrad.errors import UserError
from verigrad.records import Task

if TYPE_CHECKING:
    from verigrad.data.sources import TaskSource
    from verigrad.evaluation import EvalPlan
    from verigrad.evaluation.folder import EvaluationFolder
    from verigrad.languages.base import Language

EVALS = Path("evals")


def evaluate(
    model: Model,
    source: Annotated[
        str | None, typer.Argument(help="The tasks: see `verigrad data`. By default the run's test tasks.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The folder. By default one under evals/.")] = None,
    samples: Annotated[int | None, typer.Option(help="Completions for each task.")] = None,
    k: Annotated[list[int] | None, typer.Option("--k", "-k", help="Report pass@k. Repeatable.")] = None,
    temperature: Annotated[float | None, typer.Option(help="For the samples and corrections.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The longest completion.")] = None,
    greedy: Annotated[bool | None, typer.Option(help="Also draw one completion at temperature 0.")] = None,
    corrections: Annotated[int | None, typer.Option(help="Rounds of repair with the checker's message.")] = None,
    shots: Annotated[int | None, typer.Option(help="Worked examples in the prompt.")] = None,
    examples: Annotated[str | None, typer.Option(help="Their source. By default the training tasks.")] = None,
    language_name: LanguageName = None,
    split: Split = None,
    path: LocalCopy = None,
    columns: Columns = None,
    limit: Limit = None,
    endpoint: EndpointUrl = None,
    judge: Annotated[str | None, typer.Option(help="A served model that says if each pass answers its task.")] = None,
    judge_endpoint: JudgeEndpoint = None,
    concurrency: Concurrency = 8,
    workers: Workers = None,
    changes: Changes = None,
    trust: Trust = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Measure a model on a set of tasks, and save every sample.

    A run's model is sampled as its recipe's `eval` section says, except where an option says otherwise.
    The same command again goes on with an evaluation that was stopped.
    """
    from importlib.metadata import version

    from rich.console import Console

    from jobs.evaluation_display import EvaluationDisplay
    from jobs.subject import Subject, judge_at
    from jobs.unseen_tasks import unseen_tasks
    from verigrad import evaluation
    from verigrad.data.sources import load_tasks
    from verigrad.evaluation.folder import EvaluationFolder, code_digest, tasks_digest
    from verigrad.pool import VerifierPool
    from verigrad.verify import default_workers

    subject = Subject(model, endpoint, changes or (), concurrency, trust)
    data = subject.recipe.get("data", {})
    if not (named := source or data.get("test")):
        raise UserError("Name the tasks after the model: a file, a folder, or one of `verigrad data list`.")
    chosen = task_source(named, columns, split=split, path=path, limit=limit)
    language = subject.language(language_name, implied_language(chosen))
    asked = given(samples=samples, k=k or None, temperature=temperature, max_tokens=max_tokens, greedy=greedy)
    plan = _plan(subject.recipe.get("eval", {}), asked | given(corrections=corrections, shots=shots))
    referee = judge_at(judge_endpoint, judge, endpoint, concurrency)
    if out:
        _require_usable(out)
    tasks, overlap = unseen_tasks(load_tasks(chosen, language, "test"), chosen, subject.recipe, language)
    shown = _examples(examples or data.get("sft") or data.get("train"), chosen, language, tasks) if plan.shots else ()
    shown = evaluation.pick_examples(shown, plan.shots)
    setup: dict[str, Any] = {
        "language": language.name,
        "language_options": language.options.model_dump(mode="json"),
        "checker": language.prepare(),
        "plan": plan.model_dump(),
    }
    identity = setup | {"model": subject.identity(), "tasks": tasks_digest(language, tasks, shown)}
    judge = referee.model_name() if referee else None
    code = code_digest(language)
    identity |= {"verigrad": version("verigrad")}
    folder = _folder(out, model, partial(EvaluationFolder, identity=identity, judge=judge, code=code))
    setup |= {"language_code": code}
    setup |= {"source": chosen.model_dump(exclude_defaults=True), "judge": judge, "changes": changes or []}
    setup |= given(overlap=overlap)

    described = ", ".join(f"{name} {value}" for name, value in plan.model_dump().items() if value or "temp" in name)
    typer.echo(f"{len(tasks):,} {language.name} tasks of {chosen}: {described}", err=True)
    if overlap:
        typer.echo(overlap, err=True)
    with stoppable(), folder.opened(), _saying_what_is_kept(folder):
        if summary := folder.summary():
            typer.echo(f"This evaluation is finished already, in {folder.path}", err=True)
        else:
            before = f", after the {len(folder.earlier):,} completions that it holds" if folder.earlier else ""
            typer.echo(f"{'Resuming' if before else 'Saving'} in {folder.path}{before}", err=True)
            with (
                VerifierPool(language, workers or default_workers()) as pool,
                subject.sampler(plan.max_tokens) as sampler,
                EvaluationDisplay(Console(stderr=True), "eval") as display,
            ):
                result = evaluation.evaluate(
                    sampler, pool, language, tasks, plan, shown, referee, folder=folder, progress=display.show
                )
            summary = {"setup": subject.facts | setup} | result.summary
            folder.finish(summary, result.samples)
            typer.echo(f"Saved the summary and {len(result.samples):,} completions in {folder.path}", err=True)

    if as_json:
        typer.echo(json.dumps(summary))
    else:
        Console(width=None if sys.stdout.isatty() else 120).print(evaluation.summary_table({str(chosen): summary}))


def _require_usable(out: Path) -> None:
    from verigrad.evaluation.folder import SETUP

    if not (out / SETUP).is_file():
        require_new_folder(out)


def _folder(out: Path | None, model: str, at: Callable[[Path], "EvaluationFolder"]) -> "EvaluationFolder":
    """Without --out: the folder under evals/ where this same evaluation was stopped, or else a new one."""
    if out:
        return at(out)
    begun = map(at, sorted(EVALS.glob("*"), reverse=True))
    if unfinished := next((folder for folder in begun if folder.is_unfinished()), None):
        return unfinished
    name = re.sub(r"[^\w.-]", "-", f"{Path(model).name}-{time.strftime('%Y%m%d-%H%M%S')}")
    paths = (EVALS / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    require_new_folder(path := next(path for path in paths if not path.exists()))
    return at(path)


@contextmanager
def _saying_what_is_kept(folder: "EvaluationFolder") -> Iterator[None]:
    try:
        yield
    except (UserError, KeyboardInterrupt) as error:
        if not folder.rows or folder.is_finished():
            raise
        kept = f"What was finished is in {folder.path}. The same command goes on from there."
        if isinstance(error, UserError):
            raise UserError(f"{error}\n{kept}") from error
        typer.echo(f"{error} {kept}", err=True)
        raise


def _plan(trained: dict[str, Any], asked: dict[str, Any]) -> "EvalPlan":
    """A default gives way to what was asked: pass@k raises the number of samples, and temperature 0 draws one."""
    from jobs.recipe import validated
    from verigrad.evaluation import EvalPlan

    samples = 1 if asked.get("temperature") == 0 else max([trained.get("samples", 1), *asked.get("k", ())])
    samples = asked.get("samples", samples)
    fitting = {"samples": samples, "k": [k for k in trained.get("k", ()) if k <= samples]}
    return validated(EvalPlan, trained | fitting | asked)


def _examples(
    named: str | dict[str, Any] | None, tested: "TaskSource", language: "Language", tasks: Sequence[Task]
) -> Sequence[Task]:
    from verigrad.data.sources import load_training_tasks

    if named:
        return load_training_tasks(task_source(named), language, tasks)[0]
    if tested.built_in and "train" in tested.built_in.splits and not (tested.path and Path(tested.path).is_file()):
        return load_training_tasks(tested.model_copy(update={"split": "train", "limit": None}), language, tasks)[0]
    raise UserError("--shots needs solved training tasks to show. Name them with --examples.")
