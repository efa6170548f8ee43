"""Checks Prolog programs: word problems as any language does, and predicates by their hidden queries."""

import re

from verigrad.errors import UserError
from verigrad.languages.programs import interpreter
from verigrad.languages.programs.checker import Finding, ProgramChecker, refuse, without_value
from verigrad.languages.programs.interpreter import Outcome
from verigrad.languages.programs.template import Parts
from verigrad.languages.prolog.plain import tape_of
from verigrad.languages.prolog.queries import HiddenQuery, hidden_queries, same_term
from verigrad.languages.prolog.syntax import SYNTAX
from verigrad.records import Task

DEFINES_HOLDS = re.compile(r"(?:^|\.\s)\s*holds\(", re.MULTILINE)


class PrologChecker(ProgramChecker):
    syntax = SYNTAX
    tape_of = staticmethod(tape_of)
    float_rounding = 1e-12

    def run(self, code: str, query: str, timeout: float) -> Outcome:
        return interpreter.run(self.server, ("run", code, query, ""), timeout)

    def judge(self, task: Task, parts: Parts) -> Finding:
        if not (queries := hidden_queries(task)):
            return super().judge(task, parts)
        for number, hidden in enumerate(queries, 1):
            if finding := refuse(parts.code, hidden.query) or self._fault_in(task, parts.code, hidden, number):
                return finding
        return Finding("correct")

    def _fault_in(self, task: Task, code: str, hidden: HiddenQuery, number: int) -> Finding | None:
        """Messages go back to the model in repairs, so they show nothing that could hold the query."""
        outcome = self.run(code, hidden.query, self.options.timeout)
        if outcome.kind == "error":
            unknown = re.search(r"Unknown procedure: \w+/\d+", outcome.text)
            return Finding("error", f"Hidden query {number} raised an error. {unknown[0] if unknown else ''}")
        if outcome.kind not in ("value", "true", "false"):
            status, message, *_ = without_value(outcome)
            return Finding(status, message if outcome.kind == "load_error" else f"Hidden query {number}: {message}")
        if self._accepts(task, hidden, outcome.text if outcome.kind == "value" else outcome.kind):
            return None
        return Finding("wrong", f"Hidden query {number} gave a wrong result.")

    def _accepts(self, task: Task, hidden: HiddenQuery, result: str) -> bool:
        """The answer or the property goes to a fork of its own, which never loads the program."""
        if hidden.property is None:
            request = ("read", "", "", hidden.answer or "")
        elif DEFINES_HOLDS.search(hidden.property):
            request = ("holds", hidden.property, "", result)
        else:
            request = ("satisfies", hidden.property, hidden.query, result)
        outcome = interpreter.run(self.server, request, self.options.timeout)
        if outcome.kind == "load_error" or (hidden.property is None and outcome.kind != "value"):
            raise UserError(f"In the task {task.id}, mend the answer or property of {hidden.query}: {outcome.text}")
        return outcome.kind == "true" if hidden.property else same_term(result, outcome.text, self.tolerance)
