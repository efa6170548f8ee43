"""The learning rate, as a function of the step and of the rates that the stage has had."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verigrad.settings import StageSettings


def learning_rate(stage: "StageSettings", steps_done: int) -> float:
    warmup = math.ceil(stage.warmup_share * stage.steps)
    if steps_done < warmup:
        return stage.learning_rate * (steps_done + 1) / warmup
    share = (steps_done - warmup) / (stage.steps - warmup)
    factors = {"constant": 1.0, "linear": 1 - share, "cosine": (1 + math.cos(math.pi * share)) / 2}
    return stage.learning_rate * factors[stage.schedule]


def held_rate(stage: "StageSettings", earlier_rates: Iterable[float]) -> float | None:
    """The last rate, if the warm-up is over."""
    rates = list(earlier_rates)
    is_warm = rates and (math.isclose(max(rates), stage.learning_rate) or rates[-1] < max(rates))
    return rates[-1] if is_warm else None


def continued_rate(stage: "StageSettings", steps_done: int, held: float | None) -> float:
    """A stage that is made longer neither warms up again nor jumps: it holds its rate until the new curve is lower."""
    if held is None:
        return learning_rate(stage, steps_done)
    return held if steps_done < stage.warmup_share * stage.steps else min(held, learning_rate(stage, steps_done))
