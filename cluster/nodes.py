"""What hardware there is: a running cluster's, or this machine's."""

import ray
from ray._private.accelerators import NvidiaGPUAcceleratorManager
from ray._private.utils import get_num_cpus

from cluster.placement import Node


def live_nodes() -> list[Node]:
    if not ray.is_initialized():
        return [Node(get_num_cpus(), NvidiaGPUAcceleratorManager.get_current_node_num_accelerators())]
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(int(node.get("CPU", 0)), int(node.get("GPU", 0)), node.get("memory", 0), node) for node in resources]
