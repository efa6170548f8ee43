"""Changes the question's numbers in a program and in the task's formula, and sees whether they still agree."""

from collections.abc import Iterator, Mapping, Set
from itertools import combinations, islice

from verigrad.languages.programs.question import Form, Numbers
from verigrad.languages.programs.tape import Tape
from verigrad.languages.programs.variants import Variants, changes_at, is_close, places_of

MAX_ROLES = 16
MAX_STEP = 120


def _some_of(roles: Mapping[int, Form], other: float, most: int) -> Iterator[dict[int, float]]:
    """Puts another number at all of the places, then at each alone, then at all but one, and so on."""
    sizes = dict.fromkeys((len(roles), 1, len(roles) - 1, *range(2, len(roles))))
    subsets = (subset for size in sizes if size > 0 for subset in combinations(roles, size))
    return ({place: roles[place](other) for place in subset} for subset in islice(subsets, most))


class Comparison:
    """A program beside one reading of the formula."""

    def __init__(self, program: Variants, formula: Tape, numbers: Numbers, slack: float) -> None:
        self._program, self._formula, self._numbers, self._slack = program, formula, numbers, slack
        self._ours, self._theirs = places_of(program), places_of(formula)
        self._answer = formula.values[formula.result]
        self.inputs = [value for value in sorted(numbers.stated.keys() - {0, 1}) if self._is_input(value)]
        """The question's numbers that the formula follows."""

    def agrees_on_all(self) -> bool:
        """One run settles it for most honest programs. Numbers that the formula ignores change too."""
        numbers = self._numbers
        idle = [value for value in numbers.stated if value not in self.inputs and not numbers.is_ambiguous(value)]
        values = {value: value * (3 + 2 * rank) + 11 + rank * rank for rank, value in enumerate(self.inputs + idle)}
        for value in self.inputs:
            forms = numbers.forms.get(value, {})
            values |= {old: form(values[value]) for old, form in forms.items() if numbers.is_only_a_form(old)}
        expected = self._expected(changes_at(self._theirs, values))
        return expected is not None and self._matches(self._program.run(changes_at(self._ours, values)), expected)

    def agrees_on_each(self, shares: Set[float]) -> bool:
        """Leaves out what the formula may hold as a constant, and what the program writes as a ratio of its own."""
        numbers = self._numbers
        agreements = (
            self._agrees_on(value)
            for value in self.inputs
            if not (value == 2 and value in numbers.constants)
            and value not in numbers.named
            and shares.isdisjoint({value, *numbers.forms.get(value, ())})
        )
        if numbers.explained.issuperset(self._theirs):
            return all(agreements)
        # A number from nowhere hides a step, and a right program differs on the numbers that went into it.
        return sum(1 if agrees else -1 for agrees in agreements) >= 0

    def _is_input(self, value: float) -> bool:
        """A form counts only where it can be nothing else: 4 is a form of 25%, but may be 4 weeks."""
        numbers = self._numbers
        forms = {old: form for old, form in numbers.forms.get(value, {}).items() if numbers.is_only_a_form(old)}
        values = {old: form(7 * value) for old, form in forms.items()} | {value: 7 * value}
        changes = changes_at(self._theirs, values)
        return bool(changes) and self._expected(changes) is not None

    def _agrees_on(self, value: float) -> bool:
        """Equal numbers can have different roles, so it is enough that some places in each stand for the same."""
        ours, theirs = self._roles(self._ours, value), self._roles(self._theirs, value)
        most = MAX_ROLES if self._numbers.is_ambiguous(value) else 1
        for other in self._others(value, theirs):
            expected = [self._expected(changes) for changes in _some_of(theirs, other, most)]
            for changes in _some_of(ours, other, most):
                result = self._program.run(changes)
                if any(one is not None and self._matches(result, one) for one in expected):
                    return True
        return False

    def _others(self, value: float, roles: Mapping[int, Form]) -> Iterator[float]:
        """The last keeps the answer whole, which a search or a constraint over whole numbers needs."""
        yield from (7 * value, value + 2, value + 3, value / 2)
        for other in (value + step for step in range(1, MAX_STEP + 1)):
            expected = self._expected({place: form(other) for place, form in roles.items()})
            if expected is not None and expected >= 0 and is_close(expected, round(expected)):
                yield other
                return

    def _roles(self, places: Mapping[float, list[int]], value: float) -> dict[int, Form]:
        """The places that may hold a stated number, each with the form in which it would."""
        forms = {**self._numbers.forms.get(value, {}), value: float}
        return {place: form for old, form in forms.items() for place in places.get(old, ())}

    def _expected(self, changes: Mapping[int, float]) -> float | None:
        """None unless it is another answer."""
        expected = self._formula.run(changes)
        return None if expected is None or self._matches(expected, self._answer) else expected

    def _matches(self, result: float | None, expected: float) -> bool:
        return result is not None and (is_close(result, expected) or abs(result - expected) <= self._slack)
