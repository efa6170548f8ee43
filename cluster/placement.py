"""Decides how many actors of each kind a run gets, and what each asks of Ray."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

from verigrad.model_settings import ModelSettings
from verigrad.settings import Settings

GIB = 2**30
MAX_DEFAULT_VERIFIERS_ON_A_LAPTOP = 4
TOKEN_CPUS = 0.01
"""Ray puts an actor that asks for nothing on a random node, even on a head that offers no CPUs."""


@dataclass(frozen=True)
class Node:
    cpus: int
    gpus: int = 0
    memory: float = 0
    resources: dict[str, float] = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True)
class Role:
    count: int
    cpus: float
    gpus: float = 0
    threads: int = 1
    resources: dict[str, float] = field(default_factory=dict)

    def fits(self, node: Node) -> bool:
        has_resources = all(node.resources.get(name, 0) >= amount for name, amount in self.resources.items())
        return has_resources and node.cpus >= self.cpus and node.gpus >= self.gpus

    def __str__(self) -> str:
        needs = {"GPU": self.gpus, "CPU": self.cpus if self.cpus > TOKEN_CPUS else 0, **self.resources}
        return ", ".join(f"{amount:g} {name}" for name, amount in needs.items() if amount) or "shared CPUs"


@dataclass(frozen=True)
class Plan:
    engine: Role
    learner: Role
    verifier: Role
    max_staleness: int
    shortfalls: tuple[str, ...] = ()
    """Why the run can never fit this cluster."""
    broadcasts: bool = False
    """Whether weights reach the engines over NCCL, and not through the object store."""

    @property
    def on_gpus(self) -> bool:
        return self.engine.gpus > 0

    @property
    def shares_gpu(self) -> bool:
        return 0 < self.engine.gpus < 1

    @property
    def strategy(self) -> str:
        """Ray's scheduling strategy."""
        return "DEFAULT" if self.on_gpus else "SPREAD"

    @property
    def engines_compete_with_learner(self) -> bool:
        return self.on_gpus or bool(self.engine.resources.keys() & self.learner.resources.keys())

    def describe(self) -> str:
        layout = "one GPU, used in turn" if self.shares_gpu else "separate GPUs" if self.on_gpus else "CPU only"
        roles = {"rollout engines": self.engine, "learner ranks": self.learner, "verifiers": self.verifier}
        lines = [f"Placement: {layout}, max_staleness {self.max_staleness}"]
        lines += [f"  {name}: {role.count} x ({role}; threads: {role.threads})" for name, role in roles.items()]
        return "\n".join([*lines, f"  weight sync: {'NCCL' if self.broadcasts else 'object store'}"])


def autoscaler_gpus() -> int:
    """The most GPUs that the cluster can grow to, as its configuration tells the head."""
    return int(os.environ.get("VERIGRAD_AUTOSCALER_GPUS", 0))


def plan_placement(settings: Settings, nodes: Sequence[Node], *, trains: bool = True) -> Plan:
    wanted = settings.placement
    on_gpus = wanted.device == "gpu" or (wanted.device == "auto" and _usable_gpus(nodes) > 0)
    plan = _on_gpus(settings, nodes, trains) if on_gpus else _on_cpus(settings, nodes, trains)
    shortfalls = list(plan.shortfalls)
    if wanted.tensor_parallel > max(1, autoscaler_gpus(), *(node.gpus for node in nodes)):
        shortfalls.append(f"placement.tensor_parallel needs a node with {wanted.tensor_parallel} GPUs.")
    for kind, role in (("engine", plan.engine), ("learner", plan.learner), ("verifier", plan.verifier)):
        for name, amount in role.resources.items():
            if role.count and not autoscaler_gpus() and all(node.resources.get(name, 0) < amount for node in nodes):
                shortfalls.append(f"placement.resources.{kind} asks for {amount:g} {name}, which no node has.")
    if not autoscaler_gpus() and not any(node.cpus for node in nodes):
        shortfalls.append("No node offers a CPU. Add a worker node.")
    return replace(plan, shortfalls=tuple(shortfalls))


def grown_plan(plan: Plan, settings: Settings, nodes: Sequence[Node]) -> Plan:
    """The same layout, with as many more actors as these nodes call for."""
    fresh = (_on_gpus if plan.on_gpus else _on_cpus)(settings, nodes, plan.learner.count > 0)
    # Halves of GPUs could put two engines on one.
    kinds = [] if plan.shares_gpu else ["engine", "learner"]
    # More verifiers would keep the autoscaler's nodes busy, and ask for more of them after each loss.
    kinds += [] if autoscaler_gpus() else ["verifier"]
    for kind in kinds:
        role = getattr(plan, kind)
        plan = replace(plan, **{kind: replace(role, count=max(role.count, getattr(fresh, kind).count))})
    return plan


def _usable_gpus(nodes: Sequence[Node]) -> int:
    return max(sum(node.gpus for node in nodes), autoscaler_gpus())


def _on_cpus(settings: Settings, nodes: Sequence[Node], trains: bool) -> Plan:
    """Actors reserve next to no CPUs: without staleness the phases take turns, and each gets all the cores."""
    wanted, staleness = settings.placement, settings.train.max_staleness or 0
    hosts = max(1, sum(node.cpus > 0 for node in nodes))
    engines, learners = wanted.engines or hosts, (wanted.learners or 1) if trains else 0
    cores = max([1, *(node.cpus for node in nodes)])

    def threads(own: int) -> int:
        at_once = engines + learners if staleness else own
        return wanted.threads or max(1, min(cores, cores * hosts // max(1, at_once)))

    verifiers = wanted.verifiers or max(1, min(MAX_DEFAULT_VERIFIERS_ON_A_LAPTOP, cores // 2)) * hosts
    return Plan(
        Role(engines, TOKEN_CPUS, 0, threads(engines), wanted.resources.engine),
        Role(learners, TOKEN_CPUS, 0, threads(learners), wanted.resources.learner),
        Role(verifiers, TOKEN_CPUS, 0, 1, wanted.resources.verifier),
        staleness,
    )


def _on_gpus(settings: Settings, nodes: Sequence[Node], trains: bool) -> Plan:
    wanted, width, gpus = settings.placement, settings.placement.tensor_parallel, _usable_gpus(nodes)
    learners = (wanted.learners or max(1, gpus // 4)) if trains else 0
    room = gpus // width if autoscaler_gpus() else sum(node.gpus // width for node in nodes)
    engines = wanted.engines or max(1, min(room, (gpus - learners) // width))
    shared = gpus <= 1 and (engines, learners, width) == (1, 1, 1)
    needed = learners + engines * width
    shortfalls = []
    if shared and not gpus:
        shortfalls.append("The run needs a GPU, and the cluster has none.")
    elif not shared and needed > gpus:
        shortfalls.append(
            f"The run needs {needed} GPUs ({learners} for the learner, {width} for each of {engines} engines), "
            f"and the cluster has {gpus}."
        )
    elif 0 < room < engines:
        shortfalls.append(f"An engine needs its {width} GPUs on one node, so only {room} of the {engines} engines fit.")
    staleness = settings.train.max_staleness
    if shared and staleness:
        shortfalls.append("train.max_staleness above 0 needs separate GPUs for the engine and the learner.")
    threads = wanted.threads or 4
    free_cpus = sum(node.cpus for node in nodes) - threads * (engines + learners)
    # Only verifiers reserve CPUs, so they can never keep an engine or a rank off a node with free GPUs.
    verifiers = wanted.verifiers or max(2, free_cpus, 2 * autoscaler_gpus())
    return Plan(
        Role(engines, 0, 0.5 if shared else width, threads, wanted.resources.engine),
        Role(learners, 0, 0.5 if shared else 1, threads, wanted.resources.learner),
        Role(verifiers, 1, 0, 1, wanted.resources.verifier),
        int(not shared) if staleness is None else staleness,
        tuple(shortfalls),
        broadcasts=trains and not shared and _may_broadcast(settings),
    )


def _may_broadcast(settings: Settings) -> bool:
    allowed = os.environ.get("VERIGRAD_NCCL_SYNC") != "0" and find_spec("vllm") is not None
    return allowed and settings.model.lora is None and settings.rollout.engine != "transformers"


def parameter_count(config: dict[str, Any]) -> int:
    width, heads = config["hidden_size"], config["num_attention_heads"]
    head_width = config.get("head_dim") or width // heads
    attention = 2 * width * head_width * (heads + config.get("num_key_value_heads", heads))
    feed_forward = 3 * width * config["intermediate_size"] * config.get("num_local_experts", 1)
    embeddings = config["vocab_size"] * width * (1 if config.get("tie_word_embeddings") else 2)
    return int(config["num_hidden_layers"] * (attention + feed_forward) + embeddings)


def least_memory_bytes(config: dict[str, Any], model: ModelSettings, plan: Plan) -> int:
    """What the weights and the optimiser alone take, in all. Caches and activations come on top."""
    weight_bytes = 4 if model.dtype == "float32" else 2
    optimiser_bytes = 16 if model.lora is None and plan.learner.count else 0
    return parameter_count(config) * (weight_bytes * (1 + bool(plan.learner.count)) + optimiser_bytes)
