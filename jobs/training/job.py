"""Sets a training job up: refuses what cannot work, takes the run over, starts the actors, and reports."""

import json
import logging
import re
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from actors.fleet import RolloutFleet
from actors.verifiers import RayVerifierPool
from cluster.local import any_cluster
from cluster.nodes import live_nodes
from cluster.placement import GIB, Plan, least_memory_bytes, plan_placement
from cluster.spot import SpotWatchers
from jobs.codec import Codec
from jobs.inheritance import run_location
from jobs.recipe import language_of, resolved
from jobs.training.foundations import foundation_facts, with_pinned_model
from jobs.training.journal import Journal
from jobs.training.resuming import datasets_of_run, require_continuable, stages_left
from jobs.training.session import Session
from jobs.training.starting_model import starting_digests
from jobs.training.stop_signals import deferred_stop
from jobs.training.trainer import Trainer
from jobs.trust import remember_own
from verigrad.errors import UserError
from verigrad.evaluation.table import summary_table
from verigrad.models import model_folder, read_config, require_trainable
from verigrad.settings import Settings, is_fixed
from verigrad.storage.layout import EXAMPLES
from verigrad.storage.run import Run, RunReader

log = logging.getLogger(__name__)


def fitting_plan(settings: Settings, *, trains: bool = True) -> Plan:
    """The placement on the connected cluster. Refuses a model or a layout that can never fit it."""
    nodes = live_nodes()
    plan = plan_placement(settings, nodes, trains=trains)
    if plan.shortfalls:
        raise UserError(" ".join(plan.shortfalls))
    config = read_config(model_folder(settings.model, weights=False))
    if settings.max_sequence_tokens > (limit := config.get("max_position_embeddings", settings.max_sequence_tokens)):
        raise UserError(
            f"data.max_prompt_tokens and rollout.max_tokens add up to more than the model's {limit} tokens."
        )
    if trains:
        require_trainable(config)
        needed, present = least_memory_bytes(config, settings.model, plan), sum(node.memory for node in nodes)
        if not plan.on_gpus and needed > present:
            raise UserError(
                f"Too little memory: this model needs over {needed / GIB:.1f} GiB to train on CPUs, and there are "
                f"{present / GIB:.1f}. Use GPUs or a smaller model{'' if settings.model.lora else ', or LoRA'}."
            )
    return plan


def train(settings: Settings, origin: dict[str, Any], console: Console) -> None:
    language = language_of(settings)
    versions = language.prepare()
    location = run_location(settings.run.dir)
    data = datasets_of_run(location, settings, language)
    settings = with_pinned_model(settings, location)
    model = model_folder(settings.model, weights=False)
    read_config(model)  # refuses a repository that holds no model
    # Before joining Ray: nodes on one machine then replace the job's working folder, and PyTorch cannot load there.
    codec = Codec(model)
    problems = data.digests() | starting_digests(settings)
    require_continuable(location, settings, problems)

    with any_cluster(), ExitStack() as stack:
        plan = fitting_plan(settings)
        keep = settings.run.keep_checkpoints
        run = stack.enter_context(Run.take_over(location, resolved(settings), is_fixed, keep, origin=origin))
        remember_own(run.url, settings.language.name, settings.language.options)
        checkpoint = run.restore()
        if stages_left(settings, checkpoint):
            foundation = foundation_facts(settings) | versions | problems
            run.record(foundation)
            if data.examples:
                run.attach(EXAMPLES, json.dumps(list(map(asdict, data.examples))).encode())
            log.info("Run: %s\n%s", run.url, plan.describe())
            log.info(
                "Checker: %s.", ", ".join(f"{tool} {version}" for tool, version in versions.items()) or language.name
            )
            name = re.sub(r"[^\w.-]", "-", Path(location).name)
            prefix = f"{name}-{run.token[-6:]}-"  # apart from the actors of an older driver
            fleet = RolloutFleet(settings, plan, prefix)
            options: dict[str, Any] = {"num_cpus": plan.verifier.cpus, "resources": plan.verifier.resources}
            options["scheduling_strategy"] = plan.strategy
            patience = settings.placement.wait_seconds
            verifiers = RayVerifierPool(language, plan.verifier.count, prefix, actor_options=options, patience=patience)
            stack.enter_context(verifiers)
            stack.enter_context(fleet)
            journal = stack.enter_context(closing(Journal(run, name, settings.run)))
            spot = stack.enter_context(SpotWatchers())
            session = Session(
                settings, plan, language, codec, data, run, journal, fleet, verifiers, spot, console, foundation
            )
            stack.enter_context(deferred_stop(partial(setattr, session, "stop_signal")))
            try:
                Trainer(session, prefix, console).run(checkpoint)
            except KeyboardInterrupt:
                log.warning("Interrupted. The same command resumes the run from its last checkpoint.")
                raise

    console.print(
        f"Finished. The trained model is in {location}/models/{list(settings.stages)[-1]}", markup=False, soft_wrap=True
    )
    _show_scores(RunReader(location), settings, console)


def _show_scores(run: RunReader, settings: Settings, console: Console) -> None:
    rows = {(row["stage"], row["step"]): row for row in run.comparable_evals() if row["split"] == "test"}
    if not rows:
        return
    stages = [stage for stage, _ in rows]
    columns = {
        stage if stages.count(stage) == 1 else f"{stage} step {step}": row for (stage, step), row in rows.items()
    }
    plan = next(iter(rows.values())).get("plan")
    sampling = f", at temperature {plan['temperature']:g}" if plan else ""
    console.print(summary_table(columns, title=f"Held-out tasks{sampling}"))
    if plan and plan != settings.eval.model_dump(mode="json"):
        log.warning("These scores are from the run's earlier eval settings. `verigrad eval` measures under others.")
