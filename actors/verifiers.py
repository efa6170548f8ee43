"""The verifier pool over Ray: each worker is a named CPU actor that owns a checker and nothing else."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from actors.common import avoiding, keeping_apart, last_line
from actors.scheduling import QUIET_SECONDS
from cluster.placement import Role
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.pool.worker import CLOSE_SECONDS, SLICE_SECONDS, Item, LocalWorker, Report, WorkerLost

log = logging.getLogger(__name__)
REPLY_SECONDS = 60.0


@ray.remote(num_cpus=1, enable_task_events=False)
class Verifier(LocalWorker):
    """The actor. Its calls are too many and too short to be worth listing in the dashboard."""

    def __init__(self, language: Language, name: str) -> None:
        super().__init__(language)
        self._label = f"{name} ({language.name})"

    def __repr__(self) -> str:
        return self._label

    def location(self) -> tuple[str, dict[str, str]]:
        """This node's id and its tools."""
        tools = {}
        with suppress(UserError):  # The checker's start reports it.
            tools = self._language.local_tools()
        return ray.get_runtime_context().get_node_id(), tools


class RemoteWorker:
    """The driver's side of one actor. It is not ready, and so gets no work, until Ray has placed the actor."""

    def __init__(
        self,
        language: Language,
        name: str,
        options: dict[str, Any],
        retired: set[str],
        unplaced: Callable[[], None],
        placed: Callable[[str, dict[str, str]], None],
    ) -> None:
        self._retired, self._unplaced, self._asked = retired, unplaced, time.monotonic()
        self._placed = placed
        self.node_id: str | None = None
        options = options | {"name": name, "max_restarts": 0}
        self._actor = Verifier.options(**options).remote(language, name)  # type: ignore[attr-defined]
        self._location = self._actor.location.remote()

    def exchange(self, items: Sequence[Item]) -> Report:
        try:
            if self.node_id is None:
                try:
                    self.node_id, tools = ray.get(self._location, timeout=SLICE_SECONDS)
                except GetTimeoutError:
                    if time.monotonic() - self._asked > QUIET_SECONDS:
                        self._unplaced()
                    return Report()
                self._placed(self.node_id, tools)
            if self.node_id in self._retired:
                raise WorkerLost("its node is being taken away")
            return ray.get(self._actor.exchange.remote(items), timeout=REPLY_SECONDS)
        except RayError as error:
            raise WorkerLost(last_line(error)) from error

    def close(self) -> None:
        if not ray.is_initialized():  # a call now would start a new cluster
            return
        if self.node_id is not None:
            with suppress(RayError):
                ray.get(self._actor.close.remote(), timeout=CLOSE_SECONDS)
        ray.kill(self._actor)


class RayVerifierPool(VerifierPool):
    def __init__(
        self, language: Language, workers: int, prefix: str, actor_options: dict[str, Any] | None = None, **limits: Any
    ) -> None:
        """`actor_options` go to Ray (one CPU each by default), and `limits` to VerifierPool."""
        options = actor_options or {}
        self._retired: set[str] = set()
        self._announced = False
        self._remote: dict[int, RemoteWorker] = {}
        self._crowded: dict[int, set[str]] = {}
        """For each worker that was added later, the nodes that had workers then."""
        self.other_tools: dict[str, str] = {}
        """The versions of tools on the nodes where they are not the driver's."""
        own_tools = language.local_tools()

        def placed(node: str, tools: dict[str, str]) -> None:
            others = tools.items() - own_tools.items()
            self.other_tools |= {f"{tool} on node {node[:8]}": version for tool, version in others}

        def unplaced() -> None:
            if self._ready:
                self._announced = False
            elif not self._announced:
                self._announced = True
                needs = Role(1, options.get("num_cpus", 1), resources=options.get("resources", {}))
                log.warning("Waiting for a node with room for a verifier (%s).", needs)

        def new_worker(slot: int) -> RemoteWorker:
            if not ray.is_initialized():
                raise WorkerLost("this process is not connected to Ray")
            is_kept_apart = self._crowded[slot] and options.get("num_cpus", 1) < 1
            place = keeping_apart(self._retired, self._crowded[slot]) if is_kept_apart else avoiding(self._retired)
            name = f"{prefix}verifier-{slot}"
            worker = RemoteWorker(language, name, options | place, self._retired, unplaced, placed)
            self._remote[slot] = worker
            return worker

        super().__init__(language, workers, new_worker=new_worker, **limits)

    def grow(self, workers: int) -> None:
        crowded = {worker.node_id for worker in list(self._remote.values()) if worker.node_id}
        self._crowded |= dict.fromkeys(range(self.workers, workers), crowded)
        super().grow(workers)

    def retire_node(self, node_id: str) -> None:
        """Move the workers off a node for good, as on a spot notice. Their work is reissued. Does not block."""
        self._retired.add(node_id)
