"""Letting actors meet, and waiting for them with a deadline."""

import socket
import time
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import ActorAlreadyExistsError

QUIET_SECONDS = 15
"""An actor that has no node for longer than this is reported."""
POLL_SECONDS = 0.5
NAME_SECONDS = 120


def listening_socket() -> socket.socket:
    """On a free port of this node's own address, which is loopback on a local cluster."""
    return socket.create_server((ray.util.get_node_ip_address(), 0))


def start_actor(kind: Any, options: dict[str, Any], *arguments: Any) -> Any:
    """Waits for its name, which Ray frees only some time after the actor that had it has died."""
    deadline = time.monotonic() + NAME_SECONDS
    while True:
        try:
            return kind.options(**options).remote(*arguments)
        except ActorAlreadyExistsError:
            time.sleep(POLL_SECONDS)
            if time.monotonic() > deadline or not ray.is_initialized():  # a call now would start a new cluster
                raise


def gather(calls: list[ray.ObjectRef], timeout: float, meanwhile: Callable[[], None] = lambda: None) -> list[Any]:
    """Unlike `ray.get`, fails as soon as any call does, since its peers may be waiting for it."""
    deadline, pending = time.monotonic() + timeout, calls
    while pending:
        if time.monotonic() > deadline:
            raise TimeoutError(f"no answer in {timeout:.0f} s")
        meanwhile()
        ready, pending = ray.wait(pending, timeout=POLL_SECONDS)
        ray.get(ready)
    return ray.get(calls)
