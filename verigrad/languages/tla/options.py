"""What a recipe and a task can set."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from verigrad.errors import UserError
from verigrad.languages.base import LanguageOptions
from verigrad.languages.tla.payment import TierRewards
from verigrad.records import Task

MAX_CHARACTERS = 1_000_000
FILE_SECONDS = 300.0
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]{1,200}$", strip_whitespace=True)]
Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]


class TlaOptions(LanguageOptions):
    rule: Literal["meaning", "tiers", "paper"] = "meaning"
    """What passes. `meaning`: a module that behaves as its task's reference does. `tiers`: any Diamond module, unless
    the task has both `variables` and a `reference`. `paper`: any that meets TLA-Prover's published test."""
    rewards: TierRewards = TierRewards()
    """What `silver`, `gold` and `diamond` are worth above Bronze."""
    jar: str | None = None
    """The path of your own tla2tools.jar. The default is VERIGRAD_TLC_JAR, then the pinned release."""
    max_mutants: int = Field(20, ge=1)
    """How many mutants of the behaviour a module's invariants get to kill one."""
    all_mutants: bool = False
    """Go on after the first kill, and report the kill rate and the mutants that survived."""
    allow_deadlock: bool = False
    """Let a behaviour end, whatever its configuration says, as TLC's `-deadlock` does."""
    heap_mb: int = Field(1024, ge=128)
    """TLC's memory."""


def _blank_is_none(value: Any) -> Any:
    return (value.strip() and value if isinstance(value, str) else value) or None


Optional = BeforeValidator(_blank_is_none)


class Files(BaseModel):
    """What goes with a module."""

    model_config = ConfigDict(frozen=True)

    config: Annotated[Text | None, Optional] = None
    modules: Annotated[dict[Name, Text] | None, Optional] = None


class Fields(Files):
    """A task's fields. Others are ignored."""

    variables: Annotated[list[Name] | None, Optional] = None
    reference: Annotated[Text | None, Optional] = None
    reference_files: Files | None = None
    """The reference is a user's own file, with these in place of the task's."""
    trusted: bool = False
    """The completion is a user's own file: it is read as it is, and may extend any module."""

    def is_compared(self, rule: str) -> bool:
        return bool(self.reference or self.reference_files) and (
            rule == "meaning" or (rule == "tiers" and bool(self.variables))
        )


def fields(task: Task) -> Fields:
    try:
        return Fields.model_validate(task.fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            f"The field `{first['loc'][0]}` of task {task.id} is wrong: {first['msg']}. `config` and `reference` are "
            "text, `variables` is a list of names, and `modules` maps module names to their text."
        ) from None
