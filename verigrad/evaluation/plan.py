"""What an evaluation samples."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from verigrad.strict import StrictModel


class EvalPlan(StrictModel):
    samples: int = Field(1, ge=1, le=1024)
    """Completions drawn for each task. Above 1, best of n is reported too."""
    temperature: float = Field(1.0, ge=0)
    """For those completions, and for corrections."""
    max_tokens: int = Field(1024, ge=1)
    """The longest completion."""
    k: list[PositiveInt] = Field(default_factory=list)
    """Report pass@k for each of these, besides pass@1."""
    greedy: bool = False
    """Also draw one completion at temperature 0, and report it alone and in union with the samples."""
    corrections: int = Field(0, ge=0, le=16)
    """Rounds in which a failed answer, the greedy one if drawn, goes back to the model with the checker's message."""
    shots: int = Field(0, ge=0)
    """Worked examples in the prompt."""

    @model_validator(mode="after")
    def _enough_samples(self) -> Self:
        if max(self.k, default=1) > self.samples:
            raise ValueError(f"pass@{max(self.k)} needs samples={max(self.k)} or more, not {self.samples}")
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("samples at temperature 0 are all the same: raise temperature, or set samples=1")
        return self
