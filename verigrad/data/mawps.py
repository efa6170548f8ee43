"""Reads MAWPS as SVAMP's authors publish it: tokenised, with placeholders for numbers, and with prefix equations."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

from verigrad.languages.programs.formula import parse_term, value_of

PLACEHOLDER = re.compile(r"\bnumber(\d+)\b")
SPACE_OF_TOKENISER = re.compile(r" (?=[.,?;%'\u2019](?!\d)|n't)|(?<=\$) |(?<=\u2019) (?=[st]\b)| (?=- )|(?<= -) ")
ASKS_TO_ROUND = re.compile(r"\b(round|nearest)", re.I)
BINDS = {"+": 1, "-": 1, "*": 2, "/": 2}


def adapt(row: dict[str, Any], split: str) -> dict[str, Any] | None:
    """None where the equation and the answer disagree, since either may be the wrong one."""
    numbers = [_written(number) for number in row["numbers"].split()]
    prompt = PLACEHOLDER.sub(lambda found: numbers[int(found[1])], SPACE_OF_TOKENISER.sub("", row["question"]))
    formula = _infix(iter(row["equation"].split()), numbers)
    value, published = value_of(parse_term(formula)), Decimal(row["answer"])
    error = abs(value - Fraction(published))
    was_rounded = error <= Fraction(10) ** int(published.as_tuple().exponent) / 2 and not ASKS_TO_ROUND.search(prompt)
    return {"prompt": prompt, "answer": str(value), "formula": formula} if error < 1e-9 or was_rounded else None


def _written(number: str) -> str:
    """`8.0` as 8, and `0.3333` as the 1/3 that it once was."""
    exact = Fraction(number)
    if exact != (simple := exact.limit_denominator(12)) and abs(exact - simple) < Fraction(1, 20_000):
        return str(simple)
    return number.removesuffix(".0")


def _infix(tokens: Iterator[str], numbers: list[str], binds: int = 0) -> str:
    token = next(tokens)
    if own := BINDS.get(token):
        text = f"{_infix(tokens, numbers, own)} {token} {_infix(tokens, numbers, own + 1)}"
        return f"({text})" if own < binds else text
    number = numbers[int(found[1])] if (found := PLACEHOLDER.fullmatch(token)) else _written(token)
    return f"({number})" if re.search("[-/]", number) else number
