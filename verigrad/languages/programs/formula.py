"""A task's formula: arithmetic on the question's numbers, which says what the answer would be for other numbers."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from verigrad.errors import UserError
from verigrad.languages.programs.tape import Tape

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
APPLY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
MAX_READING = 600
MAX_READINGS = 8
OR = " | "
"""Separates the readings of a formula, where a worked answer can be read in more than one way."""


@dataclass(frozen=True)
class Operation:
    symbol: str
    left: "Term"
    right: "Term"


Term = Operation | Fraction | str
"""A string is the name of an earlier step."""


def parse_term(text: str) -> Term:
    """Raises ValueError or SyntaxError for anything but numbers, names and the four operations."""

    def convert(node: ast.expr) -> Term:
        match node:
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return Operation(OPERATORS[type(op)], convert(left), convert(right))
            case ast.UnaryOp(ast.UAdd(), operand):
                return convert(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return Operation("-", Fraction(0), convert(operand))
            case ast.Constant(int() | float() as number):
                return Fraction(str(number))
            case ast.Name(name):
                return name
        raise ValueError(f"not arithmetic: {text}")

    return convert(ast.parse(text.strip(), mode="eval").body)


@lru_cache(maxsize=1024)
def parse_formula(formula: str) -> tuple[Term, ...]:
    """Its readings, the likeliest first."""
    texts = formula.split(OR.strip())
    if len(texts) > MAX_READINGS or max(map(len, texts)) > MAX_READING:
        raise UserError(f"A formula has at most {MAX_READINGS} readings, of {MAX_READING} characters each.")
    try:
        readings = tuple(map(parse_term, texts))
        for reading in readings:
            value_of(reading)
            tape_of_term(reading)
    except (ValueError, SyntaxError, ArithmeticError, RecursionError) as error:
        raise UserError(
            f"The formula {formula[:60]!r} has no value. Use numbers, + - * / and parentheses, as in (76 - 25) * 2."
        ) from error
    return readings


def leaves(term: Term) -> list[Fraction | str]:
    return leaves(term.left) + leaves(term.right) if isinstance(term, Operation) else [term]


def substitute(term: Term, replacement: Callable[[Fraction | str], Term]) -> Term:
    """Replaces each leaf, from left to right."""
    if isinstance(term, Operation):
        return Operation(term.symbol, substitute(term.left, replacement), substitute(term.right, replacement))
    return replacement(term)


def value_of(term: Term) -> Fraction:
    """Raises ValueError if the term holds a name, or ZeroDivisionError."""
    if isinstance(term, Operation):
        return Fraction(APPLY[term.symbol](value_of(term.left), value_of(term.right)))
    if isinstance(term, str):
        raise ValueError(f"{term} is not a number")
    return term


def tape_of_term(term: Term) -> Tape:
    def record(part: Term) -> int:
        if isinstance(part, Operation):
            return tape.step(part.symbol, record(part.left), record(part.right))
        return tape.literal(float(part))

    tape = Tape()
    tape.end_at(record(term))
    return tape


def infix(term: Term, binds: int = 0) -> str:
    if not isinstance(term, Operation):
        return str(term) if isinstance(term, str) or term.denominator == 1 else repr(float(term))
    own = 1 if term.symbol in "+-" else 2
    text = f"{infix(term.left, own)} {term.symbol} {infix(term.right, own + 1)}"
    return f"({text})" if own < binds else text


def prefix(term: Term) -> str:
    if isinstance(term, Operation):
        return f"({term.symbol} {prefix(term.left)} {prefix(term.right)})"
    return infix(term).lower()
