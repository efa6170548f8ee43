"""The losses. Each is a weighted sum over one micro-batch, so the micro-batches of a batch simply add up.

T counts completion tokens and S counts examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from learners.batches import Example
from learners.objectives import Dpo, Grpo, Objective
from verigrad.model_settings import LossSettings

MAX_LOG_RATIO = 20.0


@dataclass(frozen=True)
class Tokens:
    logprobs_T: Tensor
    old_logprobs_T: Tensor
    """The learner's own, before its first update on this batch."""
    reference_logprobs_T: Tensor | None
    examples_T: Tensor

    def sum_by_example(self, values_T: Tensor) -> Tensor:
        return values_T.new_zeros(int(self.examples_T[-1]) + 1).index_add(0, self.examples_T, values_T)


def _ratio(log_ratio: Tensor) -> Tensor:
    return log_ratio.clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO).exp()


def policy_loss(
    tokens: Tokens, advantages_T: Tensor, engine_logprobs_T: Tensor, settings: LossSettings
) -> tuple[Tensor, dict[str, Tensor]]:
    """Each token's loss under GRPO and its variants, and what is logged about each token."""
    log_ratio_T = tokens.logprobs_T - tokens.old_logprobs_T
    if settings.variant == "gspo":
        means_S = tokens.sum_by_example(log_ratio_T) / tokens.sum_by_example(torch.ones_like(log_ratio_T))
        log_ratio_T = means_S[tokens.examples_T]
    ratio_T = _ratio(log_ratio_T)

    if settings.variant == "cispo":
        clipped_T = ratio_T > 1 + settings.clip_high
        loss_T = -ratio_T.detach().clamp(max=1 + settings.clip_high) * advantages_T * tokens.logprobs_T
    else:
        plain_T = -ratio_T * advantages_T
        bounded_T = -ratio_T.clamp(1 - settings.clip_low, 1 + settings.clip_high) * advantages_T
        clipped_T = bounded_T > plain_T
        loss_T = torch.where(clipped_T, bounded_T, plain_T)

    gap_T = tokens.old_logprobs_T - engine_logprobs_T
    loss_T = loss_T * _ratio(gap_T).clamp(max=settings.max_importance_weight)
    logged = {"clip_fraction": clipped_T, "logprob_gap": gap_T.abs()}
    if tokens.reference_logprobs_T is not None:
        towards_T = (tokens.reference_logprobs_T - tokens.logprobs_T).clamp(max=MAX_LOG_RATIO)
        logged["kl"] = towards_T.expm1() - towards_T
        loss_T = loss_T + settings.kl_weight * logged["kl"]
    return loss_T, logged


def preference_loss(tokens: Tokens, beta: float) -> Tensor:
    """Each pair's DPO loss. Examples alternate: chosen, rejected."""
    assert tokens.reference_logprobs_T is not None
    gains_S = tokens.sum_by_example(tokens.logprobs_T - tokens.reference_logprobs_T)
    return -F.logsigmoid(beta * (gains_S[0::2] - gains_S[1::2]))


def engine_logprobs(examples: Sequence[Example], like_T: Tensor) -> Tensor:
    return like_T.new_tensor([logprob for example in examples for logprob in example.engine_logprobs or ()])


def micro_batch_loss(
    objective: Objective, examples: Sequence[Example], tokens: Tokens
) -> tuple[Tensor, dict[str, Tensor]]:
    as_tensor = tokens.logprobs_T.new_tensor
    weights_S = as_tensor([example.token_weight for example in examples])
    if isinstance(objective, Dpo):
        return (preference_loss(tokens, objective.beta) * weights_S[0::2]).sum(), {}
    loss_T, logged = -tokens.logprobs_T, dict[str, Tensor]()
    if isinstance(objective, Grpo):
        advantages_T = as_tensor([example.advantage for example in examples])[tokens.examples_T]
        loss_T, logged = policy_loss(tokens, advantages_T, engine_logprobs(examples, loss_T), objective.loss)
    return (loss_T * weights_S[tokens.examples_T]).sum(), logged
