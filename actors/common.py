"""What engine and learner actors have in common: their place, and the weights between them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import ray

from cluster.placement import Role
from verigrad.errors import UserError


class LearnerLost(Exception):
    """A learner rank, or data that it held, is gone. The run goes on from its last checkpoint."""


@dataclass(frozen=True, eq=False)
class Weights:
    """One version of the policy, as files in the object store. With no files, it is the base model."""

    version: int
    files: dict[str, ray.ObjectRef] = field(default_factory=dict)


def actor_options(role: Role, name: str, avoided_nodes: Collection[str]) -> dict[str, Any]:
    options = {"name": name, "num_cpus": role.cpus, "num_gpus": role.gpus, "resources": role.resources}
    return options | avoiding(avoided_nodes)


def avoiding(nodes: Collection[str]) -> dict[str, Any]:
    """The option that keeps an actor off these nodes."""
    return {"label_selector": {"ray.io/node-id": f"!in({','.join(sorted(nodes))})"}} if nodes else {}


def keeping_apart(avoided: Collection[str], crowded: Collection[str]) -> dict[str, Any]:
    """For an actor that reserves too little to be kept off a crowded node. It goes there only if no other fits."""
    return avoiding({*avoided, *crowded}) | {"fallback_strategy": [{"label_selector": {}} | avoiding(avoided)]}


def raise_if_users(error: BaseException) -> None:
    """Raise, without Ray's traceback, what another try would not mend."""
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, UserError):
        raise UserError(*cause.args) from None
    if isinstance(cause, MemoryError) or type(cause).__name__ == "OutOfMemoryError":
        raise UserError(
            "Out of memory. Lower learner.micro_batch_tokens or rollout.max_sequences, "
            "or use LoRA, learner.zero_stage=3 or a smaller model. The same command then resumes the run."
        ) from None


def last_line(error: BaseException) -> str:
    cause = getattr(error, "cause", None) or error
    return f"{type(cause).__name__}: {(str(cause).strip().splitlines() or [''])[0]}"
