"""The learner's ranks as Ray actors. If one is lost the group is lost, and its owner builds another."""

import logging
import os
import socket
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Self

import ray
from ray.exceptions import RayError, RayTaskError

from actors.common import LearnerLost, actor_options, last_line, raise_if_users
from cluster.placement import Plan
from learners.batches import Unit, split_batch
from learners.objectives import Objective
from learners.process import prepare_process
from verigrad.errors import UserError
from verigrad.models import model_folder
from verigrad.settings import Settings

log = logging.getLogger(__name__)
QUIET_SECONDS = 15
FileReferences = dict[str, ray.ObjectRef]


@ray.remote
class LearnerRank:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name

    def location(self) -> tuple[str, str, int]:
        """This node's id and address, and a free port on it."""
        address = ray.util.get_node_ip_address()
        with socket.create_server((address, 0)) as probe:
            return ray.get_runtime_context().get_node_id(), address, probe.getsockname()[1]

    def start(self, settings: Settings, plan: Plan, rank: int, ranks: int, address: str, port: int) -> list[str]:
        prepare_process(plan.learner.threads)
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(ranks), LOCAL_RANK="0", MASTER_ADDR=address)
        os.environ.update(MASTER_PORT=str(port), DS_ACCELERATOR="cuda" if plan.on_gpus else "cpu")
        import torch

        from learners.learner import Learner
        from learners.policy import load_model, resolve_dtype

        torch.set_num_threads(plan.learner.threads)
        device = torch.device("cuda" if plan.on_gpus else "cpu")
        base = load_model(model_folder(settings.model), resolve_dtype(settings.model.dtype, device))
        self._learner = Learner(base, settings.model, settings.learner, device, settings.run.seed)
        self._rank = rank
        self._free_memory = torch.cuda.empty_cache if plan.shares_gpu else lambda: None
        return self._learner.parameter_names()

    def call(self, method: str, *arguments: Any) -> Any:
        result = getattr(self._learner, method)(*arguments)
        self._free_memory()
        return result

    def export(self, method: str) -> FileReferences:
        """Every rank helps to gather each file, and the first puts it in the object store."""
        return {name: ray.put(content) for name, content in getattr(self._learner, method)() if self._rank == 0}


class LearnerGroup:
    def __init__(self, settings: Settings, plan: Plan, prefix: str, avoided_nodes: Collection[str] = ()) -> None:
        self._settings, self._plan = settings, plan
        names = [f"{prefix}learner-{rank}" for rank in range(plan.learner.count)]
        self._ranks = [
            LearnerRank.options(**actor_options(plan.learner, name, avoided_nodes)).remote(name)  # type: ignore[attr-defined]
            for name in names
        ]
        self.nodes: set[str] = set()
        self._parameter_names: set[str] = set()

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for rank in self._ranks:
            ray.kill(rank)

    @property
    def size(self) -> int:
        return len(self._ranks)

    def _start(self) -> None:
        """Takes as many of the planned ranks as the cluster has room for, and waits if it has none."""
        asked = [rank.location.remote() for rank in self._ranks]
        wait_seconds = self._settings.placement.wait_seconds
        if not ray.wait(asked, timeout=QUIET_SECONDS)[0]:
            log.warning("Waiting for a node with room for a learner rank (%s).", self._plan.learner)
            if not ray.wait(asked, timeout=wait_seconds)[0]:
                raise UserError(f"No node had room for a learner ({self._plan.learner}) within placement.wait_seconds.")
        placed, _ = ray.wait(asked, num_returns=len(asked), timeout=self._settings.placement.straggler_seconds)
        for rank, location in list(zip(self._ranks, asked, strict=True)):
            if location not in placed:
                ray.kill(rank)
                self._ranks.remove(rank)
        if len(placed) < len(asked):
            log.warning(
                "Only %d of %d learner ranks have a node. Training goes on with those.", len(placed), len(asked)
            )
        locations = self._gather([location for location in asked if location in placed])
        self.nodes = {node for node, _, _ in locations}
        starts = [
            rank.start.remote(self._settings, self._plan, index, self.size, *locations[0][1:])
            for index, rank in enumerate(self._ranks)
        ]
        self._parameter_names = set(self._gather(starts)[0])

    def begin_stage(self, keep_reference: bool) -> None:
        self._call_all("begin_stage", keep_reference)

    def update(
        self, units: Sequence[Unit], objective: Objective, learning_rate: float, passes: int = 1
    ) -> dict[str, float]:
        shares = split_batch(units, self._settings.learner.token_budget(self._plan.on_gpus), self.size)
        calls = [
            rank.call.remote("update", share, objective, learning_rate, passes)
            for rank, share in zip(self._ranks, shares, strict=True)
        ]
        return self._gather(calls)[0]  # type: ignore[no-any-return]

    def weight_files(self) -> FileReferences:
        return self._export("weight_files")

    def optimizer_files(self) -> FileReferences:
        return self._export("optimizer_files")

    def load(self, files: Iterable[tuple[str, bytes]]) -> None:
        missing = set(self._parameter_names)
        for name, content in files:
            missing -= set(self._call_all("load_file", name, ray.put(content)))
        if missing:
            raise UserError(f"The saved model lacks the weight {min(missing)}. Check model.name and model.lora.")

    def _export(self, method: str) -> FileReferences:
        return self._gather([rank.export.remote(method) for rank in self._ranks])[0]  # type: ignore[no-any-return]

    def _call_all(self, method: str, *arguments: Any) -> Any:
        return self._gather([rank.call.remote(method, *arguments) for rank in self._ranks])[0]

    def _gather(self, calls: list[ray.ObjectRef]) -> list[Any]:
        """Fails as soon as one rank does, since the others would wait for it."""
        deadline, pending = time.monotonic() + self._settings.placement.wait_seconds, calls
        while pending:
            ready, pending = ray.wait(pending, timeout=max(0, deadline - time.monotonic()))
            if not ready:
                raise LearnerLost("it did not answer within placement.wait_seconds")
            try:
                ray.get(ready)
            except RayError as error:
                raise_if_users(error)
                if isinstance(error, RayTaskError) and self.size == 1:
                    raise  # with no peer to lose, it is a bug, and its traceback helps
                raise LearnerLost(last_line(error)) from error
        return ray.get(calls)  # type: ignore[no-any-return]


def fetch_files(files: FileReferences, timeout: float) -> Iterator[tuple[str, bytes]]:
    """The files' contents, one at a time."""
    for name, reference in files.items():
        try:
            yield name, ray.get(reference, timeout=timeout)
        except RayError as error:
            raise LearnerLost(last_line(error)) from error
