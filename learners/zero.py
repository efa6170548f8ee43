"""DeepSpeed's ZeRO engine, and access to its sharded state as whole tensors that fit any world size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import deepspeed
import torch
from deepspeed import utils as sharded
from torch import Tensor, nn

from verigrad.model_settings import LearnerSettings

MOMENTS = ("exp_avg", "exp_avg_sq")
BUCKET_ELEMENTS = 2**26


def join_ranks(device: torch.device) -> None:
    """Joins the group that RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT describe."""
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # or the first start compiles it, for minutes
    backend = "nccl" if device.type == "cuda" else "gloo"
    deepspeed.init_distributed(backend, auto_mpi_discovery=False, verbose=False)


def start_engine(module: nn.Module, settings: LearnerSettings, dtype: torch.dtype) -> Any:
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    bucket = min(BUCKET_ELEMENTS, sum(parameter.numel() for parameter in parameters) // 16 * 16 + 16)
    config = {
        # The loss carries its own weights and the caller marks each batch's end, so DeepSpeed scales nothing.
        "train_micro_batch_size_per_gpu": 1,
        "gradient_accumulation_steps": 1,
        "gradient_clipping": settings.max_grad_norm,
        "bf16": {"enabled": dtype == torch.bfloat16},
        "data_types": {"grad_accum_dtype": "fp32"},
        "zero_optimization": {
            "stage": settings.zero_stage,
            "reduce_bucket_size": bucket,
            "allgather_bucket_size": bucket,
            "stage3_param_persistence_threshold": 0,
        },
        "steps_per_print": 2**62,
    }
    optimizer = torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
    # DeepSpeed would round buffers to bfloat16 too, and rounded rotary frequencies no longer match the engine's.
    buffers = [(owner, name, value) for owner in module.modules() for name, value in owner.named_buffers(recurse=False)]
    with redirect_stdout(None):  # it prints memory reports whatever the log level
        engine = deepspeed.initialize(model=module, optimizer=optimizer, config=config)[0]
    for owner, name, value in buffers:
        setattr(owner, name, value.to(engine.device))
    return engine


def _is_partitioned(parameter: nn.Parameter) -> bool:
    return hasattr(parameter, "ds_tensor")


def local_shard(parameter: nn.Parameter) -> Tensor:
    return getattr(parameter, "ds_tensor", parameter).data


def read_weight(parameter: nn.Parameter) -> Tensor:
    if _is_partitioned(parameter):
        return sharded.safe_get_full_fp32_param(parameter).to(parameter.dtype)
    return parameter.detach()


def write_weight(parameter: nn.Parameter, value: Tensor) -> None:
    value = value.to(parameter.device)
    with deepspeed.zero.GatheredParameters(parameter, modifier_rank=0, enabled=_is_partitioned(parameter)):
        parameter.data.copy_(value)
    sharded.safe_set_full_fp32_param(parameter, value.float())


def read_state(parameter: nn.Parameter) -> Tensor:
    """The fp32 weight and its moments, stacked."""
    moments = [sharded.safe_get_full_optimizer_state(parameter, key) for key in MOMENTS]
    return torch.stack([sharded.safe_get_full_fp32_param(parameter), *moments])


def write_state(parameter: nn.Parameter, state: Tensor) -> None:
    write_weight(parameter, state[0])
    for key, moment in zip(MOMENTS, state[1:], strict=True):
        sharded.safe_set_full_optimizer_state(parameter, moment.to(parameter.device), key)


@contextmanager
def swapped(engine: Any, parameters: Sequence[nn.Parameter], shards: Sequence[Tensor]) -> Iterator[None]:
    """Runs the block with other values in the parameters."""

    def fill(values: Sequence[Tensor]) -> None:
        engine.empty_partition_cache()
        for parameter, value in zip(parameters, values, strict=True):
            local_shard(parameter).copy_(value)

    current = copy_shards(parameters)
    fill(shards)
    try:
        yield
    finally:
        fill(current)


def copy_shards(parameters: Sequence[nn.Parameter]) -> list[Tensor]:
    return [local_shard(parameter).to("cpu", copy=True) for parameter in parameters]
