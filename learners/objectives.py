"""Turns scored groups and solutions into weighted examples. Imports no PyTorch."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from learners.batches import Example, Unit
from verigrad.model_settings import LossSettings
from verigrad.records import Group, Sample

REWARD_TOLERANCE = 1e-6
"""Rewards this close are equal. Otherwise rounding noise, divided by its own spread, becomes an advantage."""


@dataclass(frozen=True)
class Sft:
    temperature = 1.0
    needs_reference = False


@dataclass(frozen=True)
class Dpo:
    beta: float
    sampled_at: float = 1.0
    """The temperature of the engine's log-probs. They are no part of the loss, but show whether it has the weights."""
    temperature = 1.0
    needs_reference = True


@dataclass(frozen=True)
class Grpo:
    loss: LossSettings
    temperature: float

    @property
    def needs_reference(self) -> bool:
        return self.loss.kl_weight > 0


Objective = Sft | Dpo | Grpo


def advantages(rewards: Sequence[float], *, scaled: bool = True) -> list[float]:
    if not rewards or max(rewards) - min(rewards) <= REWARD_TOLERANCE:
        return [0.0] * len(rewards)
    mean, spread = statistics.fmean(rewards), statistics.stdev(rewards) + 1e-4 if scaled else 1.0
    return [(reward - mean) / spread for reward in rewards]


def _scored(group: Group) -> list[tuple[Sample, float]]:
    return [(sample, sample.reward) for sample in group.samples if sample.reward is not None]


def has_signal(group: Group) -> bool:
    return any(advantages([reward for _, reward in _scored(group)]))


def grpo_units(groups: Sequence[Group], loss: LossSettings, max_tokens: int) -> list[Unit]:
    """The scored samples of the groups whose rewards differ. The loss is a mean over these alone."""
    chosen: list[tuple[Group, Sample, float]] = []
    for group in filter(has_signal, groups):
        samples, rewards = zip(*_scored(group), strict=True)
        own = advantages(rewards, scaled=loss.variant != "dr_grpo")
        chosen += [(group, sample, advantage) for sample, advantage in zip(samples, own, strict=True)]
    tokens = sum(len(sample.token_ids) for _, sample, _ in chosen)

    def token_weight(sample: Sample) -> float:
        if loss.variant in ("dapo", "cispo"):
            return 1 / tokens
        return 1 / (len(chosen) * (max_tokens if loss.variant == "dr_grpo" else len(sample.token_ids)))

    return [
        [Example(group.prompt_ids, sample.token_ids, token_weight(sample), advantage, sample.logprobs)]
        for group, sample, advantage in chosen
    ]


def dpo_units(groups: Sequence[Group]) -> list[Unit]:
    """Chosen, then rejected, for distinct completions whose rewards differ. Each group counts the same."""
    by_group = []
    for group in filter(has_signal, groups):
        distinct = {tuple(sample.token_ids): (sample, reward) for sample, reward in _scored(group)}.values()
        pairs = [
            (chosen, rejected)
            for (chosen, high), (rejected, low) in product(distinct, distinct)
            if high - low > REWARD_TOLERANCE
        ]
        by_group.append((group.prompt_ids, pairs))
    return [
        [Example(prompt_ids, side.token_ids, 1 / (len(by_group) * len(pairs)), 0.0, side.logprobs) for side in pair]
        for prompt_ids, pairs in by_group
        for pair in pairs
    ]


def sft_units(solved: Sequence[tuple[list[int], list[int]]]) -> list[Unit]:
    tokens = sum(len(completion_ids) for _, completion_ids in solved)
    return [[Example(prompt_ids, completion_ids, 1 / tokens)] for prompt_ids, completion_ids in solved]
