"""What hardware there is: a running cluster's, or this machine's."""

from collections.abc import Collection

import ray
from ray._private.accelerators import NvidiaGPUAcceleratorManager

from cluster.placement import Node
from verigrad.allowance import usable_cpus


def live_nodes(retired: Collection[str] = ()) -> list[Node]:
    if not ray.is_initialized():
        return [Node(usable_cpus(), NvidiaGPUAcceleratorManager.get_current_node_num_accelerators())]
    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return [
        Node(int(has.get("CPU", 0)), int(has.get("GPU", 0)), has.get("memory", 0), has, node_id)
        for node_id, has in nodes.items()
        if node_id not in retired
    ]
