"""As much of Lisp's syntax as the test for hard-coding needs."""

import operator
import re
from collections.abc import Iterator
from functools import reduce

from verigrad.languages.programs.hardcoding import Syntax

# A number is a token of its own, but each half of a ratio counts. Strings are searched too, for parse-integer.
TOKENS = re.compile(
    r"""(?=[\d.#])(?:(?<![^\s()'"`,/])|(?<=[\s("][+-]))(?:
        (?P<base>\#(?:[xob]|\d\d?r))(?P<digits>[\da-z]++)
      | (?P<decimal>(?:\d++(?:\.\d++)?|\.\d++)(?:[edfsl][+-]?\d++)?)
    )(?=[\s()"/]|\.[\s)]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
COMMENTS = re.compile(r"""(\\.|"(?:[^"\\\0]|\\.)*+"?)|;[^\n]*+|\#\|(?:[^|\0]|\|(?!\#))*+(?:\|\#)?""")
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def sums(source: str) -> Iterator[float]:
    forms: list[list[str | float]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", source):
        if token == "(":
            forms.append([])
        elif token != ")":
            forms[-1].append(token)
        elif len(forms) > 1:
            form = forms.pop()
            forms[-1].append("")
            if len(form) > 2 and form[0] in OPERATIONS:
                try:
                    forms[-1][-1] = value = reduce(OPERATIONS[str(form[0])], map(float, form[1:]))
                except (ValueError, ArithmeticError):
                    continue
                yield value


SYNTAX = Syntax(COMMENTS, TOKENS, sums)
