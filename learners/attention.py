"""Attention over a packed prefix tree, which never computes the blocks that its mask would hide.

In depth-first order, a run of queries can see only itself and the ancestors of its first token. So each run gets one
small dense attention call, and the cost grows with tokens times depth instead of tokens squared.
"""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface

from learners.packing import Packed

IMPLEMENTATION = "verigrad_tree"
QUERY_BLOCK = {"cpu": 128, "cuda": 512}


@dataclass(frozen=True)
class Blocks:
    keys: Tensor
    """The nodes that each block of queries may see, block after block."""
    masks: list[Tensor]
    """For each block, 0 where a query sees a key and minus infinity elsewhere."""


class TreeLayout:
    """The blocks of one packed row, worked out once for all layers with the same sliding window."""

    def __init__(self, packed: Packed) -> None:
        self._packed = packed
        self._blocks: dict[int | None, Blocks] = {}

    def blocks(self, window: int | None, dtype: torch.dtype) -> Blocks:
        if window not in self._blocks:
            ends, positions = self._packed.subtree_ends_N, self._packed.positions_N
            nodes = torch.arange(len(ends), device=ends.device)
            all_keys, masks = [], []
            for queries in nodes.split(QUERY_BLOCK[ends.device.type]):
                keys = nodes[(nodes <= queries[-1]) & (ends > queries[0])]
                visible = (keys <= queries[:, None]) & (queries[:, None] < ends[keys])
                if window is not None:
                    visible &= positions[queries, None] - positions[keys] < window
                needed = visible.any(0)
                all_keys.append(keys[needed])
                masks.append(torch.where(visible[:, needed], 0.0, -torch.inf).to(dtype))
            self._blocks[window] = Blocks(torch.cat(all_keys), masks)
        return self._blocks[window]


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scaling: float) -> Tensor:
    """`query` is [key heads, query heads for each, queries, width]; the others are [key heads, keys, width]."""
    if query.device.type == "cpu" and query.dtype == torch.bfloat16:
        # PyTorch's fused CPU kernel is several times slower in bfloat16 than its matrix products are.
        scores = ((query * scaling).flatten(1, 2) @ key.mT).unflatten(1, query.shape[1:3]) + mask
        return (scores.softmax(-1).flatten(1, 2) @ value).unflatten(1, query.shape[1:3])
    key, value = (states[:, None].expand(-1, query.shape[1], -1, -1) for states in (key, value))
    return F.scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=scaling)


def tree_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    tree: TreeLayout,
    scaling: float,
    sliding_window: int | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """transformers' attention interface. Inputs are [1, heads, nodes, width]; `s_aux` holds attention sinks."""
    blocks = tree.blocks(sliding_window, query.dtype)
    key_heads, sharing = key.shape[1], query.shape[1] // key.shape[1]
    query_counts, key_counts = zip(*(mask.shape for mask in blocks.masks), strict=True)
    # Key heads take the place of the batch, so that the query heads that share one need no copy of it.
    queries = query[0].unflatten(0, (key_heads, sharing)).split(query_counts, dim=2)
    keys, values = (states[0].index_select(1, blocks.keys).split(key_counts, dim=1) for states in (key, value))
    outputs = []
    for block_query, block_key, block_value, mask in zip(queries, keys, values, blocks.masks, strict=True):
        if s_aux is not None:  # a sink is one more key, with a learnt score and no value
            block_key, block_value = (F.pad(states, (0, 0, 0, 1)) for states in (block_key, block_value))
            sinks = s_aux.view(key_heads, sharing, 1, 1).expand(-1, -1, len(mask), 1).to(mask.dtype)
            mask = torch.cat([mask.expand(key_heads, sharing, -1, -1), sinks], dim=-1)
        outputs.append(_attend(block_query, block_key, block_value, mask, scaling).permute(2, 0, 1, 3))
    return torch.cat(outputs).flatten(1, 2)[None], None


AttentionInterface.register(IMPLEMENTATION, tree_attention)
