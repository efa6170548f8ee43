"""Keeps a sampler busy, and hands over each completion as soon as it is there, so that a stop loses little."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

from verigrad.errors import UserError
from verigrad.evaluation.chat import Completion, Sampler
from verigrad.records import Message

Result = TypeVar("Result")
TICK_SECONDS = 1.0
SPARE_CHECKS = 256
"""Sampling pauses while the checkers are this far behind."""


@dataclass(frozen=True, slots=True)
class Ask:
    chat: list[Message]
    n: int
    temperature: float
    max_tokens: int
    key: tuple[int, ...] = ()
    """Tells it from the job's other requests. An engine derives its seed from it."""
    any_temperature: bool = False
    """Nothing is measured, so a model that has only one temperature may use that."""


class StreamingSampler(ABC):
    """A Sampler that takes requests one by one."""

    draws_groups = True
    """Whether a request may ask for several completions."""
    _calls = 0

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many completions it takes to keep it busy."""

    @abstractmethod
    def submit(self, ask: Ask) -> Future[list[Completion]]:
        """The future raises UserError if no request can be answered."""

    def wait(self, futures: Collection[Future[Any]]) -> None:
        """Work or sleep until one of these may be done. Not all are its own."""
        wait(futures, TICK_SECONDS, FIRST_COMPLETED)

    def sample(
        self, chats: Sequence[list[Message]], n: int, temperature: float, max_tokens: int
    ) -> list[list[Completion]]:
        self._calls += 1
        groups: list[dict[int, Completion]] = [{} for _ in chats]
        with Flow(self) as flow:
            for position, (chat, group) in enumerate(zip(chats, groups, strict=True)):
                flow.draw(Ask(chat, n, temperature, max_tokens, (self._calls, position)), group.__setitem__)
        return [[group[index] for index in range(n)] for group in groups]


class _Batched(StreamingSampler):
    """Gathers requests for a sampler that has only `sample`."""

    capacity = 256

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._waiting: dict[tuple[int, float, int], list[tuple[Ask, Future[list[Completion]]]]] = defaultdict(list)

    def submit(self, ask: Ask) -> Future[list[Completion]]:
        future: Future[list[Completion]] = Future()
        self._waiting[ask.n, ask.temperature, ask.max_tokens].append((ask, future))
        return future

    def wait(self, futures: Collection[Future[Any]]) -> None:
        if not self._waiting or len(futures) > sum(map(len, self._waiting.values())):
            return super().wait(futures)  # the last batch's checks first, since the next one blocks
        sampling = next(iter(self._waiting))
        batch = self._waiting.pop(sampling)
        groups = self._sampler.sample([ask.chat for ask, _ in batch], *sampling)
        for (_, future), group in zip(batch, groups, strict=True):
            future.set_result(group)
        return None


class Flow:
    """Requests and checks in flight. All callbacks run in the caller's thread.

    Leaving the `with` block waits for the rest. After an error or an interrupt, it hands over only what is done.
    """

    def __init__(self, sampler: Sampler, tick: Callable[[], None] = lambda: None) -> None:
        self._sampler = sampler if isinstance(sampler, StreamingSampler) else _Batched(sampler)
        self._tick = tick
        self._callbacks: dict[Future[Any], Callable[[Future[Any]], None]] = {}
        self._drawing = 0

    def draw(self, ask: Ask, arrived: Callable[[int, Completion], None]) -> None:
        """`arrived` gets each completion with its number. Blocks while the sampler has enough to do."""

        def deliver(first: int, count: int, future: Future[list[Completion]]) -> None:
            self._drawing -= count
            for index, completion in zip(range(first, first + count), future.result(), strict=True):
                arrived(index, completion)

        size = ask.n if self._sampler.draws_groups else 1
        for first in range(0, ask.n, size):
            while self._drawing >= self._sampler.capacity:
                self._advance()
            self.make_room()
            self._drawing += size
            self.after(self._sampler.submit(replace(ask, n=size)), partial(deliver, first, size))

    def after(self, future: Future[Result], callback: Callable[[Future[Result]], None]) -> None:
        self._callbacks[future] = callback

    def make_room(self) -> None:
        while len(self._callbacks) >= self._sampler.capacity + SPARE_CHECKS:
            self._advance()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            while self._callbacks and not kind:
                self._advance()
        finally:
            left, self._callbacks = self._callbacks, {}
            for future in [future for future in left if not future.cancel() and future.done()]:
                with suppress(UserError):  # one error is on its way up already
                    left[future](future)

    def _advance(self) -> None:
        self._sampler.wait(list(self._callbacks))
        for future in [future for future in self._callbacks if future.done()]:
            self._callbacks.pop(future)(future)
        self._tick()
