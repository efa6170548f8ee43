"""As much of Prolog's syntax as the tests for hard-coding and for computing need."""

import re
from collections.abc import Iterator
from contextlib import suppress

from verigrad.languages.programs.hardcoding import Sum, Syntax

# Quoted text is searched too, since atom_number/2 reads numbers from it.
TOKENS = re.compile(
    r"""(?=\d)(?<![\w~])(?:
        (?P<base>0[xob]|[1-9]\d?'(?=\w))(?P<digits>[\da-zA-Z]++)
      | (?P<decimal>\d++r\d++|\d++(?:_\d++)*+(?:\.\d++)?(?:[eE][+-]?\d++)?)
    )""",
    re.VERBOSE,
)
COMMENTS = re.compile(
    r"""(0'\\?.|'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\0]|\\.)*+"?)|%[^\n]*+|/\*(?:[^*\0]|\*(?!/))*+(?:\*/)?"""
)
DECODERS = re.compile(
    r"""\b0'|`|\b(?:(?:atom|string|number|char)_(?:length|number|codes?|chars|string|type|to_term)|term_to_atom
    |term_string|term_hash|sub_atom|sub_string|code_type|read_term_from_atom|name(?=\([^,()]*+,\s*\[))\b
    |\[(?:\s*+(?:[a-z_]\w*+|\[\])\s*+,){7}|\b(?:[a-z]\w*+\(){8}|\b(?:[a-z]\w*+(?:\([a-z]\w*+\))?\.\s++){8}|([a-zA-Z])\1{7}""",
    re.VERBOSE,
)
SIGNS = re.compile(r"(?<![:?])[-+*/]")
ARITHMETIC = re.compile(r"(?<![\w.])[\d(][\d.+\-*/() ]{2,200}")
BINDING = {"(": 0, ")": 1, "+": 1, "-": 1, "*": 2, "/": 2}


def sums(source: str) -> Iterator[Sum]:
    for text in ARITHMETIC.findall(source):
        with suppress(IndexError, ValueError, ArithmeticError):  # It goes on with a variable, or is no arithmetic.
            yield from _fold(re.findall(r"\d+(?:\.\d+)?|[-+*/()]", text))


def _fold(tokens: list[str]) -> Iterator[Sum]:
    """The shunting-yard algorithm, on a stretch of text whose parentheses need not match."""
    values: list[Sum | str] = []
    signs: list[str] = []
    for token in (*tokens, ")"):
        if token not in BINDING:
            values.append(token)
            continue
        while token != "(" and signs and BINDING[signs[-1]] >= BINDING[token]:
            right, left = values.pop(), values.pop()
            values.append(folded := Sum.of(signs.pop(), (left, right)))
            yield folded
        if token != ")":
            signs.append(token)
        elif signs:
            signs.pop()


SYNTAX = Syntax(COMMENTS, TOKENS, sums, DECODERS, lambda source: len(SIGNS.findall(source)))
