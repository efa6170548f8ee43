"""The arithmetic of a program without loops or branches, which can be done again on other numbers without a run.

A tape is used only if it gives the result that the interpreter gave. So a program that is misread gains nothing: what
is judged is still a calculation of the right result that the model wrote.
"""

import math
import operator
from collections.abc import Callable, Mapping

MAX_STEPS = 1000
Step = Callable[[float, float], float]
ROUNDINGS: dict[str, Callable[[float], float]] = {
    "floor": math.floor,
    "ceiling": math.ceil,
    "round": round,
    "truncate": math.trunc,
}
STEPS: dict[str, Step] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
    "mod": operator.mod,
    "expt": math.pow,
}


class NotPlain(Exception):
    """The program does more than a tape can hold."""


class Tape:
    """Each value is known by its place. A literal's place can be given another value."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.literals: dict[int, float] = {}
        self.result = 0
        self._steps: list[tuple[int, Step, int, int]] = []

    def fixed(self, value: float) -> int:
        if len(self.values) >= MAX_STEPS:
            raise NotPlain
        self.values.append(value)
        return len(self.values) - 1

    def literal(self, value: float) -> int:
        self.literals[place := self.fixed(value)] = value
        return place

    def step(self, name: str, left: int, right: int) -> int:
        return self._record(STEPS[name], left, right)

    def size(self, place: int) -> int:
        return self._record(lambda value, _: abs(value), place, place)

    def rounded(self, name: str, place: int) -> int:
        """Rounding a whole number only changes its type, which should not hide what it follows."""
        if math.isclose(self.values[place], round(self.values[place]), rel_tol=1e-12):
            return place
        rounding = ROUNDINGS[name]
        return self._record(lambda value, _: float(rounding(value)), place, place)

    def end_at(self, result: int) -> None:
        """Forgets the literals that do not reach the result, such as unused facts and the keys of numbered ones."""
        self.result, reached = result, {result}
        for place, _, left, right in reversed(self._steps):
            if place in reached:
                reached |= {left, right}
        self._steps = [step for step in self._steps if step[0] in reached]
        self.literals = {place: value for place, value in self.literals.items() if place in reached}

    def run(self, changes: Mapping[int, float]) -> float | None:
        values = self.values.copy()
        for place, value in changes.items():
            values[place] = value
        try:
            for place, step, left, right in self._steps:
                values[place] = step(values[left], values[right])
        except (ArithmeticError, ValueError):
            return None
        return values[self.result] if math.isfinite(values[self.result]) else None

    def _record(self, step: Step, left: int, right: int) -> int:
        self._steps.append((place := self.fixed(step(self.values[left], self.values[right])), step, left, right))
        return place
