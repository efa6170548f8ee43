"""What the jobs run on: a Ray cluster of several nodes, an S3 server, a small disk, a tiny model and its tasks."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import psutil
import transformers

from cluster.local import LOOPBACK_ENVIRONMENT, LocalNode, start_head
from cluster.spot import LABEL
from tests.hub import Hub
from tests.metadata import MetadataServer
from tests.nodes import start_worker
from tests.s3 import Gateway, S3Server
from tests.tiny import save_tiny, spell_phrases

Value = TypeVar("Value")
PATIENCE_SECONDS = 300
TASKS = 14
HUB_MODEL = "chaos/wide"
DIAL = "\n---- MODULE Dial ----\nEXTENDS Naturals\nVARIABLE x\nInit == x = 0\nNext == x' = (x + 1) % {}\n{}\n====\n"
JOB_PROCESS = re.compile(r"ray::(RolloutEngine|LearnerRank|Verifier|SpotWatcher)|verigrad\.sandbox")


def until(condition: Callable[[], Value | None], what: str) -> Value:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return value


def command_lines(processes: Iterable[psutil.Process]) -> list[str]:
    """Of those that still run."""
    lines = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                lines.append(" ".join(process.cmdline()))
    return lines


def write_recipe(folder: Path) -> Path:
    """Task 0 is too long, so that one task is dropped in each epoch."""
    tasks = [{"id": f"task-{n}", "prompt": f"Say word {n}." + "!" * 200 * (n == 0)} for n in range(TASKS)]
    (folder / "train.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    (folder / "held-out.jsonl").write_text(json.dumps({"id": "held-out", "prompt": "Anything else?"}))
    transformers.logging.disable_progress_bar()
    model = save_tiny(folder / "model", tie_word_embeddings=False)
    recipe = {
        "run": {"checkpoint_every": 2},
        "model": {"name": str(model), "dtype": "float32", "lora": {"rank": 16}},
        "language": {"name": "benchmarks.chaos.language:Letters"},
        "data": {
            "train": str(folder / "train.jsonl"),
            "validation": str(folder / "held-out.jsonl"),
            "max_prompt_tokens": 128,
        },
        "rollout": {"engine": "transformers", "max_tokens": 6},
        "placement": {"device": "cpu", "engines": 1, "learners": 1, "verifiers": 1, "threads": 1},
        "train": {"groups": 4, "group_size": 4, "learning_rate": 0.001, "repair_share": 0.25, "validate_every": 4},
        "eval": {"samples": 2},
    }
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    return folder / "recipe.yaml"


@dataclass
class Setup:
    """What a scenario trains, as settings on top of the recipe, and the mock services that it needs for that."""

    settings: tuple[str, ...] = ()
    hub: Hub | None = None
    gateway: Gateway | None = None


@contextmanager
def plain(folder: Path, s3: S3Server) -> Iterator[Setup]:
    yield Setup()


@contextmanager
def with_tlc(folder: Path, s3: S3Server) -> Iterator[Setup]:
    """The model's spare tokens are whole modules, right and wrong, so that most samples reach TLC."""
    modules = [DIAL.format(size, f"TypeOK == x \\in 0..{size - 1 - size % 2}") for size in range(3, 63)]
    model = spell_phrases(save_tiny(folder / "model", tie_word_embeddings=False), modules)
    yield Setup(
        (f"model.name={model}", "language.name=tla", "language.options.rule=tiers", "data.max_prompt_tokens=1900")
    )


@contextmanager
def with_hub_and_failing_parts(folder: Path, s3: S3Server) -> Iterator[Setup]:
    """The model is on a mock hub, and wide enough for its checkpoints to go up in parts."""
    hub, gateway = Hub(), Gateway(s3)
    hub.push(HUB_MODEL, save_tiny(folder / "model", intermediate_size=8192, tie_word_embeddings=False))
    gateway.fail_one_part_in(15)
    with (
        hub.open() as to_hub,
        gateway.open() as to_s3,
        patch.dict(os.environ, to_hub | to_s3, HF_HOME=str(folder / "hf")),
    ):
        yield Setup((f"model.name={HUB_MODEL}", "model.lora=null", "train.learning_rate=0.0001"), hub, gateway)


@dataclass
class Node:
    ray: LocalNode
    metadata: MetadataServer | None = None
    resources: dict[str, float] | None = None

    def processes(self) -> list[psutil.Process]:
        return psutil.Process(self.ray.keeper.pid).children(recursive=True)


class Cluster:
    """A head that runs only the driver, and workers that each ask a mock metadata service of their own."""

    def __init__(self, workers: list[dict[str, float]], dashboard: bool = False) -> None:
        """`workers` has each worker's custom resources. With no workers, the head runs the actors too."""
        self._workers, self._dashboard = workers, dashboard
        self._mocks = ExitStack()
        self.nodes: list[Node] = []

    def start(self) -> None:
        # A dead node is noticed in 5 seconds rather than 15.
        with patch.dict(os.environ, RAY_health_check_period_ms="1000", RAY_health_check_initial_delay_ms="1000"):
            self.head = start_head(f"--num-cpus={0 if self._workers else 1}", dashboard=self._dashboard)
        self.nodes = [Node(self.head)]
        for resources in self._workers:
            self.add_worker(resources)

    def add_worker(self, resources: dict[str, float] | None) -> Node:
        metadata = self._mocks.enter_context(MetadataServer())
        empty_cache = self._mocks.enter_context(tempfile.TemporaryDirectory())
        with patch.dict(os.environ, VERIGRAD_SPOT="aws", VERIGRAD_SPOT_URL=metadata.url, HF_HUB_CACHE=empty_cache):
            ray = start_worker(self.head, resources, "--num-cpus=1", f"--labels={LABEL}=true")
        self.nodes.append(Node(ray, metadata, resources))
        return self.nodes[-1]

    def node_of(self, pid: int) -> Node:
        ancestors = {process.pid for process in psutil.Process(pid).parents()}
        return next(node for node in self.nodes if node.ray.keeper.pid in ancestors)

    def kill(self, node: Node) -> None:
        """SIGKILL all its processes."""
        self.nodes.remove(node)
        node.ray.close()

    def require_idle(self) -> None:
        def is_idle() -> bool:
            return not any(JOB_PROCESS.search(line) for node in self.nodes for line in command_lines(node.processes()))

        until(is_idle, "the job's actors and checkers to end")

    def close(self) -> None:
        while self.nodes:
            self.kill(self.nodes[-1])
        self._mocks.close()


class SmallDisk:
    """A tmpfs that only commands run through `launcher` see at `path`. It needs no privileges."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir()
        script = 'mount -t tmpfs -o size=32m small "$0" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(path)]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout and self._holder.stdout.readline(), "this machine forbids user namespaces"
        self.launcher = [
            "nsenter",
            f"--target={self._holder.pid}",
            "--user",
            "--mount",
            "--preserve-credentials",
            "--wd",
        ]
        self._from_outside = Path(f"/proc/{self._holder.pid}/root{path}")

    def fill(self) -> None:
        with suppress(OSError), (self._from_outside / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))

    def free(self) -> None:
        (self._from_outside / "ballast").unlink()

    def close(self) -> None:
        """Leaves a copy of its files at `path`."""
        shutil.copytree(self._from_outside, self.path, dirs_exist_ok=True)
        self._holder.communicate()


@contextmanager
def s3_and_environment(folder: Path) -> Iterator[S3Server]:
    """Nodes and jobs started in the block use this server, and keep their caches in the folder."""
    with S3Server(folder / "s3") as server:
        variables: dict[str, Any] = (
            LOOPBACK_ENVIRONMENT | server.environment | {"XDG_CACHE_HOME": str(folder / "cache")}
        )
        variables["RAY_worker_niceness"] = "0"  # or tests that run beside these would starve the actors
        with patch.dict(os.environ, variables):
            for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
                os.environ.pop(name, None)
            yield server
