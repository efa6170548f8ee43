"""The actor that hosts one engine. It holds nothing that cannot be rebuilt."""

import asyncio
import importlib.util
import itertools
import os
import shutil
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import psutil
import ray

from actors.common import Weights
from actors.engines.base import Engine, Request
from cluster.placement import Plan
from learners.process import prepare_process
from verigrad.cache import cache_path, require_writable
from verigrad.errors import UserError
from verigrad.models import model_folder
from verigrad.records import Sample
from verigrad.settings import Settings

GATHER_SECONDS = 0.02
"""An idle engine waits this long for the rest of a burst of requests, so that they start as one batch."""


def start_engine(settings: Settings, plan: Plan) -> tuple[Engine, str]:
    """The engine that the settings ask for, and its name and version."""
    prepare_process(plan.engine.threads)
    import torch

    from actors.engines.transformers_engine import TransformersEngine
    from actors.engines.vllm_engine import VllmEngine
    from learners.policy import resolve_dtype

    has_vllm = importlib.util.find_spec("vllm") is not None
    if settings.rollout.engine == "vllm" and not has_vllm:
        raise UserError("vLLM is not installed on this node. Run `make setup`, or set rollout.engine=transformers.")
    torch.set_num_threads(plan.engine.threads)
    dtype = resolve_dtype(settings.model.dtype, torch.device("cuda" if plan.on_gpus else "cpu"))
    base = model_folder(settings.model, in_mid_run=True)
    if has_vllm and settings.rollout.engine != "transformers":
        if "VLLM_CACHE_ROOT" not in os.environ:
            require_writable(cache_path().with_name("vllm"))
        build = packages_distributions()["vllm"][0]
        return VllmEngine(base, dtype, settings, plan), f"{build} {version(build)}"
    if settings.model.dtype == "float32" and plan.learner.count and not plan.max_staleness:
        # Timing decides which requests share a batch, and that changes the rounding. Alone, each is reproducible.
        settings = settings.model_copy(update={"rollout": settings.rollout.model_copy(update={"max_sequences": 1})})
    return TransformersEngine(base, dtype, settings, plan), f"transformers {version('transformers')}"


def scratch_folder() -> Path:
    """A folder for this process under Ray's own. Actors end by being killed, so this clears what earlier ones left."""
    parent = Path(ray._private.worker._global_node.get_session_dir_path()) / "verigrad"
    for folder in parent.glob("[0-9]*"):
        if int(folder.name) == os.getpid() or not psutil.pid_exists(int(folder.name)):
            shutil.rmtree(folder, ignore_errors=True)
    (folder := parent / str(os.getpid())).mkdir(parents=True)
    return folder


@ray.remote(max_concurrency=100_000)
class RolloutEngine:
    def __init__(self, name: str, settings: Settings, plan: Plan) -> None:
        self._name, self._settings, self._plan = name, settings, plan
        self._thread = ThreadPoolExecutor(1, "engine")
        self._keys = map(str, itertools.count())
        self._arrivals: list[tuple[str, Request]] = []
        self._replies: dict[str, asyncio.Future[list[Sample]]] = {}
        self._stepping: asyncio.Task[None] | None = None
        self._folders: deque[Path] = deque()
        self._weights_in_use = asyncio.Lock()

    def __repr__(self) -> str:
        return self._name

    async def node_id(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    async def start(self) -> str:
        self._engine, description = await self._call(start_engine, self._settings, self._plan)
        self._scratch = scratch_folder()
        return str(description)

    async def generate(self, request: Request) -> list[Sample]:
        key = next(self._keys)
        self._arrivals.append((key, request))
        reply = self._replies[key] = asyncio.get_running_loop().create_future()
        if self._stepping is None or self._stepping.done():
            self._stepping = asyncio.create_task(self._step_until_idle())
        return await reply

    async def load(self, weights: Weights) -> bool:
        """Update the weights, under any requests in flight. False if the files are lost."""
        folder = self._scratch / next(self._keys)
        folder.mkdir()
        for name, reference in weights.files.items():
            try:
                content = await reference
            except ray.exceptions.ObjectLostError:
                shutil.rmtree(folder)
                return False
            await asyncio.to_thread((folder / name).write_bytes, content)
        await self._call(self._engine.load, folder, weights.version)
        self._folders.append(folder)
        still_read = self._plan.max_staleness + 2 if self._settings.model.lora else 0
        while len(self._folders) > still_read:
            shutil.rmtree(self._folders.popleft())
        return True

    async def join_broadcast(self, place: dict[str, Any]) -> None:
        await self._call(self._engine.join_broadcast, place)

    async def begin_broadcast(self) -> None:
        """The model is incomplete until `end_broadcast`, so requests in flight wait."""
        await self._weights_in_use.acquire()
        await self._call(self._engine.begin_broadcast)

    async def receive_broadcast(self, tensors: dict[str, Any]) -> None:
        await self._call(self._engine.receive_broadcast, tensors)

    async def end_broadcast(self, version: int) -> None:
        await self._call(self._engine.end_broadcast, version)
        self._weights_in_use.release()

    async def sleep(self) -> None:
        await self._call(self._engine.sleep)

    async def _step_until_idle(self) -> None:
        await asyncio.sleep(GATHER_SECONDS)
        try:
            while self._replies:
                async with self._weights_in_use:
                    arrivals, self._arrivals = self._arrivals, []
                    finished = await self._call(self._step, arrivals)
                for key, samples in finished.items():
                    self._replies.pop(key).set_result(samples)
        except Exception as error:
            self._arrivals.clear()
            while self._replies:
                self._replies.popitem()[1].set_exception(error)

    def _step(self, arrivals: list[tuple[str, Request]]) -> dict[str, list[Sample]]:
        for key, request in arrivals:
            self._engine.add(key, request)
        return self._engine.step()

    async def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._thread.submit(function, *arguments))
