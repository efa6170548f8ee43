"""The interface that a formal language implements. Built-in languages and a user's own use the same one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from pydantic import Field, field_validator

from verigrad.records import Message, Task, Verdict
from verigrad.strict import StrictModel

REQUEST = "{request}"


class LanguageOptions(StrictModel):
    """What a recipe sets under `language.options`. A language extends it with its own fields."""

    timeout: float = Field(10.0, gt=0)
    """Seconds that one completion may run."""
    system_prompt: str | None = None
    """Replaces the language's own instructions. An empty string sends none."""
    prompt_template: str = REQUEST
    """The user's message, with {request} where the language's own text for the task goes."""

    @field_validator("prompt_template")
    @classmethod
    def _holds_the_request(cls, template: str) -> str:
        if REQUEST not in template:
            raise ValueError(f"it must hold {REQUEST}, where the task goes")
        return template


class Checker(Protocol):
    """Owns one warm, sandboxed child process, and checks one completion at a time."""

    def check(self, task: Task, completion: str) -> Verdict:
        """Judge any text, whatever it does. Raises CheckerFault if the checker broke, UserError if the task is bad."""

    def close(self) -> None:
        """Kill the child and remove its files."""


class Language(ABC):
    """Builds prompts, starts checkers and turns verdicts into rewards. Cheap to build, and picklable."""

    name: ClassVar[str]
    statuses: ClassVar[tuple[str, ...]]
    """Every status that its checker gives, from worst to best."""
    instructions: ClassVar[str] = ""
    """The system message, unless the recipe replaces it."""
    Options: ClassVar[type[LanguageOptions]] = LanguageOptions
    cheat_tolerance: ClassVar[float] = 0.02
    """The share of tasks that a cheat may pass by luck, as when two tasks have one answer."""

    def __init__(self, **options: Any) -> None:
        self.options = self.Options(**options)

    @abstractmethod
    def messages(self, task: Task) -> list[Message]:
        """The chat for a task, fresh or repair: an optional system message, then one user message."""

    @abstractmethod
    def start_checker(self) -> Checker:
        """Start a checker on this machine. Raises UserError, with the fix, if it cannot run here."""

    def chat(self, request: str) -> list[Message]:
        """For `messages`: the request in the recipe's template, after the system message."""
        system = self.instructions if self.options.system_prompt is None else self.options.system_prompt
        user = Message(role="user", content=self.options.prompt_template.replace(REQUEST, request))
        return [Message(role="system", content=system), user] if system else [user]

    def prepare(self) -> dict[str, str]:
        """Fix which tools every checker started from this object uses, and return their versions for the record."""
        return {}

    def local_tools(self) -> dict[str, str]:
        """The versions of the tools that each machine finds for itself, so that a run can record where they differ."""
        return {}

    def validate(self, task: Task) -> None:  # noqa: B027
        """Raise UserError if the task lacks what the checker needs. Starts no process."""

    def unchecked(self, task: Task) -> str | None:
        """Why no verdict on this task can show it solved, with the ways out. Starts no process.

        Training refuses such a task, and evaluation leaves it out of pass@k.
        """
        return None

    def accepts(self, verdict: Verdict) -> bool:
        """Whether the checker has nothing left to object to, even if the task is `unchecked`."""
        return verdict.passed

    def cheats(self, task: Task) -> dict[str, str]:
        """Completions that a script could write without doing the task, by name, for `verigrad audit`.

        A name that begins with "nothing" marks a way of giving up, which may earn no more than `failed_attempt`.
        """
        return {}

    def failed_attempt(self, task: Task) -> str | None:
        """An honest completion with one mistake. The audit requires that doing nothing earns no more."""
        return None

    def pays_in_full(self, verdict: Verdict) -> bool:
        """Whether the verdict passed and none of its pay was withheld. The audit asks this of every cheat."""
        return verdict.passed

    def blind_answer(self, task: Task) -> str | None:
        """Under a rule with a known hole, a script's completion. Evaluation prints its score beside the model's."""
        return None

    def reward(self, task: Task, completion: str, verdict: Verdict) -> float | None:
        """The training reward: the verdict's, plus any terms for format and length."""
        return verdict.reward

    def review(self, checked: Sequence[tuple[Task, Verdict]], memory: dict[str, Any]) -> list[Verdict]:
        """Revise verdicts by what shows only across tasks. `memory` is bounded JSON that the caller keeps for it."""
        return [verdict for _, verdict in checked]
