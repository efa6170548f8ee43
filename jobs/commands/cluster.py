"""`verigrad cluster up` and `down`."""

from typing import Annotated

import typer

cluster = typer.Typer(help="A local Ray head with its dashboard.", no_args_is_help=True)


@cluster.command()
def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Ray's own port.")] = 6379,
    dashboard_port: Annotated[int, typer.Option(min=1, max=65535)] = 8265,
) -> None:
    """Start it on loopback, with token authentication. Jobs run in the current folder."""
    from cluster import local
    from jobs.console import require_training_packages

    require_training_packages()
    url = local.up(port, dashboard_port)
    print(f"Dashboard: {url} (`ray get-auth-token` prints its token)")
    print("Submit a job with `ray job submit jobs/grpo_tla.py`. Stop with `verigrad cluster down`.")


@cluster.command()
def down() -> None:
    """Stop it and its jobs. Other Ray processes are left alone."""
    from cluster import local

    print("Stopped." if local.down() else "No cluster is up.")
