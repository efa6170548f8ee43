"""One rank of the real learner. It runs a scenario at each ZeRO stage, and the first rank saves what it saw."""

import os
import pickle
import random
import sys
from pathlib import Path

import safetensors.torch
import torch

from learners.batches import Example, split_batch
from learners.learner import Learner
from learners.objectives import Grpo
from learners.policy import resolve_dtype
from tests.tiny import VOCABULARY, tiny_model
from verigrad.model_settings import LearnerSettings, LoraSettings, LossSettings, ModelSettings

OBJECTIVE = Grpo(LossSettings(kl_weight=0.5, max_importance_weight=1), 0.8)
RATE = 1e-2
CASES = {
    "zero1": {"zero_stage": 1},
    "zero2": {"zero_stage": 2},
    "zero3": {"zero_stage": 3},
    "one pass": {"micro_batch_tokens": 4096},
    "recomputed": {"activation_checkpointing": True},
    "full zero1": {"zero_stage": 1},
    "full zero3": {"zero_stage": 3},
    "bf16 zero1": {"zero_stage": 1},
    "bf16 zero2": {"zero_stage": 2},
    "bf16 zero3": {"zero_stage": 3},
}


def batch(seed, count):
    """The engine's log-probs are so low that every importance weight is at its cap of 1."""
    rng = random.Random(seed)
    prompt = [rng.randrange(VOCABULARY) for _ in range(6)]
    rows = [[rng.randrange(VOCABULARY) for _ in range(rng.randint(2, 12))] for _ in range(count)]
    return [[Example(prompt, row, 0.02, rng.gauss(0, 1), [-50.0] * len(row))] for row in rows]


BATCHES = [batch(0, 7), batch(1, 1), batch(2, 5)]  # the second leaves a rank with nothing


def build(case):
    device = torch.device(os.environ["DS_ACCELERATOR"])
    settings = LearnerSettings(**{"micro_batch_tokens": 20, "max_grad_norm": 1e6} | CASES[case])
    model = ModelSettings(name="tiny", lora=None if "full" in case else LoraSettings())
    dtype = resolve_dtype("bfloat16" if "bf16" in case else "float32", device)
    learner = Learner(tiny_model().to(dtype), model, settings, device, seed=0)
    learner.begin_stage(keep_reference=True)
    return learner, settings


def step(learner, settings, units):
    share = split_batch(units, settings.micro_batch_tokens, int(os.environ["WORLD_SIZE"]))[int(os.environ["RANK"])]
    return learner.update(share, OBJECTIVE, RATE)


def tensors(files):
    loaded = [safetensors.torch.load(data) for name, data in files.items() if name.endswith(".safetensors")]
    return {name: value for each in loaded for name, value in each.items()}


def main(output, earlier=None):
    results = {}
    for case in CASES:
        learner, settings = build(case)
        seen = results[case] = {"weights": [dict(learner.weight_files())], "states": [], "statistics": []}
        for units in BATCHES:
            seen["statistics"].append(step(learner, settings, units))
            seen["weights"].append(dict(learner.weight_files()))
            seen["states"].append(dict(learner.optimizer_files()))
        if earlier:
            learner, settings = build(case)
            for name, data in pickle.loads(Path(earlier).read_bytes())[case]["states"][1].items():
                learner.load_file(name, data)
            step(learner, settings, BATCHES[2])
            seen["resumed"] = dict(learner.optimizer_files())
    if os.environ["RANK"] == "0":
        Path(output).write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
