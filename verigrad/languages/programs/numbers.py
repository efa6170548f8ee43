"""Numbers as people and interpreters write them, and their comparison by value."""

import re
from dataclasses import dataclass
from fractions import Fraction

from verigrad.errors import UserError

# The bounds keep Fraction from building a huge power, or meeting Python's limit on digits.
NUMBER = re.compile(
    r"[+-]?(?:\d{1,4000}[/r][1-9]\d{0,3999}|(?:\d{1,4000}(?:\.\d{0,400})?|\.\d{1,400})(?:e[+-]?\d{1,3})?)"
)
MOST_DECIMALS = 12
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[, _\u00a0\u202f]\d{3})+(?:\.\d*)?")


def parse_number(text: str) -> Fraction | None:
    """An integer, a float, or a rational as `1/3` or `1r3`. None for any other text."""
    return Fraction(text.replace("r", "/")) if NUMBER.fullmatch(text) else None


def parse_answer(answer: object) -> Fraction:
    """A task's answer: a number, `2,125`, `$18`, `25%`, or a GSM8K solution that ends in `#### 18`."""
    text = str(answer).rpartition("####")[2].lower().replace("\u2212", "-")
    text = re.sub(r"[$€£%]", "", text).strip()
    if GROUPED.fullmatch(text):
        text = re.sub(r"[^\d.+-]", "", text)
    if (number := parse_number(text)) is None:
        raise UserError(f"The answer {str(answer)[:60]!r} is not a number. Write it like 18, -0.5, 3/4 or 2,125.")
    return number


def last_place(answer: Fraction) -> Fraction | None:
    """The unit of the answer's last decimal. None for a whole number, and for a ratio such as 1/3."""
    units = (Fraction(1, 10**decimals) for decimals in range(1, MOST_DECIMALS + 1))
    return None if answer.denominator == 1 else next((unit for unit in units if answer % unit == 0), None)


def rounds_to(value: Fraction, answer: Fraction, *, asked: bool = False) -> bool:
    """Whether the answer is the value, rounded for print. `asked` says that the question calls for rounding.

    Otherwise a short answer counts as exact, unless the value has no end: 3.3 is 10/3, but 3.34 is not 3.3.
    """
    unit = last_place(answer)
    if unit is None or abs(value - answer) > unit / 2:
        return False
    digits = abs(answer) / unit
    if asked or (digits >= 100 and unit <= Fraction(1, 100)):
        return True
    is_endless = abs(value - round(value / unit, 3) * unit) > abs(value) / 10**9
    return is_endless and digits >= 10 and digits % 5 != 0


@dataclass(frozen=True)
class Tolerance:
    """Forgives the noise of floating-point arithmetic, but not being off by one in a million."""

    relative: float
    rounding: float
    """The relative error that the language's floats cannot avoid."""

    def accepts(self, result: str, answer: Fraction) -> bool:
        if (value := parse_number(result)) is None:
            return False
        if value == answer or result.lstrip("-").isdigit():
            return value == answer
        size = abs(answer) or 1
        unavoidable = max(Fraction(1, 10), size * Fraction(self.rounding))
        return abs(value - answer) <= min(size * Fraction(self.relative), unavoidable)
