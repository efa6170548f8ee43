"""What a recipe can set for Prolog and Lisp, under `language.options`."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from verigrad.languages.base import LanguageOptions
from verigrad.strict import StrictModel

PAPER_REWARDS = {"hardcoded": -1.0, "wrong": -1.0, "error": -0.5, "timeout": -0.1, "no_output": -0.1, "correct": 1.0}
PAPER_TERMS = {
    "uncomputed_reward": 0.0,
    "guess_reward": 0.0,
    "tag_reward": 0.125,
    "template_reward": 0.5,
    "query_in_code_reward": -0.5,
}


class StatusRewards(StrictModel):
    """The reward for each status. The gaps are wider than all format terms together, which thus only break ties."""

    hardcoded: float = -0.75
    wrong: float = -1.0
    error: float = -1.5
    timeout: float = -1.5
    no_output: float = -1.5
    correct: float = 1.0


class ProgramOptions(LanguageOptions):
    rule: Literal["computed", "paper"] = "computed"
    """Chooses the defaults of the rewards. `paper` pays any `correct` result in full, and giving up above trying."""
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
    uncomputed_reward: float = -0.75
    """Added for a `correct` result that the program does not compute from the problem."""
    guess_reward: float = -0.25
    """Added for a `wrong` result that is no number, or comes from no work on the problem's numbers."""
    tag_reward: float = 0.02
    """Added for each of the six tags that is in place."""
    template_reward: float = 0.05
    """Added for a completion that is the whole template and nothing else."""
    query_in_code_reward: float = -0.05
    """Added for a query inside the code block."""
    length_reward: float = 0.0
    """Added for a fully paid answer whose reasoning has a length in `reasoning_words`. The paper uses 1."""
    reasoning_words: tuple[int, int] = (90, 130)
    """The fewest and the most words that earn `length_reward`."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_rule(cls, options: Any) -> Any:
        if not isinstance(options, dict) or options.get("rule") != "paper":
            return options
        rewards = options.get("rewards", {})
        return PAPER_TERMS | options | {"rewards": PAPER_REWARDS | rewards if isinstance(rewards, dict) else rewards}

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if not 0 <= self.reasoning_words[0] <= self.reasoning_words[1]:
            raise ValueError("reasoning_words must be [fewest, most], such as [90, 130]")
        return self
