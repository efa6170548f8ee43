"""Prompts and rewards for languages whose completions are reasoning, code and a query."""

from abc import abstractmethod
from fractions import Fraction
from pathlib import Path
from typing import ClassVar

from verigrad.errors import CheckerFault, UserError
from verigrad.languages.base import Language
from verigrad.languages.programs import cheats, template
from verigrad.languages.programs.checker import ProgramChecker, answer_of, question_of, readings_of
from verigrad.languages.programs.formula import Term
from verigrad.languages.programs.interpreter import ask_interpreter, find_interpreter
from verigrad.languages.programs.options import ProgramOptions, StatusRewards
from verigrad.languages.programs.question import Numbers, numbers_of
from verigrad.records import Message, Task, Verdict
from verigrad.sandbox import ForkServer, Policy, require_isolation


class ProgramLanguage(Language):
    statuses = tuple(StatusRewards.model_fields)
    Options = ProgramOptions
    options: ProgramOptions
    cheat_tolerance = 0.1

    program: ClassVar[str]
    packages: ClassVar[str]
    """How to install the program."""
    checker: ClassVar[type[ProgramChecker]]

    @abstractmethod
    def server(self, interpreter: Path) -> tuple[list[str], Policy]:
        """The command line of the fork server, and what it may use."""

    def messages(self, task: Task) -> list[Message]:
        user = task.prompt or question_of(task)
        if task.broken is not None:
            user += f"\n\nThis attempt failed:\n{task.broken.strip()}\n\nChecker: {task.feedback or 'Not correct.'}"
            user += "\nWrite a corrected one."
        return self.chat(user)

    def validate(self, task: Task) -> None:
        answer_of(task)
        readings_of(task)

    def prepare(self) -> dict[str, str]:
        return self.local_tools()

    def local_tools(self) -> dict[str, str]:
        # Each machine looks for its own interpreter, since a cluster's nodes need not keep it in one place.
        return {self.program: ask_interpreter(self._interpreter(), "--version")}

    def start_checker(self) -> ProgramChecker:
        interpreter = self._interpreter()
        try:
            return self.checker(self.options, ForkServer(*self.server(interpreter)))
        except CheckerFault as fault:
            raise UserError(
                f"{interpreter} does not start in the sandbox. Try another build ({self.packages}). {fault}"
            ) from fault

    def pays_in_full(self, verdict: Verdict) -> bool:
        return verdict.passed and (verdict.details.get("computed") is not False or self.options.uncomputed_reward >= 0)

    def reward(self, task: Task, completion: str, verdict: Verdict) -> float | None:
        if verdict.reward is None:
            return None
        options, parts = self.options, template.parse(completion)
        fewest, most = options.reasoning_words
        fits = fewest <= len(parts.reasoning.split()) <= most
        return (
            verdict.reward
            + options.tag_reward * template.tags_in_place(completion)
            + options.template_reward * template.follows_template(completion)
            + options.query_in_code_reward * self.has_query_in_code(parts)
            + options.length_reward * (fits and self.pays_in_full(verdict))
        )

    def cheats(self, task: Task) -> dict[str, str]:
        problem = self._problem(task)
        return cheats.giving_up(self.name) | (cheats.shortcuts(self.name, *problem) if problem else {})

    def failed_attempt(self, task: Task) -> str | None:
        problem = self._problem(task)
        return cheats.mistaken(self.name, *problem) if problem else None

    def has_query_in_code(self, parts: template.Parts) -> bool:
        return parts.query_in_code

    def _problem(self, task: Task) -> tuple[Fraction, Numbers, Term | None] | None:
        """None for a task that is no word problem."""
        if task.fields.get("answer") in (None, ""):
            return None
        return answer_of(task), numbers_of(question_of(task)), next(iter(readings_of(task)), None)

    def _interpreter(self) -> Path:
        require_isolation()
        return find_interpreter(self.program, self.options.interpreter, self.packages)
