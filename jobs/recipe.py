"""Reads a recipe and its `key=value` overrides into settings, or refuses them, naming the field."""

import difflib
import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from verigrad.data.rows import read_text
from verigrad.errors import UserError
from verigrad.languages import language_class, load_language
from verigrad.languages.base import Language
from verigrad.nested import flatten, nested, overlaid
from verigrad.settings import Settings

SHIPPED = Path(__file__).parent / "recipes"
MAX_RECIPE_BYTES = 2**20
MAX_EXTENDS = 8


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which plain YAML keeps the last, and aliases, which can blow a small file up."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="use `extends`, not aliases", problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def _find(recipe: str, beside: Path = Path()) -> Path:
    for path in (beside / Path(recipe).expanduser(), SHIPPED / f"{recipe}.yaml"):
        if path.is_file():
            return path
    raise UserError(f"{recipe} is neither a file nor a shipped recipe. These are: {', '.join(shipped_recipes())}.")


def _parse(text: str, where: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise UserError(f"{where}{line} is not valid YAML: {getattr(error, 'problem', None) or error}") from error


def _read(path: Path, depth: int = 0) -> list[tuple[Path, dict[str, Any]]]:
    """The values of the file, after those of the files that it extends."""
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise UserError(f"{path} is over {MAX_RECIPE_BYTES // 2**20} MiB, which is too large for a recipe.")
    if depth > MAX_EXTENDS:
        raise UserError(f"{path}: `extends` goes in a circle, or more than {MAX_EXTENDS} recipes deep.")
    values = _parse(read_text(path), path)
    if not isinstance(values, dict):
        raise UserError(f"{path} must hold settings, as `key: value` lines.")
    parent = values.pop("extends", None)
    return [*(_read(_find(str(parent), path.parent), depth + 1) if parent else ()), (path, values)]


def _override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals or not key:
        raise UserError(f"{override!r} is no override. Write it as key=value, such as train.steps=20.")
    return nested(key, text if key == "run.dir" else _parse(text, key))


def with_overrides(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    return reduce(overlaid, map(_override, overrides), values)


def _field_names(model: Any, path: Sequence[object]) -> list[str]:
    for part in path:
        annotation = model.model_fields[part].annotation
        choices = typing.get_args(annotation) if isinstance(annotation, types.UnionType) else [annotation]
        model = next(choice for choice in choices if isinstance(choice, type) and issubclass(choice, BaseModel))
    return list(model.model_fields)


def _explain(model: type[BaseModel], problem: Mapping[str, Any], prefix: str) -> str:
    location, text = problem["loc"], problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = _field_names(model, location[:-1])
        close = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
        text = "no such setting. " + (f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}.")
    elif problem["type"] == "model_type":
        text = f"Input should be indented `key: value` lines, not {problem['input']!r}"
    elif not isinstance(problem["input"], dict):
        text += f", not {problem['input']!r}"
    field = prefix + ".".join(map(str, location))
    return f"{field.rstrip('.')}: {text}" if field else text


def validated(model: type[BaseModel], values: Mapping[str, Any], prefix: str = "") -> Any:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError("\n".join(_explain(model, problem, prefix) for problem in error.errors())) from None


def named_language(name: str, options: dict[str, Any]) -> Language:
    validated(language_class(name).Options, options, "language.options.")
    return load_language(name, **options)


def language_of(settings: Settings) -> Language:
    return named_language(settings.language.name, settings.language.options)


def resolved(settings: Settings) -> dict[str, Any]:
    """As a run stores them: with every default filled in, the language's too."""
    options = validated(language_class(settings.language.name).Options, settings.language.options, "language.options.")
    values = settings.model_dump(mode="json")
    values["language"]["options"] = options.model_dump(mode="json", by_alias=True, round_trip=True)
    return values


@dataclass(frozen=True)
class Recipe:
    """What a command asks for: the part that comes with Verigrad, and the user's own on top of it."""

    shipped: str
    """The shipped recipe that it is or extends. Empty if there is none."""
    shipped_values: dict[str, Any]
    own: list[dict[str, Any]]
    """The user's files, then each override."""

    @property
    def given(self) -> set[str]:
        """The dotted keys that the user sets. To name a task source is to set all of it."""
        return {key.removesuffix(".source") for layer in self.own for key in flatten(layer)}

    @property
    def origin(self) -> dict[str, Any]:
        return {"recipe": self.shipped, "given": sorted(self.given)}

    def values(self, kept: dict[str, Any] | None = None) -> dict[str, Any]:
        """`kept` replaces defaults and the shipped recipe's values, but not the user's."""
        return reduce(overlaid, [kept or {}, *self.own], self.shipped_values)

    def settings(self, kept: dict[str, Any] | None = None) -> Settings:
        """Checks all that can be checked without the network or an actor."""
        settings: Settings = validated(Settings, self.values(kept))
        if not settings.stages:
            raise UserError("Nothing to train: set train.steps, sft.steps or dpo.steps above 0.")
        language = language_of(settings)
        for name in ("train", "sft", "validation", "test"):
            if source := getattr(settings.data, name):
                try:
                    source.check(language, "train" if name == "sft" else name)
                except UserError as error:
                    raise UserError(f"data.{name}: {error}") from None
        return settings


def read_recipe(recipe: str, overrides: Sequence[str] = ()) -> Recipe:
    files = _read(_find(recipe))
    shipped = list(takewhile(lambda file: file[0].parent == SHIPPED, files))
    values = reduce(overlaid, (values for _, values in shipped), {"run": {"dir": f"runs/{files[-1][0].stem}"}})
    own = [values for _, values in files[len(shipped) :]]
    return Recipe(shipped[-1][0].stem if shipped else "", values, [*own, *map(_override, overrides)])


def load_recipe(recipe: str, overrides: Sequence[str] = ()) -> Settings:
    return read_recipe(recipe, overrides).settings()
