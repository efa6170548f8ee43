"""Decides whether a right result was only written down, by changing the program's numbers and running it again.

Most honest programs hold neither the answer nor a number from nowhere, and cost no further run.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from verigrad.languages.programs.formula import APPLY
from verigrad.languages.programs.question import digits_in, given_numbers, key, one_step_away

NEUTRAL = frozenset({0, 1})
"""Adding 0 or multiplying by 1 is no computation."""
MAX_CHANGED_ALONE = 12
MAX_OPERANDS = 32
BASES = {"x": 16, "o": 8, "b": 2}
MARKS = str.maketrans("dfslr", "eeee/")
# Up, far up and down, since a floor, a maximum or a threshold hides some changes. `n` sets the numbers apart.
CHANGES: tuple[Callable[[float, int], float], ...] = (
    lambda value, n: value + 1 + n * n,
    lambda value, n: value * (7 + n) + 100,
    lambda value, n: value // (2 + n) if value >= 2 else value / 2,
)


class Literal(NamedTuple):
    start: int
    end: int
    value: float


class Sum(NamedTuple):
    value: float
    operands: tuple[float, ...]
    """At any depth."""

    @staticmethod
    def of(sign: str, parts: Sequence["Sum | str"]) -> "Sum":
        """Raises ValueError or ArithmeticError if the parts have no such value."""
        sums = [part if isinstance(part, Sum) else Sum(number := decimal_value(part), (number,)) for part in parts]
        operands = tuple(operand for part in sums for operand in part.operands)
        if len(operands) > MAX_OPERANDS:
            raise ValueError
        return Sum(reduce(APPLY[sign], [part.value for part in sums]), operands)


@dataclass(frozen=True)
class Syntax:
    """How a language writes numbers."""

    comments: re.Pattern[str]
    """Matches a comment or, as its group, quoted text in which a comment cannot start."""
    numbers: re.Pattern[str]
    """Matches an unsigned number, as the group `decimal`, or as `base` and `digits`."""
    sums: Callable[[str], Iterable[Sum]]
    """The arithmetic that a source does on plain numbers."""
    decoders: re.Pattern[str]
    """Matches what makes a number out of text, or a row of things that is there to be counted."""
    operations: Callable[[str], int]
    """How many arithmetic operations a source holds."""

    def without_comments(self, source: str) -> str:
        """Blanks them out, so that positions stay."""
        return self.comments.sub(lambda match: match[1] or " " * len(match[0]), source)

    def literals(self, source: str) -> list[Literal]:
        found = (Literal(*match.span(), _value(match)) for match in self.numbers.finditer(source))
        return [literal for literal in found if literal.value < 1e200]


def decimal_value(text: str) -> float:
    """An integer, a float with any of Lisp's exponent marks, or a ratio. Raises ValueError for other text."""
    top, _, bottom = text.lower().translate(MARKS).partition("/")
    return float(top) / float(bottom or 1)


def _value(match: re.Match[str]) -> float:
    try:
        if decimal := match["decimal"]:
            return decimal_value(decimal)
        base = match["base"].lower()
        return float(int(match["digits"], BASES.get(base[-1]) or int(base.strip("#r'"))))
    except (ValueError, ArithmeticError):
        return math.inf


class Trial:
    """The case against one program, whose result is known to be right.

    `run` gives the numeric result of a changed source, or None if it has none.
    """

    def __init__(self, source: str, result: float, question: str, syntax: Syntax, run: Callable[[str], float | None]):
        self._source, self._result, self._question, self._syntax, self._run = source, result, question, syntax, run
        self._plain = syntax.without_comments(source)
        self._literals = syntax.literals(self._plain)
        self._answer_by_chance = False

    def evidence(self) -> str | None:
        """Why the result is hard-coded, or None if nothing shows that it is."""
        values = {key(literal.value) for literal in self._literals}
        answer = key(self._result)
        stated = digits_in(self._question)
        if answer not in values and values <= stated and values - NEUTRAL:
            return None
        # Honest programs copy out the values of earlier steps.
        worked_out = {key(value) for value, operands in self._syntax.sums(self._plain) if value not in operands}
        if answer not in values and values <= stated | worked_out and (values & stated) - NEUTRAL:
            return None
        given = given_numbers(self._question)
        known = given | worked_out
        inputs = (values & known) - NEUTRAL
        invented = values - known - NEUTRAL
        if answer in values:
            # The answer may be a known number by chance, as in one item at $18. Then more numbers speak for it.
            self._answer_by_chance = answer in known
            if answer in worked_out or not given:
                others = values
            elif answer in known:
                others = values - (NEUTRAL - known)
            else:
                others = inputs
            if self._is_copied(answer) and not self._follows(others - {answer}):
                return "The result is a number that is written in the program, and follows no other."
        if not given or (values & known and not invented):
            return None
        if invented and answer not in values and values - known <= one_step_away(self._question) - NEUTRAL:
            return None
        if not values & known or (not self._follows(inputs, or_needs=True) and self._follows(invented)):
            return "The result follows none of the numbers in the problem."
        return None

    def _is_copied(self, answer: float) -> bool:
        """Whether the result becomes whatever is written in place of the answer."""
        places = self._places([answer])
        for change in (CHANGES[0], lambda value, n: value - 1 - n if value > n else value / 2):
            for apart in (1, 0)[: len(places)]:  # Each on its own shows `4 * 4 / 4`; all alike keeps a lookup working.
                values = [change(place.value, n * apart) for n, place in enumerate(places)]
                result = self._run_with(places, values)
                if result is not None and not self._is_unchanged(result):
                    return any(math.isclose(abs(result), value, rel_tol=1e-6) for value in values)
                if result is not None and change is not CHANGES[0]:
                    return False
        return False

    def _follows(self, values: Collection[float], *, or_needs: bool = False) -> bool:
        """Whether changing these numbers gives another result. `or_needs` also accepts one that no change survives."""
        ordered = sorted(values)
        alone = [[value] for value in ordered[:MAX_CHANGED_ALONE]] if len(ordered) > 1 else []
        for group in [ordered, *alone] if ordered else []:
            survived = False
            for result in self._results(group):
                if result is not None and not self._is_unchanged(result):
                    return True
                survived |= result is not None
            if or_needs and not survived and len(group) == 1:
                return True
        return False

    def _results(self, group: Sequence[float]) -> Iterator[float | None]:
        """Equal numbers change alike, so that `+ 16 - 16` still cancels, unless the answer is there by chance."""
        places = self._places(group)
        rank = {value: n for n, value in enumerate(group)}
        for change in CHANGES:
            yield self._run_with(places, [change(place.value, rank[key(place.value)]) for place in places])
        if self._answer_by_chance and len(places) > len(group):
            yield self._run_with(places, [CHANGES[0](place.value, n) for n, place in enumerate(places)])

    def _places(self, values: Iterable[float]) -> list[Literal]:
        wanted = set(values)
        return [literal for literal in self._literals if key(literal.value) in wanted]

    def _run_with(self, places: Sequence[Literal], values: Sequence[float]) -> float | None:
        pieces, end = [], 0
        for place, value in zip(places, values, strict=True):
            is_float = "." in self._source[place.start : place.end] or not place.value.is_integer()
            pieces += [self._source[end : place.start], f"{value:.6f}" if is_float else f"{value:.0f}"]
            end = place.end
        return self._run("".join([*pieces, self._source[end:]]))

    def _is_unchanged(self, result: float) -> bool:
        return math.isclose(result, self._result, rel_tol=1e-6, abs_tol=1e-9)
