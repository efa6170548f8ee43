"""Takes one engine through sampling and weight updates, and records what it sampled. Run in a process of its own."""

import pickle
import random
import sys
from pathlib import Path

import peft
import torch

from actors.engines.base import Request
from actors.rollout import start_engine
from cluster.placement import Node, plan_placement
from jobs.recipe import load_recipe
from learners.policy import lora_config
from tests.tiny import STOP, VOCABULARY, save_tiny, tiny_model
from verigrad.model_settings import ATTENTION, LoraSettings

CASES = {
    "transformers": ("llama", "rollout.engine=transformers"),
    "transformers full": ("llama", "rollout.engine=transformers", "model.lora=null"),
    "transformers gpt-oss": ("gpt_oss", "rollout.engine=transformers"),
    "vllm merged": ("llama",),
    "vllm adapter": ("llama", "rollout.lora_sync=adapter", "model.dtype=bfloat16"),
    "vllm full, tied head": ("llama", "model.lora=null", "model.dtype=bfloat16"),
    "vllm qwen2": ("qwen2",),
    "vllm gpt-oss": ("gpt_oss", "model.dtype=bfloat16"),
}
TEMPERATURES = (1.0, 0.5, 1.7)
PROMPT = random.Random(0).choices(range(2, VOCABULARY), k=150)  # several blocks of the prefix cache
STOP_IDS = (STOP, *range(300, VOCABULARY))
SHAPES = {"qwen2": {"use_sliding_window": False, "hidden_size": 256}}  # vLLM gives all Qwen2 layers one window


def model_at(case, version):
    """Version 0 is the base model. The others are far from it and from each other."""
    architecture = CASES[case][0]
    shape = SHAPES.get(architecture, {})
    if "full" in case or not version:
        return tiny_model(architecture, seed=version, **shape)
    model = peft.get_peft_model(tiny_model(architecture, **shape), lora_config(LoraSettings(targets=ATTENTION)))
    torch.manual_seed(version)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(std=0.15)
    return model


def finish(engine, key):
    while key not in (finished := engine.step()):
        pass
    return finished[key]


def observe(case, folder):
    architecture, *overrides = CASES[case]
    base = save_tiny(folder / "base", architecture, **SHAPES.get(architecture, {}))
    small = ["model.dtype=float32", "rollout.cpu_cache_gib=0.1", "rollout.max_sequences=16", "placement.threads=1"]
    settings = load_recipe("smoke", [f"model.name={base}", *small, *overrides])
    engine, description = start_engine(settings, plan_placement(settings, [Node(1, torch.cuda.device_count())]))

    def sample(temperature=1.0, seed=0):
        engine.add("key", Request(PROMPT, 8 if temperature else 1, temperature, 12, STOP_IDS, seed))
        return finish(engine, "key")

    seen = {"description": description, "at": {temperature: sample(temperature) for temperature in TEMPERATURES}}
    seen |= {"greedy": sample(0.0), "other seed": sample(seed=100), "versions": {}}
    for version in (1, 2):
        model_at(case, version).save_pretrained(folder / str(version))
        engine.load(folder / str(version), version)
        seen["versions"][version] = sample()
    if "vllm" in case:
        engine.add("in flight", Request(PROMPT, 2, 1.0, 12, (), 0))
        for _ in range(4):
            engine.step()
        engine.load(folder / "1", 3)
        seen["in flight"] = finish(engine, "in flight")
        sys.modules["vllm.distributed"].cleanup_dist_env_and_memory()
    return seen


if __name__ == "__main__":
    output = Path(sys.argv[1])
    cases = sys.argv[2:] or CASES
    output.write_bytes(pickle.dumps({case: observe(case, output.parent / case) for case in cases}))
