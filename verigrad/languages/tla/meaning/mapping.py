"""How a reference's variables and labels are called in an answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from verigrad.languages.tla.meaning import terms
from verigrad.languages.tla.meaning.behaviour import START, Behaviour, Budget, Projection, Variable
from verigrad.languages.tla.meaning.terms import BOOLEANS, Term


@dataclass(frozen=True)
class Mapping:
    """Every key is the reference's, and every value the answer's."""

    variables: dict[str, str]
    labels: dict[str, str]
    """One to one, and the same in all variables."""
    stand_ins: dict[str, dict[str, str]] = field(default_factory=dict)
    """By variable, where one side has Booleans for two labels of the other."""

    def names(self, variable: str, atoms: Iterable[str]) -> dict[str, str]:
        """The answer's name for each atom. A label that has none keeps its own, marked if that is taken."""
        known = self.labels | self.stand_ins.get(variable, {})
        taken = set(known.values())
        names = {}
        for atom in atoms:
            name = known.get(atom, atom)
            while atom not in known and name in taken:
                name = '"' + name.strip('"') + '?"'
            names[atom] = name
        return names

    def translated(self, variable: Variable) -> Variable:
        return variable.renamed(self.names(variable.name, variable.atoms))

    def state(self, state: dict[str, Term]) -> dict[str, Term]:
        return {
            self.variables[name]: terms.renamed(value, self.names(name, terms.atoms(value)))
            for name, value in state.items()
        }

    def as_json(self) -> dict[str, Any]:
        labels = {own: other for own, other in sorted(self.labels.items()) if own != other}
        booleans = {name: dict(sorted(pairs.items())) for name, pairs in sorted(self.stand_ins.items()) if pairs}
        return {"variables": dict(sorted(self.variables.items())), "labels": labels, "booleans": booleans}


def as_booleans(stand_ins: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The renamings of the reference's variable and of the answer's, after which both have the Booleans."""
    return (
        {own: other for own, other in stand_ins.items() if other in BOOLEANS},
        {other: own for own, other in stand_ins.items() if own in BOOLEANS},
    )


class Alignment:
    """Two behaviours under a mapping, whose states are numbered alike where they show the same values."""

    def __init__(self, reference: Behaviour, answer: Behaviour, mapping: Mapping, budget: Budget) -> None:
        self._behaviours, self._mapping, self._budget = (reference, answer), mapping, budget
        self.values: dict[str, list[Term]] = {}
        """Of each mapped variable of the answer: its own, and then those that only the reference has."""
        self._numbers: dict[str, list[int]] = {}
        for name, other in mapping.variables.items():
            budget.spend(10 * len(reference.variables[name].values))
            numbers = dict(answer.variables[other].numbers)
            translated = mapping.translated(reference.variables[name]).values
            self._numbers[name] = [numbers.setdefault(value, len(numbers)) for value in translated]
            self.values[other] = list(numbers)

    def through(self, names: list[str]) -> tuple[Projection, Projection]:
        """The reference's projection on some of its variables, and the answer's. The first lists the states of both."""
        reference, answer = self._behaviours
        own = reference.through(names, self._budget)
        other = answer.through([self._mapping.variables[name] for name in names], self._budget)
        self._budget.spend(own.size + len(other.states))
        numbers = {state: number for number, state in enumerate(other.states)}
        columns = [self._numbers[name] for name in names]
        states = (tuple(map(list.__getitem__, columns, state)) for state in own.states)
        common = [*(numbers.setdefault(state, len(numbers)) for state in states), START]
        steps = {(common[source], common[target]) for source, target in own.steps}
        return Projection(list(numbers), [common[state] for state in own.of_state], steps), other

    def shared_steps(self, names: list[str]) -> float:
        """Of the initial states and steps that either has, the share that both have."""
        own, other = self.through(names)
        shared = len(own.steps & other.steps)
        return shared / max(len(own.steps) + len(other.steps) - shared, 1)
