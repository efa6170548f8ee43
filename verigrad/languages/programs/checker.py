"""Turns the run of a program into a verdict. The answer stays in this process."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from textwrap import shorten
from typing import ClassVar, NamedTuple

from verigrad.errors import UserError
from verigrad.languages.programs import template
from verigrad.languages.programs.computing import UNDECIDED, Inquiry
from verigrad.languages.programs.formula import Term, parse_formula, value_of
from verigrad.languages.programs.hardcoding import Syntax, Trial
from verigrad.languages.programs.interpreter import Outcome
from verigrad.languages.programs.numbers import Tolerance, last_place, parse_answer, parse_number, rounds_to
from verigrad.languages.programs.options import ProgramOptions
from verigrad.languages.programs.question import MAX_QUESTION, key, numbers_of
from verigrad.languages.programs.tape import Tape
from verigrad.languages.programs.variants import Reruns, Undecided, plain_tape
from verigrad.records import Task, Verdict
from verigrad.sandbox import ForkServer

MAX_PROGRAM = 100_000
MAX_MESSAGE = 400
ASKS_TO_ROUND = re.compile(r"\bround(?:ed|ing)? (?:to|off|your|the)\b|\bnearest\b|decimal place", re.IGNORECASE)
ADVICE = "Compute it from the problem's numbers."
LARGEST = Fraction(10**300)
BETWEEN = "\n\0\n"
"""Joins code and query, so that their numbers are changed together."""


class Finding(NamedTuple):
    status: str
    message: str = ""
    result: str | None = None
    computed: bool | None = None
    is_guess: bool = False


def question_of(task: Task) -> str:
    return str(task.fields.get("question") or task.prompt)


def answer_of(task: Task) -> Fraction:
    if task.fields.get("answer") in (None, ""):
        raise UserError(f"The task {task.id} has no `answer`. Give it the number that a right program computes.")
    return parse_answer(task.fields["answer"])


def readings_of(task: Task) -> list[Term]:
    """Those of the task's formula that give its answer. Published sets have a few that do not."""
    if task.fields.get("formula") in (None, ""):
        return []
    answer = answer_of(task)
    readings = parse_formula(str(task.fields["formula"]))
    return [term for term in readings if (value := value_of(term)) == answer or rounds_to(value, answer, asked=True)]


class ProgramChecker(ABC):
    syntax: ClassVar[Syntax]
    float_rounding: ClassVar[float]

    def __init__(self, options: ProgramOptions, server: ForkServer) -> None:
        self.options = options
        self.server = server
        self.tolerance = Tolerance(options.tolerance, self.float_rounding)

    @abstractmethod
    def run(self, code: str, query: str, timeout: float) -> Outcome:
        """Load the code in a fresh fork, and run the query."""

    @staticmethod
    @abstractmethod
    def tape_of(code: str, query: str) -> Tape:
        """The arithmetic of a plain program, whose comments are blanked out."""

    def check(self, task: Task, completion: str) -> Verdict:
        parts = template.parse(completion)
        status, message, result, computed, is_guess = self.judge(task, parts)
        words = len(parts.reasoning.split())
        details = {"result": result and result[:MAX_MESSAGE], "reasoning_words": words, "computed": computed}
        message = shorten(message[: 4 * MAX_MESSAGE], MAX_MESSAGE, placeholder=" ...") if message else ""
        reward = getattr(self.options.rewards, status)
        if status == "correct" and computed is False:
            reward += self.options.uncomputed_reward
        if is_guess:
            reward += self.options.guess_reward
        return Verdict(status, reward, status == "correct", message, details)

    def judge(self, task: Task, parts: template.Parts) -> Finding:
        answer = answer_of(task)
        if refusal := refuse(parts.code, parts.query):
            return refusal
        before = self.server.seconds_used
        outcome = self.run(parts.code, parts.query, self.options.timeout)
        if outcome.kind != "value":
            return without_value(outcome)
        if not self._is_right(task, outcome.text, answer):
            what = "a number" if parse_number(outcome.text) is None else "the answer"
            message = f"The result, {outcome.text[:80]}, is not {what}."
            return Finding("wrong", message, outcome.text, is_guess=self._is_guess(task, parts, outcome))
        return self._examine(task, parts, outcome, answer, self.server.seconds_used - before)

    def close(self) -> None:
        self.server.close()

    def _is_right(self, task: Task, result: str, answer: Fraction) -> bool:
        if self.tolerance.accepts(result, answer):
            return True
        if (value := parse_number(result)) is None or not rounds_to(value, answer, asked=True):
            return False
        if readings := readings_of(task):  # The formula knows whether the answer was rounded.
            return value_of(readings[0]) != answer
        return rounds_to(value, answer, asked=bool(ASKS_TO_ROUND.search(question_of(task))))

    def _is_guess(self, task: Task, parts: template.Parts, outcome: Outcome) -> bool:
        """Whether a wrong result is no attempt: it is no number, or the program does nothing with the question's."""
        if (result := _as_float(outcome)) is None:
            return True
        source = self.syntax.without_comments(BETWEEN.join((parts.code, parts.query)))
        written = [key(literal.value) for literal in self.syntax.literals(source)]
        numbers = numbers_of(question_of(task))
        return written == [key(result)] or (bool(numbers.stated) and numbers.own.isdisjoint(written))

    def _examine(
        self, task: Task, parts: template.Parts, outcome: Outcome, answer: Fraction, seconds: float
    ) -> Finding:
        """How a right result came about."""
        question, result = question_of(task)[:MAX_QUESTION], _as_float(outcome) or 0.0
        source = BETWEEN.join((parts.code, parts.query))
        # A changed number can make a loop endless, so the runs have a limit each, and each test has one in all.
        rerun = partial(self._rerun, min(0.25 + 4 * seconds, 2 * self.options.timeout))
        numbers, doubt = numbers_of(question), None
        if numbers.stated:
            bare = self.syntax.without_comments(source)
            code, _, query = bare.partition(BETWEEN)
            tape = plain_tape(self.tape_of, code, query, result)
            variants = tape or Reruns(source, self.syntax, rerun, self._deadline())
            slack = float(last_place(answer) or 0) / 2 if parse_number(outcome.text) == answer else 0
            try:
                doubt = Inquiry(variants, result, numbers, bare, self.syntax).doubt(readings_of(task), slack)
            except Undecided:
                doubt = UNDECIDED
            if doubt is None:
                return Finding("correct", result=outcome.text, computed=True)
        is_late = self._deadline()
        trial = Trial(source, result, question, self.syntax, lambda changed: None if is_late() else rerun(changed))
        if evidence := trial.evidence():
            return Finding("hardcoded", f"{evidence} {ADVICE}", outcome.text, computed=False)
        if doubt:
            return Finding("correct", f"{doubt} {ADVICE}", outcome.text, computed=False)
        return Finding("correct", result=outcome.text)

    def _rerun(self, timeout: float, source: str) -> float | None:
        code, _, query = source.partition(BETWEEN)
        return _as_float(self.run(code, query, timeout))

    def _deadline(self) -> Callable[[], bool]:
        """Tells when a test that starts now has had its time."""
        last_start = self.server.seconds_used + 2 * self.options.timeout
        return lambda: self.server.seconds_used > last_start


def refuse(code: str, query: str) -> Finding | None:
    """The finding for a completion that is not worth a run."""
    if not code:
        return Finding("error", "There is no program. Put it between <code> and </code>.")
    if not query:
        return Finding("error", "There is no query. Put it between <query> and </query>.")
    if len(code) + len(query) > MAX_PROGRAM:
        return Finding("error", f"The program is longer than {MAX_PROGRAM:,} characters.")
    if "\0" in code or "\0" in query:
        return Finding("error", "The program holds a null character.")
    return None


def without_value(outcome: Outcome) -> Finding:
    match outcome.kind:
        case "true":
            return Finding("no_output", "The query has no variable for the result.")
        case "false":
            return Finding("no_output", "The query failed.")
        case "timeout" | "no_output":
            return Finding(*outcome)
    return Finding("error", outcome.text)


def _as_float(outcome: Outcome) -> float | None:
    """Bounded, so that a huge integer still counts as a changed result."""
    number = parse_number(outcome.text) if outcome.kind == "value" else None
    return None if number is None else float(max(-LARGEST, min(number, LARGEST)))
