"""The actor that hosts one engine. It holds nothing that cannot be rebuilt."""

import asyncio
import importlib.util
import itertools
import shutil
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import ray

from actors.common import Weights
from actors.engines.base import Engine, Request
from cluster.placement import Plan
from learners.process import prepare_process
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
    base = model_folder(settings.model)
    if has_vllm and settings.rollout.engine != "transformers":
        build = packages_distributions()["vllm"][0]
        return VllmEngine(base, dtype, settings, plan), f"{build} {version(build)}"
    return TransformersEngine(base, dtype, settings, plan), f"transformers {version('transformers')}"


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

    def __repr__(self) -> str:
        return self._name

    async def node_id(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    async def start(self) -> str:
        self._engine, description = await self._call(start_engine, self._settings, self._plan)
        # Under Ray's own folder and named by the actor, so that a replacement clears what a killed one left.
        self._scratch = Path(ray._private.worker._global_node.get_session_dir_path()) / "verigrad" / self._name
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(parents=True)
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
        self._folders.append(folder)
        for name, reference in weights.files.items():
            try:
                content = await reference
            except ray.exceptions.ObjectLostError:
                return False
            await asyncio.to_thread((folder / name).write_bytes, content)
        await self._call(self._engine.load, folder, weights.version)
        still_read = self._plan.max_staleness + 2 if self._settings.model.lora else 0
        while len(self._folders) > still_read:
            shutil.rmtree(self._folders.popleft())
        return True

    async def sleep(self) -> None:
        await self._call(self._engine.sleep)

    async def _step_until_idle(self) -> None:
        await asyncio.sleep(GATHER_SECONDS)
        try:
            while self._replies:
                arrivals, self._arrivals = self._arrivals, []
                for key, samples in (await self._call(self._step, arrivals)).items():
                    self._replies.pop(key).set_result(samples)
        except Exception as error:
            while self._replies:
                self._replies.popitem()[1].set_exception(error)

    def _step(self, arrivals: list[tuple[str, Request]]) -> dict[str, list[Sample]]:
        for key, request in arrivals:
            self._engine.add(key, request)
        return self._engine.step()

    async def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._thread.submit(function, *arguments))
