"""Prints docs/settings.md, from the sentence under each setting in the source."""

import json
import typing
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from verigrad.data.sources import TaskSource
from verigrad.settings import SamplingSettings, Settings, StageSettings

INTRODUCTION = """\
# Settings

Everything that a [recipe](recipes.md) can set. The keys of a task source are in [data](data.md), and
`language.options` in [TLA+](tla.md) and [Prolog and Lisp](prolog-lisp.md). `eval.max_tokens` and `eval.shots` follow
`rollout.max_tokens` and `data.shots` unless set. `python scripts/settings_page.py` writes this page.
"""
SHARED = {"sft, dpo and train": StageSettings, "dpo and train": SamplingSettings}


def rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    inherited = {name for base in model.__mro__[1:] if base in SHARED.values() for name in base.model_fields}
    for name, field in model.model_fields.items():
        kinds = [field.annotation, *typing.get_args(field.annotation)]
        nested = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        is_section = nested and nested[0] is not TaskSource
        meaning = " ".join((field.description or "").split())
        if typing.get_origin(field.annotation) is typing.Literal:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in kinds[1:])}."
        if meaning and name not in inherited:
            value = field.get_default(call_default_factory=True)
            default = "" if field.is_required() else json.dumps(to_jsonable_python(value)).replace('"', "")
            yield f"| `{prefix}{name}` | {'' if is_section else default} | {meaning} |"
        if is_section:
            yield from rows(nested[0], f"{prefix}{name}.")


def page() -> str:
    sections = {name: field.annotation for name, field in Settings.model_fields.items()}
    order = list(sections.items())
    order[list(sections).index("sft") : list(sections).index("sft")] = SHARED.items()
    head = "| Setting | Default | Meaning |\n|---|---|---|\n"
    return "\n".join([INTRODUCTION, *(f"## {name}\n\n{head}" + "\n".join(rows(model)) + "\n" for name, model in order)])


if __name__ == "__main__":
    print(page(), end="")
