"""Turns what the checkers found into a reward."""

WORTH = {"bronze": 0.0, "silver": 0.1, "gold": 0.4, "diamond": 1.0}


def reward(paid_as: str, start: str) -> float:
    """Steps up add, and a step down costs the same. A completion written from scratch starts at Bronze."""
    return round(WORTH[paid_as] - WORTH[start], 6)


def lowest(*tiers: str) -> str:
    return min(tiers, key=WORTH.__getitem__)
