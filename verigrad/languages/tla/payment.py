"""Turns what the checkers found into a reward."""

from typing import Self

from pydantic import model_validator

from verigrad.strict import StrictModel

TIERS = ("bronze", "silver", "gold", "diamond")
NEAREST_MISS = 0.95
"""How much of the way from Silver to Gold a wrong behaviour can earn."""


class TierRewards(StrictModel):
    """What each tier is worth above Bronze."""

    silver: float = 0.1
    gold: float = 0.4
    diamond: float = 1.0

    @model_validator(mode="after")
    def _rise(self) -> Self:
        if not 0 <= self.silver <= self.gold <= self.diamond:
            raise ValueError("no tier may be worth less than the one below it: 0 <= silver <= gold <= diamond")
        return self

    def between(self, start: str, paid_as: str) -> float:
        """Steps up add, and a step down costs the same. A completion written from scratch starts at Bronze."""
        worth = dict(zip(TIERS, (0.0, self.silver, self.gold, self.diamond), strict=True))
        return round(worth[paid_as] - worth[start], 6)

    def for_nearness(self, start: float, agreement: float) -> float:
        """What a module that is paid as Silver earns on top. A repair earns only for coming nearer than its start."""
        return round(max(agreement - start, 0.0) * NEAREST_MISS * (self.gold - self.silver), 6)


def lowest(*tiers: str) -> str:
    return min(tiers, key=TIERS.index)
