"""What a recipe can set for Prolog and Lisp, under `language.options`."""

from typing import Self

from pydantic import Field, model_validator

from verigrad.languages.base import LanguageOptions
from verigrad.strict import StrictModel


class StatusRewards(StrictModel):
    """The reward for each status. With a weak model, make giving up pay no more than `wrong`."""

    hardcoded: float = -1.0
    wrong: float = -1.0
    error: float = -0.5
    timeout: float = -0.1
    no_output: float = -0.1
    correct: float = 1.0


class ProgramOptions(LanguageOptions):
    timeout: float = Field(5.0, gt=0)
    """Seconds that one run may compute or sleep. Waiting for a core does not count."""
    memory_mb: int = Field(512, ge=256)
    """The memory of one program."""
    interpreter: str | None = None
    """The interpreter's path. By default it is looked for on PATH, then in the Python environment's `checkers/bin`."""
    tolerance: float = Field(1e-6, ge=0, lt=1)
    """The relative error allowed in a result that is not an integer."""
    rewards: StatusRewards = StatusRewards()
    """The reward for each status."""
    tag_reward: float = 0.125
    """Added for each of the six tags that is in place."""
    template_reward: float = 0.5
    """Added for a completion that is the whole template and nothing else."""
    query_in_code_reward: float = -0.5
    """Added for a query inside the code block."""
    length_reward: float = 0.0
    """Added for a correct answer whose reasoning has a length in `reasoning_words`. The paper uses 1."""
    reasoning_words: tuple[int, int] = (90, 130)
    """The fewest and the most words that earn `length_reward`."""

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if not 0 <= self.reasoning_words[0] <= self.reasoning_words[1]:
            raise ValueError("reasoning_words must be [fewest, most], such as [90, 130]")
        return self
