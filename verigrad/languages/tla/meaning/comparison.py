"""Decides whether an answer means what its reference does."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from verigrad.languages.tla.meaning.behaviour import Behaviour, Budget, Undecided
from verigrad.languages.tla.meaning.exact import ExactSearch
from verigrad.languages.tla.meaning.mapping import Mapping
from verigrad.languages.tla.meaning.nearest import nearest
from verigrad.languages.tla.meaning.traces import Difference, shortest_difference

BASE_UNITS = 1_500_000
UNITS_A_STEP = 60
MAX_UNITS = 20_000_000
"""A unit of work is about one visit to one step."""


@dataclass(frozen=True)
class Comparison:
    faithful: bool | None
    """None if a search passed its limit."""
    mapping: Mapping | None = None
    """One that fits, or else the nearest that was found."""
    agreement: float = 0.0
    difference: Difference | None = None


def compare(reference: Behaviour, answer: Behaviour, *, same_names: bool = False) -> Comparison:
    """Whether the two have the same traces, up to stuttering, names, labels and the answer's further variables."""
    near: list[Comparison] = []
    faithful: bool | None = None
    if answer.is_whole:
        with suppress(Undecided):
            for found in _fitting(reference, answer, same_names):
                if found.faithful:
                    return found
                near.append(found)
            faithful = False
    elif len(answer.variables) <= len(reference.variables) and len(answer.states) > len(reference.states):
        faithful = False
    if near and faithful is False:
        return max(near, key=lambda found: len(found.difference.trace) if found.difference else 0)
    mapping, agreement, difference, budget = None, 0.0, None, _budget(reference, answer)
    with suppress(Undecided):
        mapping, agreement = nearest(reference, answer, budget)
        if faithful is False:
            difference = shortest_difference(reference, answer, mapping, budget)
    return Comparison(faithful, mapping, agreement, difference)


def faithful_mappings(reference: Behaviour, answer: Behaviour, *, same_names: bool = False) -> Iterator[Mapping]:
    """There are several where the behaviour has a symmetry, or the answer a copy of a variable."""
    with suppress(Undecided):
        for found in _fitting(reference, answer, same_names):
            if found.faithful and found.mapping:
                yield found.mapping


def _fitting(reference: Behaviour, answer: Behaviour, same_names: bool) -> Iterator[Comparison]:
    """One for each mapping under which the states and steps are the same."""
    budget = _budget(reference, answer)
    search = ExactSearch(reference, answer, same_names, budget)
    for mapping in search:
        hides_states = len(answer.states) > len(reference.states)
        difference = shortest_difference(reference, answer, mapping, budget) if hides_states else None
        if difference:  # It lies in which variables are hidden, whatever the others are called.
            search.hopeless.add(frozenset(mapping.variables.values()))
        yield Comparison(difference is None, mapping, 1.0, difference)


def _budget(reference: Behaviour, answer: Behaviour) -> Budget:
    return Budget(min(BASE_UNITS + UNITS_A_STEP * (reference.size + answer.size), MAX_UNITS))
