import json
import os
import re
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml
from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.autoscaler.v2.utils import ResourceRequestUtil

from cluster.spot import CLOUDS, LABEL

ROOT = Path(__file__).parents[2]
LAUNCHER = yaml.safe_load((ROOT / "ray_config.yaml").read_text())
RAYJOB = yaml.safe_load((ROOT / "cluster/rayjob.yaml").read_text())
CLUSTER = RAYJOB["spec"]["rayClusterSpec"]

# The commoner fields of KubeRay 1.7's types.
GROUP_FIELDS = {"template", "rayStartParams", "labels", "resources"}
KUBERAY_FIELDS = {
    "job": {"entrypoint", "rayClusterSpec", "runtimeEnvYAML", "backoffLimit", "activeDeadlineSeconds"}
    | {"shutdownAfterJobFinishes", "ttlSecondsAfterFinished", "submissionMode", "submitterPodTemplate"},
    "cluster": {"rayVersion", "authOptions", "enableInTreeAutoscaling", "autoscalerOptions"}
    | {"headGroupSpec", "workerGroupSpecs"},
    "head": GROUP_FIELDS | {"serviceType", "enableIngress"},
    "worker": GROUP_FIELDS | {"groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts"},
}


def container(group):
    return group["template"]["spec"]["containers"][0]


def test_the_launcher_file_fits_rays_own_schema():
    schema = json.loads((Path(ray.__file__).parent / "autoscaler/ray-schema.json").read_text())
    jsonschema.validate(LAUNCHER, schema)


def test_the_launcher_has_a_closed_on_demand_head_and_watched_spot_workers_with_roles():
    resources = yaml.safe_load((ROOT / "cluster/aws-roles.yaml").read_text())["Resources"].values()
    profiles = {resource["Properties"].get("InstanceProfileName") for resource in resources}
    for name, node_type in LAUNCHER["available_node_types"].items():
        assert node_type["node_config"]["IamInstanceProfile"]["Name"] in profiles
        assert ("InstanceMarketOptions" in node_type["node_config"]) == (name != LAUNCHER["head_node_type"])
    [head], [worker] = LAUNCHER["head_start_ray_commands"], LAUNCHER["worker_start_ray_commands"]
    assert LAUNCHER["auth_mode"] == "token" and "security_group" not in LAUNCHER["provider"]
    assert "--dashboard-host=127.0.0.1" in head
    assert f"--labels={LABEL}=" in worker and "VERIGRAD_SPOT=aws" in worker


@pytest.mark.parametrize(
    ("needs", "first", "second"), [("GPU", "gpu-spot", "gpu-spot-larger"), ("CPU", "cpu-spot", "cpu-spot-older")]
)
def test_rays_autoscaler_turns_to_another_instance_type_when_one_has_run_out(needs, first, second):
    node_types = {
        name: NodeTypeConfig(
            name, 0, each["max_workers"], priority=each.get("priority", 0), resources=each["resources"]
        )
        for name, each in LAUNCHER["available_node_types"].items()
        if name != LAUNCHER["head_node_type"]
    }

    def launched(availabilities):
        request = SchedulingRequest(
            disable_launch_config_check=True,
            node_type_configs=node_types,
            resource_requests=ResourceRequestUtil.group_by_count([ResourceRequestUtil.make({needs: 1})]),
            recoverable_resource_availabilities=availabilities,
        )
        return [launch.instance_type for launch in ResourceDemandScheduler().schedule(request).to_launch]

    assert (launched({}), launched({first: 0.0})) == ([first], [second])


def test_the_nodes_admit_only_each_other_and_ssh_from_a_range_that_the_user_names():
    groups = [each["node_config"]["SecurityGroupIds"] for each in LAUNCHER["available_node_types"].values()]
    assert len({group for [group] in groups}) == 1  # a node type without one would get Ray's own
    stack = yaml.safe_load((ROOT / "cluster/aws-roles.yaml").read_text())
    [ssh] = stack["Resources"]["Nodes"]["Properties"]["SecurityGroupIngress"]
    between = stack["Resources"]["BetweenNodes"]["Properties"]
    assert (ssh["FromPort"], ssh["ToPort"], between["SourceSecurityGroupId"]) == (22, 22, between["GroupId"])
    allowed = stack["Parameters"][ssh["CidrIp"]["Ref"]]["AllowedPattern"]
    assert re.fullmatch(allowed, "203.0.113.7/32") and not re.fullmatch(allowed, "0.0.0.0/0")


def test_the_rayjob_uses_kuberays_field_names_and_this_ray():
    parts = [("job", RAYJOB["spec"]), ("cluster", CLUSTER), ("head", CLUSTER["headGroupSpec"])]
    for kind, part in parts + [("worker", group) for group in CLUSTER["workerGroupSpecs"]]:
        assert set(part) <= KUBERAY_FIELDS[kind]
    assert (CLUSTER["rayVersion"], CLUSTER["authOptions"]) == (ray.__version__, {"mode": "token"})
    for group in CLUSTER["workerGroupSpecs"]:
        environment = {each["name"]: each["value"] for each in container(group)["env"]}
        assert LABEL in group["labels"] and environment["VERIGRAD_SPOT"] in CLOUDS


def test_each_head_is_told_how_many_gpus_its_autoscaler_can_add():
    pools = [each for each in LAUNCHER["available_node_types"].values() if "GPU" in each["resources"]]
    [gpus] = {each["resources"]["GPU"] * each["max_workers"] for each in pools}
    assert f"VERIGRAD_AUTOSCALER_GPUS={gpus} " in LAUNCHER["head_start_ray_commands"][0]
    gpus = sum(
        int(container(group)["resources"]["limits"].get("nvidia.com/gpu", 0)) * group["maxReplicas"]
        for group in CLUSTER["workerGroupSpecs"]
    )
    assert {"name": "VERIGRAD_AUTOSCALER_GPUS", "value": str(gpus)} in container(CLUSTER["headGroupSpec"])["env"]


def test_the_rayjob_keeps_its_head_and_gives_every_pod_a_disk_and_the_hubs_token():
    head = CLUSTER["headGroupSpec"]
    assert head["template"]["metadata"]["annotations"] == {"karpenter.sh/do-not-disrupt": "true"}
    assert (RAYJOB["spec"]["submissionMode"], CLUSTER["autoscalerOptions"]) == ("SidecarMode", {"version": "v2"})
    assert "submitterPodTemplate" not in RAYJOB["spec"]  # KubeRay refuses that in this mode
    for group in (head, *CLUSTER["workerGroupSpecs"]):
        assert "restartPolicy" not in group["template"]["spec"]  # and this
        assert int(container(group)["resources"]["requests"]["ephemeral-storage"].removesuffix("Gi")) >= 50
        assert "verigrad-hub" in {source["secretRef"]["name"] for source in container(group)["envFrom"]}


def closed(schema):
    """Kubernetes drops unknown fields silently; this makes them errors."""
    if "properties" in schema:
        properties = {name: closed(part) for name, part in schema["properties"].items()}
        return schema | {"properties": properties, "additionalProperties": False}
    return schema | {"items": closed(schema["items"])} if "items" in schema else schema


@pytest.mark.skipif("KUBERAY_CRD" not in os.environ, reason="set KUBERAY_CRD to KubeRay's ray.io_rayjobs.yaml")
def test_the_rayjob_fits_kuberays_whole_definition():
    versions = yaml.load(Path(os.environ["KUBERAY_CRD"]).read_text(), yaml.CSafeLoader)["spec"]["versions"]
    [schema] = [closed(version["schema"]["openAPIV3Schema"]) for version in versions if version["name"] == "v1"]
    jsonschema.validate(RAYJOB, schema)
    cluster = schema["properties"]["spec"]["properties"]["rayClusterSpec"]
    head, workers = (cluster["properties"][name] for name in ("headGroupSpec", "workerGroupSpecs"))
    types = {"job": schema["properties"]["spec"], "cluster": cluster, "head": head, "worker": workers["items"]}
    assert all(names <= set(types[kind]["properties"]) for kind, names in KUBERAY_FIELDS.items())


@pytest.mark.parametrize("name", ["ray_config.yaml", "cluster/Dockerfile"])
def test_node_set_up_names_scripts_and_modules_that_exist(name):
    text = (ROOT / name).read_text()
    scripts, modules = re.findall(r"scripts/[\w-]+\.sh", text), re.findall(r"-m (verigrad[\w.]+)", text)
    assert "scripts/install-node.sh" in scripts and "pip install" not in text
    assert all(os.access(ROOT / script, os.X_OK) for script in scripts)
    assert modules and all(map(find_spec, modules))
