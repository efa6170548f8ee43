"""`verigrad export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.commands.options import Changes, require_new_folder
from verigrad.errors import UserError


def export(
    model: Annotated[str, typer.Argument(help="A run, RUN/models/NAME or RUN/checkpoints/NAME, local or s3://.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A new folder.")],
    merged: Annotated[bool, typer.Option("--merged", help="Write a whole model, not an adapter.")] = False,
    dtype: Annotated[
        Literal["bfloat16", "float32"] | None,
        typer.Option(help="Of a whole model. By default one that keeps the update exactly."),
    ] = None,
    name_files: Annotated[
        bool, typer.Option("--name-files", help="Let the model card name your data sources, files and folders.")
    ] = False,
    changes: Changes = None,
) -> None:
    """Write a PEFT adapter or a whole model, with its tokenizer and a model card."""
    from jobs.console import require_training_packages
    from jobs.recipe import with_overrides
    from jobs.saved_model import find_model
    from jobs.subject import require_settable

    require_new_folder(out)
    require_settable(changes or (), ("model.name", "model.revision"))
    saved = find_model(model)
    if saved.weights is None:
        raise UserError(f"There is no run, checkpoint or adapter at {model}. Give a job's run.dir.")
    base = saved.base_settings(with_overrides({}, changes or ()).get("model", {}))
    whole = merged or base.lora is None
    if dtype and not whole:
        raise UserError("--dtype is for a whole model. Add --merged, or leave it out.")
    require_training_packages()
    from jobs.export import write_export

    rounding = write_export(saved, saved.weights, base, out, whole, dtype, name_files)
    typer.echo(f"Wrote {'the whole model' if whole else 'the adapter'} of {saved.location} to {out}")
    if rounding >= 0.001:
        typer.echo(
            f"Rounding the merged weights moved them by {rounding:.1%} of the size of the adapter's update. "
            "Without --dtype, the export is exact."
        )
