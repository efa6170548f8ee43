"""Decides whether a program computes its right result from the problem, by what it gives for other numbers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations

from verigrad.languages.programs.comparison import Comparison
from verigrad.languages.programs.formula import Term, tape_of_term
from verigrad.languages.programs.hardcoding import Syntax
from verigrad.languages.programs.question import Numbers, key
from verigrad.languages.programs.tape import Tape
from verigrad.languages.programs.variants import RATIO, Variants, changes_at, is_close, places_of

OTHER_NUMBERS = "With other numbers in the problem, the program would be wrong."
UNEXPLAINED = "The result follows a number that the problem does not give."
IGNORED = "The result ignores numbers that the problem gives."
BUILT = "The result rests on a number that the program builds out of nothing in the problem."
UNDECIDED = "The program takes too long, or too many runs, to try with other numbers."

MAX_COUNTED = 6
"""A program may multiply or divide by a count of up to this many things, such as the people who are named."""
MAX_SPARE_USES = 4
MAX_SPARE_TWOS = 2
KEEPS_DIVISORS = 2520
"""Adding it keeps a division by up to 10 whole, which a search or a constraint over whole numbers needs."""
NUDGE = 1e-5


def _others(value: float) -> tuple[float, ...]:
    """Far up, a little up and down, since a maximum, a range or a whole-number constraint hides or refuses some."""
    return (7 * value + 420, value + 2, value + 3, 1 if value > 2 else value / 4, value + KEEPS_DIVISORS)


class Inquiry:
    """The questions put to one program, whose result is known to be right. `source` has no comments."""

    def __init__(self, program: Variants, result: float, numbers: Numbers, source: str, syntax: Syntax) -> None:
        self._program, self._result, self._numbers = program, result, numbers
        self._source, self._syntax = source, syntax
        self._places = places_of(program)

    def doubt(self, readings: Iterable[Term], slack: float) -> str | None:
        """Why the result is not computed, or None if it is. `slack` is how far a program that rounds may be off."""
        formulas = [Comparison(self._program, tape_of_term(term), self._numbers, slack) for term in readings]
        formulas = [formula for formula in formulas if formula.inputs]
        if any(formula.agrees_on_all() for formula in formulas):
            return None
        if formulas and not any(formula.agrees_on_each(self._shares().keys()) for formula in formulas):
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
        operations = self._syntax.operations(self._source)
        if operations > 2 * len(followed) + 4 + numbers.stated.total():
            return BUILT
        scaled = own | {top for top, _ in shares.values() if top != 1}
        if 2 in own and self._spare_uses(followed & {1, 2}) > MAX_SPARE_TWOS:
            scaled.remove(2)  # What is built from twos would vanish with the question's own.
        if self._has_offset(scaled, constants, bool(unused)):
            return BUILT
        if self._has_factor(own, operations):
            return BUILT
        if not isinstance(self._program, Tape) and self._hides_a_number(own):
            return BUILT
        return None

    def _shares(self) -> dict[float, tuple[int, int]]:
        """The question's numbers that the program writes as ratios, such as 75% as 3/4, each with its two parts."""
        ratios = [(int(top), int(bottom)) for top, bottom in RATIO.findall(self._source)]
        shares = {key(top / bottom): (top, bottom) for top, bottom in ratios if bottom > 1 == math.gcd(top, bottom)}
        own, places = self._numbers.own, self._places.keys()
        return {share: parts for share, parts in shares.items() if share in own and places >= set(parts)}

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
                if result is not None and not is_close(result, self._result):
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
        return result is not None and not is_close(abs(result - self._result), 1)

    def _has_offset(self, own: set[float], constants: set[float], has_unused: bool) -> bool:
        """Whether something is left when the question's numbers are 0, beyond a constant such as 24 hours in a day."""
        offset = self._run(dict.fromkeys(own, 0))
        ranks = list(enumerate(sorted(own), 2))
        if offset is None:  # It divides by one of them. What is left of a true ratio depends on how they near 0.
            offset = _common(self._run({value: rank**power * 1e-8 for rank, value in ranks}) for power in (1, 2))
        if not offset and not isinstance(self._program, Tape):  # A branch may answer for small numbers.
            starts = ({value: value for value in own}, {value: value * rank for rank, value in ranks})
            offset = _common(map(self._extrapolated, starts))
        if not offset:
            return False
        allowed = {1.0} if has_unused else {1, 2} | constants | {key(a * b) for a, b in combinations(constants, 2)}
        return key(offset) not in allowed

    def _extrapolated(self, start: Mapping[float, float]) -> float | None:
        """The result for 0, judging by multiples of these numbers. None unless they lie on a line or a parabola."""
        a, b, c, d = (self._run({old: new * times for old, new in start.items()}) for times in (1, 2, 3, 4))
        if a is None or b is None or c is None or d is None or not is_close(d, a - 3 * b + 3 * c):
            return None
        return 3 * a - 3 * b + c

    def _has_factor(self, own: set[float], operations: int) -> bool:
        """With 1 for every number, a few operations give a simple fraction, and a count scales by n or by 1/n."""
        size = len(self._program.literals) + operations + 1
        ones = {value: 1 for value in self._places if value}
        if (bare := self._run(ones)) is None:
            return False
        if abs(bare) > size or not is_close(float(Fraction(bare).limit_denominator(size)), bare):
            return True
        moved = (self._run(ones | {value: 2}) for value in sorted(own))
        return bool(own) and all(result is not None and _is_ratio(result - bare) for result in moved)

    def _hides_a_number(self, own: set[float]) -> bool:
        """A program that is not plain can get a number from text, or by counting, and can branch on the question's."""
        if self._syntax.decoders.search(self._source):
            return True
        nudged = (
            self._run({value: value * (1 + sign * NUDGE * rank) for rank, value in enumerate(sorted(own), 1)})
            for sign in (1, -1)
        )
        return all(result is not None and abs(result - self._result) > 1 + abs(self._result) / 100 for result in nudged)

    def _run(self, values: Mapping[float, float]) -> float | None:
        return self._program.run(changes_at(self._places, values))


def _is_ratio(value: float) -> bool:
    """Neither a whole number nor one over it."""
    return not is_close(value, round(value)) and not is_close(1 / value, round(1 / value))


def _common(results: Iterator[float | None]) -> float:
    """The value that two results share, or 0. The second is not run if the first settles it."""
    if not (first := round(next(results) or 0, 2)):
        return 0
    return first if round(next(results) or 0, 2) == first else 0
