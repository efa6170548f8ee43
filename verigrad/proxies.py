"""Keeps traffic within this machine away from a proxy that the environment names."""

import os

LOOPBACK_HOSTS = ("localhost", "127.0.0.1")


def bypass_proxy_on_loopback() -> None:
    """For this process and its children. Libraries differ in which spelling they read, and gRPC prefers its own."""
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return
    usual = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        hosts = [host.strip() for host in (os.environ.get(name) or usual).split(",") if host.strip()]
        if hosts != ["*"] or name == "no_grpc_proxy":
            os.environ[name] = ",".join(dict.fromkeys([*hosts, *LOOPBACK_HOSTS]))
