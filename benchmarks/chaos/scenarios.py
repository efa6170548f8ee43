"""Each scenario is one run that meets many faults. The seed picks their order, their victims and their timing."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from benchmarks.chaos.faults import Target, survive
from benchmarks.chaos.invariants import require_same_outcome, require_sound
from benchmarks.chaos.job import Job
from benchmarks.chaos.testbed import (
    TASKS,
    Cluster,
    Setup,
    SmallDisk,
    plain,
    with_hub_and_failing_parts,
    with_tlc,
    write_recipe,
)
from tests.s3 import S3Server

PHASES = ("rollout", "verify", "learn", "sync", "upload")
STALE = ("train.max_staleness=1",)
FULL_WEIGHTS = ("model.lora=null", "train.learning_rate=0.0001")
VLLM = ("rollout.engine=vllm", "rollout.cpu_cache_gib=0.1")
NCCL_STAND_IN = ("env", "NCCL_STAND_IN=1")
TWO_RANKS = ("placement.learners=2",)


@dataclass(frozen=True)
class Scenario:
    faults: list[tuple[str, str]]
    settings: tuple[str, ...] = ()
    """With none, the run must end with the weights of an unbroken one, bit for bit."""
    engines: int = 1
    verifiers: int = 1
    workers: list[dict[str, float]] = field(default_factory=list)
    engines_after: int | None = None
    verifiers_after: int | None = None
    on_small_disk: bool = False
    launcher: tuple[str, ...] = ()
    setup: Callable[[Path, S3Server], AbstractContextManager[Setup]] = plain
    steps: int | None = None


def each(*faults: str, phases: tuple[str, ...] = PHASES) -> list[tuple[str, str]]:
    return list(product(faults, phases))


SCENARIOS = {
    "actors": Scenario(
        each("kill engine", "kill verifier") + each("S3 outage", phases=("rollout", "upload")), engines=2, verifiers=2
    ),
    "learner": Scenario(
        each("kill learner") + each("kill engine", phases=("rollout", "sync")) + [("kill verifier", "verify")],
        (*STALE, *TWO_RANKS, *FULL_WEIGHTS, "learner.zero_stage=2"),
    ),
    "driver": Scenario(
        each("kill driver") + each("SIGTERM to driver", phases=("learn", "evaluate")) + [("kill learner", "upload")]
    ),
    "nodes": Scenario(each("kill node"), STALE + TWO_RANKS, engines=2, verifiers=2, workers=[{}] * 3),
    "notices": Scenario(
        [*each("spot notice", phases=("rollout", "learn")), ("SIGTERM to node", "upload"), ("kill head", "sync")],
        workers=[{}] * 2,
    ),
    "disk": Scenario(
        [*each("full disk", phases=("learn", "upload")), ("kill driver", "upload")], STALE, on_small_disk=True
    ),
    # A `slot` stands in for a GPU. With a node gone, the learner needs the one that an engine holds.
    "scarce": Scenario(
        [("kill node for good", "learn")],
        ("placement.resources={engine: {slot: 1}, learner: {slot: 1}}",),
        engines=2,
        workers=[{"slot": 1}] * 3,
        engines_after=1,
    ),
    "growth": Scenario(
        [("add node", "rollout")],
        ("placement.engines=null", "placement.verifiers=null"),
        workers=[{}],
        engines_after=2,
        verifiers_after=2,
    ),
    "regrowth": Scenario(
        [("kill node for a while", "learn")],
        (*STALE, *TWO_RANKS, "placement.resources={learner: {slot: 1}}", "placement.straggler_seconds=20"),
        workers=[{"slot": 1}] * 2,
    ),
    "nccl": Scenario(
        [("kill receiver", "broadcast"), ("kill engine", "rollout")],
        (*VLLM, *TWO_RANKS, *FULL_WEIGHTS, "learner.zero_stage=3"),
        engines=2,
        launcher=NCCL_STAND_IN,
    ),
    "nccl-stale": Scenario([("kill learner", "broadcast")], VLLM + FULL_WEIGHTS + STALE, launcher=NCCL_STAND_IN),
    "hangs": Scenario(
        [("hang engine", "rollout"), ("hang learner", "learn")], ("placement.wait_seconds=45",), engines=2
    ),
    "tlc": Scenario([("kill TLC", "verify")] * 3 + [("kill verifier", "verify")], setup=with_tlc, steps=20),
    "services": Scenario(
        [("new node in a hub outage", "rollout")], workers=[{}], setup=with_hub_and_failing_parts, steps=12
    ),
}


class Runner:
    def __init__(self, folder: Path, s3: S3Server, steps: int = 40) -> None:
        self._folder, self._s3, self._steps = folder, s3, steps
        self._recipe = write_recipe(folder)
        self._unbroken: dict[object, str] = {}

    def run(self, name: str, scenario: Scenario, seed: int) -> Iterator[str]:
        """Yields a line for each fault that the run survives, and one at its end. Raises AssertionError otherwise."""
        url = str(self._folder / f"{name}-disk/run") if scenario.on_small_disk else self._s3.new_url()
        with scenario.setup(self._folder / f"{name}-setup", self._s3) as setup:
            unbroken = None if scenario.settings else self._unbroken_run(name, scenario, setup)
            yield from self._train(name, scenario, setup, random.Random(f"{name}/{seed}"), url)
            if gateway := setup.gateway:
                assert gateway.refused["part"], "no part of an upload failed"
                yield f"{gateway.refused['part']} of {gateway.seen['part']} parts of uploads failed: survived"
        require_sound(url, TASKS)
        if unbroken:
            require_same_outcome(url, unbroken)
        yield "finished: each step and task once, no process left" + ", same weights as unbroken" * (
            not scenario.settings
        )

    def _unbroken_run(self, name: str, scenario: Scenario, setup: Setup) -> str:
        if (kind := (scenario.setup, scenario.steps)) not in self._unbroken:
            url = str(self._folder / f"{name}-unbroken-run")
            list(self._train(f"{name}-unbroken", Scenario([], steps=scenario.steps), setup, random.Random(0), url))
            self._unbroken[kind] = url
        return self._unbroken[kind]

    def _train(self, name: str, scenario: Scenario, setup: Setup, chance: random.Random, url: str) -> Iterator[str]:
        actors = [f"placement.engines={scenario.engines}", f"placement.verifiers={scenario.verifiers}"]
        arguments = [str(self._recipe), f"run.dir={url}", f"train.steps={scenario.steps or self._steps}"]
        arguments += [*actors, *setup.settings, *scenario.settings]
        with ExitStack() as stack:
            disk = stack.enter_context(closing(SmallDisk(Path(url).parent))) if scenario.on_small_disk else None
            cluster = stack.enter_context(closing(Cluster(scenario.workers)))
            cluster.start()
            job = stack.enter_context(
                closing(Job(cluster, self._folder / name, arguments, disk.launcher if disk else scenario.launcher))
            )
            job.start()
            job.run_to_step(1)
            job.wait_for(
                lambda now: (now.engines, now.verifiers) == (scenario.engines, scenario.verifiers), "all actors"
            )
            target = Target(job, chance, self._s3, setup, disk)
            engines = scenario.engines_after or scenario.engines
            verifiers = scenario.verifiers_after or scenario.verifiers
            for fault, phase in chance.sample(scenario.faults, len(scenario.faults)):
                repeated = survive(target, fault, phase, engines, verifiers)
                yield f"{fault} in {phase}: survived, {repeated} steps made again"
            assert job.run_to_end() == 0, "the job failed"
            assert "object store from now on" not in job.log, "the job gave broadcasts up"
            assert "Traceback" not in job.log, "the job printed a traceback"
