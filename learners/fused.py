"""Faster forms of two layers. They compute the same function with fewer passes over memory, and keep less of it."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn


class _LoraLinear(torch.autograd.Function):
    """A frozen linear layer plus its adapter, which is added in place in both directions."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, down: Tensor, up: Tensor, scale: float
    ) -> Tensor:
        low = (inputs @ down.T).mul_(scale)
        ctx.save_for_backward(inputs, low, weight, down, up)
        ctx.scale = scale
        return F.linear(inputs, weight, bias).addmm_(low, up.T)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, None, None, Tensor, Tensor, None]:
        inputs, low, weight, down, up = ctx.saved_tensors
        grad_low = (grad @ up).mul_(ctx.scale)
        grad_inputs = (grad @ weight).addmm_(grad_low, down) if ctx.needs_input_grad[0] else None
        return grad_inputs, None, None, grad_low.T.contiguous() @ inputs, (low.T.contiguous() @ grad).T, None


def _lora_forward(layer: Any, inputs: Tensor) -> Tensor:
    base, down, up = layer.base_layer, layer.lora_A["default"].weight, layer.lora_B["default"].weight
    outputs = _LoraLinear.apply(inputs.flatten(0, -2), base.weight, base.bias, down, up, layer.scaling["default"])
    return outputs.unflatten(0, inputs.shape[:-1])


class _FrozenRmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        wide = inputs.to(torch.float32, copy=True)
        norms = torch.linalg.vector_norm(wide, dim=-1, keepdim=True)
        inverse = (norms.square() / wide.shape[-1] + epsilon).rsqrt()
        normal = wide.mul_(inverse).to(inputs.dtype)
        ctx.save_for_backward(normal, inverse.to(inputs.dtype), weight)
        return normal * weight

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        normal, inverse, weight = ctx.saved_tensors
        grad = grad * weight
        along = (grad * normal).sum(-1, keepdim=True) / normal.shape[-1]
        return grad.addcmul_(normal, along, value=-1).mul_(inverse), None, None


def _norm_forward(layer: Any, inputs: Tensor) -> Tensor:
    return _FrozenRmsNorm.apply(inputs, layer.weight, layer.variance_epsilon)


def fuse_lora_model(model: nn.Module) -> None:
    """Not for ZeRO-3, which gathers a weight only when the module that owns it is called."""
    for layer in model.modules():
        if isinstance(layer, LoraLinear):
            layer.forward = partial(_lora_forward, layer)
        elif type(layer).__name__.endswith("RMSNorm"):
            layer.forward = partial(_norm_forward, layer)
