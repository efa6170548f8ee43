import time
from contextlib import closing

import pytest
import ray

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


def test_a_labelled_node_that_joins_later_is_watched_and_no_other(ray_cluster, metadata, monkeypatch):
    def watcher_names():
        return [name for name in ray.util.list_named_actors() if name.startswith("spot-watcher")]

    monkeypatch.setenv("VERIGRAD_SPOT", "aws")
    with (
        SpotWatchers(poll_s=0.1) as watchers,
        closing(start_worker(ray_cluster, {}, "--num-cpus=0", f"--labels={LABEL}=true")),
    ):
        until(lambda: metadata.requests > 2)
        [node] = [node["NodeID"] for node in ray.nodes() if node["Alive"] and LABEL in node["Labels"]]
        assert (watcher_names(), watchers.doomed_nodes()) == ([f"spot-watcher-{node[:8]}"], set())
        ray.kill(ray.get_actor(watcher_names()[0]), no_restart=False)
        metadata.notice = True
        until(watchers.doomed_nodes)
        assert watchers.doomed_nodes() == {node}
        until(lambda: not watcher_names())
