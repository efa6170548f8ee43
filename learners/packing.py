"""Packs examples into one row that holds each distinct prefix once.

The row is the examples' prefix tree in depth-first order. A token's position is its depth, and it attends to its
ancestors and itself. So a group's prompt is computed once, and so is whatever its completions have in common.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from learners.batches import Example, shared_length


@dataclass(frozen=True)
class Packed:
    """N counts the tree's nodes, E its distinct predictions, and T the completion tokens of all examples in turn."""

    token_ids_N: Tensor
    positions_N: Tensor
    subtree_ends_N: Tensor
    """Node j is an ancestor of node i, or i itself, when j <= i < subtree_ends[j]."""
    nodes_E: Tensor
    targets_E: Tensor
    predictions_T: Tensor
    examples_T: Tensor


def pack(examples: Sequence[Example], device: torch.device) -> Packed:
    rows = [example.input_ids for example in examples]
    token_ids: list[int] = []
    positions: list[int] = []
    ends: list[int] = []
    path: list[int] = []
    previous: list[int] = []
    predictions: dict[tuple[int, int], int] = {}
    by_example: list[list[int]] = [[] for _ in examples]

    for index in sorted(range(len(rows)), key=rows.__getitem__):
        row, example = rows[index], examples[index]
        shared = shared_length(previous, row)
        for node in path[shared:]:
            ends[node] = len(token_ids)
        path[shared:] = range(len(token_ids), len(token_ids) + len(row) - shared)
        token_ids += row[shared:]
        positions += range(shared, len(row))
        ends += [0] * (len(row) - shared)
        edges = zip(path[len(example.prompt_ids) - 1 :], example.completion_ids, strict=True)
        by_example[index] = [predictions.setdefault(edge, len(predictions)) for edge in edges]
        previous = row
    for node in path:
        ends[node] = len(token_ids)

    columns = (
        token_ids,
        positions,
        ends,
        [node for node, _ in predictions],
        [target for _, target in predictions],
        [prediction for own in by_example for prediction in own],
        [index for index, own in enumerate(by_example) for _ in own],
    )
    return Packed(*(torch.tensor(column, dtype=torch.long, device=device) for column in columns))
