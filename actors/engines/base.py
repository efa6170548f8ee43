"""What an engine is asked, and what it must offer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from verigrad.records import Sample


@dataclass(frozen=True, slots=True)
class Request:
    prompt_ids: list[int]
    count: int
    temperature: float
    """0 is greedy."""
    max_tokens: int
    stop_ids: tuple[int, ...]
    seed: int


class Engine(Protocol):
    def add(self, key: str, request: Request) -> None: ...

    def step(self) -> dict[str, list[Sample]]:
        """Make progress, and return the requests that finished. Log-probs are of the distribution sampled from."""

    def load(self, folder: Path, version: int) -> None:
        """Serve the adapter or model in `folder`, which stays until no request that may use it is left."""

    def sleep(self) -> None:
        """Give up GPU memory until the next call."""
