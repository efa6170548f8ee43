"""What the machine allows: its cores, its memory, its proxy and its cache folder."""

import math
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from cluster.local import free_port
from tests.data.servers import serving
from tests.hub import Hub
from tests.tiny import save_tiny
from verigrad import allowance
from verigrad.proxies import bypass_proxy_on_loopback

ROOT = Path(__file__).parents[2]
V2, V1 = "0::/user/job", "4:memory:/user/job\n2:cpu,cpuacct:/user/job\n1:name=systemd:/other"
QUOTA_V1 = {"cpu/user/job/cpu.cfs_quota_us": "-1", "cpu/user/job/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "cpus", "memory"),
    [
        (V2, {"user/job/cpu.max": "max 100000", "user/job/memory.max": "max"}, 16, math.inf),
        (V2, {"user/job/cpu.max": "350000 100000", "user/job/memory.max": "4096"}, 3, 4096),
        (V2, {"user/job/cpu.max": "800000 100000", "user/cpu.max": "200000 100000"}, 2, math.inf),
        (V2, {"cpu.max": "50000 100000", "memory.max": "8192"}, 1, 8192),
        (V2, {"other/cpu.max": "100000 100000", "user/cpu.max": "6400000 100000"}, 16, math.inf),
        (V1, QUOTA_V1 | {"memory/user/memory.limit_in_bytes": "4096"}, 16, 4096),
        (V1, QUOTA_V1 | {"cpu/user/job/cpu.cfs_quota_us": "400000"}, 4, math.inf),
    ],
)
def test_the_tightest_limit_of_its_own_cgroups_counts(tmp_path, monkeypatch, membership, files, cpus, memory):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(allowance, "CGROUPS", tmp_path)
    monkeypatch.setattr(allowance, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    assert (allowance.usable_cpus(), allowance.memory_limit()) == (cpus, memory)


def without_proxies():
    return {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}


@pytest.mark.parametrize(
    ("given", "wanted"),
    [({}, "localhost,127.0.0.1"), ({"NO_PROXY": ".corp, localhost"}, ".corp,localhost,127.0.0.1")],
)
def test_a_users_own_exceptions_to_the_proxy_stay(monkeypatch, given, wanted):
    monkeypatch.setattr(os, "environ", without_proxies() | {"HTTP_PROXY": "http://127.0.0.1:1"} | given)
    bypass_proxy_on_loopback()
    assert {os.environ[name] for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy")} == {wanted}


PRIVATE_CLUSTER = """
from cluster.local import local_cluster, prepare_to_join
prepare_to_join()
import ray
from cluster.nodes import live_nodes
before = live_nodes()
with local_cluster():
    print(before[0].cpus, live_nodes()[0].cpus, ray.get(ray.remote(lambda: "ran").remote()))
"""


def test_a_private_cluster_heeds_taskset_and_sends_nothing_to_a_proxy():
    asked = []
    with serving(lambda request: asked.append(request.requestline) or (502, b"")) as proxy:
        names = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), sys.executable, "-c", PRIVATE_CLUSTER]
        printed = subprocess.check_output(command, env=without_proxies() | dict.fromkeys(names, proxy), text=True)
    assert (printed.splitlines()[-1], asked) == ("1 1 ran", [])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["doctor", "--only=cache", "--only=tla"], 1, "set XDG_CACHE_HOME"),
        (["data", "show", ROOT / "examples/prolog_completions.jsonl", "--language=prolog"], 2, "set XDG_CACHE_HOME"),
        (["data", "show", "hf://me/sums", "--language=prolog"], 2, "set HF_HOME"),
        (["cluster", "up", "--port={}", "--dashboard-port={}"], 2, "set XDG_CACHE_HOME"),
        (["cluster", "down"], 0, "No cluster is up"),
        pytest.param(
            ["generate", "tiny", "A dial.", "--language=tla", "--max-tokens=2"],
            2,
            "cache/vllm: Read-only",
            marks=pytest.mark.skipif(not find_spec("vllm"), reason="needs vLLM"),
        ),
    ],
    ids=["doctor", "data", "hub data", "up", "down", "vllm"],
)
def test_a_read_only_cache_gets_a_message(tmp_path, model, arguments, status, words):
    (cache := tmp_path / "cache").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o ro none "$0" && exec "$@"', cache]
    if subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("this machine forbids user namespaces")
    if "tiny" in arguments:
        save_tiny(tmp_path / "tiny")
    hub = Hub()
    hub.push("me/sums", model)
    with hub.open() as variables:
        variables |= {"XDG_CACHE_HOME": str(cache), "HF_HOME": str(cache), "RAY_ADDRESS": "", "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-c", "from jobs.cli import main; main()"]
        command += [str(argument).format(free_port()) for argument in arguments]
        done = subprocess.run(
            [*mount, *command], env=os.environ | variables, cwd=tmp_path, capture_output=True, text=True
        )
    printed = done.stdout + done.stderr
    assert done.returncode == status and words in printed and "Traceback" not in printed, printed
