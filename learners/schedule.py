"""The learning rate, as a function of the step alone, so that it needs no state."""

import math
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
