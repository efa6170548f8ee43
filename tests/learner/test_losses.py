"""Each loss against its paper's formula, written out one sample at a time."""

import math
import random
import statistics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from learners.losses import Tokens, micro_batch_loss
from learners.objectives import Dpo, Grpo, advantages, dpo_units, grpo_units
from learners.schedule import learning_rate
from verigrad.model_settings import LossSettings
from verigrad.records import Group, Sample, Task
from verigrad.settings import SftSettings

VARIANTS = ["grpo", "dr_grpo", "dapo", "gspo", "cispo"]
MAX_TOKENS = 9


def group_of(rewards, rng=None):
    rng = rng or random.Random(0)
    lengths = [rng.randint(1, MAX_TOKENS) for _ in rewards]
    samples = [
        Sample([index] * length, [-rng.random() for _ in range(length)], "stop", 0, reward=reward)
        for index, (length, reward) in enumerate(zip(lengths, rewards, strict=True))
    ]
    return Group(Task("t"), [1], samples)


def random_tokens(examples, seed):
    generator = torch.Generator().manual_seed(seed)
    owners = torch.tensor([index for index, example in enumerate(examples) for _ in example.completion_ids])
    new, old, reference = -torch.rand(3, len(owners), generator=generator, dtype=torch.float64)
    return Tokens(new.requires_grad_(), old, reference, owners)


def by_the_paper(groups, tokens, settings):
    samples = [(group, sample) for group in groups for sample in group.samples]
    low, high, sums = 1 - settings.clip_low, 1 + settings.clip_high, []
    for index, (group, sample) in enumerate(samples):
        own = tokens.examples_T == index
        new, old, reference = tokens.logprobs_T[own], tokens.old_logprobs_T[own], tokens.reference_logprobs_T[own]
        rewards = [each.reward for each in group.samples]
        advantage = sample.reward - statistics.mean(rewards)
        if settings.variant != "dr_grpo":
            advantage /= statistics.stdev(rewards) + 1e-4
        ratio = (new - old).mean().exp() if settings.variant == "gspo" else (new - old).exp()
        if settings.variant == "cispo":
            gain = ratio.clamp(max=high).detach() * advantage * new
        else:
            gain = torch.minimum(ratio * advantage, ratio.clamp(low, high) * advantage)
        correction = (old - old.new_tensor(sample.logprobs)).exp().clamp(max=settings.max_importance_weight)
        kl = (reference - new).exp() - (reference - new) - 1
        sums.append((settings.kl_weight * kl - correction * gain).sum())
    lengths = [len(sample.token_ids) for _, sample in samples]
    if settings.variant in ("grpo", "gspo"):
        return sum(total / length for total, length in zip(sums, lengths, strict=True)) / len(sums)
    return sum(sums) / (len(sums) * MAX_TOKENS if settings.variant == "dr_grpo" else sum(lengths))


def assert_same_loss_and_gradient(found, expected, tokens):
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, tokens.logprobs_T)[0] for loss in (found, expected)))


@given(st.sampled_from(VARIANTS), st.sampled_from([0.0, 0.05]), st.integers(0, 10**6))
def test_policy_losses(variant, kl_weight, seed):
    rng = random.Random(seed)
    groups = [group_of([rng.random() for _ in range(4)], rng) for _ in range(3)]
    settings = LossSettings(variant=variant, kl_weight=kl_weight, clip_high=0.28, max_importance_weight=1.5)
    examples = [example for (example,) in grpo_units(groups, settings, MAX_TOKENS)]
    tokens = random_tokens(examples, seed)
    found, _ = micro_batch_loss(Grpo(settings, 1.0), examples, tokens)
    assert_same_loss_and_gradient(found, by_the_paper(groups, tokens, settings), tokens)


@given(st.integers(0, 10**6))
def test_dpo_loss(seed):
    units = dpo_units([group_of([0.0, 1.0, 0.4, 0.4], random.Random(seed))])
    assert sorted((good.completion_ids[0], bad.completion_ids[0]) for good, bad in units) == [
        (1, 0), (1, 2), (1, 3), (2, 0), (3, 0)
    ]  # fmt: skip
    examples = [example for unit in units for example in unit]
    tokens = random_tokens(examples, seed)
    gains = [(tokens.logprobs_T - tokens.reference_logprobs_T)[tokens.examples_T == i].sum() for i in range(10)]
    expected = sum(-torch.sigmoid(0.1 * (gains[i] - gains[i + 1])).log() for i in range(0, 10, 2)) / 5
    assert_same_loss_and_gradient(micro_batch_loss(Dpo(0.1), examples, tokens)[0], expected, tokens)


@given(st.floats(-100, 100), st.integers(0, 16))
def test_equal_rewards_give_exactly_no_advantage(reward, count):
    rewards = [math.nextafter(reward, math.inf) if index % 2 else reward for index in range(count)]
    assert advantages(rewards) == [0.0] * count
    assert grpo_units([group_of(rewards)], LossSettings(), MAX_TOKENS) == []


@pytest.mark.parametrize("rewards", [[None, None], [None, 1.0], [0.1 + 0.3, 0.4, None]])
def test_a_group_with_too_few_scores_is_not_trained(rewards):
    assert grpo_units([group_of(rewards)], LossSettings(), MAX_TOKENS) == dpo_units([group_of(rewards)]) == []


def test_a_fault_is_no_score():
    units = grpo_units([group_of([1.0, None, 2.0])], LossSettings(variant="dr_grpo"), MAX_TOKENS)
    assert [(example.completion_ids[0], example.advantage) for (example,) in units] == [(0, -0.5), (2, 0.5)]


def test_the_rate_warms_up_and_then_falls():
    stage = SftSettings(steps=6, learning_rate=1.0, warmup_share=0.3, schedule="linear")
    assert [learning_rate(stage, step) for step in range(6)] == [0.5, 1.0, 1.0, 0.75, 0.5, 0.25]
