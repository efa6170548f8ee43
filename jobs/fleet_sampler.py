"""Text from the rollout engines, for evaluation: from a fleet of them, or from one in this process."""

import hashlib
import time
from abc import abstractmethod
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import count
from typing import Any

from actors.engines.base import Engine, Request
from actors.fleet import RolloutFleet
from jobs.codec import Codec
from verigrad.evaluation.chat import Completion
from verigrad.evaluation.flow import TICK_SECONDS, Ask, StreamingSampler
from verigrad.records import Sample
from verigrad.settings import Settings


def seed_of(*parts: object) -> int:
    """A request's seed depends on what it is, not on when it is made, so a resumed run samples the same."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=6).digest())


class TokenSampler(StreamingSampler):
    """A Sampler over something that works on token ids. A prompt that is too long gets an error, and is never cut."""

    def __init__(self, codec: Codec, settings: Settings) -> None:
        self._codec, self._settings = codec, settings

    @abstractmethod
    def _start(self, request: Request) -> Future[list[Completion]]: ...

    def submit(self, ask: Ask) -> Future[list[Completion]]:
        prompt_ids, limit = self._codec.prompt_ids(ask.chat), self._settings.data.max_prompt_tokens
        if len(prompt_ids) <= limit:
            seed = seed_of(self._settings.run.seed, "eval", *ask.key)
            return self._start(Request(prompt_ids, ask.n, ask.temperature, ask.max_tokens, self._codec.stop_ids, seed))
        refusal: Future[list[Completion]] = Future()
        problem = f"The prompt has {len(prompt_ids)} tokens, and data.max_prompt_tokens is {limit}."
        refusal.set_result([Completion(problem, "error")] * ask.n)
        return refusal

    def _completions(self, request: Request, samples: list[Sample]) -> list[Completion]:
        return [
            Completion(self._codec.text(s.token_ids), s.finish_reason, len(s.token_ids), len(request.prompt_ids))
            for s in samples
        ]


class FleetSampler(TokenSampler):
    def __init__(self, fleet: RolloutFleet, codec: Codec, settings: Settings) -> None:
        super().__init__(codec, settings)
        self._fleet = fleet

    @property
    def capacity(self) -> int:
        return 2 * self._settings.rollout.max_sequences * max(1, self._fleet.engines)

    def _start(self, request: Request) -> Future[list[Completion]]:
        async def generate() -> list[Completion]:
            return self._completions(request, await self._fleet.generate(request))

        return self._fleet.run(generate())


class EngineSampler(TokenSampler):
    """The engine works while its caller waits."""

    def __init__(self, engine: Engine, codec: Codec, settings: Settings) -> None:
        super().__init__(codec, settings)
        self._engine, self._keys = engine, map(str, count())
        self._running: dict[str, tuple[Request, Future[list[Completion]]]] = {}
        self._step_seconds = 0.0

    @property
    def capacity(self) -> int:
        return self._settings.rollout.max_sequences

    def wait(self, futures: Collection[Future[Any]]) -> None:
        if not self._running:
            super().wait(futures)
            return
        # Where a step is a whole batch, the checks of the last one get a moment, so that they are saved before it.
        grace = (
            self._step_seconds / 10 if self._step_seconds > TICK_SECONDS and len(futures) > len(self._running) else 0
        )
        if wait(futures, grace, FIRST_COMPLETED).done:
            return
        started = time.monotonic()
        for key, samples in self._engine.step().items():
            request, future = self._running.pop(key)
            if future.set_running_or_notify_cancel():
                future.set_result(self._completions(request, samples))
        self._step_seconds = time.monotonic() - started

    def _start(self, request: Request) -> Future[list[Completion]]:
        self._engine.add(key := next(self._keys), request)
        self._running[key] = request, Future()
        return self._running[key][1]
