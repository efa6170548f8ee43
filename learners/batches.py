"""What the learner trains on, and how a batch is cut into micro-batches. Imports no PyTorch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Example:
    prompt_ids: list[int]
    completion_ids: list[int]
    token_weight: float = 1.0
    """What each of its tokens counts in the whole batch's loss, so that no split of the batch changes the gradient."""
    advantage: float = 0.0
    engine_logprobs: list[float] | None = None

    @property
    def input_ids(self) -> list[int]:
        """The last token is only ever a target."""
        return self.prompt_ids + self.completion_ids[:-1]


Unit = Sequence[Example]
"""Examples that the loss must see together: one sample, or the two sides of a preference."""
MicroBatch = list[Example]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    length = min(len(first), len(second))
    differing = np.flatnonzero(np.asarray(first[:length]) != np.asarray(second[:length]))
    return int(differing[0]) if differing.size else length


def _costs(units: Sequence[Unit]) -> list[tuple[int, int]]:
    """Each unit's tokens, at most: when it opens a micro-batch, and when it follows the unit before it."""
    costs, previous = [], list[int]()
    for unit in units:
        rows = [example.input_ids for example in unit]
        alone = sum(len(row) - shared_length(before, row) for before, row in zip([[], *rows], rows, strict=False))
        costs.append((alone, alone - shared_length(previous, rows[0])))
        previous = rows[0]
    return costs


def _cuts(costs: Sequence[tuple[int, int]], budget: int) -> list[int]:
    """Where each micro-batch starts, when each is filled up to the budget."""
    starts, used = list[int](), 0
    for index, (alone, following) in enumerate(costs):
        if starts and (used + following <= budget or not following):
            used += following
        else:
            starts.append(index)
            used = alone
    return starts


def split_batch(units: Sequence[Unit], token_budget: int, ranks: int) -> list[list[MicroBatch]]:
    """Each rank's micro-batches: equally many, some maybe empty, balanced by tokens and within the budget."""
    ordered = sorted(units, key=lambda unit: unit[0].input_ids)  # neighbours share the longest prefixes
    costs = _costs(ordered)
    count = ranks * max(1, math.ceil(len(_cuts(costs, token_budget)) / ranks))
    low, high = 1, token_budget
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if len(_cuts(costs, middle)) <= count else (middle + 1, high)
    starts = _cuts(costs, high)
    bounds = zip(starts, [*starts[1:], len(ordered)], strict=False)
    batches = [[example for unit in ordered[start:end] for example in unit] for start, end in bounds]
    batches += [[] for _ in range(count - len(batches))]
    return [batches[rank::ranks] for rank in range(ranks)]
