"""The options that several commands share, and what reads them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verigrad.errors import UserError

if TYPE_CHECKING:
    from verigrad.data.sources import TaskSource

Model = Annotated[
    str, typer.Argument(help="A hub name, a folder, a run or checkpoint (local or s3://), or a server's URL.")
]
EndpointUrl = Annotated[
    str | None, typer.Option(help="An OpenAI-compatible server that has the model, such as http://localhost:11434/v1.")
]
JudgeEndpoint = Annotated[str | None, typer.Option(help="The judge's server, if it is not --endpoint.")]
Concurrency = Annotated[int, typer.Option(min=1, max=1024, help="Requests to a server that are under way at once.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="KEY=VALUE as in a recipe, such as model.revision=v2. Repeatable.")
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Run the language class and programs that someone else's run names.")
]
LanguageName = Annotated[
    str | None,
    typer.Option("--language", help="tla, prolog, lisp or module:Class. A run or a built-in source implies one."),
]
Split = Annotated[str | None, typer.Option(help="Which part of the source.")]
LocalCopy = Annotated[str | None, typer.Option(help="A local copy of a built-in source.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", help="PART=COLUMN, such as prompt=Body+Question or answer=result.value. Repeatable."),
]
Limit = Annotated[int | None, typer.Option(min=1, help="Take at most this many tasks.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=256, help="Checkers to run at once. By default one a core, up to 8.")
]


def pairs(values: list[str] | None, option: str, example: str) -> dict[str, str]:
    if not all("=" in value for value in values or ()):
        raise UserError(f"Write each {option} with an equals sign, such as {example}.")
    names = [value.partition("=")[0] for value in values or ()]
    if twice := [name for name in names if names.count(name) > 1]:
        hint = " For a prompt of two columns, write prompt=A+B." if twice[0] == "prompt" else ""
        raise UserError(f"{option} gives {twice[0]} twice. Leave one out.{hint}")
    return dict(value.split("=", 1) for value in values or ())


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def task_source(source: str | dict[str, Any], columns: list[str] | None = None, **rest: Any) -> "TaskSource":
    """A source by its name, or as a run stored it, with the options that were given."""
    from jobs.recipe import validated
    from verigrad.data.sources import TaskSource

    changes = given(columns=pairs(columns, "--column", "prompt=Problem") or None, **rest)
    chosen: TaskSource = validated(TaskSource, ({"source": source} if isinstance(source, str) else source) | changes)
    chosen.check()
    return chosen


def implied_language(source: "TaskSource") -> str | None:
    return source.built_in.languages[0] if source.built_in else None


def require_new_folder(folder: Path) -> None:
    if folder.parts[:1] == ("s3:",):
        raise UserError("--out is a local folder. Write there, and then copy it to S3.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists, and is not an empty folder. Choose another --out.")
    nearest = next(path for path in folder.resolve().parents if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UserError(f"Cannot make a folder in {nearest}. Choose another --out.")


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs().splitlines()))


def printable(text: str) -> str:
    """Model text must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
