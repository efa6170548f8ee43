"""What is said to a model, and what comes back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.records import Message, Task


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    finish_reason: str
    """`stop` or `length`. Or `error`, with the cause as the text, where this prompt got no answer: that is a fault."""
    tokens: int | None = field(default=None, compare=False)
    """None where the sampler does not say."""
    prompt_tokens: int | None = field(default=None, compare=False)


class Sampler(Protocol):
    def sample(
        self, chats: Sequence[list[Message]], n: int, temperature: float, max_tokens: int
    ) -> list[list[Completion]]:
        """`n` completions for each chat, in order. Temperature 0 is greedy."""


def pick_examples(tasks: Iterable[Task], shots: int) -> list[Task]:
    """The first tasks that can serve as worked examples. Give it training tasks only."""
    examples = list(islice((task for task in tasks if task.solution and task.broken is None), shots))
    if len(examples) < shots:
        raise UserError(
            f"A {shots}-shot prompt needs {shots} training tasks with solutions, but there are {len(examples)}. "
            "Lower `shots`, or name a source of examples that has solutions."
        )
    return examples


def build_chat(language: Language, task: Task, examples: Sequence[Task] = ()) -> list[Message]:
    """The task's chat, with each example as an earlier exchange. A task is never shown its own solution."""
    *instructions, request = language.messages(task)
    shown: list[Message] = []
    for example in examples:
        if example.solution and example.prompt != task.prompt:
            shown += [language.messages(example)[-1], Message(role="assistant", content=example.solution)]
    return [*instructions, *shown, request]
