"""As much of Prolog's syntax as the test for hard-coding needs."""

import ast
import operator
import re
from collections.abc import Iterator
from contextlib import suppress

from verigrad.languages.programs.hardcoding import Syntax

# Quoted text is searched too, since atom_number/2 reads numbers from it.
TOKENS = re.compile(
    r"""(?=\d)(?<![\w~])(?:
        (?P<base>0[xob]|[1-9]\d?'(?=\w))(?P<digits>[\da-zA-Z]++)
      | (?P<decimal>\d++(?:_\d++)*+(?:\.\d++)?(?:[eE][+-]?\d++)?)
    )""",
    re.VERBOSE,
)
COMMENTS = re.compile(
    r"""(0'\\?.|'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\0]|\\.)*+"?)|%[^\n]*+|/\*(?:[^*\0]|\*(?!/))*+(?:\*/)?"""
)
ARITHMETIC = re.compile(r"(?<![\w.])[\d(][\d.+\-*/() ]{2,200}")
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def sums(source: str) -> Iterator[float]:
    for text in ARITHMETIC.findall(source):
        if re.search(r"[+\-*/]", text):
            text = text.rstrip(".+-*/( ")
            unclosed = text.count("(") - text.count(")")
            with suppress(SyntaxError, KeyError, ArithmeticError):
                tree = ast.parse("(" * -unclosed + text + ")" * unclosed, mode="eval")
                yield from (_value(node) for node in ast.walk(tree) if isinstance(node, ast.BinOp))


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.BinOp(left, operation, right):
            return OPERATIONS[type(operation)](_value(left), _value(right))
    raise SyntaxError


SYNTAX = Syntax(COMMENTS, TOKENS, sums)
