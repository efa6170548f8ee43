"""As much of Prolog's syntax as the test for hard-coding needs."""

import ast
import operator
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
ARITHMETIC = re.compile(r"(?<![\w.])[\d(][\d.+\-*/() ]{2,100}")
OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def sums(source: str) -> Iterator[Sum]:
    for text in ARITHMETIC.findall(source):
        text = text.rstrip(".+-*/( ")
        if re.search(r"[+\-*/]", text):
            unclosed = text.count("(") - text.count(")")
            with suppress(SyntaxError, KeyError, ArithmeticError):
                tree = ast.parse("(" * -unclosed + text + ")" * unclosed, mode="eval")
                yield from (_fold(node) for node in ast.walk(tree) if isinstance(node, ast.BinOp))


def _fold(node: ast.expr) -> Sum:
    match node:
        case ast.Constant(int() | float() as number):
            return Sum(float(number), (number,))
        case ast.BinOp(left, operation, right):
            first, second = _fold(left), _fold(right)
            return Sum(OPERATIONS[type(operation)](first.value, second.value), first.operands + second.operands)
    raise SyntaxError


SYNTAX = Syntax(COMMENTS, TOKENS, sums)
