"""The driver's side of the rollout engines.

An engine gets requests only while it holds the newest weights. A lost one is replaced and its requests go to the
others. All state here belongs to one event loop, on a thread of its own.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import ray
from ray.exceptions import RayError

from actors.common import LearnerLost, Weights, actor_options, keeping_apart, last_line, raise_if_users
from actors.engines.base import Request
from actors.rollout import RolloutEngine
from actors.scheduling import QUIET_SECONDS, start_actor
from cluster.autoscaler import LaunchFailures
from cluster.nodes import live_nodes
from cluster.placement import Plan, autoscaler_gpus, grown_plan
from verigrad.errors import UserError
from verigrad.records import Sample
from verigrad.settings import Settings

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Job = tuple[Request, asyncio.Future[list[Sample]]]


class Broadcast(Weights):
    """Weights that went straight to the engines. They have files only once an engine that missed them needs some."""


class BroadcastFailed(Exception):
    """The engines that took part hold some weights of each version."""


@dataclass(eq=False)
class Member:
    actor: Any
    node_id: str = ""
    weights: Weights | None = None
    sequences: int = 0
    failure: BaseException | None = None
    dismissed: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)


class RolloutFleet:
    def __init__(self, settings: Settings, plan: Plan, prefix: str) -> None:
        self._settings, self._plan, self._prefix = settings, plan, prefix
        self._members: dict[int, Member] = {}
        self._queue: deque[Job] = deque()
        self._base = self._weights = Weights(0)
        self._retired: set[str] = set()
        self._error: Exception | None = None
        self._losses_in_a_row = 0
        self._placing = asyncio.Lock()
        self._may_take_room = asyncio.Event()
        self._may_take_room.set()
        self.restarts = 0
        self.sync_seconds = 0.0
        self._loop = asyncio.new_event_loop()
        self._description: asyncio.Future[str] = self._loop.create_future()
        self._tasks: set[asyncio.Task[None]] = set()
        self._thread = threading.Thread(target=self._loop.run_forever, name="rollout-fleet", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._loop.call_soon_threadsafe(self._spawn, self._supervise())
        return self

    def __exit__(self, *_: object) -> None:
        async def cancel_all() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        self.run(cancel_all()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for member in self._members.values():
            ray.kill(member.actor)

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        """Start a coroutine, which may await this object's, from any thread."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def description(self) -> str:
        """The engine's name and version, once one is up."""
        return await asyncio.shield(self._description)

    async def generate(self, request: Request) -> list[Sample]:
        reply = self._loop.create_future()
        self._queue.append((request, reply))
        self._dispatch()
        return await reply

    async def sleep(self) -> None:
        """Free the GPU that the learner shares. An engine that fails here is replaced at its next call."""
        calls = [self._call(member.actor.sleep.remote()) for member in self._members.values() if member.weights]
        await asyncio.gather(*calls, return_exceptions=True)

    def publish(self, weights: Weights) -> None:
        """Requests made after this are served with these weights or later ones."""
        self._loop.call_soon_threadsafe(self._accept, weights)

    def broadcast(self, version: int, send: Callable[[list[Any], int], str | None]) -> str | None:
        """Like `publish`, but `send` takes the weights to the engines that are up. It returns why not, if it fails."""
        weights, started = Broadcast(version), time.monotonic()
        members = self.run(self._begin_broadcast(weights)).result()
        failure: str | None = "the learner was lost"
        try:
            failure = send([member.actor for member in members], version) if members else None
        finally:
            self.run(self._end_broadcast(members, weights, failure)).result()
        self.sync_seconds = time.monotonic() - started
        return failure

    @property
    def lacks_files(self) -> bool:
        """Whether an engine missed the last broadcast, and waits for `supply_files`."""
        return not self._is_loadable() and any(member.weights is not self._weights for member in self._up())

    def supply_files(self, files: dict[str, ray.ObjectRef]) -> None:
        async def supply() -> None:
            self._weights.files.update(files)
            self._wake_all()

        self.run(supply()).result()

    def abandon_requests(self) -> None:
        """Cancel the requests that wait for an engine."""

        def cancel() -> None:
            while self._queue:
                self._queue.pop()[1].cancel()

        self._loop.call_soon_threadsafe(cancel)

    def give_way(self) -> None:
        """Stop all engines but one, until `take_room`, so that the learner can have their GPUs."""

        def dismiss() -> None:
            placed = [member for member in self._members.values() if member.node_id and not member.dismissed]
            if len(placed) > 1:
                log.warning("Stopping all engines but one, to make room for the learner.")
                self._may_take_room.clear()
                kept = min(placed, key=lambda member: (member.node_id in self._retired, member.weights is None))
                for member in set(self._members.values()) - {kept}:
                    member.dismissed = True
                    member.changed.set()
                    ray.kill(member.actor)

        self._loop.call_soon_threadsafe(dismiss)

    def take_room(self) -> None:
        self._loop.call_soon_threadsafe(self._may_take_room.set)

    def retire_node(self, node_id: str) -> None:
        """Give a node's engines no new work, and replace them elsewhere once they are idle."""
        self._loop.call_soon_threadsafe(self._retired.add, node_id)
        self._loop.call_soon_threadsafe(self._wake_all)

    @property
    def queued(self) -> int:
        return len(self._queue)

    @property
    def engines(self) -> int:
        """How many are up."""
        return len(self._up())

    def _up(self) -> list[Member]:
        return [
            member
            for member in list(self._members.values())
            if member.weights and not (member.failure or member.dismissed or member.node_id in self._retired)
        ]

    def _is_loadable(self) -> bool:
        return bool(self._weights.files) or not isinstance(self._weights, Broadcast)

    def _accept(self, weights: Weights) -> None:
        self._weights = weights
        if isinstance(self._error, LearnerLost):
            self._error = None
        self._wake_all()

    async def _begin_broadcast(self, weights: Weights) -> list[Member]:
        """One dead or busy engine would spoil the broadcast for all, so each must answer first."""
        self._accept(weights)
        members = self._up()
        for member in members:
            try:
                async with member.loading:
                    await self._call(member.actor.node_id.remote())
            except (RayError, TimeoutError) as error:
                member.failure = error
        return [member for member in members if not member.failure]

    async def _end_broadcast(self, members: list[Member], weights: Weights, failure: str | None) -> None:
        for member in members:
            if failure:
                member.failure = BroadcastFailed(failure)
            elif member.weights:
                member.weights = weights
        self._wake_all()

    def _wake_all(self) -> None:
        for member in self._members.values():
            member.changed.set()

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._fail(error)

        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(finished)

    def _fail(self, error: Exception) -> None:
        if self._error is None or isinstance(self._error, LearnerLost):
            self._error = error
        if not self._description.done():
            self._description.set_exception(error)
        self._dispatch()

    async def _call(self, reference: Any) -> Any:
        try:
            return await asyncio.wait_for(reference, self._settings.placement.wait_seconds)
        except TimeoutError:
            raise TimeoutError("it did not answer within placement.wait_seconds") from None

    async def _supervise(self) -> None:
        """Keeps as many engines as fit, and gives up when none has had a node for too long."""
        slots, last_placed, announced = 0, time.monotonic(), False
        launches = LaunchFailures()
        while True:
            if autoscaler_gpus():
                await asyncio.to_thread(launches.report)
            nodes = await asyncio.to_thread(live_nodes, self._retired)
            wanted = grown_plan(self._plan, self._settings, nodes).engine.count
            for slot in range(slots, wanted):
                self._spawn(self._keep(slot))
            slots = max(slots, wanted)
            if any(member.node_id for member in self._members.values()):
                last_placed, announced = time.monotonic(), False
            waited = time.monotonic() - last_placed
            if waited > self._settings.placement.wait_seconds:
                raise UserError(
                    f"No node had room for an engine ({self._plan.engine}) within placement.wait_seconds.{launches}"
                )
            if waited > QUIET_SECONDS and not announced:
                log.warning("Waiting for a node with room for an engine (%s).", self._plan.engine)
                announced = True
            await asyncio.sleep(2)

    async def _keep(self, slot: int) -> None:
        name = f"{self._prefix}rollout-{slot}"
        while True:
            member = await self._place(slot, name)
            try:
                await self._serve(member)
            except (RayError, TimeoutError, BroadcastFailed) as error:
                if not member.dismissed:
                    self._count_loss(name, error)
            finally:
                member.weights, member.node_id = None, ""
                ray.kill(member.actor)
            self.restarts += 1
            self._dispatch()

    async def _place(self, slot: int, name: str) -> Member:
        """Engines that no resource keeps apart are placed one by one, on nodes without one if possible."""
        reserves_nothing = not (self._plan.on_gpus or self._plan.engine.resources)
        async with self._placing:
            await self._may_take_room.wait()
            options = actor_options(self._plan.engine, name, self._retired)
            if reserves_nothing:
                taken = {member.node_id for member in self._members.values() if member.node_id}
                options |= keeping_apart(self._retired, taken) | {"scheduling_strategy": self._plan.strategy}
            actor = await asyncio.to_thread(start_actor, RolloutEngine, options, name, self._settings, self._plan)
            member = self._members[slot] = Member(actor)
            if reserves_nothing:
                with suppress(RayError):  # its next call fails too
                    member.node_id = await actor.node_id.remote()
            return member

    def _count_loss(self, name: str, error: BaseException) -> None:
        raise_if_users(error)
        self._losses_in_a_row += 1
        if self._losses_in_a_row > self._settings.placement.max_restarts * len(self._members):
            raise UserError(f"The rollout engines keep failing. The last error: {last_line(error)}") from None
        log.warning("Lost %s (%s), and will replace it.", name, last_line(error))

    async def _serve(self, member: Member) -> None:
        """Keeps one engine's weights current, until it fails, is dismissed or its node is retired."""
        member.node_id = await member.actor.node_id.remote()
        if member.node_id in self._retired:
            return
        try:
            description = await self._call(member.actor.start.remote())
        except ray.exceptions.RayTaskError as error:
            raise_if_users(error)
            raise UserError(
                f"The rollout engine did not start. {last_line(error)}\n"
                "Check the rollout settings, or set rollout.engine=transformers."
            ) from None
        if not self._description.done():
            self._description.set_result(description)
        member.weights = self._base
        while not member.dismissed and (member.node_id not in self._retired or member.sequences):
            member.changed.clear()
            if member.failure:
                raise member.failure
            if member.weights is not self._weights and self._is_loadable() and not self._error:
                await self._load(member, self._weights)
            else:
                self._dispatch()
                await member.changed.wait()

    async def _load(self, member: Member, weights: Weights) -> None:
        started = time.monotonic()
        async with member.loading:
            if await self._call(member.actor.load.remote(weights)):
                member.weights, self.sync_seconds = weights, time.monotonic() - started
            elif weights is self._weights:
                self._fail(LearnerLost("its weights were lost with their node"))

    def _dispatch(self) -> None:
        """No engine gets more than its share, or the first to load new weights would take a whole step's work."""
        if not self._queue:
            return
        up = self._up()
        serving = [member for member in up if member.weights is self._weights]
        work = sum(member.sequences for member in up) + len(self._queue) * self._queue[0][0].count
        share = min(work / max(1, len(up)), 2 * self._settings.rollout.max_sequences)
        while self._queue:
            request, reply = self._queue[0]
            member = min(serving, key=lambda member: member.sequences, default=None)
            if reply.done():
                pass
            elif self._error:
                reply.set_exception(self._error)
            elif member is None or member.sequences >= share:
                return
            else:
                member.sequences += request.count
                self._spawn(self._generate_on(member, request, reply))
            self._queue.popleft()

    async def _generate_on(self, member: Member, request: Request, reply: asyncio.Future[list[Sample]]) -> None:
        try:
            samples = await self._call(member.actor.generate.remote(request))
            self._losses_in_a_row = 0
            if not reply.done():
                reply.set_result(samples)
        except (RayError, TimeoutError) as error:
            member.failure = error
            self._queue.appendleft((request, reply))
        member.sequences -= request.count
        member.changed.set()
        self._dispatch()
