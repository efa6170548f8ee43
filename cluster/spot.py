"""Notices that a cloud is about to take a node back.

A node is watched only if it has the Ray label `verigrad-spot` and VERIGRAD_SPOT=aws or gcp in its environment.
Other nodes get no process, and nothing on them calls a metadata address. On any node, SIGTERM to `ray start --block`
counts as a notice too: Ray then marks the node as draining.
"""

import logging
import os
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, Self
from urllib.parse import urlsplit

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from verigrad.errors import UserError

log = logging.getLogger(__name__)

LABEL = "verigrad-spot"
NAME = "spot-watcher-"
POLL_S = 2.0
"""GCP gives 30 seconds' notice, and AWS 120."""


def _ask(url: str, method: str, path: str, headers: dict[str, str]) -> str | None:
    """The answer, or None for "not found". Unlike urllib, this takes no proxy and follows no redirect."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=2)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        if response.status not in (200, 404):
            raise HTTPException(f"{path} answered {response.status}")
        return response.read(4096).decode(errors="replace") if response.status == 200 else None


def _aws_notice(url: str) -> bool:
    token = _ask(url, "PUT", "/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    headers = {"X-aws-ec2-metadata-token": token or ""}
    return _ask(url, "GET", "/latest/meta-data/spot/instance-action", headers) is not None


def _gcp_notice(url: str) -> bool:
    flag = _ask(url, "GET", "/computeMetadata/v1/instance/preempted", {"Metadata-Flavor": "Google"})
    return (flag or "").strip() == "TRUE"


CLOUDS = {"aws": (_aws_notice, "http://169.254.169.254"), "gcp": (_gcp_notice, "http://metadata.google.internal")}


class SpotWatcher:
    """Asks the metadata service of the node that it runs on."""

    def noticed(self) -> bool:
        cloud = os.environ.get("VERIGRAD_SPOT", "")
        if cloud not in CLOUDS:
            raise UserError(f"VERIGRAD_SPOT is {cloud!r}. Set it to aws or gcp there, or remove the label {LABEL}.")
        notice, default_url = CLOUDS[cloud]
        url = os.environ.get("VERIGRAD_SPOT_URL", default_url)
        if not url.startswith("http://"):
            raise UserError(f"VERIGRAD_SPOT_URL is {url!r}. Give it as http://HOST:PORT.")
        try:
            return notice(url)
        except (OSError, HTTPException) as error:
            raise UserError(f"The metadata service at {url} fails: {error}") from None


def _nodes_in_use() -> set[str]:
    job = ray.JobID.from_hex(ray.get_runtime_context().get_job_id())
    actors = ray._private.state.actors(job_id=job, actor_state_name="ALIVE").values()
    return {actor["Address"]["NodeID"] for actor in actors if not actor["Name"].startswith(NAME)}


class SpotWatchers:
    """While the block runs, keeps a watcher on each labelled node that holds another actor of this job.

    Any actor makes its node count as busy, so a watcher on an idle node would keep the autoscaler from ending it.
    """

    def __init__(self, poll_s: float = POLL_S) -> None:
        self._poll_s = poll_s
        self._watchers: dict[str, Any] = {}
        self._questions: dict[str, ray.ObjectRef] = {}
        self._doomed: frozenset[str] = frozenset()
        self._warned: set[str] = set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="spot-watchers", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(10)
        for node in list(self._watchers):
            self._dismiss(node)

    def doomed_nodes(self) -> set[str]:
        """The ids of all nodes that have had a notice. Never blocks."""
        return set(self._doomed)

    def _watch(self) -> None:
        while not self._stop.is_set():
            try:
                self._poll()
            except ray.exceptions.RayError as error:
                self._warn_once("the cluster", error)
            self._stop.wait(self._poll_s)

    def _poll(self) -> None:
        for node in ray._private.state.state.get_draining_nodes().keys() - self._doomed:
            self._doom(node, "is draining")
        labelled = {node["NodeID"] for node in ray.nodes() if node["Alive"] and LABEL in node["Labels"]}
        wanted = labelled and (labelled & _nodes_in_use()) - self._doomed
        for node in self._watchers.keys() - wanted:
            self._dismiss(node)
        for node in wanted - self._watchers.keys():
            with suppress(ray.exceptions.ActorAlreadyExistsError):  # the node's last watcher is not gone yet
                self._watchers[node] = (
                    ray.remote(SpotWatcher)
                    .options(
                        name=f"{NAME}{node[:8]}",
                        num_cpus=0,
                        max_restarts=-1,
                        scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
                    )
                    .remote()
                )
        for node in self._watchers.keys() - self._questions.keys():
            self._questions[node] = self._watchers[node].noticed.remote()
        if self._questions:
            answered, _ = ray.wait(list(self._questions.values()), num_returns=len(self._questions), timeout=0.5)
            for node in [node for node, question in self._questions.items() if question in answered]:
                self._hear(node)

    def _hear(self, node: str) -> None:
        try:
            if ray.get(self._questions.pop(node), timeout=5):
                self._doom(node, "has a spot notice")
        except ray.exceptions.RayTaskError as error:
            self._warn_once(f"node {node[:8]}", error.cause)
        except ray.exceptions.RayError:
            pass  # Ray restarts a lost watcher, and the next poll drops a lost node.

    def _doom(self, node: str, sign: str) -> None:
        self._doomed |= {node}
        log.warning("Node %s %s, and will be gone soon.", node[:8], sign)

    def _dismiss(self, node: str) -> None:
        self._questions.pop(node, None)
        ray.kill(self._watchers.pop(node))

    def _warn_once(self, what: str, error: BaseException) -> None:
        if what not in self._warned:
            self._warned.add(what)
            log.warning("Cannot watch %s for spot notices, and will keep trying. %s", what, error)
