"""Tells a job's user when the autoscaler cannot get the machines that the job waits for."""

import logging

import ray
from ray.autoscaler.v2.sdk import get_cluster_status

log = logging.getLogger(__name__)

ADVICE = (
    "The cloud may have none to spare, or your quota may be too low: on AWS, that for GPU spot machines starts at 0. "
    "The cloud's own answer is in the autoscaler's log, monitor.log on the head."
)


class LaunchFailures:
    def __init__(self) -> None:
        self._node_types: set[str] = set()

    def report(self) -> None:
        """Logs the first failure of each node type."""
        try:
            failures = get_cluster_status(ray.get_runtime_context().gcs_address, timeout=2).failed_launches
        except ray.exceptions.RayError:
            return
        for failure in failures:
            if (name := failure.ray_node_type_name) not in self._node_types:
                self._node_types.add(name)
                log.warning("The autoscaler could not launch a %s node (%s). %s", name, failure.details, ADVICE)

    def __str__(self) -> str:
        """A sentence to add to the error of a job that gives up waiting."""
        names = ", ".join(sorted(self._node_types))
        return f" The autoscaler could not launch {names}. {ADVICE}" if names else ""
