"""Knows a benchmark's problems without its file, by a few hashes of each. scripts/sketch_benchmarks.py writes them."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path

SIZE = 24
"""A text is known by the smallest so many hashes of its shingles, which are a random sample of them."""
WIDTH = 3


def narrowed(shingles: Iterable[int]) -> set[int]:
    return {shingle % 256**WIDTH for shingle in shingles}


def path_of(benchmark: str) -> Path:
    return Path(__file__).with_name(f"{benchmark}.txt")


def encoded(texts: Iterable[Iterable[int]]) -> str:
    packed = (b"".join(number.to_bytes(WIDTH) for number in sorted(narrowed(text))[:SIZE]) for text in texts)
    return "".join(b64encode(sketch).decode() + "\n" for sketch in packed)


def read(benchmark: str) -> Iterator[set[int]]:
    for packed in map(b64decode, path_of(benchmark).read_text().split()):
        yield {int.from_bytes(packed[start : start + WIDTH]) for start in range(0, len(packed), WIDTH)}
