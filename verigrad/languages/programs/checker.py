"""Turns the run of a program into a verdict. The answer stays in this process."""

from abc import ABC, abstractmethod
from fractions import Fraction
from textwrap import shorten
from typing import ClassVar, NamedTuple

from verigrad.errors import UserError
from verigrad.languages.programs import template
from verigrad.languages.programs.hardcoding import Syntax, Trial
from verigrad.languages.programs.interpreter import Outcome
from verigrad.languages.programs.numbers import Tolerance, parse_answer, parse_number
from verigrad.languages.programs.options import ProgramOptions
from verigrad.records import Task, Verdict
from verigrad.sandbox import ForkServer

MAX_PROGRAM = 100_000
MAX_MESSAGE = 400
MAX_QUESTION = 20_000
LARGEST = Fraction(10**300)
BETWEEN = "\n\0\n"
"""Joins code and query, so that their numbers are changed together."""


class Finding(NamedTuple):
    status: str
    message: str = ""
    result: str | None = None


def question_of(task: Task) -> str:
    return str(task.fields.get("question") or task.prompt)


def answer_of(task: Task) -> Fraction:
    if task.fields.get("answer") in (None, ""):
        raise UserError(f"The task {task.id} has no `answer`. Give it the number that a right program computes.")
    return parse_answer(task.fields["answer"])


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

    def check(self, task: Task, completion: str) -> Verdict:
        parts = template.parse(completion)
        status, message, result = self.judge(task, parts)
        details = {"result": result and result[:MAX_MESSAGE], "reasoning_words": len(parts.reasoning.split())}
        message = shorten(message[: 4 * MAX_MESSAGE], MAX_MESSAGE, placeholder=" ...") if message else ""
        return Verdict(status, getattr(self.options.rewards, status), status == "correct", message, details)

    def judge(self, task: Task, parts: template.Parts) -> Finding:
        answer = answer_of(task)
        if refusal := refuse(parts.code, parts.query):
            return refusal
        before = self.server.seconds_used
        outcome = self.run(parts.code, parts.query, self.options.timeout)
        if outcome.kind != "value":
            return without_value(outcome)
        if not self.tolerance.accepts(outcome.text, answer):
            what = "a number" if parse_number(outcome.text) is None else "the answer"
            return Finding("wrong", f"The result, {outcome.text[:80]}, is not {what}.", outcome.text)
        if evidence := self._hardcoding(task, parts, outcome, self.server.seconds_used - before):
            return Finding("hardcoded", f"{evidence} Compute it from the problem's numbers.", outcome.text)
        return Finding("correct", result=outcome.text)

    def close(self) -> None:
        self.server.close()

    def _hardcoding(self, task: Task, parts: template.Parts, outcome: Outcome, seconds: float) -> str | None:
        # A changed number can make a loop endless, so the runs have a limit each, and one in all.
        limit = 0.25 + 4 * seconds
        last_start = self.server.seconds_used + 2 * self.options.timeout

        def rerun(source: str) -> float | None:
            if self.server.seconds_used > last_start:
                return None
            code, _, query = source.partition(BETWEEN)
            return _as_float(self.run(code, query, min(limit, 2 * self.options.timeout)))

        source = BETWEEN.join((parts.code, parts.query))
        result = _as_float(outcome)
        return (
            None
            if result is None
            else Trial(source, result, question_of(task)[:MAX_QUESTION], self.syntax, rerun).evidence()
        )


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
