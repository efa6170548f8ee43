"""Where no mapping fits, looks for one that nearly does. It decides a near miss's pay and message, never a pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from verigrad.languages.tla.meaning import terms
from verigrad.languages.tla.meaning.behaviour import START, Behaviour, Budget, Undecided, Variable
from verigrad.languages.tla.meaning.mapping import Alignment, Mapping
from verigrad.languages.tla.meaning.terms import BOOLEANS

JOINT_WEIGHT = 0.75
"""Variables that each move rightly alone are easy to guess, so they earn only the rest."""
CLIMB_UNITS = 150_000
PROFILED_VALUES = 200
MAX_NAMES = 64
Profile = Counter[tuple[int, ...]]


def agreement(reference: Behaviour, answer: Behaviour, mapping: Mapping, budget: Budget) -> float:
    """From 0 to 1: how far the steps are the same, of all variables together and of each alone."""
    aligned, names = Alignment(reference, answer, mapping, budget), list(mapping.variables)
    alone = sum(aligned.shared_steps([name]) for name in names) / len(reference.variables)
    together = aligned.shared_steps(names) * (len(names) / len(reference.variables)) ** 2
    return JOINT_WEIGHT * together + (1 - JOINT_WEIGHT) * alone


def nearest(reference: Behaviour, answer: Behaviour, budget: Budget) -> tuple[Mapping, float]:
    """Names that both use are taken at their word. The others are paired by likeness, then swapped while that helps."""
    profiles = [
        {name: _moves(behaviour, variable, budget) for name, variable in behaviour.variables.items()}
        for behaviour in (reference, answer)
    ]
    best = _with_labels(reference, answer, _paired(*profiles))
    score = agreement(reference, answer, best, budget)

    def neighbours(mapping: Mapping) -> Iterator[Mapping]:
        for labels in _swaps(mapping.labels, *_labels(reference, answer, mapping.variables, mapping.stand_ins)):
            yield replace(mapping, labels=labels)
        for name, pairs in mapping.stand_ins.items():
            flipped = dict(zip(pairs, reversed(pairs.values()), strict=True))
            yield replace(mapping, stand_ins=mapping.stand_ins | {name: flipped})
        for variables in _swaps(mapping.variables, reference.variables, answer.variables):
            yield _with_labels(reference, answer, variables)

    climb, before = Budget(CLIMB_UNITS), -1.0
    with suppress(Undecided):
        while score > before:
            before = score
            for mapping in neighbours(best):
                climb.spend(100)
                if (found := agreement(reference, answer, mapping, climb)) > score:
                    best, score = mapping, found
    return best, score


def _with_labels(reference: Behaviour, answer: Behaviour, variables: dict[str, str]) -> Mapping:
    pairs = [(reference.variables[own], answer.variables[other]) for own, other in variables.items()]
    stand_ins = {own.name: found for own, other in pairs if (found := _stand_ins(own, other))}
    own, other = _labels(reference, answer, variables, stand_ins)
    mine, theirs = (_places(pair[side] for pair in pairs) for side in (0, 1))
    return Mapping(variables, _paired({a: mine[a] for a in own}, {a: theirs[a] for a in other}), stand_ins)


def _labels(
    reference: Behaviour, answer: Behaviour, variables: dict[str, str], stand_ins: dict[str, dict[str, str]]
) -> tuple[list[str], list[str]]:
    """Those of the paired variables that stand for no Boolean, on each side."""
    own: set[str] = set()
    other: set[str] = set()
    for name, twin in variables.items():
        own |= set(reference.variables[name].labels).difference(stand_ins.get(name, {}))
        other |= set(answer.variables[twin].labels).difference(stand_ins.get(name, {}).values())
    return sorted(own), sorted(other)


def _stand_ins(own: Variable, other: Variable) -> dict[str, str]:
    """Where just one of two variables has Booleans, the other's two labels that are most like them."""
    mine, theirs = (sorted(variable.atoms.intersection(BOOLEANS)) for variable in (own, other))
    if bool(mine) == bool(theirs):
        return {}
    mine = mine or [label for label in own.labels if label not in other.atoms]
    theirs = theirs or [label for label in other.labels if label not in own.atoms]
    here, there = _places([own]), _places([other])
    return _paired({atom: here[atom] for atom in mine}, {atom: there[atom] for atom in theirs})


def _moves(behaviour: Behaviour, variable: Variable, budget: Budget) -> Profile:
    shown = behaviour.through([variable.name], budget)
    shapes = [*(variable.shapes[value] for (value,) in shown.states), START]
    return Counter((shapes[source], shapes[target]) for source, target in shown.steps)


def _places(variables: Iterable[Variable]) -> dict[str, Profile]:
    """For each atom, where it stands, and how many others stood there before it."""
    profiles: dict[str, Profile] = defaultdict(Counter)
    for column, variable in enumerate(variables):
        met: dict[int, list[str]] = defaultdict(list)
        for value in variable.values[: PROFILED_VALUES if variable.atoms else 0]:
            for atom, place in sorted(terms.places(value, {})):
                if atom not in met[place]:
                    profiles[atom].update([(column,), (column, place), (column, place, len(met[place]))])
                    met[place].append(atom)
    return profiles


def _paired(own: dict[str, Profile], other: dict[str, Profile]) -> dict[str, str]:
    """Equal names, and then the most alike first."""
    pairs = {name: name for name in own if name in other}
    taken = set(pairs)
    for name, twin in sorted(product(*_unshared(own, other)), key=lambda p: -_likeness(own[p[0]], other[p[1]])):
        if name not in pairs and twin not in taken:
            pairs[name] = twin
            taken.add(twin)
    return pairs


def _likeness(first: Profile, second: Profile) -> float:
    shared = (first & second).total()
    return shared / max(first.total() + second.total() - shared, 1)


def _swaps(pairs: dict[str, str], own: Iterable[str], other: Iterable[str]) -> Iterator[dict[str, str]]:
    """Each pairing in which one name has another twin, whose holder gets the old one."""
    holders = {twin: name for name, twin in pairs.items()}
    for name, twin in product(*_unshared(own, other)):
        holder = holders.get(twin)
        if holder != name and not (holder and name in pairs and holder < name):  # Else it was tried the other way.
            swapped = {key: value for key, value in pairs.items() if key != holder} | {name: twin}
            yield dict(sorted((swapped | {holder: pairs[name]} if holder and name in pairs else swapped).items()))


def _unshared(own: Iterable[str], other: Iterable[str]) -> tuple[list[str], list[str]]:
    return sorted(set(own).difference(other))[:MAX_NAMES], sorted(set(other).difference(own))[:MAX_NAMES]
