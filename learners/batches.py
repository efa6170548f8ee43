"""What the learner trains on, and how a batch is cut into micro-batches. Imports no PyTorch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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


class _Cost(NamedTuple):
    """A unit's tokens, at most."""

    alone: int
    """When it opens a micro-batch."""
    added: dict[int, int]
    """When it follows the unit before it: for each distinct row, what that adds unless it is there already."""


def _costs(units: Sequence[Unit]) -> list[_Cost]:
    costs, previous, numbers = [], list[int](), dict[tuple[int, ...], int]()
    for unit in units:
        rows, added = [example.input_ids for example in unit], dict[int, int]()
        for before, row in zip([previous, *rows], rows, strict=False):
            added.setdefault(numbers.setdefault(tuple(row), len(numbers)), len(row) - shared_length(before, row))
        costs.append(_Cost(sum(added.values()) + shared_length(previous, rows[0]), added))
        previous = rows[0]
    return costs


def _cuts(costs: Sequence[_Cost], budget: int) -> list[int]:
    """Where each micro-batch starts, when each is filled up to the budget. DPO's pairs repeat their rows, for free."""
    starts, used, present = list[int](), 0, set[int]()
    for index, cost in enumerate(costs):
        following = sum(tokens for row, tokens in cost.added.items() if row not in present)
        if starts and (used + following <= budget or not following):
            used += following
        else:
            starts.append(index)
            used, present = cost.alone, set()
        present.update(cost.added)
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
