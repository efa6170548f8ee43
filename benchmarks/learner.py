"""One GRPO update by the learner, against padded rows in transformers and PEFT. The last line is JSON.

Weights are random, so nothing is downloaded, and neither Ray nor vLLM is needed.
"""

import argparse
import json
import os
import random
import resource
import socket
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any, NamedTuple

import peft
import torch
import transformers

from learners.batches import Example, split_batch
from learners.learner import Learner
from learners.objectives import Grpo
from learners.policy import lora_config, resolve_dtype
from learners.process import prepare_process
from verigrad.model_settings import LearnerSettings, LoraSettings, LossSettings, ModelSettings

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PADDED_TOKENS = {"cpu": 1200, "cuda": 8192}
"""Tokens in one of the baseline's forward passes."""
SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
MODELS = {
    "SmolLM2-135M": ("llama", 49152, True, (576, 1536, 30, 9, 3)),
    "Qwen2.5-Coder-7B": ("qwen2", 152064, False, (3584, 18944, 28, 28, 4)),
}


class Shape(NamedTuple):
    groups: int
    prompt_tokens: int
    group_size: int
    completion_tokens: int


SHAPES = {
    "reference": Shape(4, 200, 8, 96),
    "wide": Shape(1, 200, 64, 96),
    "long": Shape(1, 200, 8, 960),
    "paper": Shape(4, 512, 8, 256),
}
Update = Callable[[list[Example]], object]


class Timing(NamedTuple):
    seconds: float
    peak_gib: float
    flops: float
    """What the update needs at the least: each prompt once, forwards and backwards through frozen weights."""


def config_of(model: str) -> Any:
    if model not in MODELS:
        return transformers.AutoConfig.from_pretrained(model)
    kind, vocabulary, tied, sizes = MODELS[model]
    shape = dict(zip(SIZES, sizes, strict=True))
    return transformers.AutoConfig.for_model(kind, vocab_size=vocabulary, tie_word_embeddings=tied, **shape)


def batch_of(shape: Shape, vocabulary: int, seed: int) -> list[Example]:
    rng, length = random.Random(seed), shape.completion_tokens
    weight = 1 / (shape.groups * shape.group_size * length)
    return [
        Example(prompt, rng.choices(range(vocabulary), k=length), weight, rng.gauss(0, 1), [-20.0] * length)
        for prompt in [rng.choices(range(vocabulary), k=shape.prompt_tokens) for _ in range(shape.groups)]
        for _ in range(shape.group_size)
    ]


def verigrad_update(base: Any) -> Update:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(probe.getsockname()[1]), GLOO_SOCKET_IFNAME="lo")
    os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1")
    prepare_process(torch.get_num_threads())
    settings, objective = LearnerSettings(), Grpo(LossSettings(), 1.0)
    learner = Learner(base, ModelSettings(name="random"), settings, DEVICE, seed=0)
    budget = settings.token_budget(DEVICE.type == "cuda")
    return lambda batch: learner.update(split_batch([[each] for each in batch], budget, 1)[0], objective, 1e-5)


def padded_update(base: Any) -> Update:
    model = peft.get_peft_model(base, lora_config(LoraSettings()))
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], 1e-5, fused=True)

    def update(batch: list[Example]) -> float:
        length, rows = len(batch[0].completion_ids), max(1, PADDED_TOKENS[DEVICE.type] // len(batch[0].input_ids))
        for part in (batch[start : start + rows] for start in range(0, len(batch), rows)):
            inputs = torch.tensor([each.input_ids for each in part], device=DEVICE)
            targets = torch.tensor([each.completion_ids for each in part], device=DEVICE)
            weights = torch.tensor([[each.advantage * each.token_weight] for each in part], device=DEVICE)
            with torch.autocast(DEVICE.type, enabled=base.dtype == torch.bfloat16, dtype=torch.bfloat16):
                logits = model(inputs, logits_to_keep=length, use_cache=False).logits
            losses = torch.nn.functional.cross_entropy(
                logits.float().flatten(0, 1), targets.flatten(), reduction="none"
            )
            (losses.view_as(targets) * weights).sum().backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return norm.item()  # waits for the device

    return update


def time_side(build: Callable[[Any], Update], model: str, shape: Shape, repeats: int) -> Timing:
    config = config_of(model)
    with DEVICE:
        base = transformers.AutoModelForCausalLM.from_config(config, dtype=resolve_dtype("auto", DEVICE))
    in_layers = sum(parameter.numel() for parameter in base.model.layers.parameters())
    completion_tokens = shape.groups * shape.group_size * shape.completion_tokens
    tokens = shape.groups * shape.prompt_tokens + completion_tokens
    flops = 4 * (tokens * in_layers + completion_tokens * base.lm_head.weight.numel())
    update, seconds = build(base), []
    update(batch_of(shape._replace(groups=1, group_size=4), config.vocab_size, repeats))
    for seed in range(repeats):
        batch, started = batch_of(shape, config.vocab_size, seed), time.perf_counter()
        update(batch)
        seconds.append(time.perf_counter() - started)
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    peak = torch.cuda.max_memory_allocated() if DEVICE.type == "cuda" else on_host
    return Timing(median(seconds), peak / 2**30, flops)


def main() -> None:
    on_gpu = DEVICE.type == "cuda"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=list(MODELS)[on_gpu], help=f"{', '.join(MODELS)}, or a folder with a config")
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peak-tflops", type=float, help="the device's, to report model FLOPs utilisation")
    given = parser.parse_args()
    os.environ["DS_ACCELERATOR"] = DEVICE.type
    ratios = {}
    for name in given.shape or (["paper"] if on_gpu else ["reference", "wide", "long"]):
        print(f"{given.model} on {DEVICE}, {name}: {SHAPES[name]}")
        seconds = {}
        for side, build in {"Verigrad": verigrad_update, "padded": padded_update}.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as apart:
                timing = apart.submit(time_side, build, given.model, SHAPES[name], given.repeats).result()
            seconds[side], tflops = timing.seconds, timing.flops / timing.seconds / 1e12
            utilisation = f"  utilisation {tflops / given.peak_tflops:.0%}" if given.peak_tflops else ""
            print(
                f"  {side:8} {timing.seconds:6.2f} s  {timing.peak_gib:4.1f} GiB  {tflops:.2f} TFLOP/s{utilisation}",
                flush=True,
            )
        ratios[name] = round(seconds["padded"] / seconds["Verigrad"], 2)
    print(json.dumps({"ratios": ratios}))


if __name__ == "__main__":
    main()
