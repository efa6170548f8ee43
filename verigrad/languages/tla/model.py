"""What passes between the checker and its sandboxed child."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

STANDARD_MODULES = ("Naturals", "Integers", "Sequences", "FiniteSets", "Bags", "TLC")
"""Those that a completion may extend."""

State = dict[str, Any]
"""The value of each variable, as JSON. See meaning/terms.py."""


@dataclass(frozen=True)
class Model:
    """All that TLC needs for one run."""

    root: str
    modules: dict[str, str]
    library: frozenset[str] | None = None
    """The modules of the jar that it may import. None allows all."""
    config: str | None = None
    """A trusted configuration. Without one, it is derived."""
    written: str = ""
    """Text that may hold a configuration written by the model."""
    constants: dict[str, str] = field(default_factory=dict)
    """Values that a derived configuration must use, each as `= 3` or `<- Name`."""
    is_file: bool = False
    """A user's own file: its theorems are checked whatever `config` says, and so is its PlusCal as written."""


class Run(TypedDict, total=False):
    """How TLC's run ended. The keys after `config` are there only after a success."""

    outcome: str
    message: str
    distinct_states: int | None
    unchecked_claims: dict[str, str]
    """What the module claims and TLC did not check, each with the reason."""
    config: str
    steps: int
    variables: list[str]
    invariants: list[str]
    steering: list[str]
    moves: bool


class Outline(TypedDict):
    """What a repair must keep. Only `texts` is filled for a module that does not parse."""

    parses: bool
    variables: list[str]
    invariants: dict[str, list[str]]
    """The checked invariants and the named predicates that they are conjunctions of, each with all that it uses."""
    digests: dict[str, str]
    """Of each definition's syntax tree, with those that it uses."""
    texts: dict[str, str]
    """Of each definition's own text."""
    steering: list[str]


class Extent(NamedTuple):
    """How far a behaviour is explored."""

    steps: int
    states: float = float("inf")


class Graph(TypedDict):
    values: dict[str, list[Any]]
    """The distinct values of each variable, as JSON."""
    states: list[list[int]]
    """Each as the numbers of its variables' values."""
    initial: list[int]
    steps: list[list[int]]
    """The other states that follow each state. Shorter than `states` if the search was cut."""
    pruned: bool


class Likeness(TypedDict):
    """How a model compares with a reference."""

    faithful: bool | None
    """None if that is undecided."""
    agreement: float
    variables: int
    moves: bool
    message: str
    mapping: dict[str, Any] | None
