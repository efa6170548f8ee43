"""Writes Prolog and Lisp programs for chains of arithmetic, such as the steps of a worked GSM8K solution."""

import re
from collections.abc import Sequence
from fractions import Fraction

from verigrad.data.worked_answers import ARITHMETIC_ONLY, CALCULATION
from verigrad.data.worked_answers import formula_of as formula_of
from verigrad.errors import UserError
from verigrad.languages.programs.formula import (
    Operation,
    Term,
    infix,
    leaves,
    parse_formula,
    parse_term,
    substitute,
    value_of,
)
from verigrad.languages.programs.question import given_numbers, key
from verigrad.languages.programs.template import render
from verigrad.languages.programs.writing import QUERIES, STEP_NAMES, code_of

DEFINES_SOLVE = {"prolog": re.compile(r"^[ \t]*solve ?\(", re.M), "lisp": re.compile(r"\(defun solve \(\)", re.I)}


def values_of(steps: Sequence[Term]) -> list[Fraction]:
    values: dict[Fraction | str, Fraction] = {}
    for name, step in zip(STEP_NAMES, steps, strict=False):
        values[name] = value_of(substitute(step, lambda leaf: values.get(leaf, leaf)))
    return list(values.values())


def write_solution(language: str, reasoning: str, steps: Sequence[Term]) -> str:
    """A completion in the template, whose result is the last step's value."""
    return _template(language, reasoning, code_of(language, steps))


def _template(language: str, reasoning: str, code: str) -> str:
    return render(CALCULATION.sub("", reasoning).strip(), code, QUERIES[language])


def in_template(language: str, solution: str, reasoning: str) -> str:
    """Wraps a bare program that defines `solve`. Any other solution stays as it is."""
    if "<code>" in solution or not DEFINES_SOLVE[language].search(solution):
        return solution
    return _template(language, reasoning or "State the facts, then compute the answer from them.", solution)


def from_worked_solution(language: str, question: str, working: str, answer: str) -> str | None:
    """A program in which each step uses the results of earlier ones. None unless the marked steps give the answer."""
    steps = _steps(question, working)
    return write_solution(language, working, steps) if steps and values_of(steps)[-1] == Fraction(answer) else None


def from_formula(language: str, question: str, formula: str, answer: str) -> str | None:
    """A program that evaluates the formula. None unless that gives the answer, from the question's numbers."""
    try:
        term = parse_formula(formula)[0]
    except UserError:
        return None
    if value_of(term) != Fraction(answer) or not _explains([term], question):
        return None
    return write_solution(language, f"The answer is {infix(term)}.", [term])


def _steps(question: str, working: str) -> list[Term]:
    calculations = [text for text, _ in CALCULATION.findall(working)]
    if len(calculations) > len(STEP_NAMES) or not all(map(ARITHMETIC_ONLY.fullmatch, calculations)):
        return []
    steps: list[Term] = []
    names: dict[Fraction | str, str] = {}
    try:
        for term in map(parse_term, calculations):
            if isinstance(term, Operation):
                steps.append(substitute(term, lambda leaf: names.get(leaf, leaf)))
                names[values_of(steps)[-1]] = STEP_NAMES[len(steps) - 1]
    except (ValueError, SyntaxError, ZeroDivisionError):
        return []
    return steps if steps and _explains(steps, question) else []


def _explains(steps: list[Term], question: str) -> bool:
    """Whether the steps do all the work, from the question's numbers. Anything less would teach hard-coding."""
    used = {leaf for step in steps for leaf in leaves(step)}
    numbers = {key(float(leaf)) for leaf in used if isinstance(leaf, Fraction)} - {0, 1, 2}
    # Where a result equals another, or a number in the question, nothing tells which of them a later step means.
    results = {key(float(value)) for value in values_of(steps[:-1])}
    given = given_numbers(question)
    return (
        used.issuperset(STEP_NAMES[: len(steps) - 1])
        and set() < numbers <= given
        and len(results - given) == len(steps) - 1
    )
