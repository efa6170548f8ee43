"""Reads TLC configurations, and derives one where the task has none."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from verigrad.languages.tla.extract import STRING, without_comments
from verigrad.languages.tla.syntax import ACTION, STATE, TEMPORAL, Syntax, conjuncts, kind, parts, text

TOKEN = re.compile(rf"{STRING}|<-|-?\w++|\S", re.ASCII)
KEYWORD = re.compile(
    r"(CONSTANT|INVARIANT|CONSTRAINT|ACTION_CONSTRAINT)S?|(PROPERT)(?:Y|IES)"
    r"|(SPECIFICATION|INIT|NEXT|VIEW|SYMMETRY|CHECK_DEADLOCK|ALIAS|POSTCONDITION|TYPE|TYPE_CONSTRAINT)"
)
ATOM = re.compile(r'"[ -~]*"|-?\d{1,9}|\d*[A-Za-z_]\w*', re.ASCII)


@dataclass
class Config:
    """What can be understood of a configuration, which may stand among prose."""

    sections: dict[str, list[str]] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    """Each as `= 3` or `<- Name`."""

    @property
    def behaviour(self) -> list[str]:
        return [name for key in ("SPECIFICATION", "INIT", "NEXT") for name in self.sections.get(key, [])[:1]]

    @property
    def invariants(self) -> list[str]:
        return self.sections.get("INVARIANT", [])

    @property
    def overrides(self) -> dict[str, str]:
        """The definition that replaces each name, or "" where a value does."""
        return {name: value[3:] if value.startswith("<-") else "" for name, value in self.constants.items()}

    def __str__(self) -> str:
        lines = [f"{key} {name}" for key, names in self.sections.items() for name in names]
        return "\n".join(lines + [f"CONSTANT {name} {value}" for name, value in self.constants.items()]) + "\n"


def read(source: str, defined: Container[str] | None = None) -> Config:
    """Given the `defined` names, any other word in a list of invariants is taken for the start of prose."""
    config, section = Config(), None
    tokens = TOKEN.findall(without_comments(source))
    position = 0
    while position < len(tokens):
        token, position = tokens[position], position + 1
        if keyword := KEYWORD.fullmatch(token):
            section = keyword[keyword.lastindex or 0]
        elif token == "`":  # A fence ends the configuration; prose may follow.
            section = None
        elif section == "CONSTANT" and token in ("=", "<-"):
            name = tokens[position - 2]
            if tokens[position : position + 3 : 2] == ["[", "]"]:  # Name <- [Module] Other
                position += 3
            value, position = _value(tokens, position)
            if value:
                config.constants[name] = f"{token} {value}"
        elif section == "INVARIANT" and defined is not None and token != "," and token not in defined:
            section = None
        elif section and section != "CONSTANT" and ATOM.fullmatch(token):
            config.sections.setdefault(section, []).append(token)
    return config


def for_any_tlc(source: str) -> tuple[str, bool]:
    """The configuration without the two settings that TLC 2.15 lacks, and whether it checks for deadlock."""
    check = read(source).sections.get("CHECK_DEADLOCK", []) != ["FALSE"]
    newer = rf"({STRING})|\b(?:CHECK_DEADLOCK\s+(?:TRUE|FALSE)|ALIAS\s+\w+)\b"
    return re.sub(newer, lambda found: found[1] or "", without_comments(source)), check


def behaviour(syntax: Syntax) -> dict[str, list[str]]:
    """`Spec`, else `Init` and `Next`, else the last formula of the form `Start /\\ [][Step]_vars`."""
    nameable = {name: definition for name, definition in syntax.definitions.items() if definition.nameable}
    if "Spec" in nameable and syntax.level("Spec") >= ACTION:
        return {"SPECIFICATION": ["Spec"]}
    if "Init" in nameable and "Next" in nameable:
        return {"INIT": ["Init"], "NEXT": ["Next"]}
    for name, definition in reversed(nameable.items()):
        terms = list(conjuncts(definition.body))
        boxed = [term for term in terms if kind(term) == "always" and parts(term)[-1].type == "step_expr_or_stutter"]
        if len(boxed) == 1 and any(syntax.level_of(term) == STATE for term in terms):
            return {"SPECIFICATION": [name]}
    return {}


def invariants(syntax: Syntax, written: Config) -> dict[str, bool]:
    """The candidates for a derived configuration, and for each whether it is known to be Boolean."""
    used = {name for definition in syntax.definitions.values() for name in definition.uses}
    acting = {definition.name for definition in syntax.reach(Config(behaviour(syntax)).behaviour)}
    asserted = {"TypeOK", *written.invariants}
    for name, definition in syntax.definitions.items():
        if syntax.level(name) == TEMPORAL and name not in acting:  # Safe == []Inv
            claim = parts(definition.body)[-1] if kind(definition.body) == "implies" else definition.body
            asserted |= {text(parts(term)[-1]) for term in conjuncts(claim) if kind(term) == "always"}
    found = {}
    for name, definition in syntax.definitions.items():
        if not definition.nameable or name == "Init":
            continue
        if name == "TypeOK":  # Checked even if it is no state predicate, which TLC then reports.
            found[name] = True
        elif syntax.level(name) == STATE and (name in asserted or name not in used):
            boolean = syntax.is_boolean(definition.body)
            if boolean is not False:
                found[name] = bool(boolean)
    return dict(sorted(found.items(), key=lambda item: item[0] != "TypeOK"))


def _value(tokens: list[str], start: int) -> tuple[str | None, int]:
    """An atom or a nested set of atoms, if one begins at `start`, and the position after what was read."""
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
            is_whole = tokens[position + 1 : position + 3] != [".", "."]  # TLC cannot read `1..3`.
            return " ".join(tokens[start : position + 1]) if is_whole else None, position + 1
    return None, len(tokens)
