"""Text from the rollout engines, for evaluation."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from actors.engines.base import Request
from actors.fleet import RolloutFleet
from jobs.codec import Codec
from verigrad.evaluation.chat import Completion
from verigrad.records import Message
from verigrad.settings import Settings


def seed_of(*parts: object) -> int:
    """A request's seed depends on what it is, not on when it is made, so a resumed run samples the same."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=6).digest())


class FleetSampler:
    def __init__(
        self, fleet: RolloutFleet, codec: Codec, settings: Settings, wait: Callable[[Future[Any]], Any] = Future.result
    ) -> None:
        self._fleet, self._codec, self._settings, self._wait = fleet, codec, settings, wait
        self._calls = 0

    def sample(
        self, chats: Sequence[list[Message]], n: int, temperature: float, max_tokens: int
    ) -> list[list[Completion]]:
        self._calls += 1
        limit = self._settings.data.max_prompt_tokens

        async def complete(prompt_ids: list[int], seed: int) -> list[Completion]:
            if len(prompt_ids) > limit:
                problem = f"The prompt has {len(prompt_ids)} tokens, and data.max_prompt_tokens is {limit}."
                return [Completion(problem, "error")] * n
            request = Request(prompt_ids, n, temperature, max_tokens, self._codec.stop_ids, seed)
            samples = await self._fleet.generate(request)
            return [Completion(self._codec.text(sample.token_ids), sample.finish_reason) for sample in samples]

        prompts = [self._codec.prompt_ids(chat) for chat in chats]
        pending = [
            self._fleet.run(complete(prompt_ids, seed_of(self._settings.run.seed, "eval", self._calls, index)))
            for index, prompt_ids in enumerate(prompts)
        ]
        return [self._wait(future) for future in pending]
