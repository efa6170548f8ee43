"""The packed model against the same model on plain, unpacked rows."""

import copy
import random

import peft
import pytest
import torch

from learners import attention, logprobs
from learners.batches import Example
from learners.fused import fuse_lora_model
from learners.packing import pack
from learners.policy import Policy, lora_config
from tests.tiny import STOP, VOCABULARY, plain_logprobs, tiny_model
from verigrad.errors import UserError
from verigrad.model_settings import ATTENTION, LoraSettings
from verigrad.models import ARCHITECTURES

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setitem(attention.QUERY_BLOCK, "cpu", 16)
    monkeypatch.setitem(logprobs.CHUNK_LOGITS, "cpu", 10 * VOCABULARY)


def overlapping_examples():
    rng = random.Random(0)

    def some(length):
        return [rng.randrange(VOCABULARY) for _ in range(length)]

    system, opening, batch = some(5), some(4), []
    for prompt in (system + some(14), system + some(3)):
        twice = opening + some(9)
        batch += [Example(prompt, ids) for ids in (twice, some(21), twice, opening + some(2), opening, [STOP])]
    return batch


def twins(architecture, lora, dtype=torch.float32):
    plain = tiny_model(architecture, dtype=dtype)
    policy = Policy(copy.deepcopy(plain), lora)
    if lora:
        fuse_lora_model(policy)
        peft.inject_adapter_in_model(lora_config(lora), plain)
        own = dict(policy.named_parameters())
        for name, parameter in plain.named_parameters():
            if parameter.requires_grad:
                own[name].data.copy_(parameter.data.normal_(std=0.05))
    return plain, policy


def both_gradients(plain, policy):
    batch = overlapping_examples()
    expected = torch.cat([plain_logprobs(plain, each.prompt_ids, each.completion_ids, 0.7) for each in batch])
    found, _ = policy(pack(batch, CPU), 0.7)
    weights = torch.randn(len(expected), generator=torch.Generator().manual_seed(0))
    (expected * weights).sum().backward()
    (found * weights).sum().backward()
    own = dict(policy.named_parameters())
    return found, expected, [(own[name].grad, p.grad) for name, p in plain.named_parameters() if p.requires_grad]


@pytest.mark.parametrize("adapter", [True, False])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_shared_prompt_gradient_equals_the_plain_one(architecture, adapter):
    lora = LoraSettings(targets=ATTENTION) if architecture == "gpt_oss" else LoraSettings()
    found, expected, gradients = both_gradients(*twins(architecture, lora if adapter else None))
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-5)
    for own, plain in gradients:
        assert plain.any()
        assert (own - plain).norm() <= 1e-4 * plain.norm() + 1e-5


@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_the_bfloat16_path_agrees_within_rounding(architecture):
    found, expected, gradients = both_gradients(*twins(architecture, LoraSettings(), torch.bfloat16))
    assert (found - expected).abs().mean() < 0.03
    own, plain = (torch.cat([pair[side].flatten().float() for pair in gradients]) for side in (0, 1))
    assert (own - plain).norm() < 0.06 * plain.norm()


def test_entropy_is_that_of_the_sampled_distribution():
    plain, policy = twins("llama", None)
    logits = plain(torch.tensor([[5, 6, 7, 8]])).logits[0, 1:]
    _, entropy = policy(pack([Example([5, 6], [7, 8, 9])], CPU), 0.5)
    torch.testing.assert_close(entropy, torch.distributions.Categorical(logits=logits / 0.5).entropy())


def test_the_stop_token_has_a_gradient():
    _, policy = twins("llama", None)
    policy(pack([Example([5, STOP, 6], [STOP])], CPU), 1.0)[0].sum().backward()
    assert policy.lm_head.weight.grad.norm(dim=1).argmax() == STOP


def test_a_lora_target_that_the_model_lacks_is_refused():
    with pytest.raises(UserError, match=r"model\.lora\.targets.*gate_proj"):
        Policy(tiny_model("gpt_oss"), LoraSettings())
