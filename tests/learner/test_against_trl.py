"""Each loss against TRL's own trainers, on one batch and one model."""

import random

import datasets
import pytest
import torch
import trl

from learners.losses import Tokens, micro_batch_loss
from learners.objectives import Dpo, Grpo, dpo_units, grpo_units, sft_units
from learners.objectives import Sft as SftObjective
from learners.packing import pack
from learners.policy import Policy
from tests.tiny import VOCABULARY, plain_logprobs, tiny_model, tiny_tokenizer
from verigrad.model_settings import LossSettings
from verigrad.records import Group, Sample, Task

PROMPT, MAX_TOKENS = [5, 6, 7, 8], 9
IN_TRL = {
    "grpo": {"loss_type": "grpo"},
    "dr_grpo": {"loss_type": "dr_grpo"},
    "dapo": {"loss_type": "dapo"},
    "gspo": {"loss_type": "grpo", "importance_sampling_level": "sequence"},
    "cispo": {"loss_type": "cispo", "epsilon_high": 1.28},
}


def scored_group():
    rng = random.Random(0)
    rows = [[rng.randrange(2, VOCABULARY) for _ in range(length)] for length in (3, 9, 5, 7)]
    samples = [Sample(row, [-5 - 2 * rng.random() for _ in row], "stop", 0, reward=rng.random()) for row in rows]
    return Group(Task("t"), PROMPT, samples)


def padded(rows):
    return torch.nn.utils.rnn.pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True)


def logprobs_under(model, examples):
    return [plain_logprobs(model, PROMPT, example.completion_ids).detach() for example in examples]


def assert_agrees(trl_loss, model, objective, examples, old, reference):
    policy, packed = Policy(tiny_model(), None), pack(examples, torch.device("cpu"))
    tokens = Tokens(policy(packed, 1.0)[0], torch.cat(old), torch.cat(reference), packed.examples_T)
    loss, _ = micro_batch_loss(objective, examples, tokens)
    torch.testing.assert_close(loss, trl_loss, atol=1e-5, rtol=1e-4)
    (own,), (theirs,) = (
        torch.autograd.grad(loss, policy.lm_head.weight),
        torch.autograd.grad(trl_loss, model.lm_head.weight),
    )
    assert (own - theirs).norm() < 1e-4 * theirs.norm()


def common(folder):
    return {"output_dir": folder, "use_cpu": True, "bf16": False, "report_to": [], "gradient_checkpointing": False}


@pytest.mark.parametrize("variant", IN_TRL)
def test_policy_losses(variant, tmp_path):
    settings = LossSettings(variant=variant, kl_weight=0.05, clip_high=0.28, max_importance_weight=1.5)
    examples = [example for (example,) in grpo_units([scored_group()], settings, MAX_TOKENS)]
    old, reference = (logprobs_under(tiny_model(seed=seed), examples) for seed in (1, 2))
    options = {"epsilon_high": 0.28, "use_bias_correction_kl": False, "max_completion_length": MAX_TOKENS}
    options |= {"vllm_importance_sampling_mode": "token_truncate", "vllm_importance_sampling_clip_max": 1.5}
    trainer = trl.GRPOTrainer(
        model := tiny_model(),
        lambda completions, **_: [0.0] * len(completions),
        trl.GRPOConfig(**common(tmp_path) | options | IN_TRL[variant]),
        datasets.Dataset.from_dict({"prompt": ["unused"]}),
        processing_class=tiny_tokenizer(),
    )
    # Set afterwards, since the constructor would start an engine and load a reference model for these.
    trainer.use_vllm, trainer.beta = True, settings.kl_weight
    mask = padded([1] * len(example.completion_ids) for example in examples)
    batch = {
        "prompt_ids": torch.tensor([PROMPT] * 4),
        "prompt_mask": torch.ones(4, len(PROMPT), dtype=torch.long),
        "completion_ids": padded(example.completion_ids for example in examples),
        "completion_mask": mask,
        "advantages": torch.tensor([example.advantage for example in examples]),
        "old_per_token_logps": padded(old),
        "ref_per_token_logps": padded(reference),
        "sampling_per_token_logps": padded(example.engine_logprobs for example in examples),
        "num_items_in_batch": mask.sum(),
    }
    assert_agrees(trainer.compute_loss(model.eval(), batch), model, Grpo(settings, 1.0), examples, old, reference)


def test_dpo_loss(tmp_path):
    units = dpo_units([scored_group()])
    trainer = trl.DPOTrainer(
        model := tiny_model(),
        reference_model := tiny_model(seed=1),
        trl.DPOConfig(**common(tmp_path), beta=0.1),
        train_dataset=datasets.Dataset.from_dict({"prompt": ["a"], "chosen": ["b"], "rejected": ["c"]}),
        processing_class=tiny_tokenizer(),
    )
    pairs = [{"prompt_ids": PROMPT, "chosen_ids": a.completion_ids, "rejected_ids": b.completion_ids} for a, b in units]
    examples = [example for unit in units for example in unit]
    reference = logprobs_under(reference_model, examples)
    trl_loss = trainer.compute_loss(model.eval(), trainer.data_collator(pairs))
    assert_agrees(trl_loss, model, Dpo(0.1), examples, reference, reference)


def test_sft_loss_is_the_one_that_transformers_computes():
    examples = [example for (example,) in sft_units([(PROMPT, each.token_ids) for each in scored_group().samples])]
    inputs, model = padded(PROMPT + example.completion_ids for example in examples), tiny_model()
    labels = inputs.masked_fill(inputs == 0, -100)
    labels[:, : len(PROMPT)] = -100
    unused = logprobs_under(model, examples)
    assert_agrees(model(inputs, labels=labels).loss, model, SftObjective(), examples, unused, unused)
