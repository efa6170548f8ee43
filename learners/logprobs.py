"""Log-probabilities of chosen tokens, without ever holding all the logits."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

CHUNK_LOGITS = {"cpu": 2**24, "cuda": 2**28}


def _chunks(
    hidden_EH: Tensor, weight_VH: Tensor, targets_E: Tensor, temperature: float
) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """For each run of rows: the targets' log-probabilities, and `softmax - one_hot(target)`."""
    size = max(1, CHUNK_LOGITS[hidden_EH.device.type] // len(weight_VH))
    for start in range(0, len(hidden_EH), size):
        rows = slice(start, start + size)
        targets = targets_E[rows, None]
        logits = (hidden_EH[rows] @ weight_VH.T).float()
        if temperature != 1:
            logits /= temperature
        torch.log_softmax(logits, dim=-1, out=logits)
        chosen = logits.gather(-1, targets)
        # Subtracting before the cast keeps the small gradients of confident tokens.
        yield rows, chosen[:, 0], logits.exp_().scatter_(-1, targets, chosen.expm1()).to(weight_VH.dtype)


class _TargetLogprobs(torch.autograd.Function):
    """A row's gradient is a fixed direction times a scalar, so the forward pass keeps it in place of the logits."""

    @staticmethod
    def forward(
        ctx: Any, hidden_EH: Tensor, weight_VH: Tensor, targets_E: Tensor, temperature: float
    ) -> tuple[Tensor, Tensor]:
        logprobs_E = hidden_EH.new_empty(len(hidden_EH), dtype=torch.float32)
        directions_EH = torch.empty_like(hidden_EH, dtype=torch.float32)
        for rows, chosen, excess in _chunks(hidden_EH, weight_VH, targets_E, temperature):
            logprobs_E[rows] = chosen
            directions_EH[rows] = excess @ weight_VH
        directions_EH /= -temperature
        entropy_E = (hidden_EH * directions_EH).sum(-1) - logprobs_E
        ctx.save_for_backward(hidden_EH, weight_VH, targets_E, directions_EH)
        ctx.temperature = temperature
        ctx.mark_non_differentiable(entropy_E)
        return logprobs_E, entropy_E

    @staticmethod
    def backward(ctx: Any, grad_E: Tensor, _: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        hidden_EH, weight_VH, targets_E, directions_EH = ctx.saved_tensors
        grad_weight_VH = None
        if ctx.needs_input_grad[1]:
            scaled_EH = (hidden_EH * (grad_E[:, None] / -ctx.temperature)).to(hidden_EH.dtype)
            grad_weight_VH = torch.zeros_like(weight_VH)
            for rows, _, excess in _chunks(hidden_EH, weight_VH, targets_E, ctx.temperature):
                grad_weight_VH.addmm_(excess.T, scaled_EH[rows])
        return (directions_EH * grad_E[:, None]).to(hidden_EH.dtype), grad_weight_VH, None, None


class LogprobHead(nn.Module):
    """Takes the place of a model's output layer. It is a module so that ZeRO-3 gathers its weight."""

    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, hidden_EH: Tensor, targets_E: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
        """Each target's log-probability, and the entropy of its distribution."""
        return _TargetLogprobs.apply(hidden_EH, self.weight, targets_E, temperature)
