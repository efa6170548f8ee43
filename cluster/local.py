"""Ray nodes on this machine: on loopback only, with token authentication, and calling no outside address."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from verigrad.allowance import usable_cpus
from verigrad.cache import cache_path, require_writable
from verigrad.errors import UserError
from verigrad.proxies import bypass_proxy_on_loopback

LOOPBACK = "127.0.0.1"
RAY = (sys.executable, "-m", "ray.scripts.scripts")
START_SECONDS = 120
OBJECT_STORE_BYTES = 2 * 2**30

LOOPBACK_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    # With statistics off, Ray still reports that they are off. This is no URL, so nothing is sent.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "VLLM_HOST_IP": LOOPBACK,
    "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
}


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def _node_environment(scratch: Path) -> dict[str, str]:
    # The dashboard asks cloud metadata addresses unless its home folder holds this file.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    home = Path.home()
    kept_in_the_real_home = {
        "XDG_CACHE_HOME": home / ".cache",
        "XDG_DATA_HOME": home / ".local/share",
        "XDG_CONFIG_HOME": home / ".config",
        "AWS_CONFIG_FILE": home / ".aws/config",
        "AWS_SHARED_CREDENTIALS_FILE": home / ".aws/credentials",
        "NETRC": home / ".netrc",
        "RAY_AUTH_TOKEN_PATH": home / ".ray/auth_token",
    }
    return {
        **{name: str(path) for name, path in kept_in_the_real_home.items()},
        "RAY_JOB_STOP_WAIT_TIME_S": "120",  # `ray job stop` would leave a job 3 seconds for its checkpoint
        **os.environ,
        **LOOPBACK_ENVIRONMENT,
        "HOME": str(scratch),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }


def _ensure_token() -> None:
    path = Path.home() / ".ray/auth_token"
    if {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ) or os.access(path, os.R_OK):
        return
    if subprocess.run([*RAY, "get-auth-token", "--generate"], capture_output=True).returncode:
        raise UserError(f"Ray cannot write its token to {path}. Allow that, or set RAY_AUTH_TOKEN to a random secret.")


@dataclass
class LocalNode:
    """A running node. Closing it ends all its processes."""

    keeper: subprocess.Popen[bytes]
    address: str
    dashboard_url: str | None = None

    def close(self) -> None:
        self.keeper.terminate()
        self.keeper.communicate()


def start_node(
    arguments: Sequence[str], *, tied: bool, private: bool, ray: Sequence[str] = RAY
) -> subprocess.Popen[bytes]:
    _ensure_token()
    bypass_proxy_on_loopback()
    scratch = Path(tempfile.mkdtemp(prefix="vg-ray-", dir="/tmp"))  # short, since socket paths are limited
    log = scratch / "start.log"
    command = [
        *(sys.executable, "-m", "cluster.keeper", "tied" if tied else "detached", str(scratch)),
        *(*ray, "start", "--block", "--disable-usage-stats", f"--node-ip-address={LOOPBACK}"),
        *(f"--object-store-memory={OBJECT_STORE_BYTES}", f"--dashboard-agent-listen-port={free_port()}"),
        *("--min-worker-port=0", "--max-worker-port=0", *arguments),
        *([f"--temp-dir={scratch}"] if private else []),
    ]
    with log.open("w") as writer, log.open() as reader:
        keeper = subprocess.Popen(
            command,
            env=_node_environment(scratch) | {"PYTHONUNBUFFERED": "1"},
            stdin=subprocess.PIPE if tied else subprocess.DEVNULL,
            stdout=writer,
            stderr=writer,
            start_new_session=True,  # Ctrl-C reaches the driver alone, which then stops in order
        )
        output, deadline = "", time.monotonic() + START_SECONDS
        while "block forever" not in output:
            if keeper.poll() is not None or time.monotonic() > deadline:
                keeper.terminate()
                raise UserError(f"Ray did not start:\n{(output + reader.read())[-1500:]}")
            time.sleep(0.05)
            output += reader.read()
    return keeper


def start_head(*arguments: str, dashboard: bool = False) -> LocalNode:
    """A private head on free ports, which dies with this process. `arguments` go to `ray start`."""
    port, dashboard_port = free_port(), free_port()
    keeper = start_node([*_head_arguments(port, dashboard_port, dashboard), *arguments], tied=True, private=True)
    return LocalNode(keeper, f"{LOOPBACK}:{port}", f"http://{LOOPBACK}:{dashboard_port}" if dashboard else None)


def _head_arguments(port: int, dashboard_port: int, dashboard: bool) -> list[str]:
    return [
        *("--head", f"--num-cpus={usable_cpus()}", f"--port={port}", f"--ray-client-server-port={free_port()}"),
        *(f"--include-dashboard={dashboard}", f"--dashboard-host={LOOPBACK}", f"--dashboard-port={dashboard_port}"),
    ]


def _record_path() -> Path:
    return cache_path("cluster.json")


def _ray_address_path() -> Path:
    """Where `ray job submit` looks for the cluster when it is given no address."""
    from ray._common.utils import get_ray_address_file

    return Path(get_ray_address_file(None))


def _standing_head() -> tuple[psutil.Process, str] | None:
    """The keeper and address of the head that `up` started, if it still runs."""
    try:
        record = json.loads(_record_path().read_text())
        keeper = psutil.Process(record["pid"])
        if keeper.cmdline() == record["command"]:  # it holds a folder name that no other process has
            return keeper, record["address"]
    except (OSError, ValueError, psutil.Error):
        pass
    return None


def up(port: int, dashboard_port: int) -> str:
    """Start a head that outlives this process, where `ray job submit` finds it. Returns the dashboard's URL."""
    if standing := _standing_head():
        raise UserError(f"A cluster is already up at {standing[1]}. Stop it with `verigrad cluster down`.")
    for wanted in (port, dashboard_port):
        try:
            socket.create_server((LOOPBACK, wanted)).close()
        except OSError as error:
            raise UserError(f"Port {wanted} is in use. Choose others with --port and --dashboard-port.") from error
    require_writable(cache_path())  # first, since a head with no record could not be stopped
    keeper = start_node(_head_arguments(port, dashboard_port, dashboard=True), tied=False, private=False)
    _record_path().write_text(json.dumps({"pid": keeper.pid, "command": keeper.args, "address": f"{LOOPBACK}:{port}"}))
    # Ray's commands swap 127.0.0.1 in this file for the LAN address, where nothing listens. This spelling they keep.
    _ray_address_path().write_text(f"[::ffff:{LOOPBACK}]:{port}")
    return f"http://{LOOPBACK}:{dashboard_port}"


def down() -> bool:
    """Stop the head that `up` started. False if there is none."""
    standing = _standing_head()
    if standing:
        standing[0].terminate()
        while _standing_head():
            time.sleep(0.05)
        _ray_address_path().unlink(missing_ok=True)
    with suppress(OSError):  # a record whose head is gone does no harm
        _record_path().unlink()
    return standing is not None


def known_address() -> str | None:
    """The cluster that this process should join: the job's or the user's, else the one from `up`."""
    standing = _standing_head()
    return os.environ.get("RAY_ADDRESS") or (standing[1] if standing else None)


def prepare_to_join() -> None:
    """Call it before importing Ray, which reads these variables then."""
    bypass_proxy_on_loopback()
    if not os.environ.get("RAY_ADDRESS"):
        os.environ.update(LOOPBACK_ENVIRONMENT)


@contextmanager
def joined(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address=address, logging_level="WARNING")
    except ConnectionError as error:
        raise UserError(f"Cannot reach Ray at {address}. Unset RAY_ADDRESS to run on this machine.") from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def local_cluster(*arguments: str, dashboard: bool = False) -> Iterator[LocalNode]:
    """Start a private head and connect this process to it. Call it before importing Ray."""
    os.environ.update(LOOPBACK_ENVIRONMENT)
    with closing(start_head(*arguments, dashboard=dashboard)) as head, joined(head.address):
        yield head


@contextmanager
def any_cluster() -> Iterator[None]:
    """Join the known cluster, or else a private one for as long as the block runs."""
    with ExitStack() as stack:
        address = known_address()
        stack.enter_context(joined(address) if address else local_cluster())
        yield
