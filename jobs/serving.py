"""Serves a saved model for sampling: on one engine in this process, or on a fleet where there is a cluster."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray

from actors.common import Weights, last_line
from actors.fleet import RolloutFleet
from actors.rollout import start_engine
from cluster.local import any_cluster, known_address
from cluster.nodes import live_nodes
from cluster.placement import GIB, Plan, least_memory_bytes, plan_placement
from jobs.codec import Codec
from jobs.fleet_sampler import EngineSampler, FleetSampler
from jobs.machine import memory
from jobs.recipe import validated
from jobs.saved_model import SavedModel
from jobs.training.job import fitting_plan
from verigrad.errors import UserError
from verigrad.evaluation.chat import Sampler
from verigrad.models import ARCHITECTURES, model_folder, read_config, trained_weight_paths
from verigrad.settings import Settings

MAX_PROMPT_TOKENS = 4096


@contextmanager
def served(saved: SavedModel, changes: dict[str, Any], max_tokens: int) -> Iterator[tuple[Sampler, str]]:
    """A sampler, and its engine's name and version. `changes` holds sections of a recipe."""
    model = saved.base_settings(changes.get("model", {}))
    folder = model_folder(model, weights=False)
    config = read_config(folder)
    context = config.get("max_position_embeddings", MAX_PROMPT_TOKENS + max_tokens)
    if max_tokens >= context:
        raise UserError(f"The model holds {context} tokens, prompt included. Lower --max-tokens from {max_tokens}.")
    prompt_tokens = min(MAX_PROMPT_TOKENS, context - max_tokens)
    # An engine takes a whole recipe's settings, but reads no folder, language or tasks from them.
    sections = {
        "run": {"dir": ".", **changes.get("run", {})},
        "model": model,
        "language": {"name": ""},
        "data": {"train": ".", "max_prompt_tokens": prompt_tokens, **changes.get("data", {})},
        "rollout": {"max_tokens": max_tokens, **changes.get("rollout", {})},
    }
    settings: Settings = validated(Settings, changes | sections)
    codec = Codec(folder)

    if known_address() or plan_placement(settings, live_nodes(), trains=False).engine.count > 1:
        on_sigterm = signal.getsignal(signal.SIGTERM)
        with any_cluster():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own in
            with _on_fleet(settings, saved.weights, codec) as result:
                yield result
        return
    plan = fitting_plan(settings, trains=False)
    _require_memory(config, settings, plan)
    model_folder(model)  # here, since an engine would wait long for a network that may never have been there
    with _explained():
        engine, description = start_engine(settings, plan)
        if saved.weights:
            engine.load(saved.weights, 1)
    yield EngineSampler(engine, codec, settings), description


@contextmanager
def _on_fleet(settings: Settings, weights: Path | None, codec: Codec) -> Iterator[tuple[Sampler, str]]:
    prefix = f"eval-{ray.get_runtime_context().get_job_id()}-"
    with RolloutFleet(settings, fitting_plan(settings, trains=False), prefix) as fleet:
        if weights:
            files = [*trained_weight_paths(weights), *weights.glob("*config.json")]
            fleet.publish(Weights(1, {path.name: ray.put(path.read_bytes()) for path in files}))
        yield FleetSampler(fleet, codec, settings), fleet.run(fleet.description()).result()


def _require_memory(config: dict[str, Any], settings: Settings, plan: Plan) -> None:
    if plan.on_gpus or config.get("model_type") not in ARCHITECTURES:
        return
    needed, free = least_memory_bytes(config, settings.model, plan), memory().free
    if needed > free:
        raise UserError(
            f"Too little memory: the model's weights take {needed / GIB:.1f} GiB, and {free / GIB:.1f} are free. "
            "Use a GPU or a smaller model, or serve it elsewhere and give --endpoint."
        )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"The engine could not load the model. {last_line(error)}\nCheck the model's files. If memory is short, "
            "lower --max-tokens or --set data.max_prompt_tokens=N. Or try --set rollout.engine=transformers."
        ) from None
