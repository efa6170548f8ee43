"""Weights as files: a PEFT adapter, or a transformers model in shards of bounded size.

Checkpoints store these files, and engines receive the same ones.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import safetensors.torch
from torch import Tensor

from verigrad.model_files import whole_weight_paths
from verigrad.models import ADAPTER_CONFIG, ADAPTER_WEIGHTS

SHARD_BYTES = 2**29
Named = Iterable[tuple[str, Tensor]]
Files = Iterator[tuple[str, bytes]]


def serialise(tensors: Named) -> bytes:
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors}
    return safetensors.torch.save(copies, metadata={"format": "pt"})


def in_shards(tensors: Named) -> Iterator[dict[str, Tensor]]:
    shard: dict[str, Tensor] = {}
    size = 0
    for name, tensor in tensors:
        if shard and size + tensor.nbytes > SHARD_BYTES:
            yield shard
            shard, size = {}, 0
        shard[name] = tensor
        size += tensor.nbytes
    yield shard


def model_files(tensors: Named) -> Files:
    homes: dict[str, str] = {}
    for number, shard in enumerate(in_shards(tensors)):
        file = f"model-{number:05}.safetensors"
        homes |= dict.fromkeys(shard, file)
        yield file, serialise(shard.items())
    yield "model.safetensors.index.json", json.dumps({"metadata": {}, "weight_map": homes}).encode()


def read_tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    for path in whole_weight_paths(folder):
        with safetensors.safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118
                yield name, file.get_tensor(name)


def is_adapter(folder: Path) -> bool:
    return (folder / ADAPTER_CONFIG).exists()


def whole_weights(base: Path, update: Path) -> Iterator[tuple[str, Tensor]]:
    """Every weight of the model that `update` describes, with an adapter merged into the base model's weights."""
    if not is_adapter(update):
        yield from read_tensors(update)
        return
    config = json.loads((update / ADAPTER_CONFIG).read_text())
    adapter = safetensors.torch.load_file(update / ADAPTER_WEIGHTS)
    for name, weight in read_tensors(base):
        stem = f"base_model.model.{name.removesuffix('.weight')}"
        if f"{stem}.lora_A.weight" in adapter:
            down, up = (adapter.pop(f"{stem}.lora_{side}.weight").to(weight.device).float() for side in "AB")
            weight = weight.to(down.dtype, copy=True).addmm_(up, down, alpha=config["lora_alpha"] / config["r"])
        yield name, weight
    if adapter:
        raise ValueError(f"The base model has no place for the adapter's {next(iter(adapter))}")
