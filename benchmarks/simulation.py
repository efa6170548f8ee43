"""A simulation: the real driver, with stand-ins for engines, verifiers and learner ranks. The last line is JSON.

The stand-ins only wait, for as long as the real ones took on the `reference` workload (docs/performance.md). Requests
and results are pickled, as Ray would, but Ray's own cost for each call is left out.
"""

import argparse
import asyncio
import json
import logging
import pickle
import random
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from ray.exceptions import RayError

from actors import fleet as fleet_module
from actors.engines.base import Request
from benchmarks.step_workloads import GROUP_SIZE, GROUPS, MODEL, WORKLOADS, Trivial, make_tasks
from cluster.placement import Node, plan_placement
from jobs.codec import Codec
from jobs.training import stages
from jobs.training.curriculum import Curriculum
from jobs.training.datasets import Datasets
from jobs.training.journal import Journal
from jobs.training.session import Progress, Session
from learners.batches import Unit, split_batch
from verigrad.model_settings import ModelSettings
from verigrad.models import model_folder
from verigrad.pool import VerifierPool
from verigrad.pool.worker import Item, Outcome, Report, WorkerLost
from verigrad.records import Sample
from verigrad.settings import Settings, is_fixed
from verigrad.storage.run import Run

GENERATE_SECONDS, SYNC_SECONDS, LEARN_SECONDS, CHECK_SECONDS, ENGINE_START_SECONDS = 4.0, 0.2, 5.0, 0.03, 20.0
"""An engine generates, and a rank learns from, four groups in that time."""
LIFETIME_SECONDS = 600.0
"""The mean life of a stand-in engine or verifier: far shorter than a spot machine's, so that losses show."""
VERIFIERS = 1000
WORKLOAD = WORKLOADS["reference"]
rng = random.Random(0)


def over_the_wire(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))


class StandInEngine:
    """Both the actor class and its handle."""

    names: set[str] = set()

    def __init__(self, name: str) -> None:
        self._start_seconds = ENGINE_START_SECONDS if name in self.names else 0.0
        self.names.add(name)
        self._dies_at = time.monotonic() + self._start_seconds + rng.expovariate(1 / LIFETIME_SECONDS)
        self._room, self._version = asyncio.Semaphore(GROUPS), 0
        self.node_id = SimpleNamespace(remote=lambda: asyncio.sleep(0, name))
        self.start = SimpleNamespace(remote=lambda: asyncio.sleep(self._start_seconds, "stand-in"))
        self.load, self.generate = SimpleNamespace(remote=self._load), SimpleNamespace(remote=self._generate)

    @classmethod
    def options(cls, name: str, **_: Any) -> Any:
        return SimpleNamespace(remote=lambda *_: cls(name))

    async def _work(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        if time.monotonic() > self._dies_at:
            raise RayError("a spot loss")

    async def _load(self, weights: Any) -> bool:
        await self._work(SYNC_SECONDS)
        self._version = weights.version
        return True

    async def _generate(self, request: Request) -> list[Sample]:
        version, length = self._version, over_the_wire(request).max_tokens
        async with self._room:
            await self._work(GENERATE_SECONDS)
        starts = (rng.randrange(100, 40_000) for _ in range(request.count))
        return over_the_wire([Sample([*range(at, at + length)], [-1.0] * length, "length", version) for at in starts])


class StandInVerifier:
    def __init__(self, _: int) -> None:
        self._dies_at = time.monotonic() + rng.expovariate(1 / LIFETIME_SECONDS)

    def exchange(self, items: Sequence[Item]) -> Report:
        time.sleep(CHECK_SECONDS * len(items))
        if time.monotonic() > self._dies_at:
            raise WorkerLost("a spot loss")
        return Report([Outcome(Trivial().check(*item), CHECK_SECONDS) for item in over_the_wire(items)], ready=True)

    def close(self) -> None:
        """It has no process."""


class StandInLearners:
    def __init__(self, ranks: int) -> None:
        self._ranks = ranks

    def update(self, units: Sequence[Unit], *_: Any) -> dict[str, float]:
        for share in split_batch(units, 1024, self._ranks):
            pickle.dumps(share)
        time.sleep(LEARN_SECONDS * len(units) / (self._ranks * GROUPS * GROUP_SIZE))
        return {}

    def weight_files(self) -> dict[str, Any]:
        return {}


def simulate(engines: int, steps: int, staleness: int, codec: Codec, data: Datasets, folder: Path) -> dict[str, Any]:
    values = {"run": {"dir": str(folder), "tensorboard": False}, "model": {"name": MODEL}, "data": {"train": "none"}}
    values["train"] = {"steps": steps + 9, "groups": GROUPS * engines, "group_size": GROUP_SIZE}
    values["train"]["max_staleness"] = staleness
    values |= {"language": {"name": "trivial"}, "placement": {"engines": engines}}
    values["rollout"] = {"max_tokens": WORKLOAD.completion_tokens, "max_sequences": GROUPS * GROUP_SIZE}
    settings, language, learners = Settings.model_validate(values), Trivial(), StandInLearners(engines)
    plan = plan_placement(settings, [Node(1)])
    with ExitStack() as stack:
        stack.enter_context(patch.object(fleet_module, "RolloutEngine", StandInEngine))
        stack.enter_context(patch("ray.kill"))
        stack.enter_context(patch("jobs.training.journal.RayMetrics"))
        run = stack.enter_context(Run.take_over(str(folder), settings.model_dump(mode="json"), is_fixed, 1))
        journal = stack.enter_context(closing(Journal(run, "simulation", settings.run)))
        verifiers = stack.enter_context(VerifierPool(language, VERIFIERS, new_worker=StandInVerifier))
        fleet = stack.enter_context(fleet_module.RolloutFleet(settings, plan, f"{engines}-"))
        no_notices = SimpleNamespace(doomed_nodes=set)
        session = Session(settings, plan, language, codec, data, run, journal, fleet, verifiers, no_notices)
        session.begin(learners, Progress("grpo"))
        curriculum, marks, samples = Curriculum(data.train, seed=0), [], []
        for step in islice(stages.grpo(session, curriculum), steps + 1):
            journal.step({"stage": "grpo", "step": session.progress.step}, step.groups, step.outcomes)
            for draw, _ in step.outcomes:
                curriculum.finish(draw)
            session.progress.curriculum = curriculum.state()
            session.settle()
            marks.append((time.perf_counter(), time.process_time()))
            samples.append(len(step.groups) * GROUP_SIZE)
        seconds, busy = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
        rate = sum(samples[1:]) / seconds
        return {
            "samples_per_s": round(rate),
            "share_of_ideal": round(rate * LEARN_SECONDS / (engines * GROUPS * GROUP_SIZE), 2),
            "driver_cores": round(busy / seconds, 2),
            "engines_lost": fleet.restarts,
            "verifiers_lost": verifiers.stats().restarts,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", type=int, nargs="+", default=[8, 32, 128, 256])
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--staleness", type=int, default=1)
    given = parser.parse_args()
    logging.disable(logging.WARNING)  # each loss would be reported
    codec = Codec(model_folder(ModelSettings(name=MODEL)))
    data, results = Datasets(make_tasks(WORKLOAD, 16, lambda chat: len(codec.prompt_ids(chat))), (), (), {}), {}
    for engines in given.engines:
        with tempfile.TemporaryDirectory() as folder:
            results[engines] = simulate(engines, given.steps, given.staleness, codec, data, Path(folder) / "run")
        print(f"simulated, {engines} engines: {results[engines]}", flush=True)
    print(json.dumps({"simulation": results}))


if __name__ == "__main__":
    main()
