"""As much of Lisp's syntax as the tests for hard-coding and for computing need."""

import re
from collections.abc import Iterator
from contextlib import suppress

from verigrad.languages.programs.hardcoding import OPERATIONS, Sum, Syntax

# A number is a token of its own. Strings are searched too, for parse-integer.
TOKENS = re.compile(
    r"""(?=[\d.#])(?:(?<![^\s()'"`,])|(?<=[\s("][+-]))(?:
        (?P<base>\#(?:[xob]|\d\d?r))(?P<digits>[\da-z]++)
      | (?P<decimal>\d++/\d++|(?:\d++(?:\.\d++)?|\.\d++)(?:[edfsl][+-]?\d++)?)
    )(?=[\s()"]|\.[\s)]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
COMMENTS = re.compile(r"""(\\.|"(?:[^"\\\0]|\\.)*+"?)|;[^\n]*+|\#\|(?:[^|\0]|\|(?!\#))*+(?:\|\#)?""")
SIGNS = re.compile(r"\(\s*+(?:1?[-+]|[*/])\s")
DECODERS = re.compile(
    r"""\b(?:char-code|char-int|digit-char-p|parse-integer|read-from-string|sxhash|symbol-name)\b|\(length\s+["#]
    |(?:['#`]\(|\(list\s)(?:\s*+(?:'?[a-z:][^\s()]*+|\(\))){8}""",
    re.IGNORECASE | re.VERBOSE,
)


def sums(source: str) -> Iterator[Sum]:
    forms: list[list[str | Sum]] = [[]]
    for token in source.replace("(", " ( ").replace(")", " ) ").split():
        if token == "(":
            forms.append([])
        elif token != ")":
            forms[-1].append(token)
        elif len(forms) > 1:
            form = forms.pop()
            forms[-1].append("")
            if len(form) > 2 and form[0] in OPERATIONS:
                with suppress(ValueError, ArithmeticError):
                    forms[-1][-1] = folded = Sum.of(str(form[0]), form[1:])
                    yield folded


SYNTAX = Syntax(COMMENTS, TOKENS, sums, DECODERS, SIGNS)
