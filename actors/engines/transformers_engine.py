"""Plain transformers, for machines where vLLM cannot be installed. A step finishes one batch of requests."""

from pathlib import Path

import torch
from torch import Tensor

from actors.engines.base import Request
from cluster.placement import Plan
from learners.policy import load_model
from learners.weight_files import whole_weights
from verigrad.records import Sample
from verigrad.settings import Settings


class TransformersEngine:
    def __init__(self, base: Path, dtype: torch.dtype, settings: Settings, plan: Plan) -> None:
        self._device = torch.device("cuda" if plan.on_gpus else "cpu")
        self._model = load_model(base, dtype).to(self._device).eval()
        self._base, self._version = base, 0
        self._max_sequences = settings.rollout.max_sequences
        self._waiting: dict[str, Request] = {}

    def add(self, key: str, request: Request) -> None:
        self._waiting[key] = request

    def step(self) -> dict[str, list[Sample]]:
        batch: dict[str, Request] = {}
        room = self._max_sequences
        for key, request in list(self._waiting.items()):
            if batch and request.count > room:
                break
            batch[key] = self._waiting.pop(key)
            room -= request.count
        samples = iter(self._generate(list(batch.values())))
        return {key: [next(samples) for _ in range(request.count)] for key, request in batch.items()}

    @torch.no_grad()
    def load(self, folder: Path, version: int) -> None:
        own = self._model.state_dict()
        for name, weight in whole_weights(self._base, folder):
            own[name].copy_(weight)
        self._version = version

    def sleep(self) -> None:
        torch.cuda.empty_cache()

    @torch.no_grad()
    def _generate(self, requests: list[Request]) -> list[Sample]:
        """Each prompt is read once, and a sequence leaves the batch when it ends."""
        width = max(len(request.prompt_ids) for request in requests)
        padding = [width - len(request.prompt_ids) for request in requests]
        inputs = self._tensor([[0] * gap + request.prompt_ids for gap, request in zip(padding, requests, strict=True)])
        mask = (torch.arange(width, device=self._device) >= self._tensor(padding)[:, None]).long()
        samples = [Sample([], [], "length", self._version) for request in requests for _ in range(request.count)]
        owners = [(request, request.seed + copy) for request in requests for copy in range(request.count)]
        live = [
            (sample, request, torch.Generator().manual_seed(seed))
            for sample, (request, seed) in zip(samples, owners, strict=True)
        ]
        cache = None
        rows = [row for row, request in enumerate(requests) for _ in range(request.count)]
        while True:
            positions = (mask.cumsum(-1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
            output = self._model(
                inputs, attention_mask=mask, position_ids=positions, past_key_values=cache, logits_to_keep=1
            )
            logits, cache, going = output.logits[:, -1].float().cpu(), output.past_key_values, []
            for row, (sample, request, generator) in zip(rows, live, strict=True):
                token, logprob = _draw(logits[row], request.temperature, generator)
                sample.token_ids.append(token)
                sample.logprobs.append(logprob)
                if token in request.stop_ids:
                    sample.finish_reason = "stop"
                elif len(sample.token_ids) < request.max_tokens:
                    going.append((row, (sample, request, generator)))
            if not going:
                return samples
            kept, live = [row for row, _ in going], [sequence for _, sequence in going]
            if kept != list(range(len(mask))):
                cache.reorder_cache(self._tensor(kept))
            mask = torch.nn.functional.pad(mask[kept], (0, 1), value=1)
            inputs, rows = self._tensor([sample.token_ids[-1:] for sample, _, _ in live]), list(range(len(live)))

    def _tensor(self, values: list[int] | list[list[int]]) -> Tensor:
        return torch.tensor(values, device=self._device)


def _draw(logits: Tensor, temperature: float, generator: torch.Generator) -> tuple[int, float]:
    logprobs = (logits / (temperature or 1.0)).log_softmax(-1)
    if temperature:
        cumulative = logprobs.double().exp().cumsum(-1)
        threshold = torch.rand((), dtype=torch.float64, generator=generator) * cumulative[-1]
        token = int(torch.searchsorted(cumulative, threshold, right=True))
    else:
        token = int(logits.argmax())
    return token, float(logprobs[token])
