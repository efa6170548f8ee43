"""A program as a function of the numbers that are written in it."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Protocol

from verigrad.languages.programs.hardcoding import Literal, Syntax
from verigrad.languages.programs.question import key
from verigrad.languages.programs.tape import NotPlain, Tape

MAX_PLAIN = 10_000
MAX_RERUNS = 80
RATIO = re.compile(r"(?<![\d.])(\d{1,30}) ?[/r] ?(\d{1,30})(?!\.?\d)")


class Variants(Protocol):
    literals: dict[int, float]
    """The size of the number at each place."""

    def run(self, changes: Mapping[int, float]) -> float | None:
        """The result with other numbers at some places, or None if there is none."""


def places_of(variants: Variants) -> dict[float, list[int]]:
    places: dict[float, list[int]] = {}
    for place, value in variants.literals.items():
        places.setdefault(key(value), []).append(place)
    return places


def changes_at(places: Mapping[float, list[int]], values: Mapping[float, float]) -> dict[int, float]:
    """Equal numbers change alike, so that `+ 16 - 16` still cancels."""
    return {place: new for old, new in values.items() for place in places.get(old, ())}


def is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)


def plain_tape(read: Callable[[str, str], Tape], code: str, query: str, result: float) -> Tape | None:
    """None unless the program is plain, and its tape gives the result that it really gave."""
    if len(code) + len(query) > MAX_PLAIN:
        return None
    try:
        tape = read(code, query)
    except (NotPlain, LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
        return None  # The readers take the shapes that they know for granted.
    return tape if is_close(tape.values[tape.result], result) else None


class Undecided(Exception):
    """The runs, or the time for them, are used up."""


class Reruns:
    """Gives the changed source to the interpreter. Raises Undecided, so that no test passes for lack of runs."""

    def __init__(self, source: str, syntax: Syntax, run: Callable[[str], float | None], is_late: Callable[[], bool]):
        self._source, self._run, self._is_late = source, run, is_late
        self._places: list[Literal] = []
        for literal in syntax.literals(syntax.without_comments(source)):
            if ratio := RATIO.fullmatch(source, literal.start, literal.end):
                self._places += [Literal(*ratio.span(part), float(ratio[part])) for part in (1, 2)]
            else:
                self._places.append(literal)
        self.literals = {place: literal.value for place, literal in enumerate(self._places)}
        self._results: dict[str, float | None] = {}

    def run(self, changes: Mapping[int, float]) -> float | None:
        pieces, end = [], 0
        for place, value in sorted(changes.items()):
            start, stop, _ = self._places[place]
            is_whole = float(value).is_integer() and "." not in self._source[start:stop]
            pieces += [self._source[end:start], f"{value:.0f}" if is_whole else f"{value:.9f}"]
            end = stop
        source = "".join([*pieces, self._source[end:]])
        if source not in self._results:
            if len(self._results) >= MAX_RERUNS or self._is_late():
                raise Undecided
            self._results[source] = self._run(source)
        return self._results[source]
