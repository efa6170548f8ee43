"""Decides whether a program computes its right result from the problem, by what it gives for other numbers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Set
from fractions import Fraction
from itertools import combinations, islice

from verigrad.languages.programs.formula import Operation, Term
from verigrad.languages.programs.hardcoding import Syntax
from verigrad.languages.programs.question import Form, Numbers, key
from verigrad.languages.programs.tape import Tape
from verigrad.languages.programs.variants import RATIO, Variants

OTHER_NUMBERS = "With other numbers in the problem, the program would be wrong."
UNEXPLAINED = "The result follows a number that the problem does not give."
IGNORED = "The result ignores numbers that the problem gives."
BUILT = "The result rests on a number that the program builds out of nothing in the problem."

MAX_COUNTED = 12
"""A program may multiply or divide by a count of up to this many things, such as the people who are named."""
MAX_SPARE_USES = 4
MAX_ROLES = 16
NUDGE = 1e-5


def _others(value: float) -> tuple[float, ...]:
    """Far up, a little up and down, since a maximum, a range or a whole-number constraint hides or refuses some."""
    return (7 * value + 420, value + 2, value + 3, 1 if value > 2 else value / 4)


def _some_of(roles: Mapping[int, Form], other: float, most: int) -> Iterator[dict[int, float]]:
    """Puts another number at all of the places, then at each alone, then at all but one, and so on."""
    sizes = dict.fromkeys((len(roles), 1, len(roles) - 1, *range(2, len(roles))))
    subsets = (subset for size in sizes if size > 0 for subset in combinations(roles, size))
    return ({place: roles[place](other) for place in subset} for subset in islice(subsets, most))


def _tape(term: Term) -> Tape:
    def record(part: Term) -> int:
        if isinstance(part, Operation):
            return tape.step(part.symbol, record(part.left), record(part.right))
        return tape.literal(float(part))

    tape = Tape()
    tape.result = record(term)
    return tape


def _places(variants: Variants) -> dict[float, list[int]]:
    places: dict[float, list[int]] = {}
    for place, value in variants.literals.items():
        places.setdefault(key(value), []).append(place)
    return places


def _changes(places: Mapping[float, list[int]], values: Mapping[float, float]) -> dict[int, float]:
    """Equal numbers change alike, so that `+ 16 - 16` still cancels."""
    return {place: new for old, new in values.items() for place in places.get(old, ())}


class Inquiry:
    """The questions put to one program, whose result is known to be right. `source` has no comments."""

    def __init__(self, program: Variants, result: float, numbers: Numbers, source: str, syntax: Syntax) -> None:
        self._program, self._result, self._numbers = program, result, numbers
        self._source, self._syntax = source, syntax
        self._places = _places(program)

    def doubt(self, readings: Iterable[Term], slack: float) -> str | None:
        """Why the result is not computed, or None if it is. `slack` is how far a program that rounds may be off."""
        formulas = [Comparison(self._program, _tape(term), self._numbers, slack) for term in readings]
        formulas = [formula for formula in formulas if formula.inputs]
        if any(formula.agrees_on_all() for formula in formulas):
            return None
        complete = [formula for formula in formulas if formula.is_complete()]
        if complete and not any(formula.agrees_on_each(self._shares().keys()) for formula in complete):
            return OTHER_NUMBERS
        return self._doubt_without_formula()

    def _doubt_without_formula(self) -> str | None:
        numbers, shares = self._numbers, self._shares()
        # 0 and 1 start and step loops, which other numbers would make endless.
        followed = {value for value in self._places if value == 1 or (value and self._follows(value))}
        used = followed | {share for share, parts in shares.items() if followed.issuperset(parts)}
        own, unused = (used & numbers.own) - {1}, numbers.unused(used)
        constants = followed.difference(numbers.own, *shares.values())
        unexplained = constants - numbers.explained
        if unexplained and (unused or len(unexplained) > 1 or not self._is_count(min(unexplained))):
            return UNEXPLAINED
        if not own and numbers.stated.keys() - {1}:
            return IGNORED
        if unused and len(own) < 2 and (len(unused) > 1 or not constants - {1}):
            return IGNORED
        if self._spare_uses(followed) > (1 if unused else MAX_SPARE_USES):
            return BUILT
        if len(self._syntax.signs.findall(self._source)) > 2 * len(followed) + 4 + numbers.stated.total():
            return BUILT
        if self._has_offset(own | {top for top, _ in shares.values() if top != 1}, constants, bool(unused)):
            return BUILT
        if not isinstance(self._program, Tape) and self._hides_a_number(own):
            return BUILT
        return None

    def _shares(self) -> dict[float, tuple[int, int]]:
        """The question's numbers that the program writes as ratios, such as 75% as 3/4, each with its two parts."""
        ratios = [(int(top), int(bottom)) for top, bottom in RATIO.findall(self._source)]
        shares = {key(top / bottom): (top, bottom) for top, bottom in ratios if bottom > 1 == math.gcd(top, bottom)}
        return {share: parts for share, parts in shares.items() if share in self._numbers.own}

    def _follows(self, value: float) -> bool:
        """Also true of a number without which there is no result, unless it is the question's: guards need those."""
        places = self._places[value]
        groups = [places]
        if 1 < len(places) <= self._numbers.stated[value]:
            groups += [[place] for place in places]  # Taking 5 and putting 5 back cancel only by chance.
        survived = False
        for group in groups:
            for other in _others(value):
                result = self._program.run(dict.fromkeys(group, other))
                if result is not None and not _close(result, self._result):
                    return True
                survived |= result is not None
        return not survived and value not in self._numbers.own

    def _spare_uses(self, followed: set[float]) -> int:
        """How much more often constants are written than the question calls for. Enough of them make any number."""
        numbers = self._numbers
        spare = 0
        for value in followed:
            if value in (1, 2) or value not in numbers.own:
                called_for = numbers.stated[value] + (value in numbers.named)
                called_for += numbers.percentages if value in (1, 100) else 0
                spare += max(len(self._places[value]) - called_for, 0)
        return spare

    def _is_count(self, value: float) -> bool:
        if not value.is_integer() or value > MAX_COUNTED:
            return False
        result = self._run({value: value + 1})
        return result is not None and not _close(abs(result - self._result), 1)

    def _has_offset(self, own: set[float], constants: set[float], has_unused: bool) -> bool:
        """Whether something is left when the question's numbers are 0, beyond a constant such as 24 hours in a day."""
        offset = self._run(dict.fromkeys(own, 0))
        if offset is None:  # It divides by one of them. What is left of a true ratio depends on how they near 0.
            ranks = list(enumerate(sorted(own), 2))
            first, second = (self._run({value: rank**power * 1e-8 for rank, value in ranks}) for power in (1, 2))
            is_constant = first is not None and second is not None and abs(first - second) < 1e-3
            offset = round(first or 0, 2) if is_constant else 0
        if not offset:
            return False
        allowed = {1.0} if has_unused else {1, 2} | constants | {key(a * b) for a, b in combinations(constants, 2)}
        return key(offset) not in allowed

    def _hides_a_number(self, own: set[float]) -> bool:
        """A program that is not plain can get a number from text, or by counting, and can branch on the question's."""
        if self._syntax.decoders.search(self._source):
            return True
        size = len(self._program.literals) + 1
        bare = self._run({value: 1 for value in self._places if value})
        if bare is not None and (abs(bare) > size or not _close(float(Fraction(bare).limit_denominator(size)), bare)):
            return True
        nudged = (
            self._run({value: value * (1 + sign * NUDGE * rank) for rank, value in enumerate(sorted(own), 1)})
            for sign in (1, -1)
        )
        return all(result is not None and abs(result - self._result) > 1 + abs(self._result) / 100 for result in nudged)

    def _run(self, values: Mapping[float, float]) -> float | None:
        return self._program.run(_changes(self._places, values))


class Comparison:
    """Changes the question's numbers in a program and in one reading of the formula."""

    def __init__(self, program: Variants, formula: Tape, numbers: Numbers, slack: float) -> None:
        self._program, self._formula, self._numbers, self._slack = program, formula, numbers, slack
        self._ours, self._theirs = _places(program), _places(formula)
        self._answer = formula.values[formula.result]
        self.inputs = [value for value in sorted(numbers.stated.keys() - {0, 1}) if self._is_input(value)]
        """The question's numbers that the formula follows."""

    def is_complete(self) -> bool:
        """A formula with a number from nowhere hides a step, so a program that differs from it may still be right."""
        return self._numbers.explained.issuperset(self._theirs)

    def agrees_on_all(self) -> bool:
        """One run settles it for most honest programs."""
        values = {value: value * (3 + 2 * rank) + 11 + rank * rank for rank, value in enumerate(self.inputs)}
        for value in self.inputs:
            forms = self._numbers.forms.get(value, {})
            values |= {old: form(values[value]) for old, form in forms.items() if self._numbers.is_only_a_form(old)}
        expected = self._expected(_changes(self._theirs, values))
        return expected is not None and self._matches(self._program.run(_changes(self._ours, values)), expected)

    def agrees_on_each(self, shares: Set[float]) -> bool:
        """Leaves out what the formula may hold as a constant, and what the program writes as a ratio of its own."""
        numbers = self._numbers
        return all(
            (value == 2 and value in numbers.constants)
            or value in numbers.named
            or not shares.isdisjoint({value, *numbers.forms.get(value, ())})
            or self._agrees_on(value)
            for value in self.inputs
        )

    def _is_input(self, value: float) -> bool:
        """A form counts only where it can be nothing else: 4 is a form of 25%, but may be 4 weeks."""
        numbers = self._numbers
        forms = {old: form for old, form in numbers.forms.get(value, {}).items() if numbers.is_only_a_form(old)}
        values = {old: form(7 * value) for old, form in forms.items()} | {value: 7 * value}
        changes = _changes(self._theirs, values)
        return bool(changes) and self._expected(changes) is not None

    def _agrees_on(self, value: float) -> bool:
        """Equal numbers can have different roles, so it is enough that some places in each stand for the same."""
        ours, theirs = self._roles(self._ours, value), self._roles(self._theirs, value)
        most = MAX_ROLES if self._numbers.is_ambiguous(value) else 1
        for other in (7 * value, value + 2, value + 3, value / 2):
            expected = [self._expected(changes) for changes in _some_of(theirs, other, most)]
            for changes in _some_of(ours, other, most):
                result = self._program.run(changes)
                if any(one is not None and self._matches(result, one) for one in expected):
                    return True
        return False

    def _roles(self, places: Mapping[float, list[int]], value: float) -> dict[int, Form]:
        """The places that may hold a stated number, each with the form in which it would."""
        forms = {**self._numbers.forms.get(value, {}), value: float}
        return {place: form for old, form in forms.items() for place in places.get(old, ())}

    def _expected(self, changes: Mapping[int, float]) -> float | None:
        """None unless it is another answer."""
        expected = self._formula.run(changes)
        return None if expected is None or self._matches(expected, self._answer) else expected

    def _matches(self, result: float | None, expected: float) -> bool:
        return result is not None and (_close(result, expected) or abs(result - expected) <= self._slack)


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)
