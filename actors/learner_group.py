"""The learner's ranks as Ray actors. If one is lost the group is lost, and its owner builds another."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Self

import ray
from ray.exceptions import RayError, RayTaskError

from actors.common import LearnerLost, actor_options, last_line, raise_if_users
from actors.scheduling import POLL_SECONDS, QUIET_SECONDS, gather, listening_socket, start_actor
from cluster.nodes import live_nodes
from cluster.placement import Node, Plan
from learners.batches import Unit, split_batch
from learners.objectives import Objective
from learners.process import prepare_process
from verigrad.errors import UserError
from verigrad.models import model_folder
from verigrad.settings import Settings

log = logging.getLogger(__name__)
FileReferences = dict[str, ray.ObjectRef]


@ray.remote
class LearnerRank:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name

    def location(self) -> tuple[str, str, int]:
        """This node's id, and the address and port where the ranks meet if this one is the first."""
        self._listener = listening_socket()
        return ray.get_runtime_context().get_node_id(), *self._listener.getsockname()

    def start(self, settings: Settings, plan: Plan, rank: int, ranks: int, address: str, port: int) -> list[str]:
        prepare_process(plan.learner.threads)
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(ranks), LOCAL_RANK="0", MASTER_ADDR=address)
        os.environ.update(MASTER_PORT=str(port), DS_ACCELERATOR="cuda" if plan.on_gpus else "cpu")
        warnings.filterwarnings("ignore", category=FutureWarning, module="torch.distributed")  # DeepSpeed's calls
        import torch

        from learners.learner import Learner
        from learners.policy import load_model, resolve_dtype

        # PyTorch's own meeting point would listen on every interface.
        os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "True"
        if rank == 0:
            self._store = torch.distributed.TCPStore(
                address, port, is_master=True, wait_for_workers=False, master_listen_fd=self._listener.detach()
            )
        self._listener.close()
        torch.set_num_threads(plan.learner.threads)
        device = torch.device("cuda" if plan.on_gpus else "cpu")
        base = load_model(model_folder(settings.model, in_mid_run=True), resolve_dtype(settings.model.dtype, device))
        self._learner = Learner(base, settings.model, settings.learner, device, settings.run.seed)
        self._rank = rank
        self._free_memory = torch.cuda.empty_cache if plan.shares_gpu else lambda: None
        if plan.broadcasts:
            from actors.broadcast import Broadcaster

            # A broadcast is four calls, and must give up before the driver gives the learner up.
            width, timeout = settings.placement.tensor_parallel, settings.placement.wait_seconds / 5
            self._broadcaster = Broadcaster(self._learner.policy.trainable(), rank, width, timeout)
        return self._learner.parameter_names()

    def call(self, method: str, *arguments: Any) -> Any:
        result = getattr(self._learner, method)(*arguments)
        self._free_memory()
        return result

    def broadcast(self, engines: list[Any], version: int) -> str | None:
        return self._broadcaster.send(engines, version)

    def begin_export(self, method: str) -> None:
        self._files = getattr(self._learner, method)()

    @ray.method(num_returns=2)
    def next_file(self) -> tuple[str | None, bytes | None]:
        """Every rank helps to gather a file. As a call's result it belongs to the driver, and outlives this actor."""
        name, content = next(self._files, (None, None))
        self._free_memory()
        return name, content if self._rank == 0 else None


class LearnerGroup:
    def __init__(
        self,
        settings: Settings,
        plan: Plan,
        prefix: str,
        avoided_nodes: Collection[str] = (),
        while_starting: Callable[[bool], None] = lambda lacks_room: None,
    ) -> None:
        """`while_starting` is called again and again, with whether a rank has long had no node. It may raise."""
        self._settings, self._plan, self._while_starting = settings, plan, while_starting
        self._ranks = []
        for rank in range(plan.learner.count):
            name = f"{prefix}learner-{rank}"
            options = actor_options(plan.learner, name, avoided_nodes) | {"scheduling_strategy": plan.strategy}
            self._ranks.append(start_actor(LearnerRank, options, name))
        self.nodes: set[str] = set()
        self._tried_nodes: set[str] = set()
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

    def could_grow(self, plan: Plan, nodes: Sequence[Node]) -> bool:
        """Whether more ranks are planned than it has, and a node has come that could hold one."""
        new_nodes = [node for node in nodes if node.id not in self._tried_nodes]
        return plan.learner.count > self.size and any(map(plan.learner.fits, new_nodes))

    def _start(self) -> None:
        """Takes as many of the planned ranks as the cluster has room for."""
        asked = [rank.location.remote() for rank in self._ranks]
        self._tried_nodes = {node.id for node in live_nodes()}
        placed = self._wait_for_nodes(asked)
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
        self._tried_nodes |= self.nodes
        starts = [
            rank.start.remote(self._settings, self._plan, index, self.size, *locations[0][1:])
            for index, rank in enumerate(self._ranks)
        ]
        self._parameter_names = set(self._gather(starts, lambda: self._while_starting(False))[0])

    def _wait_for_nodes(self, asked: list[ray.ObjectRef]) -> list[ray.ObjectRef]:
        limits, started = self._settings.placement, time.monotonic()
        first_placed, lacks_room = None, False
        while True:
            placed, waiting = ray.wait(asked, num_returns=len(asked), timeout=POLL_SECONDS)
            now = time.monotonic()
            first_placed = first_placed or (now if placed else None)
            if not waiting or (first_placed and now - first_placed > limits.straggler_seconds):
                return placed
            if not placed and now - started > limits.wait_seconds:
                raise UserError(f"No node had room for a learner ({self._plan.learner}) within placement.wait_seconds.")
            if now - started > QUIET_SECONDS and not lacks_room:
                log.warning("Waiting for a node with room for a learner rank (%s).", self._plan.learner)
                lacks_room = True
            self._while_starting(lacks_room)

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
        return self._gather(calls)[0]

    def broadcast(self, engines: list[Any], version: int) -> str | None:
        """Send the weights over NCCL. Returns why that failed, if it did."""
        return self._gather([rank.broadcast.remote(engines, version) for rank in self._ranks])[0]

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
        self._gather([rank.begin_export.remote(method) for rank in self._ranks])
        files: FileReferences = {}
        while True:
            names, contents = zip(*(rank.next_file.remote() for rank in self._ranks), strict=True)
            if (name := self._gather(list(names))[0]) is None:
                return files
            files[name] = contents[0]

    def _call_all(self, method: str, *arguments: Any) -> Any:
        return self._gather([rank.call.remote(method, *arguments) for rank in self._ranks])[0]

    def _gather(self, calls: list[ray.ObjectRef], meanwhile: Callable[[], None] = lambda: None) -> list[Any]:
        try:
            return gather(calls, self._settings.placement.wait_seconds, meanwhile)
        except RayError as error:
            raise_if_users(error)
            if isinstance(error, RayTaskError) and self.size == 1:
                raise  # with no peer to lose, it is a bug, and its traceback helps
            raise LearnerLost(last_line(error)) from error
        except TimeoutError:
            raise LearnerLost("it did not answer within placement.wait_seconds") from None


def put_files(files: Iterable[tuple[str, bytes]]) -> FileReferences:
    return {name: ray.put(content) for name, content in files}


def fetch_files(files: FileReferences, timeout: float) -> Iterator[tuple[str, bytes]]:
    """The files' contents, one at a time."""
    for name, reference in files.items():
        try:
            yield name, ray.get(reference, timeout=timeout)
        except RayError as error:
            raise LearnerLost(last_line(error)) from error
