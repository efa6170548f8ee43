"""Text from the rollout engines, for evaluation: from a fleet of them, or from one in this process."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from actors.engines.base import Engine, Request
from actors.fleet import RolloutFleet
from jobs.codec import Codec
from verigrad.evaluation.chat import Completion
from verigrad.records import Message, Sample
from verigrad.settings import Settings


def seed_of(*parts: object) -> int:
    """A request's seed depends on what it is, not on when it is made, so a resumed run samples the same."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=6).digest())


class TokenSampler(ABC):
    """A Sampler over something that works on token ids. A prompt that is too long gets an error, and is never cut."""

    def __init__(self, codec: Codec, settings: Settings) -> None:
        self._codec, self._settings = codec, settings
        self._calls = 0

    @abstractmethod
    def _generate(self, requests: list[Request]) -> list[list[Sample]]: ...

    def sample(
        self, chats: Sequence[list[Message]], n: int, temperature: float, max_tokens: int
    ) -> list[list[Completion]]:
        self._calls += 1
        limit = self._settings.data.max_prompt_tokens
        requests: dict[int, Request] = {}
        groups: dict[int, list[Completion]] = {}
        for index, prompt_ids in enumerate(map(self._codec.prompt_ids, chats)):
            if len(prompt_ids) > limit:
                problem = f"The prompt has {len(prompt_ids)} tokens, and data.max_prompt_tokens is {limit}."
                groups[index] = [Completion(problem, "error")] * n
            else:
                seed = seed_of(self._settings.run.seed, "eval", self._calls, index)
                requests[index] = Request(prompt_ids, n, temperature, max_tokens, self._codec.stop_ids, seed)
        for index, samples in zip(requests, self._generate(list(requests.values())), strict=True):
            groups[index] = [Completion(self._codec.text(s.token_ids), s.finish_reason) for s in samples]
        return [groups[index] for index in range(len(chats))]


class FleetSampler(TokenSampler):
    def __init__(
        self, fleet: RolloutFleet, codec: Codec, settings: Settings, wait: Callable[[Future[Any]], Any] = Future.result
    ) -> None:
        super().__init__(codec, settings)
        self._fleet, self._wait = fleet, wait

    def _generate(self, requests: list[Request]) -> list[list[Sample]]:
        pending = [self._fleet.run(self._fleet.generate(request)) for request in requests]
        return [self._wait(future) for future in pending]


class EngineSampler(TokenSampler):
    """`progress` is told how many completions have just finished."""

    def __init__(self, engine: Engine, codec: Codec, settings: Settings, progress: Callable[[int], None]) -> None:
        super().__init__(codec, settings)
        self._engine, self._progress = engine, progress

    def _generate(self, requests: list[Request]) -> list[list[Sample]]:
        keys = [f"{self._calls}-{index}" for index in range(len(requests))]
        for key, request in zip(keys, requests, strict=True):
            self._engine.add(key, request)
        finished: dict[str, list[Sample]] = {}
        while len(finished) < len(keys):
            for key, samples in self._engine.step().items():
                finished[key] = samples
                self._progress(len(samples))
        return [finished[key] for key in keys]
