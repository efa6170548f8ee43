"""Finds near-duplicate texts by their shared runs of three words, in time that grows with the text's length only."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from unicodedata import normalize
from zlib import crc32

from verigrad.languages.tla.extract import HEADER, without_comments

WORD = re.compile(rb"[\w\x80-\xff]+")
NO_LETTER = re.compile(r"[^\w\x00-\x7f]")
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Lao, Japanese and Chinese have no spaces between words, so each character counts as one."""
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
MAX_CANDIDATES = 16
"""Texts listed under one shingle. It bounds the work for a query, however alike the indexed texts are."""


def _folded(text: str) -> str:
    return (text if text.isascii() else normalize("NFKC", text).translate(TYPOGRAPHY)).casefold()


def fingerprint(text: str) -> bytes:
    """Equal for texts that differ only in letter case, white space and the style of quotes and dashes."""
    return blake2b("".join(_folded(text).split()).encode(errors="replace"), digest_size=12).digest()


def shingles(text: str) -> set[int]:
    if not (text := _folded(text)).isascii():
        text = UNSPACED.sub(r" \g<0> ", NO_LETTER.sub(" ", text))
    # CRCs, since Python's own hash of a string differs between runs, and a resumed run must keep the same tasks.
    words = list(map(crc32, WORD.findall(text.encode(errors="replace"))))
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))


def problem_shingles(text: str) -> set[int]:
    """Other numbers do not make another problem."""
    return shingles(NUMBER.sub("0", text))


def program_text(text: str) -> str:
    """A TLA+ module without its name, its comments and the text around it. Any other text stays as it is."""
    if not (header := HEADER.search(text)):
        return text
    return without_comments(text[header.end() :].lstrip(" -").partition("\n====")[0])


class NearIndex:
    """Finds the indexed texts of which a query holds at least `share` of the shingles.

    Such a query must hold one of any `1 - share` of a text's shingles, so only its rarest are listed.
    With `ignore_common`, shingles that most texts have, such as a standing instruction, count for nothing.
    """

    def __init__(self, texts: Iterable[set[int]], share: float, fewest: int = 1, ignore_common: bool = False) -> None:
        self.share = share
        self.texts = [array("q", text) for text in texts]
        counts = Counter(shingle for text in self.texts for shingle in text)
        common = max(len(self.texts) // 2, 3) if ignore_common else len(self.texts)
        self._listed: dict[int, list[int]] = defaultdict(list)
        for position, text in enumerate(self.texts):
            rarest = sorted((s for s in text if counts[s] <= common), key=counts.__getitem__)
            self.texts[position] = array("q", rarest)
            if len(rarest) >= fewest:
                for shingle in rarest[: int(len(rarest) * (1 - share)) + 1]:
                    if len(self._listed[shingle]) < MAX_CANDIDATES:
                        self._listed[shingle].append(position)

    def within(self, query: set[int]) -> Iterator[int]:
        for position in sorted({p for shingle in query & self._listed.keys() for p in self._listed[shingle]}):
            text = self.texts[position]
            if len(query.intersection(text)) >= self.share * len(text):
                yield position
