import time
from contextlib import closing

import pytest
import ray
from ray._raylet import GcsClient
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.core.generated.autoscaler_pb2 import AutoscalingState, FailedInstanceRequest

from cluster.autoscaler import LaunchFailures
from cluster.spot import LABEL, SpotWatcher, SpotWatchers
from tests.metadata import MetadataServer
from tests.nodes import start_worker
from verigrad.errors import UserError


@pytest.fixture
def metadata(monkeypatch):
    with MetadataServer() as server:
        monkeypatch.setenv("VERIGRAD_SPOT_URL", server.url)
        yield server


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("cloud", ["aws", "gcp"])
def test_a_notice_is_seen_and_a_failing_service_is_not_one(cloud, metadata, monkeypatch):
    monkeypatch.setenv("VERIGRAD_SPOT", cloud)
    assert not SpotWatcher().noticed()
    metadata.notice = True
    assert SpotWatcher().noticed()
    metadata.broken = True
    with pytest.raises(UserError, match="answered 500"):
        SpotWatcher().noticed()


@pytest.mark.parametrize("cloud", ["", "azure"])
def test_nothing_is_asked_unless_the_environment_names_a_known_cloud(cloud, metadata, monkeypatch):
    monkeypatch.setenv("VERIGRAD_SPOT", cloud)
    with pytest.raises(UserError, match="aws or gcp"):
        SpotWatcher().noticed()
    assert metadata.requests == 0


@ray.remote(num_cpus=0, label_selector={LABEL: "true"})
class Work:
    def node(self):
        return ray.get_runtime_context().get_node_id()


def test_a_labelled_node_is_watched_while_it_has_work_and_can_fall_idle(ray_cluster, metadata, monkeypatch):
    def watcher_names():
        return [name for name in ray.util.list_named_actors() if name.startswith("spot-watcher")]

    def idle_nodes():
        return {node.node_id for node in get_cluster_status(ray_cluster.address).idle_nodes}

    monkeypatch.setenv("VERIGRAD_SPOT", "aws")
    with (
        SpotWatchers(poll_s=0.1) as watchers,
        closing(start_worker(ray_cluster, {}, "--num-cpus=0", f"--labels={LABEL}=true")),
    ):
        work = Work.remote()
        node = ray.get(work.node.remote())
        until(lambda: metadata.requests > 2 and node not in idle_nodes())
        assert (watcher_names(), watchers.doomed_nodes()) == ([f"spot-watcher-{node[:8]}"], set())
        ray.kill(work)
        until(lambda: node in idle_nodes())  # as the autoscaler sees it

        work, asked = Work.remote(), metadata.requests
        until(lambda: metadata.requests > asked)
        ray.kill(ray.get_actor(watcher_names()[0]), no_restart=False)
        metadata.notice = True
        until(watchers.doomed_nodes)
        assert watchers.doomed_nodes() == {node}
        until(lambda: not watcher_names())


def test_a_launch_that_the_cloud_refuses_is_reported_once(ray_cluster, caplog):
    launches = LaunchFailures()
    launches.report()
    assert not (caplog.text or str(launches))
    failure = FailedInstanceRequest(ray_node_type_name="gpu-spot", count=1, reason="launch failed")
    state = AutoscalingState(autoscaler_state_version=2**40, failed_instance_requests=[failure])
    GcsClient(ray_cluster.address).report_autoscaling_state(state.SerializeToString())
    launches.report()
    launches.report()
    assert caplog.text.count("could not launch a gpu-spot node") == 1 and "quota" in str(launches)
