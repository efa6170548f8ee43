"""Finds the formula in a worked answer, such as GSM8K's, whose steps quote the values of earlier ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice, permutations, product
from typing import NamedTuple

from verigrad.errors import UserError
from verigrad.languages.programs.formula import (
    APPLY,
    MAX_READING,
    OR,
    Operation,
    Term,
    infix,
    leaves,
    parse_term,
    substitute,
    value_of,
)
from verigrad.languages.programs.numbers import parse_answer
from verigrad.languages.programs.question import key, numbers_of

CALCULATION = re.compile(r"<<([^<>=]*)=([^<>]*)>>")
"""GSM8K marks most steps like this: <<48/2=24>>."""
ARITHMETIC_ONLY = re.compile(r"[\d.+*/() -]{1,200}")
AS_ARITHMETIC = (
    (re.compile(r"(?<=\d),(?=\d{3})|\$|(?<=[a-z])[/-](?=[a-z])|(?<=\d)/(?=[a-z])"), ""),
    (re.compile(r"(?<=[\d )%])[x\u00d7](?= *[\d.(])"), "*"),
    (re.compile("\u2013"), "-"),
    (re.compile("\u00bd"), "(1/2)"),
    (re.compile(r"(?<=[\d)])\((?=[\d.])"), "*("),
    (re.compile(r"(?<=\b100) ?%(?= *=)|(?<=\d) ?%(?=[^=]*$)"), ""),
    (re.compile(r"([\d.]{1,20}) ?%"), r"(\1/100)"),
    (re.compile(r"[^\d.+*/()=-]+|\.(?!\d)"), " "),
)
MAX_WORKING = 4000
MAX_STEPS = 16
MAX_LINKINGS = 128
KEPT_READINGS = 4
CONVERSIONS = frozenset({60, 100})
"""Solvers turn minutes into hours, and a share into a percentage, without writing a step."""
MAX_COUNTED = 12
"""A solver may count this many things, such as the people who are named, without writing a step."""


class Step(NamedTuple):
    term: Term
    value: Fraction


def formula_of(question: str, working: str) -> str | None:
    """The arithmetic of a worked answer, which ends in `#### 18` or just before it. None if the steps leave a gap."""
    if len(question) > MAX_WORKING or len(working) > MAX_WORKING:
        return None
    text, marked, _ = working.partition("####")
    steps = [step for line in text.splitlines() for step in _steps_in(line)]
    try:
        answer = parse_answer(working) if marked else steps[-1].value
    except (UserError, IndexError):
        return None
    return Linker(question, [*steps, Step(answer, answer)]).formula() if 0 < len(steps) <= MAX_STEPS else None


def _steps_in(line: str) -> Iterator[Step]:
    for text, _ in (marked := CALCULATION.findall(line)):
        if step := _step(text):
            yield step
    if marked or "=" not in line:
        return
    line = line.lower()
    for pattern, replacement in AS_ARITHMETIC:
        line = pattern.sub(replacement, line)
    *sides, last = line.split("=")
    for left, right in zip(sides, [*sides[1:], last], strict=True):
        words, result = left.split()[-20:], re.match(r" *(\d*\.?\d+)(?![\d.]| *[-+*/])", right)
        for start in range(len(words)) if result else ():
            if result and (step := _step(" ".join(words[start:]))) and step.value == Fraction(result[1]):
                yield step
                break


def _step(text: str) -> Step | None:
    if ARITHMETIC_ONLY.fullmatch(text) and not re.search(r"[\d)] *\(", text):
        with suppress(ValueError, SyntaxError, ZeroDivisionError):
            if isinstance(term := parse_term(text), Operation):
                return Step(term, value_of(term))
    return None


class Linker:
    """Tells which numbers of each step are the question's, and which are the values of earlier steps.

    A step's name is its index. Where a number could be either, the readings that leave the least unused are kept.
    """

    def __init__(self, question: str, steps: list[Step]) -> None:
        self._steps = steps
        self._numbers = numbers_of(question)
        self._quoted = {key(float(leaf)) for step in steps for leaf in leaves(step.term)}

    def formula(self) -> str | None:
        options = [self._options(index, leaf) for index, step in enumerate(self._steps) for leaf in leaves(step.term)]
        scored: dict[str, tuple[int, int]] = {}
        for choices in islice(product(*options), MAX_LINKINGS):
            if reading := self._reading(iter(choices)):
                scored.setdefault(*reading)
        best = min(scored.values(), default=None)
        return OR.join([text for text, score in scored.items() if score == best][:KEPT_READINGS]) or None

    def _options(self, index: int, leaf: Fraction | str) -> list[Term]:
        value = Fraction(leaf)
        options: list[Term] = [str(n) for n in reversed(range(index)) if self._steps[n].value == value]
        is_answer = index == len(self._steps) - 1
        if key(float(value)) in self._numbers.explained and not is_answer:
            options.append(value)
        if options:
            return options
        is_counted = value.denominator == 1 and value <= MAX_COUNTED and not is_answer
        return [*self._in_the_head(index, value), *[value] * is_counted]

    def _in_the_head(self, index: int, value: Fraction) -> Iterator[Term]:
        """One operation that gives the value, on a number that the written steps never use."""
        given = {*self._numbers.stated, *self._numbers.constants & CONVERSIONS}
        given |= {1} if index < len(self._steps) - 1 else set()
        operands: dict[Fraction, Term] = {
            (number := Fraction(str(stated))): number for stated in sorted(given)[:MAX_STEPS] if stated
        }
        operands |= {step.value: str(n) for n, step in enumerate(self._steps[:index]) if step.value}
        unused = {number for number in operands if key(float(number)) not in self._quoted}
        unused -= {1} | CONVERSIONS - self._numbers.stated.keys()
        for left, right in permutations(operands, 2):
            for symbol, operation in APPLY.items() if left in unused or right in unused else ():
                if (symbol in "-/" or left < right) and operation(left, right) == value:
                    yield Operation(symbol, operands[left], operands[right])

    def _reading(self, choices: Iterator[Term]) -> tuple[str, tuple[int, int]] | None:
        """Its text, and how many steps and how many of the question's numbers it leaves unused."""
        terms: dict[Fraction | str, Term] = {}
        sizes: dict[Fraction | str, int] = {}
        uses: dict[Fraction | str, set[Fraction | str]] = {}
        is_guessed = False
        for index, step in enumerate(self._steps):
            name, linked = str(index), substitute(step.term, lambda _: next(choices))
            is_guessed |= len(leaves(linked)) > len(leaves(step.term))
            parts = leaves(linked)
            terms[name] = substitute(linked, lambda leaf: terms.get(leaf, leaf))
            sizes[name] = sum(sizes.get(part, 1) for part in parts)
            uses[name] = {name}.union(*(uses.get(part, {part}) for part in parts))
        numbers = {key(float(part)) for part in uses[name] if isinstance(part, Fraction)}
        idle_steps = len(terms.keys() - uses[name])
        idle_numbers = len(self._numbers.unused(numbers))
        has_gap = bool(is_guessed or idle_steps or numbers - self._numbers.explained)
        if sizes[name] > MAX_READING // 4 or (has_gap and idle_numbers) or not numbers & self._numbers.stated.keys():
            return None
        text = infix(terms[name])
        return (text, (idle_steps, idle_numbers)) if len(text) <= MAX_READING else None
