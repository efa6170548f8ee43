"""A module cut into definitions and conjuncts without a parser, well enough for scripts to write variants of it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from verigrad.languages.tla.extract import STRING, extract, without_comments

KEYWORDS = "VARIABLES?|CONSTANTS?|EXTENDS|INSTANCE|LOCAL|RECURSIVE|ASSUME|ASSUMPTION|THEOREM|LEMMA"
HEAD = re.compile(rf"^([ \t]*+)(?:(\w++)(\([^()\n]*+\)|\[[^\[\]\n]*+\])?\s*+==(?!=)|(?:{KEYWORDS})\b|-{{4}})", re.M)
SUBSCRIPT = r"(?:\]|>>|\b[WS]F)_"
ACTION_OR_TEMPORAL = re.compile(r"'|\b(?:UNCHANGED|ENABLED|[WS]F_\w*)\b|\[\]|(?<!<)<>|~>")
LOOSER_THAN_AND = re.compile(r"\\/|=>|:(?!>)|\b(?:IF|LET|CASE)\b")
BRACKET_OR_AND = re.compile(r"[(\[{]|[)\]}]|/\\")


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(rf"{STRING}|{SUBSCRIPT}", " ", text)))


@dataclass(frozen=True)
class Unit:
    """A definition, which has a name, or a declaration, a theorem or a line of dashes."""

    text: str
    name: str = ""
    has_parameters: bool = False

    @property
    def body(self) -> str:
        """In its own columns, on which bulleted lists depend."""
        head, equals, body = self.text.partition("==")
        return " " * len((head + equals).rpartition("\n")[2]) + body if self.name else self.text


@dataclass(frozen=True)
class Module:
    units: tuple[Unit, ...]
    after: str
    """What follows the module, such as its configuration."""

    @classmethod
    def read(cls, completion: str | None) -> Self | None:
        if not (answer := extract(completion or "")):
            return None
        text = without_comments(answer.text).rstrip("=")
        heads = list(HEAD.finditer(text))
        margin = min((len(head[1]) for head in heads if head[2]), default=0)
        heads = [head for head in heads if len(head[1]) <= margin]
        ends = [*(head.start() for head in heads[1:]), len(text)]
        units = [
            Unit(text[head.start() : end].rstrip(), head[2] or "", bool(head[3]))
            for head, end in zip(heads, ends, strict=True)
        ]
        return cls(tuple(units), answer.after)

    def __str__(self) -> str:
        return "\n".join([*(unit.text for unit in self.units), "===="]) + self.after

    def with_units(self, units: Iterable[Unit], *more: str) -> Self:
        return replace(self, units=(*units, *map(Unit, more)))

    @property
    def definitions(self) -> dict[str, Unit]:
        return {unit.name: unit for unit in self.units if unit.name}

    def declared(self, keyword: str) -> list[str]:
        """The names after VARIABLE or CONSTANT."""
        lists = [re.match(rf"\s*{keyword}S?\b(.*)", unit.text, re.S) for unit in self.units]
        return [name for found in lists if found for name in re.findall(r"\w+", found[1])]

    def reached(self, names: Iterable[str]) -> set[str]:
        """The names, and every word in the definitions that they lead to."""
        definitions, found, waiting = self.definitions, set[str](), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += words(definitions[name].body) if name in definitions else ()
        return found

    def variables_in(self, text: str) -> set[str]:
        return self.reached(words(text)).intersection(self.declared("VARIABLE"))

    def expanded(self, text: str) -> str:
        """The text, and then the definitions that it uses."""
        used = self.reached(words(text))
        return "\n".join([text, *(unit.body for unit in self.units if unit.name in used)])

    def invariants(self) -> list[str]:
        """The formulas about one state that neither the behaviour nor another such formula uses."""
        behaviour = self.reached(["Init", "Next"])
        formulas = [
            unit
            for name, unit in self.definitions.items()
            if not (unit.has_parameters or name in behaviour or unit.body.lstrip().startswith(("<<", "{", "[")))
            and self.variables_in(unit.body)
            and not ACTION_OR_TEMPORAL.search(self.expanded(unit.body))
        ]
        used = {word for unit in formulas for word in words(unit.body)}
        return [unit.name for unit in formulas if unit.name not in used]

    def conjuncts(self, names: Iterable[str]) -> list[str]:
        """Of the named definitions, each on one line. One that only names a definition gives way to that one's."""
        definitions, found, waiting, seen = self.definitions, [], list(names), set()
        while waiting:
            if (conjunct := waiting.pop(0)) not in definitions:
                found.append(conjunct)
            elif conjunct not in seen:
                seen.add(conjunct)
                waiting[:0] = [" ".join(part.split()) for part in _split(definitions[conjunct].body)]
        return found


def _split(body: str) -> Iterator[str]:
    if bullet := re.match(r"(?:\s*\n)?( *)/\\", body):
        for item in re.split(rf"^{bullet[1]}/\\", body, flags=re.M)[1:]:
            yield from _split(f"{bullet[1]}  {item}")
        return
    depth, start = 0, 0
    for token in BRACKET_OR_AND.finditer(body):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "/\\" and not depth and not LOOSER_THAN_AND.search(body, 0, token.start()):
            yield body[start : token.start()]
            start = token.end()
    yield body[start:]
