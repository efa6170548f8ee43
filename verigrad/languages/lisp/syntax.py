"""As much of Lisp's syntax as the test for hard-coding needs."""

import operator
import re
from collections.abc import Iterator
from functools import reduce

from verigrad.languages.programs.hardcoding import Sum, Syntax, decimal_value

# A number is a token of its own. Strings are searched too, for parse-integer.
TOKENS = re.compile(
    r"""(?=[\d.#])(?:(?<![^\s()'"`,])|(?<=[\s("][+-]))(?:
        (?P<base>\#(?:[xob]|\d\d?r))(?P<digits>[\da-z]++)
      | (?P<decimal>\d++/\d++|(?:\d++(?:\.\d++)?|\.\d++)(?:[edfsl][+-]?\d++)?)
    )(?=[\s()"]|\.[\s)]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
COMMENTS = re.compile(r"""(\\.|"(?:[^"\\\0]|\\.)*+"?)|;[^\n]*+|\#\|(?:[^|\0]|\|(?!\#))*+(?:\|\#)?""")
MAX_OPERANDS = 32
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def sums(source: str) -> Iterator[Sum]:
    forms: list[list[str | Sum]] = [[]]
    for token in source.replace("(", " ( ").replace(")", " ) ").split():
        if token == "(":
            forms.append([])
        elif token != ")":
            forms[-1].append(token)
        elif len(forms) > 1:
            folded = _fold(forms.pop())
            forms[-1].append(folded or "")
            if folded:
                yield folded


def _fold(form: list[str | Sum]) -> Sum | None:
    if len(form) < 3 or form[0] not in OPERATIONS:
        return None
    try:
        parts = [part if isinstance(part, Sum) else _number(part) for part in form[1:]]
        value = reduce(OPERATIONS[str(form[0])], [part.value for part in parts])
    except (ValueError, ArithmeticError):
        return None
    operands = tuple(operand for part in parts for operand in part.operands)
    return Sum(value, operands) if len(operands) <= MAX_OPERANDS else None


def _number(token: str) -> Sum:
    value = decimal_value(token)
    return Sum(value, (value,))


SYNTAX = Syntax(COMMENTS, TOKENS, sums)
