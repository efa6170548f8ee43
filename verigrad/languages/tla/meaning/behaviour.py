"""A module's reachable states and steps, and what is left of them when variables are hidden."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from verigrad.languages.tla.meaning import terms
from verigrad.languages.tla.meaning.terms import BOOLEANS, Term
from verigrad.languages.tla.model import Graph

START = -1
"""The source of the steps that lead to the initial states."""


class Undecided(Exception):
    """A search passed its limit."""


class Budget:
    """Counts work and not time, so that load cannot change a verdict."""

    def __init__(self, units: int) -> None:
        self._left = units

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            raise Undecided


@dataclass(frozen=True)
class Projection:
    """The states and steps that show through some variables. Steps that change none of them are left out."""

    states: list[tuple[int, ...]]
    """Each as the numbers of the variables' values."""
    of_state: list[int]
    """What each state of the whole behaviour shows as."""
    steps: set[tuple[int, int]]

    @property
    def size(self) -> int:
        return len(self.states) + len(self.steps)


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: list[Term]
    """In the order in which a breadth-first search meets them."""

    @cached_property
    def atoms(self) -> set[str]:
        return {atom for value in self.values for atom in terms.atoms(value)}

    @cached_property
    def labels(self) -> list[str]:
        return sorted(self.atoms.difference(BOOLEANS))

    @cached_property
    def shapes(self) -> list[int]:
        return [terms.shape(value, {}) for value in self.values]

    @cached_property
    def numbers(self) -> dict[Term, int]:
        return {value: number for number, value in enumerate(self.values)}

    def renamed(self, names: Mapping[str, str]) -> "Variable":
        if all(names.get(atom, atom) == atom for atom in self.atoms):
            return self
        return Variable(self.name, [terms.renamed(value, names) for value in self.values])


class Behaviour:
    def __init__(
        self,
        variables: Sequence[Variable],
        states: list[list[int]],
        initial: list[int],
        steps: list[list[int]],
        *,
        is_pruned: bool = False,
    ) -> None:
        """`steps` lists the other states that follow each state, and is shorter than `states` if the search was cut."""
        self.variables = {variable.name: variable for variable in variables}
        self.states, self.initial, self.steps = states, initial, steps
        self.is_pruned = is_pruned
        """Whether a constraint left steps out."""
        self.is_whole = len(steps) == len(states)
        self.size = len(states) + sum(map(len, steps))
        self._projections: dict[tuple[str, ...], Projection] = {}

    @classmethod
    def of(cls, graph: Graph) -> Self:
        variables = [Variable(name, list(map(terms.from_json, values))) for name, values in graph["values"].items()]
        return cls(variables, graph["states"], graph["initial"], graph["steps"], is_pruned=graph["pruned"])

    def state(self, number: int) -> dict[str, Term]:
        cells = zip(self.variables.values(), self.states[number], strict=True)
        return {variable.name: variable.values[value] for variable, value in cells}

    def as_graph(self) -> Graph:
        values = {name: list(map(terms.to_json, variable.values)) for name, variable in self.variables.items()}
        return Graph(values=values, states=self.states, initial=self.initial, steps=self.steps, pruned=self.is_pruned)

    def through(self, names: Sequence[str], budget: Budget) -> Projection:
        key = tuple(names)
        if key not in self._projections:
            budget.spend(self.size)
            columns = list(map(list(self.variables).index, names))
            numbers: dict[tuple[int, ...], int] = {}
            shown = [numbers.setdefault(tuple([state[c] for c in columns]), len(numbers)) for state in self.states]
            steps = {(START, shown[state]) for state in self.initial}
            steps.update(
                (source, target)
                for source, following in zip(shown, self.steps, strict=False)
                for state in following
                if (target := shown[state]) != source
            )
            self._projections[key] = Projection(list(numbers), shown, steps)
        return self._projections[key]
