"""The values that pass between engines, verifiers and the learner."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

FAULT = "fault"


class Message(TypedDict):
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Task:
    """A problem to solve. Every value in it is plain JSON, so that checkpoints can hold it."""

    id: str
    prompt: str = ""
    """The problem in words."""
    fields: dict[str, Any] = field(default_factory=dict)
    """What the language's checker needs, such as `answer`, or `config`, `variables` and `reference`."""
    solution: str | None = None
    """A right completion, for SFT and for examples in prompts."""
    broken: str | None = None
    """Set on a repair task: the completion to mend."""
    feedback: str | None = None
    """The checker's message about `broken`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a checker found. The status `FAULT` means that it found nothing, and then `reward` is None."""

    status: str
    reward: float | None
    passed: bool = False
    """Whether the completion solves its task, as counted by pass@k."""
    message: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Sample:
    """One completion. Its token ids go to the loss unchanged; its text is for checkers and people."""

    token_ids: list[int]
    logprobs: list[float]
    finish_reason: Literal["stop", "length"]
    weight_version: int
    """The oldest version that produced any of its tokens."""
    text: str = ""
    verdict: Verdict | None = None
    reward: float | None = None
    """The verdict's reward with the language's extra terms. None until checked, and after a fault."""


@dataclass(slots=True)
class Group:
    """The samples drawn for one task."""

    task: Task
    prompt_ids: list[int]
    samples: list[Sample]
