"""The `verigrad` command."""

import sys

import typer

from jobs.commands.audit import audit
from jobs.commands.cluster import cluster
from jobs.commands.data import data
from jobs.commands.doctor import doctor
from jobs.commands.eval import evaluate
from jobs.commands.export import export
from jobs.commands.generate import generate
from jobs.commands.report import report
from jobs.commands.train import train
from jobs.commands.verify import verify
from verigrad.errors import UserError
from verigrad.proxies import bypass_proxy_on_loopback

app = typer.Typer(
    help="Train language models to write formal languages, with real checkers as the reward.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(train)
app.command()(verify)
app.command()(audit)
app.command("eval")(evaluate)
app.command()(generate)
app.command()(report)
app.command()(export)
app.command()(doctor)
app.add_typer(data, name="data")
app.add_typer(cluster, name="cluster")


def main(language: str | None = None) -> None:
    bypass_proxy_on_loopback()
    try:
        app(obj=language)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: Out of memory. Close other programs, or use a smaller model or fewer tasks.", file=sys.stderr)
        sys.exit(2)


def run_job(default_recipe: str, language: str) -> None:
    """`verigrad train` for one language, with a recipe to use if the arguments name none."""
    arguments = sys.argv[1:]
    names_recipe = any("=" not in argument and not argument.startswith("-") for argument in arguments)
    sys.argv[1:] = ["train", *([] if names_recipe else [default_recipe]), *arguments]
    main(language)
