"""Further nodes for a private cluster, on loopback like its head."""

import json
import sys

from cluster.local import LocalNode, start_node

# The switch that keeps Ray on loopback also makes `ray start` decline to add nodes. Only that refusal is lifted here.
RAY_THAT_JOINS = """
import types
from ray.scripts import scripts
scripts.ray_constants = types.SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
scripts.main()
"""


def start_worker(head, resources, *arguments):
    """It has a folder of its own, as on another machine. In a shared one, nodes overwrite a job's working folder."""
    joining = [f"--address={head.address}", f"--resources={json.dumps(resources)}", *arguments]
    keeper = start_node(joining, tied=True, private=True, ray=(sys.executable, "-c", RAY_THAT_JOINS))
    return LocalNode(keeper, head.address)
