"""The faults. Each begins with the job held in some phase, and ends with it able to go on."""

import os
import random
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import psutil

from benchmarks.chaos.job import Job, Status
from benchmarks.chaos.stand_in import FUSE
from benchmarks.chaos.testbed import HUB_MODEL, Node, Setup, SmallDisk, until
from tests.hub import UNAVAILABLE
from tests.s3 import S3Server
from tests.tiny import save_tiny

HUB_OUTAGE_SECONDS = 60


@dataclass
class Target:
    job: Job
    random: random.Random
    s3: S3Server
    setup: Setup = field(default_factory=Setup)
    disk: SmallDisk | None = None

    def actor(self, kind: str) -> int:
        """The one that is about to get work, or else any of its kind."""
        status = self.job.status
        return status.busy if status.busy in status.pids(kind) else self.random.choice(status.pids(kind))

    def busy_node(self) -> Node:
        return self.job.cluster.node_of(self.job.status.busy or self.job.status.pids("learner")[0])

    def freeze(self, processes: list[psutil.Process]) -> None:
        """Lets the job go on with these stopped, so that they die holding its calls, and with peers waiting."""
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        self.job.release()
        time.sleep(self.random.uniform(0.2, 0.8))

    def resume_after(self, exit_status: int) -> None:
        ended = self.job.run_to_end()
        assert ended == exit_status, f"the job ended with status {ended}, not {exit_status}"
        self.job.start()


def kill_actor(kind: str, target: Target) -> None:
    victim = psutil.Process(target.actor(kind))
    target.freeze([victim])
    victim.kill()


def kill_tlc(target: Target) -> None:
    """The JVM alone, so that its verifier lives on with a check that has no result."""
    verifier = psutil.Process(target.actor("verifier"))
    jvms = until(partial(_jvms, verifier), "the verifier to have a JVM")
    target.freeze(jvms)
    time.sleep(2)  # for a check to reach it, and well within that check's time limit
    for jvm in jvms:
        jvm.kill()
    target.job.run_to("step")
    until(lambda: set(_jvms(verifier)) - set(jvms), "a new JVM")


def _jvms(verifier: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        children = verifier.children(recursive=True)
        return [child for child in children if any("libjvm" in part.path for part in child.memory_maps())]
    return []


def hang_actor(kind: str, target: Target) -> None:
    target.freeze([psutil.Process(target.actor(kind))])


def kill_receiver(target: Target) -> None:
    (target.job.folder / FUSE).touch()
    target.job.run_to("step")
    assert "over NCCL failed" in target.job.log, "the broadcast did not fail"


def kill_node(target: Target) -> Node:
    node = target.busy_node()
    target.freeze(node.processes())
    target.job.cluster.kill(node)
    return node


def replace_node(target: Target) -> None:
    target.job.cluster.add_worker(kill_node(target).resources)


def replace_node_late(target: Target) -> None:
    """The learner must go on with a rank less, and take it back with no step lost."""
    job, ranks = target.job, len(target.job.status.pids("learner"))
    node = kill_node(target)
    assert len(job.run_to("step").pids("learner")) == ranks - 1, "the learner did not shrink"
    job.cluster.add_worker(node.resources)
    shrunk_at, made = job.status.step, len(job.steps)
    assert len(job.run_to_step(shrunk_at + 2).pids("learner")) == ranks, "the learner did not grow again"
    assert len(job.steps) == made + 2, f"growing lost finished steps: {job.steps}"


def add_node(target: Target) -> None:
    job, node = target.job, target.job.cluster.add_worker({})
    job.run_to_step(job.status.step + 2)
    for kind in ("rollout", "verifier"):
        job.wait_for(partial(_runs_on, job, node, kind), f"a {kind} actor on the new node")


def _runs_on(job: Job, node: Node, kind: str, status: Status) -> bool:
    return node in map(job.cluster.node_of, status.pids(kind))


def kill_driver(target: Target) -> None:
    os.kill(target.job.status.driver, signal.SIGKILL)
    target.resume_after(-signal.SIGKILL)


def terminate_driver(target: Target) -> None:
    os.kill(target.job.status.driver, signal.SIGTERM)
    target.resume_after(128 + signal.SIGTERM)


def kill_cluster(target: Target) -> None:
    """The driver runs on the head, and workers do not outlive it."""
    target.job.close()
    target.job.cluster.close()
    target.job.cluster.start()
    target.resume_after(-signal.SIGKILL)


def take_node(warn: Callable[[Node], None], target: Target) -> None:
    """Warns a node, gives the job two steps to leave it, and kills it."""
    job, node = target.job, target.busy_node()
    _warn(warn, node, job)
    job.run_to_step(job.status.step + 2)
    job.cluster.kill(node)
    job.cluster.add_worker(node.resources)


def replace_node_in_hub_outage(target: Target) -> None:
    """The only worker gets a notice. The hub fails from its replacement's first request on, and the model moves."""
    job, hub, node, refusals = target.job, target.setup.hub, target.busy_node(), []
    assert hub

    def unavailable(_: object) -> object:
        refusals.append(time.monotonic())
        return refusals[-1] - refusals[0] < HUB_OUTAGE_SECONDS and UNAVAILABLE

    hub.push(HUB_MODEL, save_tiny(job.folder / "other-model", seed=1))
    hub.failure = unavailable
    _warn(spot_notice, node, job)
    job.cluster.add_worker(node.resources)
    job.run_to_step(job.status.step + 2)
    job.cluster.kill(node)
    assert refusals and refusals[-1] - refusals[0] >= HUB_OUTAGE_SECONDS, "the new node did not wait for the hub"


def _warn(warn: Callable[[Node], None], node: Node, job: Job) -> None:
    warnings = job.log.count("will be gone soon")
    warn(node)
    until(lambda: job.log.count("will be gone soon") > warnings, "the driver to hear the notice")


def spot_notice(node: Node) -> None:
    assert node.metadata
    node.metadata.notice = True


def terminate_ray_start(node: Node) -> None:
    min(psutil.Process(node.ray.keeper.pid).children(), key=psutil.Process.create_time).terminate()


def s3_outage(target: Target) -> None:
    """Lasts until a write has failed."""
    job, failures = target.job, target.job.log.count("does not answer")
    with target.s3.outage():
        job.run_to("step")
        job.release()
        until(lambda: job.log.count("does not answer") > failures, "a write to fail")
        time.sleep(target.random.uniform(0.5, 2))


def full_disk(target: Target) -> None:
    job, disk, refusals = target.job, target.disk, target.job.log.count("There is no room")
    assert disk
    disk.fill()
    assert job.run_to_end() == 2 and job.log.count("There is no room") > refusals, "a full disk was not explained"
    disk.free()
    job.start()


@dataclass(frozen=True)
class Fault:
    inject: Callable[[Target], object]
    may_repeat_steps: bool = False
    spares_learner: bool = False


FAULTS = {
    "kill engine": Fault(partial(kill_actor, "rollout"), spares_learner=True),
    "kill verifier": Fault(partial(kill_actor, "verifier"), spares_learner=True),
    "kill TLC": Fault(kill_tlc, spares_learner=True),
    "kill learner": Fault(partial(kill_actor, "learner"), may_repeat_steps=True),
    "kill receiver": Fault(kill_receiver, spares_learner=True),
    "hang engine": Fault(partial(hang_actor, "rollout"), spares_learner=True),
    "hang learner": Fault(partial(hang_actor, "learner"), may_repeat_steps=True),
    "kill node": Fault(replace_node, may_repeat_steps=True),
    "kill node for good": Fault(kill_node, may_repeat_steps=True),
    "kill node for a while": Fault(replace_node_late, may_repeat_steps=True),
    "add node": Fault(add_node, spares_learner=True),
    "kill driver": Fault(kill_driver, may_repeat_steps=True),
    "kill head": Fault(kill_cluster, may_repeat_steps=True),
    "SIGTERM to driver": Fault(terminate_driver),
    "SIGTERM to node": Fault(partial(take_node, terminate_ray_start)),
    "spot notice": Fault(partial(take_node, spot_notice)),
    "new node in a hub outage": Fault(replace_node_in_hub_outage),
    "S3 outage": Fault(s3_outage, spares_learner=True),
    "full disk": Fault(full_disk, may_repeat_steps=True),
}


def survive(target: Target, name: str, phase: str, engines: int, verifiers: int) -> int:
    """Injects a fault, and waits for two new steps and a full set of actors. Returns how many steps were made again."""
    job, fault = target.job, FAULTS[name]
    learner_restarts = job.run_to(phase).learner_restarts
    made, furthest = len(job.steps), max(job.steps)
    fault.inject(target)
    job.run_to_step(max(furthest + 2, job.steps[-1] + 1))
    status = job.wait_for(
        lambda now: (
            (now.engines, now.verifiers) == (engines, verifiers) and all(map(psutil.pid_exists, now.actors.values()))
        ),
        "the lost actors to be replaced",
    )
    repeated = len(job.steps) - made - (status.step - furthest)
    assert fault.may_repeat_steps or not repeated, f"finished steps were lost: {job.steps}"
    assert not fault.spares_learner or status.learner_restarts == learner_restarts, "the learner was restarted"
    return repeated
