"""Finds every mapping under which an answer shows just the reference's states and steps.

Variables are paired first, by what no renaming of labels can change. Labels are then told apart by colour refinement,
with a guess wherever that leaves several alike. Hashes only rule mappings out: each one is checked in full.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from verigrad.languages.tla.meaning import terms
from verigrad.languages.tla.meaning.behaviour import START, Behaviour, Budget, Projection, Variable
from verigrad.languages.tla.meaning.mapping import Alignment, Mapping, as_booleans
from verigrad.languages.tla.meaning.terms import BOOLEANS

Colours = dict[str, int]


@dataclass(frozen=True)
class Pair:
    """A variable of the reference and one of the answer, both with Booleans for the labels that stand in for them."""

    own: Variable
    other: Variable
    stand_ins: dict[str, str]


class Side:
    """One behaviour, seen through the variables that are paired so far."""

    def __init__(self, behaviour: Behaviour, variables: list[Variable], budget: Budget) -> None:
        self._variables, self._budget = variables, budget
        self._shown: Projection = behaviour.through([variable.name for variable in variables], budget)
        self.labels = sorted({label for variable in variables for label in variable.labels})

    def signature(self) -> tuple[int, ...]:
        colours = self._state_colours([variable.shapes for variable in self._variables], [0] * len(self._shown.states))
        return len(self._shown.states), len(self._shown.steps), len(self.labels), sum(colours)

    def refined(self, colours: Colours) -> Colours:
        """Gives labels other colours until those that share one also stand in alike places of alike states."""
        states = self._depths()
        while True:
            self._budget.spend(30 * sum(len(variable.values) for variable in self._variables))
            shapes = [[terms.shape(value, colours) for value in variable.values] for variable in self._variables]
            states = self._state_colours(shapes, states)
            sums: dict[str, int] = defaultdict(int)
            for column, variable in enumerate(self._variables):
                holders = [0] * len(variable.values)
                for state, colour in zip(self._shown.states, states, strict=True):
                    holders[state[column]] += colour
                for value, held_by in zip(variable.values if variable.labels else (), holders, strict=False):
                    for label, place in terms.places(value, colours):
                        sums[label] += hash((column, held_by, place))
            before, colours = colours, {label: hash((colours[label], sums[label])) for label in self.labels}
            if len(set(colours.values())) in (len(set(before.values())), len(colours)):
                return colours

    def _state_colours(self, shapes: list[list[int]], earlier: list[int]) -> list[int]:
        """From each state's own values, and those of its neighbours."""
        self._budget.spend(self._shown.size)
        pairs = zip(earlier, self._shown.states, strict=True)
        own = [*(hash((colour, *map(list.__getitem__, shapes, state))) for colour, state in pairs), 1]
        after, before = [0] * len(own), [0] * len(own)
        for source, target in self._shown.steps:
            after[source] += own[target]
            before[target] += own[source]
        return list(map(hash, zip(own, after, before, strict=True)))[:START]

    def _depths(self) -> list[int]:
        self._budget.spend(self._shown.size)
        following = defaultdict(list)
        for source, target in self._shown.steps:
            following[source].append(target)
        depths, waiting = {START: 0}, [START]
        for source in waiting:
            for target in following[source]:
                if target not in depths:
                    depths[target] = depths[source] + 1
                    waiting.append(target)
        return [depths[state] for state in range(len(self._shown.states))]


class ExactSearch:
    """Iterates over the mappings, those that keep names first. Raises Undecided when the budget is spent."""

    def __init__(self, reference: Behaviour, answer: Behaviour, same_names: bool, budget: Budget) -> None:
        self._reference, self._answer, self._same_names, self._budget = reference, answer, same_names, budget
        self.hopeless: set[frozenset[str]] = set()
        """Sets of the answer's variables that the caller wants no more mappings onto."""

    def __iter__(self) -> Iterator[Mapping]:
        reference, answer = self._reference, self._answer
        spare = len(answer.variables) - len(reference.variables)
        if spare < 0 or answer.size < reference.size or (not spare and answer.size > reference.size):
            return
        labels = {label: label for variable in reference.variables.values() for label in variable.labels}
        unchanged = Mapping({name: name for name in reference.variables}, labels)
        if reference.variables.keys() <= answer.variables.keys() and self._fits(unchanged):
            yield unchanged
        candidates = sorted((list(self._pairs(variable)) for variable in reference.variables.values()), key=len)
        for pairs in self._assignments([], candidates):
            variables = {pair.own.name: pair.other.name for pair in pairs}
            stand_ins = {pair.own.name: pair.stand_ins for pair in pairs if pair.stand_ins}
            own, other = self._sides(pairs)
            for labels in _renamings(own, other, dict.fromkeys(own.labels, 0), dict.fromkeys(other.labels, 0)):
                if frozenset(variables.values()) in self.hopeless:
                    break
                mapping = Mapping(variables, labels, stand_ins)
                if mapping != unchanged and self._fits(mapping):
                    yield mapping

    def _pairs(self, own: Variable) -> Iterator[Pair]:
        for other in sorted(self._answer.variables.values(), key=lambda other: other.name != own.name):
            is_alike = (len(own.values), len(own.atoms)) == (len(other.values), len(other.atoms))
            if is_alike and (own.name == other.name or not self._same_names):
                for stand_ins in _stand_ins(own, other):
                    self._budget.spend(10 * len(own.values))
                    mine, theirs = as_booleans(stand_ins)
                    if self._may_match([pair := Pair(own.renamed(mine), other.renamed(theirs), stand_ins)]):
                        yield pair

    def _assignments(self, chosen: list[Pair], candidates: list[list[Pair]]) -> Iterator[list[Pair]]:
        if not candidates:
            if frozenset(pair.other.name for pair in chosen) not in self.hopeless:
                yield chosen
            return
        taken = {pair.other.name for pair in chosen}
        is_forced = len(candidates) > 1 and len(candidates[1]) == 1  # The next check covers this one.
        for pair in candidates[0]:
            if pair.other.name not in taken and (is_forced or self._may_match([*chosen, pair])):
                yield from self._assignments([*chosen, pair], candidates[1:])

    def _sides(self, pairs: list[Pair]) -> tuple[Side, Side]:
        return (
            Side(self._reference, [pair.own for pair in pairs], self._budget),
            Side(self._answer, [pair.other for pair in pairs], self._budget),
        )

    def _may_match(self, pairs: list[Pair]) -> bool:
        self._budget.spend(50)
        own, other = self._sides(pairs)
        return own.signature() == other.signature()

    def _fits(self, mapping: Mapping) -> bool:
        return Alignment(self._reference, self._answer, mapping, self._budget).shared_steps([*mapping.variables]) == 1


def _stand_ins(own: Variable, other: Variable) -> Iterator[dict[str, str]]:
    """Each way in which labels of one variable can stand for the Booleans that only the other has."""
    lacked, extra = ([b for b in BOOLEANS if b in one.atoms - two.atoms] for one, two in ((other, own), (own, other)))
    for mine in permutations(own.labels, len(lacked)):
        for theirs in permutations(other.labels, len(extra)):
            yield dict(zip((*mine, *extra), (*lacked, *theirs), strict=True))


def _renamings(own: Side, other: Side, mine: Colours, theirs: Colours) -> Iterator[dict[str, str]]:
    if mine:
        mine, theirs = own.refined(mine), other.refined(theirs)
    counts = Counter(mine.values())
    if counts != Counter(theirs.values()):
        return
    if len(counts) == len(mine):
        by_colour = {colour: label for label, colour in theirs.items()}
        yield {label: by_colour[colour] for label, colour in mine.items()}
        return
    label = min((label for label in mine if counts[mine[label]] > 1), key=lambda label: counts[mine[label]])
    guessed = hash((mine[label], 1))
    for guess in sorted((each for each in theirs if theirs[each] == mine[label]), key=lambda each: each != label):
        yield from _renamings(own, other, mine | {label: guessed}, theirs | {guess: guessed})
