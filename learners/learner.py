"""One rank of the learner. Every rank must make the same calls in the same order."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from learners import weight_files, zero
from learners.batches import Example, MicroBatch
from learners.fused import fuse_lora_model
from learners.losses import Tokens, engine_logprobs, micro_batch_loss
from learners.objectives import Dpo, Objective, Sft
from learners.packing import Packed, pack
from learners.policy import Policy, lora_config
from learners.weight_files import Files
from verigrad.errors import UserError
from verigrad.model_settings import LearnerSettings, ModelSettings, PinnedModel
from verigrad.models import ADAPTER_CONFIG, ADAPTER_WEIGHTS, PIN_FILE

FILLER = [Example([0], [0])]
"""What a rank with nothing to do runs, since the others wait for it in every pass."""
UPDATE_COUNT = "optimizer/updates.json"


class Learner:
    def __init__(
        self, base: Any, model: ModelSettings, settings: LearnerSettings, device: torch.device, seed: int
    ) -> None:
        """`base` is a transformers model, which this takes over."""
        self._model, self._device = model, device
        zero.join_ranks(device)
        torch.manual_seed(seed)
        self.policy = Policy(base, model.lora)
        if model.lora is not None and settings.zero_stage < 3:
            fuse_lora_model(self.policy)
        self._parameters = self.policy.trainable()
        self._shapes = {name: parameter.shape for name, parameter in self._parameters.items()}
        dtype = base.dtype
        self._engine = zero.start_engine(self.policy, settings, dtype)
        self._adam = self._engine.optimizer.optimizer
        self._reference: list[Tensor] = []
        self.policy.eval()  # no dropout: the engine has none
        recompute = settings.activation_checkpointing
        if recompute == "auto":
            tight = not self.policy.activations_fit(settings.token_budget(device.type == "cuda"), dtype, device)
            recompute = bool(self._sum_over_ranks({"tight": tight})["tight"])
        if recompute:
            self.policy.model.gradient_checkpointing_enable({"use_reentrant": False})
            for layer in self.policy.model.layers:
                layer.training = True
        self.update([[]], Sft(), learning_rate=0.0)  # Adam makes its moments in its first step
        self.begin_stage(keep_reference=False)

    def begin_stage(self, keep_reference: bool) -> None:
        """Reset the optimiser, and make the present weights the reference. With LoRA, that copies only the adapter."""
        for state in self._adam.state.values():
            for value in state.values():
                value.zero_()
        self._reference = zero.copy_shards(list(self._parameters.values())) if keep_reference else []

    def update(
        self, micro_batches: Sequence[MicroBatch], objective: Objective, learning_rate: float, passes: int = 1
    ) -> dict[str, float]:
        """Make `passes` optimiser updates on this rank's share of a batch. Returns the whole batch's statistics."""
        rows = [pack(examples or FILLER, self._device) for examples in micro_batches]
        references = self._reference_logprobs(rows, objective)
        as_sampled = self._logprobs_as_sampled(rows, objective)
        old: dict[int, Tensor] = {}
        sums: Counter[str] = Counter()
        for group in self._adam.param_groups:
            group["lr"] = learning_rate

        for _ in range(passes):
            for index, (examples, packed) in enumerate(zip(micro_batches, rows, strict=True)):
                self._engine.set_gradient_accumulation_boundary(index == len(rows) - 1)
                logprobs_T, entropy_T = self._engine(packed, objective.temperature)
                loss = logprobs_T.sum() * 0
                if examples:
                    old_T = old.setdefault(index, logprobs_T.detach())
                    tokens = Tokens(logprobs_T, old_T, references[index], packed.examples_T)
                    loss, logged = micro_batch_loss(objective, examples, tokens)
                    if isinstance(objective, Dpo):
                        own_T = as_sampled[index] if as_sampled else old_T
                        logged["logprob_gap"] = (own_T - engine_logprobs(examples, own_T)).abs()
                    sums.update({name: values.detach().sum().item() for name, values in logged.items()})
                    sums.update({"loss": loss.item(), "entropy": entropy_T.sum().item(), "tokens": len(logprobs_T)})
                self._engine.backward(loss * self._engine.world_size)  # DeepSpeed averages over ranks
            self._engine.step()

        totals = self._sum_over_ranks(dict(sums))
        tokens_seen, loss_sum = totals.pop("tokens", 0), totals.pop("loss", 0.0)
        grad_norm = float(self._engine.get_global_grad_norm())
        if not (math.isfinite(loss_sum) and 0 <= grad_norm < math.inf):
            raise UserError("The loss or its gradient is not finite. Start a new run with a lower learning rate.")
        means = {name: total / tokens_seen for name, total in totals.items()}
        return means | {"loss": loss_sum / passes, "grad_norm": grad_norm}

    def _reference_logprobs(self, rows: Sequence[Packed], objective: Objective) -> Sequence[Tensor | None]:
        if not objective.needs_reference:
            return [None] * len(rows)
        with torch.no_grad(), zero.swapped(self._engine, list(self._parameters.values()), self._reference):
            return [self._engine(packed, objective.temperature)[0] for packed in rows]

    @torch.no_grad()
    def _logprobs_as_sampled(self, rows: Sequence[Packed], objective: Objective) -> list[Tensor]:
        """Only where the loss's own pass has another temperature than the engine had."""
        if isinstance(objective, Dpo) and objective.sampled_at != objective.temperature:
            return [self._engine(packed, objective.sampled_at)[0] for packed in rows]
        return []

    def _sum_over_ranks(self, own: dict[str, float]) -> dict[str, float]:
        gathered: list[Any] = [None] * self._engine.world_size
        torch.distributed.all_gather_object(gathered, own)
        return {name: sum(rank.get(name, 0) for rank in gathered) for name in set().union(*gathered)}

    def weight_files(self) -> Files:
        """A folder's worth of files that PEFT or transformers loads."""
        weights = ((name, zero.read_weight(parameter)) for name, parameter in self._parameters.items())
        if self._model.lora is None:
            config = self.policy.config.to_dict()
            config.pop("quantization_config", None)
            config.pop("_name_or_path", None)  # this node's own path to the base model
            yield "config.json", json.dumps(config).encode()
            yield from weight_files.model_files(weights)
        else:
            config = lora_config(self._model.lora, self._model.name).to_dict() | {
                "revision": self._model.exact_revision
            }
            yield ADAPTER_CONFIG, json.dumps(config, default=sorted, indent=2).encode()
            yield ADAPTER_WEIGHTS, weight_files.serialise(weights)
        if isinstance(self._model, PinnedModel):
            yield PIN_FILE, self._model.pin.model_dump_json().encode()

    def optimizer_files(self) -> Files:
        states = ((name, zero.read_state(parameter)) for name, parameter in self._parameters.items())
        for number, shard in enumerate(weight_files.in_shards(states)):
            yield f"optimizer/{number:05}.safetensors", weight_files.serialise(shard.items())
        yield UPDATE_COUNT, json.dumps(int(next(iter(self._adam.state.values()))["step"])).encode()

    def load_file(self, file: str, content: bytes) -> list[str]:
        """Take in one of the files above, made at any world size and ZeRO stage. Returns the parameters that it set."""
        if file == UPDATE_COUNT:
            for state in self._adam.state.values():
                state["step"].fill_(json.loads(content))
        if not file.endswith(".safetensors"):
            return []
        is_state = file.startswith("optimizer/")
        tensors = sorted(safetensors.torch.load(content).items())
        for name, value in tensors:
            if self._shapes.get(name) != value.shape[is_state:]:
                raise UserError(f"The saved weight {name} does not fit this model. Check model.name and model.lora.")
            (zero.write_state if is_state else zero.write_weight)(self._parameters[name], value)
        return [name for name, _ in tensors]

    def parameter_names(self) -> list[str]:
        return list(self._parameters)
