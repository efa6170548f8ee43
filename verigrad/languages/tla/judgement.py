"""What was found of one module, before it is turned into a reward."""

from dataclasses import dataclass, field
from typing import Any

from verigrad.languages.tla import payment
from verigrad.languages.tla.model import Model, Run


@dataclass
class Judgement:
    status: str
    run: Run
    model: Model | None = None
    details: dict[str, Any] = field(default_factory=dict)
    limits: list[tuple[str, str]] = field(default_factory=list)
    """Tiers that it is paid at most as, each with its reason."""
    agreement: float = 0.0
    """How near it came to its reference, where that earns something."""
    notes: list[str] = field(default_factory=list)

    @property
    def paid_as(self) -> str:
        ceiling = "diamond" if self.run["outcome"] == "success" else self.status
        return payment.lowest(ceiling, *(tier for tier, _ in self.limits))

    @property
    def message(self) -> str:
        reasons = [reason for tier, reason in self.limits if tier == self.paid_as and reason]
        if self.run["outcome"] != "success":
            reasons.insert(0, self.run["message"])
        lines = reasons or [f"TLC found no error in {self.run['distinct_states']} states."]
        return "\n".join(filter(None, dict.fromkeys(lines + self.notes)))


def rejected(message: str) -> Judgement:
    return Judgement("bronze", Run(outcome="parse error", message=message, distinct_states=None))
