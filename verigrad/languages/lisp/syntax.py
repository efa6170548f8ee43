"""As much of Lisp's syntax as the tests for hard-coding and for computing need."""

import re
from collections.abc import Iterator
from contextlib import suppress

from verigrad.languages.programs.formula import APPLY
from verigrad.languages.programs.hardcoding import Sum, Syntax

# A number is a token of its own. Strings are searched too, for parse-integer.
TOKENS = re.compile(
    r"""(?=[\d.#])(?:(?<![^\s()'"`,])|(?<=[\s("][+-]))(?:
        (?P<base>\#(?:[xob]|\d\d?r))(?P<digits>[\da-z]++)
      | (?P<decimal>\d++/\d++|(?:\d++(?:\.\d++)?|\.\d++)(?:[edfsl][+-]?\d++)?)
    )(?=[\s()"]|\.[\s)]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
COMMENTS = re.compile(r"""(\\.|\|[^|\0\n]*+\||"(?:[^"\\\0]|\\.)*+"?)|;[^\n]*+|\#\|(?:[^|\0]|\|(?!\#))*+(?:\|\#)?""")
DECODERS = re.compile(
    r"""\b(?:char-code|char-int|digit-char-p|parse-integer|read-from-string|sxhash|symbol-name)\b|\(length\s+\#
    |\b(?:across|coerce|count|length|map|position|reduce)\s[^\s()"]{0,20}\s?"(?!~)
    |(?:['#`]\(|\(list\s)(?:\s*+(?:'?[a-z:][^\s()]*+|\(\))){8}|([a-z])\1{7}|\#\.""",
    re.IGNORECASE | re.VERBOSE,
)


def operations(source: str) -> int:
    """`(+ a b c)` is two."""
    count, forms = 0, [[""]]
    for token in _tokens(source):
        if token == "(":
            forms[-1].append(token)
            forms.append([])
        elif token != ")":
            forms[-1].append(token)
        elif len(forms) > 1 and (form := forms.pop()) and form[0] in (*APPLY, "1+", "1-"):
            count += max(len(form) - 2, 1)
    return count


def _tokens(source: str) -> list[str]:
    return source.replace("(", " ( ").replace(")", " ) ").split()


def sums(source: str) -> Iterator[Sum]:
    forms: list[list[str | Sum]] = [[]]
    for token in _tokens(source):
        if token == "(":
            forms.append([])
        elif token != ")":
            forms[-1].append(token)
        elif len(forms) > 1:
            form = forms.pop()
            forms[-1].append("")
            if len(form) > 2 and form[0] in APPLY:
                with suppress(ValueError, ArithmeticError):
                    forms[-1][-1] = folded = Sum.of(str(form[0]), form[1:])
                    yield folded


SYNTAX = Syntax(COMMENTS, TOKENS, sums, DECODERS, operations)
