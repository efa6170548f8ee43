"""Small generated TLA+ tasks, each with a description, named variables and a reference that reaches Diamond.

Splits divide a family's numbers, so no held-out task is a training task under other names.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, islice, product, zip_longest
from string import Template
from textwrap import dedent
from typing import Literal

from verigrad.data.tla_families.families import FAMILIES, Family
from verigrad.records import Task

__all__ = ["FAMILIES", "generate"]

Split = Literal["train", "validation", "test"]
_DEAL: tuple[Split, ...] = ("test", "validation", "train", "train", "train", "test", "train", "train", "train", "train")


def generate(split: Split, *, families: Sequence[str] | None = None, count: int | None = None) -> list[Task]:
    """The families take turns, so that any first `count` tasks cover them evenly."""
    turns = zip_longest(*(_family_tasks(name, FAMILIES[name], split) for name in families or FAMILIES))
    return list(islice(filter(None, chain.from_iterable(turns)), count))


def _family_tasks(name: str, family: Family, split: Split) -> Iterator[Task]:
    sizes = list(product(*family.sizes.values()))
    random.Random(name).shuffle(sizes)
    own = [numbers for index, numbers in enumerate(sizes) if _DEAL[index % len(_DEAL)] == split]
    choices = len(family.variable_names)
    for turn, (index, numbers) in product(range(choices), enumerate(own)):
        variables = family.variable_names[(index + turn) % choices].split()
        values = dict(zip(family.sizes, numbers, strict=True)) | dict(zip("xy", variables, strict=False))
        module = (
            f"---- MODULE Spec ----\nEXTENDS {family.extends}\nVARIABLES {', '.join(variables)}"
            f"{Template(dedent(family.definitions)).substitute(values)}===="
        )
        yield Task(
            id="-".join([name, *map(str, numbers), *variables]),
            prompt=Template(family.description).substitute(values),
            fields={"variables": variables, "reference": module},
            solution=module,
        )
