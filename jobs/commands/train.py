"""`verigrad train`, which the scripts in jobs/ also run."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from verigrad.errors import UserError

if TYPE_CHECKING:
    from verigrad.settings import Settings


def train(
    context: typer.Context,
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe such as demo or smoke.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings as key=value.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the settings and the placement, and stop.")] = False,
) -> None:
    """Run a recipe's stages: SFT, DPO and GRPO. The same command again resumes the run."""
    from jobs.console import require_training_packages, start_console
    from jobs.inheritance import settings_to_train
    from jobs.recipe import language_of, read_recipe

    console = start_console(stderr=dry_run)
    asked = read_recipe(recipe, overrides or ())
    settings = settings_to_train(asked, offline=dry_run)
    if context.obj not in (None, name := language_of(settings).name):
        raise UserError(f"This script trains {context.obj}, but {recipe} is for {name}. Use `verigrad train {recipe}`.")
    require_training_packages()
    from cluster.local import prepare_to_join

    prepare_to_join()
    if dry_run:
        return _describe(settings)
    from jobs.training import job

    return job.train(settings, asked.origin, console)


def _describe(settings: "Settings") -> None:
    import yaml

    from cluster.local import joined, known_address
    from cluster.nodes import live_nodes
    from cluster.placement import plan_placement
    from jobs.recipe import language_of, resolved
    from jobs.training.datasets import check_data_at_hand

    check_data_at_hand(settings, language_of(settings))
    address = known_address()
    with joined(address) if address else nullcontext():
        plan = plan_placement(settings, live_nodes())
    print(yaml.safe_dump(resolved(settings), sort_keys=False))
    print(f"Stages: {', '.join(f'{name} from {settings.start_of(name)}' for name in settings.stages)}")
    print(plan.describe())
    for shortfall in plan.shortfalls:
        print(f"Shortfall: {shortfall}")
