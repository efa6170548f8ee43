"""Where tasks come from, as a recipe says it. Quick to import: the readers load when tasks do."""

import difflib
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, model_validator

from verigrad.data.catalog import BUILT_IN, BuiltIn, Origin
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.records import Task
from verigrad.strict import StrictModel

if TYPE_CHECKING:
    from verigrad.data.overlap import DropReport

Purpose = Literal["train", "validation", "test"]
"""What the tasks are for. It picks the split where a source has several and the recipe names none."""


class TaskSource(StrictModel):
    """A set of tasks. A bare string stands for `source`, and `NAME:SPLIT` for a built-in source's split."""

    source: str = Field(min_length=1)
    """A built-in name (see `verigrad data list`), a file, a folder, hf://OWNER/NAME or s3://BUCKET/KEY."""
    split: str | None = None
    """Which part of the source. By default train, validation or test, as the tasks are used."""
    path: str | None = None
    """A local copy of a built-in source, as a file or a folder. Nothing is then downloaded."""
    columns: dict[str, str | list[str]] = Field(default_factory=dict)
    """Which column holds which part of a task, as in {prompt: [Body, Question], answer: result.value}."""
    families: list[str] | None = Field(None, min_length=1)
    """The kinds of task that a generator makes. By default all."""
    limit: int | None = Field(None, ge=1)
    """Take at most this many tasks."""
    templated: bool = False
    """The tasks are alike on purpose, so only an equal prompt or solution counts as overlap with held-out tasks."""

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, value: Any) -> Any:
        value = {"source": value} if isinstance(value, str) else value
        if isinstance(value, dict) and isinstance(value.get("source"), str):
            name, _, split = value["source"].partition(":")
            if split and name in BUILT_IN:
                return {**value, "source": name, "split": value.get("split") or split}
        return value

    def __str__(self) -> str:
        return f"{self.source}:{self.split}" if self.split else self.source

    @property
    def built_in(self) -> BuiltIn | None:
        return BUILT_IN.get(self.source)

    def split_name(self, purpose: Purpose | None) -> str:
        """The split of a built-in source."""
        splits = BUILT_IN[self.source].splits
        name = self.split or (next(iter(splits)) if len(splits) == 1 else purpose)
        if name is None or name not in splits:
            problem = f"has no split {name!r}" if self.split else "has several splits"
            raise UserError(f"{self.source} {problem}. Set `split` to one of {', '.join(splits)}.")
        return name

    def local_copy(self, origin: Origin) -> Path:
        from verigrad.data.files import find_copy

        path = Path(self.path or "").expanduser()
        if copy := path if path.is_file() else find_copy(origin, path):
            return copy
        raise UserError(f"There is no copy of {self.source} at {path}. Set `path` to {origin.name} or its folder.")

    def check(self, language: Language | None = None, purpose: Purpose | None = None) -> None:
        """Raise UserError for what can be known to be wrong without the network."""
        from verigrad.data.columns import FIELDS, TaskBuilder

        if language:
            TaskBuilder(language.name, self.columns)
        if not (built_in := self.built_in):
            return self._check_own()
        if language and language.name in FIELDS and language.name not in built_in.languages:
            raise UserError(f"{self.source} has tasks for {' and '.join(built_in.languages)}, not {language.name}.")
        steers_training = purpose in ("train", "validation")
        if steers_training and all(split.evaluate_only for split in built_in.splits.values()):
            raise evaluate_only(self.source)
        known = importlib.import_module(built_in.generator).FAMILIES if built_in.generator else ()
        if unknown := [family for family in self.families or () if family not in known]:
            raise UserError(f"{self.source} has no family {unknown[0]!r}. It has {', '.join(known) or 'none'}.")
        if self.columns:
            raise UserError(f"`columns` is for your own data, and {self.source} is built in. Leave it out.")
        if self.split or purpose or len(built_in.splits) == 1:
            split = built_in.splits[self.split_name(purpose)]
            if steers_training and split.evaluate_only:
                raise evaluate_only(self)
            if self.path and not split.origin:
                raise UserError(f"{self.source} comes with Verigrad and needs no `path`. Leave it out.")
            if self.path and split.origin:
                self.local_copy(split.origin)
        return None

    def _check_own(self) -> None:
        from verigrad.data.files import parse_hub_url

        if self.source.startswith("hf://"):
            parse_hub_url(self.source)
        elif not self.source.startswith("s3://"):
            path = Path(self.source).expanduser()
            if not path.exists():
                close = difflib.get_close_matches(self.source.lower(), BUILT_IN, n=1)
                hint = f"Did you mean {close[0]}?" if close else f"Use a path, hf://, s3:// or {', '.join(BUILT_IN)}."
                raise UserError(f"{self.source} is neither a file or folder nor a built-in source. {hint}")
            if self.split and path.is_file():
                raise UserError(f"{self.source} is one file, so it has no split {self.split!r}. Leave `split` out.")
        if self.path or self.families:
            raise UserError(
                f"`path` and `families` are for built-in sources, and {self.source} is none. Leave them out."
            )


def evaluate_only(source: object) -> UserError:
    return UserError(
        f"{source} is for evaluation only, so it may not train a model or pick a checkpoint. Use it for tests."
    )


def load_tasks(source: TaskSource, language: Language, purpose: Purpose | None = None) -> Sequence[Task]:
    """The source's tasks, with unique ids that stay the same between runs. For training, use `load_training_tasks`."""
    from verigrad.data.loading import load

    return load(source, language, purpose).tasks


def load_training_tasks(
    source: TaskSource, language: Language, held_out: Sequence[Task] = (), *, as_in_format_1: bool = False
) -> tuple[Sequence[Task], "DropReport"]:
    """The source's tasks less those that overlap `held_out` or its own benchmark. Refuses an evaluate-only source.

    With `as_in_format_1`, the benchmark counts as it did then where its file was not at hand: by its modules' names.
    """
    from verigrad.data.loading import benchmark_of, load
    from verigrad.data.overlap import without_overlap

    loaded = load(source, language, "train")
    benchmark = [task for task in benchmark_of(source, loaded, language) if not (as_in_format_1 and task.prompt)]
    sketched = None if as_in_format_1 else loaded.benchmark
    tasks, report = without_overlap(loaded.tasks, [*held_out, *benchmark], source.templated, sketched)
    if not tasks:
        raise UserError(
            f"Every task of {source} overlaps a held-out one. {report} Train on other tasks than you evaluate on, "
            "or set `templated: true` if they are alike on purpose."
        )
    return tasks, report
