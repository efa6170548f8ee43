"""Writes Prolog and Lisp programs for chains of arithmetic, such as the steps of a worked GSM8K solution."""

import ast
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from verigrad.languages.programs.question import given_numbers, key
from verigrad.languages.programs.template import render

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
APPLY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
CALCULATION = re.compile(r"<<([^<>=]*)=([^<>]*)>>")
"""GSM8K marks each step like this: <<48/2=24>>."""
ARITHMETIC_ONLY = re.compile(r"[\d.+*/() -]{1,200}")
STEP_NAMES = "ABCDEFGHIJKLMNOPQRS"
QUERIES = {"prolog": "solve(X).", "lisp": "(solve)"}
DEFINES_SOLVE = {"prolog": re.compile(r"^solve\(\w+\)\s*:-", re.M), "lisp": re.compile(r"\(defun solve \(\)", re.I)}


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


def values_of(steps: Sequence[Term]) -> list[Fraction]:
    def value(term: Term) -> Fraction:
        if isinstance(term, Operation):
            return APPLY[term.symbol](value(term.left), value(term.right))
        return values[STEP_NAMES.index(term)] if isinstance(term, str) else term

    values: list[Fraction] = []
    for step in steps:
        values.append(value(step))
    return values


def _infix(term: Term, binds: int = 0) -> str:
    if not isinstance(term, Operation):
        return str(term) if isinstance(term, str) or term.denominator == 1 else repr(float(term))
    own = 1 if term.symbol in "+-" else 2
    text = f"{_infix(term.left, own)} {term.symbol} {_infix(term.right, own + 1)}"
    return f"({text})" if own < binds else text


def _prefix(term: Term) -> str:
    # Lisp reads 0.1 as a single float, so decimals are written as exact ratios.
    if isinstance(term, Operation):
        return f"({term.symbol} {_prefix(term.left)} {_prefix(term.right)})"
    return str(term).lower()


def write_solution(language: str, reasoning: str, steps: Sequence[Term]) -> str:
    """A completion in the template, whose result is the last step's value."""
    earlier = list(zip(STEP_NAMES, steps[:-1], strict=False))
    if language == "prolog":
        code = "solve(X) :- " + ", ".join(f"{name} is {_infix(step)}" for name, step in [*earlier, ("X", steps[-1])])
        return _template(language, reasoning, code + ".")
    body = _prefix(steps[-1])
    if earlier:
        body = f"(let* ({' '.join(f'({name.lower()} {_prefix(step)})' for name, step in earlier)}) {body})"
    return _template(language, reasoning, f"(defun solve () {body})")


def _template(language: str, reasoning: str, code: str) -> str:
    return render(CALCULATION.sub("", reasoning).strip(), code, QUERIES[language])


def in_template(language: str, solution: str, reasoning: str) -> str:
    """Wraps a bare program that defines `solve`. Any other solution stays as it is."""
    if "<code>" in solution or not DEFINES_SOLVE[language].search(solution):
        return solution
    return _template(language, reasoning or "State the facts, then compute the answer from them.", solution)


def from_worked_solution(language: str, question: str, working: str, answer: str) -> str | None:
    """A program in which each step uses the results of earlier ones. None unless the marked steps give the answer."""
    calculations = [text for text, _ in CALCULATION.findall(working)]
    if len(calculations) > len(STEP_NAMES) or not all(map(ARITHMETIC_ONLY.fullmatch, calculations)):
        return None
    steps: list[Term] = []
    try:
        for term in map(parse_term, calculations):
            if isinstance(term, Operation):
                steps.append(_linked(term, dict(zip(values_of(steps), STEP_NAMES, strict=False))))
        if not steps or values_of(steps)[-1] != Fraction(answer):
            return None
    except (ValueError, SyntaxError, ZeroDivisionError):
        return None
    return write_solution(language, working, steps) if _explains(steps, question) else None


def _explains(steps: list[Term], question: str) -> bool:
    """Whether the steps do all the work, from the question's numbers. Anything less would teach hard-coding."""
    leaves = {leaf for step in steps for leaf in _leaves(step)}
    numbers = {key(float(leaf)) for leaf in leaves if isinstance(leaf, Fraction)} - {0, 1, 2}
    # Where a result equals another, or a number in the question, nothing tells which of them a later step means.
    results = {key(float(value)) for value in values_of(steps[:-1])}
    given = given_numbers(question)
    return (
        leaves.issuperset(STEP_NAMES[: len(steps) - 1])
        and set() < numbers <= given
        and len(results - given) == len(steps) - 1
    )


def _leaves(term: Term) -> list[Fraction | str]:
    return _leaves(term.left) + _leaves(term.right) if isinstance(term, Operation) else [term]


def _linked(term: Term, names: dict[Fraction, str]) -> Term:
    if isinstance(term, Operation):
        return Operation(term.symbol, _linked(term.left, names), _linked(term.right, names))
    return term if isinstance(term, str) else names.get(term, term)
