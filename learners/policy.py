"""The model that is trained: a transformers model with tree attention, a log-probability head and maybe LoRA."""

from pathlib import Path
from typing import Any

import peft
import psutil
import torch
import transformers
from torch import Tensor, nn

from learners import attention
from learners.logprobs import LogprobHead
from learners.packing import Packed
from verigrad.errors import UserError
from verigrad.model_settings import LoraSettings
from verigrad.models import read_config


def resolve_dtype(name: str, device: torch.device) -> torch.dtype:
    if name != "auto":
        return getattr(torch, name)
    capabilities = torch.cpu.get_capabilities()
    fast = device.type == "cuda" or any(capabilities.get(flag) for flag in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.bfloat16 if fast else torch.float32


def load_model(folder: Path, dtype: torch.dtype, **options: Any) -> Any:
    transformers.logging.disable_progress_bar()
    if read_config(folder).get("quantization_config", {}).get("quant_method") == "mxfp4":
        options["quantization_config"] = transformers.Mxfp4Config(dequantize=True)  # its kernels have no backward pass
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, trust_remote_code=False, **options)


def lora_config(lora: LoraSettings, base_name: str | None = None) -> Any:
    return peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha,
        target_modules=list(lora.targets),
        task_type="CAUSAL_LM",
        base_model_name_or_path=base_name,
    )


class Policy(nn.Module):
    def __init__(self, model: Any, lora: LoraSettings | None) -> None:
        super().__init__()
        self.config = model.config
        self.config._attn_implementation = attention.IMPLEMENTATION
        if lora is not None:
            present = {name.rpartition(".")[2] for name, _ in model.named_modules()}
            if missing := [target for target in lora.targets if target not in present]:
                raise UserError(f"model.lora.targets: this model has no {', '.join(missing)}.")
            peft.inject_adapter_in_model(lora_config(lora), model)
        self.model = model.model
        self.lm_head = LogprobHead(model.lm_head.weight)

    def forward(self, packed: Packed, temperature: float) -> tuple[Tensor, Tensor]:
        """The log-probability and the entropy at each completion token."""
        hidden_NH = self.model(
            input_ids=packed.token_ids_N[None],
            position_ids=packed.positions_N[None],
            use_cache=False,
            tree=attention.TreeLayout(packed),
        ).last_hidden_state[0]
        logprobs_E, entropy_E = self.lm_head(hidden_NH.index_select(0, packed.nodes_E), packed.targets_E, temperature)
        return logprobs_E.index_select(0, packed.predictions_T), entropy_E[packed.predictions_T]

    def trainable(self) -> dict[str, nn.Parameter]:
        """The trained parameters, by the names that they have in a PEFT adapter or a transformers checkpoint."""
        return {
            f"base_model.model.{name.replace('.default.', '.')}" if ".lora_" in name else name: parameter
            for name, parameter in self.named_parameters()
            if parameter.requires_grad
        }

    def activations_fit(self, tokens: int, dtype: torch.dtype, device: torch.device) -> bool:
        config = self.config
        feed_forward = config.intermediate_size * getattr(config, "num_experts_per_tok", 1)
        needed = tokens * config.num_hidden_layers * (16 * config.hidden_size + 4 * feed_forward) * dtype.itemsize
        free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
        return bool(needed < 0.6 * free)
