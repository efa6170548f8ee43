"""Reads and writes TLC configurations."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from verigrad.languages.tla.extract import STRING, without_comments

TOKEN = re.compile(rf"{STRING}|<-|-?\w++|\S", re.ASCII)
KEYWORD = re.compile(
    r"(CONSTANT|INVARIANT|CONSTRAINT|ACTION_CONSTRAINT|POSTCONDITION)S?|(PROPERT)(?:Y|IES)"
    r"|(SPECIFICATION|INIT|NEXT|VIEW|SYMMETRY|CHECK_DEADLOCK|ALIAS|TYPE|TYPE_CONSTRAINT)"
)
NAMES = rf"(?:\s++(?!(?:{KEYWORD.pattern})\b)\w++)++"
ATOM = re.compile(r'"[ -~]*"|-?\d{1,9}|\d*[A-Za-z_]\w*', re.ASCII)
ADDITION = re.compile(r"^\\\* DEFINE (\w+) (\d+) (.*)$", re.MULTILINE)
MAX_RANGE = 1000


class Addition(NamedTuple):
    """A definition that a configuration needs and the module lacks. It travels in the configuration, as a comment."""

    module: str
    offset: int
    """In bytes. It is the end of a unit, so that no token moves to another line or column."""
    text: str

    def __str__(self) -> str:
        return f"\\* DEFINE {self.module} {self.offset} {self.text}"


@dataclass
class Config:
    """What can be understood of a configuration, which may stand among prose."""

    sections: dict[str, list[str]] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    """Each as `= 3` or `<- Name`."""
    additions: list[Addition] = field(default_factory=list)

    @property
    def behaviour(self) -> list[str]:
        return [name for key in ("SPECIFICATION", "INIT", "NEXT") for name in self.sections.get(key, [])[:1]]

    @property
    def invariants(self) -> list[str]:
        return self.sections.get("INVARIANT", [])

    @property
    def properties(self) -> list[str]:
        return self.sections.get("PROPERTY", [])

    @property
    def overrides(self) -> dict[str, str]:
        """The definition that replaces each name, or "" where a value does."""
        return {name: value[3:] if value.startswith("<-") else "" for name, value in self.constants.items()}

    def __str__(self) -> str:
        lines = [f"{key} {name}" for key, names in self.sections.items() for name in names]
        lines += [f"CONSTANT {name} {value}" for name, value in self.constants.items()]
        return "\n".join([*lines, *map(str, self.additions)]) + "\n"


def read(source: str, defined: Container[str] | None = None) -> Config:
    """Given the `defined` names, any other word in a list of names is taken for the start of prose."""
    config, section = Config(), None
    tokens = TOKEN.findall(without_comments(source))
    position = 0
    while position < len(tokens):
        token, position = tokens[position], position + 1
        if keyword := KEYWORD.fullmatch(token):
            section = "PROPERTY" if keyword[2] else keyword[keyword.lastindex or 0]
        elif token == "`":  # A fence ends the configuration; prose may follow.
            section = None
        elif section == "CONSTANT" and token in ("=", "<-"):
            name = tokens[position - 2]
            if tokens[position : position + 3 : 2] == ["[", "]"]:  # Name <- [Module] Other
                position += 3
            value, position = _value(tokens, position)
            if value:
                config.constants[name] = f"{token} {value}"
        elif section != "CONSTANT" and defined is not None and token not in ",:*" and token not in defined:
            section = None
        elif section and section != "CONSTANT" and ATOM.fullmatch(token):
            config.sections.setdefault(section, []).append(token)
    return config


def for_any_tlc(source: str) -> tuple[str, bool]:
    """The configuration without the settings that TLC 2.15 lacks, and whether it checks for deadlock."""
    check = read(source).sections.get("CHECK_DEADLOCK", [])[-1:] != ["FALSE"]
    return _without(rf"CHECK_DEADLOCK\s+(?:TRUE|FALSE)|(?:ALIAS|POSTCONDITIONS?){NAMES}", source), check


def only_constants(source: str) -> str:
    return _without(rf"(?!CONSTANT)(?:{KEYWORD.pattern}){NAMES}", source)


def _without(settings: str, source: str) -> str:
    return re.sub(rf"({STRING})|\b(?:{settings})\b", lambda found: found[1] or "", without_comments(source))


def with_additions(modules: dict[str, str], source: str) -> dict[str, str]:
    """The modules with the definitions that the configuration adds."""
    found = [Addition(module, int(offset), text) for module, offset, text in ADDITION.findall(source)]
    changed = dict(modules)
    for module in {addition.module for addition in found} & modules.keys():
        data, pieces, position = modules[module].encode(), [], 0
        for addition in sorted((a for a in found if a.module == module), key=lambda addition: addition.offset):
            # The dashes end any bulleted list.
            pieces += [data[position : addition.offset], f" ---- {addition.text} ".encode()]
            position = addition.offset
        changed[module] = b"".join([*pieces, data[position:]]).decode(errors="replace")
    return changed


def literal(expression: str) -> str | None:
    """The expression as a configuration writes it, if one can."""
    tokens = TOKEN.findall(expression)
    value, end = _value(tokens, 0)
    return value if end == len(tokens) else None


def _value(tokens: list[str], start: int) -> tuple[str | None, int]:
    """An atom or a nested set of atoms, if one begins at `start`, and the position after what was read."""
    # TLC cannot read `1..3`, but people write it.
    if bounds := re.fullmatch(r"(\d{1,9}) \. \. (\d{1,9})", " ".join(tokens[start : start + 4])):
        numbers = range(int(bounds[1]), int(bounds[2]) + 1)
        return f"{{{', '.join(map(str, numbers))}}}" if len(numbers) <= MAX_RANGE else None, start + 4
    depth, expects_value = 0, True
    for position in range(start, len(tokens)):
        token = tokens[position]
        if token == "{" and expects_value:
            depth += 1
        elif token == "}" and depth and (not expects_value or tokens[position - 1] == "{"):
            depth, expects_value = depth - 1, False
        elif token == "," and depth and not expects_value:
            expects_value = True
        elif expects_value and ATOM.fullmatch(token) and not KEYWORD.fullmatch(token):
            expects_value = False
        else:
            return None, position
        if depth == 0:
            is_whole = tokens[position + 1 : position + 3] != [".", "."]
            return " ".join(tokens[start : position + 1]) if is_whole else None, position + 1
    return None, len(tokens)
