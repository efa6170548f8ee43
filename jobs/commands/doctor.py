"""`verigrad doctor`: what works on this machine, or on each node of a cluster, and how to fix the rest."""

import importlib.util
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.commands.options import printable_lines
from verigrad.errors import UserError

if TYPE_CHECKING:
    from jobs.diagnosis import Finding
    from verigrad.settings import Settings

Checks = dict[str, Callable[[], str]]
HERE = "this machine"
NODE_SECONDS = 600
COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


def doctor(
    recipe: Annotated[str | None, typer.Argument(help="Check what this recipe needs.")] = None,
    overrides: Annotated[list[str] | None, typer.Argument(help="Its settings as key=value.")] = None,
    storage: Annotated[str | None, typer.Option(help="A folder or s3:// URL. By default the recipe's run.dir.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run this check alone, such as tla. Repeatable.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each finding.")] = False,
) -> None:
    """Try the sandbox, checkers, engine, GPUs, memory and storage, here or on each node of the cluster.

    Exits with 1 if there is a fault.
    """
    from cluster.local import known_address, prepare_to_join
    from jobs.diagnosis import Finding, run_checks
    from jobs.recipe import load_recipe

    prepare_to_join()
    settings = load_recipe(recipe, overrides or ()) if recipe else None
    checks, drivers_checks = _checks(settings, storage or (settings.run.dir if settings else None))
    if unknown := set(only or ()) - {*checks, *drivers_checks}:
        raise UserError(f"There is no check {min(unknown)!r}. There are: {', '.join(checks | drivers_checks)}.")
    checks, drivers_checks = ({k: v for k, v in c.items() if not only or k in only} for c in (checks, drivers_checks))

    with redirect_stdout(sys.stderr):
        try:
            address = known_address()
            findings = _on_each_node(address, checks) if address else run_checks(HERE, checks)
        except UserError as error:
            findings = [Finding(HERE, "cluster", "fault", str(error)), *run_checks(HERE, checks)]
        findings += run_checks(HERE, drivers_checks)

    if as_json:
        sys.stdout.writelines(json.dumps(asdict(finding)) + "\n" for finding in findings)
    else:
        _print(findings)
    if any(finding.status == "fault" for finding in findings):
        raise typer.Exit(1)


def _checks(settings: "Settings | None", storage: str | None) -> tuple[Checks, Checks]:
    """Those for every node, and those for the driver alone."""
    from jobs import diagnosis
    from jobs.recipe import language_of
    from verigrad.languages import BUILT_IN, load_language
    from verigrad.languages.programs.language import ProgramLanguage

    languages = [language_of(settings)] if settings else list(map(load_language, BUILT_IN))
    checks: Checks = {
        "sandbox": partial(diagnosis.sandbox, any(isinstance(each, ProgramLanguage) for each in languages)),
        **{language.name: partial(diagnosis.checker, language) for language in languages},
        "engine": partial(diagnosis.engine, required=settings is not None),
        "gpus": diagnosis.gpus,
        "memory": diagnosis.memory,
        "cache": diagnosis.cache,
    }
    drivers_checks: Checks = {}
    if storage:
        (checks if "://" in storage else drivers_checks)["storage"] = partial(diagnosis.storage, storage)
    if settings:
        checks["model"] = partial(diagnosis.model, settings.model)
        drivers_checks["placement"] = partial(_placement, settings)
    return checks, drivers_checks


def _placement(settings: "Settings") -> str:
    """The very test of hardware and memory that training starts with."""
    from cluster.local import any_cluster
    from jobs.console import require_training_packages

    require_training_packages()
    with any_cluster():
        from jobs.training.job import fitting_plan

        return fitting_plan(settings).describe()


def _on_each_node(address: str, checks: Checks) -> list["Finding"]:
    """The tasks reserve nothing, so that a busy node answers too."""
    from cluster.local import joined
    from jobs.diagnosis import Finding, run_checks

    if not importlib.util.find_spec("ray"):
        raise UserError(f"Reaching {address} needs Ray. Install the `cpu` or `gpu` extra, or unset RAY_ADDRESS.")
    if address.startswith("http"):
        raise UserError(f"{address} takes jobs only. Run `ray job submit -- verigrad doctor`, or unset RAY_ADDRESS.")
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(run_checks)
    with joined(address):
        pending, findings = {}, []
        for node in filter(lambda node: node["Alive"], ray.nodes()):
            name = f"node {node['NodeID'][:8]} at {node['NodeManagerAddress']}"
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            pending[name] = task.options(scheduling_strategy=there).remote(name, checks)
        ray.wait(list(pending.values()), num_returns=len(pending), timeout=NODE_SECONDS)
        for name, reference in pending.items():
            try:
                findings += ray.get(reference, timeout=1)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                fix = "Check that it is up, and has the same Verigrad installed."
                findings.append(Finding(name, "node", "fault", f"It did not run the checks ({cause}). {fix}"))
    return findings


def _print(findings: list["Finding"]) -> None:
    for node, group in groupby(findings, key=lambda finding: finding.node):
        typer.secho(node, bold=True)
        for finding in group:
            status = typer.style(f"{finding.status:<7}", fg=COLOURS[finding.status])
            message = printable_lines(finding.message).replace("\n", "\n" + " " * 22)
            typer.echo(f"  {status}  {finding.check:<9}  {message}")
    faults = sum(finding.status == "fault" for finding in findings)
    typer.echo(f"\nFaults: {faults or 'none'}.")
