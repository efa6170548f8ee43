"""Translates a module's PlusCal algorithm with the jar's translator. Every other token stays on its line."""

import re

from verigrad.languages.tla import notation
from verigrad.languages.tla.extract import without_comments
from verigrad.languages.tla.syntax import flat, parts, text, units
from verigrad.languages.tla.tlc import Tlc

ALGORITHM = re.compile(r"--(?:fair\s++)?algorithm\s")
BEGIN = re.compile(r"^.*?\bBEGIN TRANSLATION.*+\n", re.MULTILINE)
END = re.compile(r"^.*?\bEND TRANSLATION", re.MULTILINE)
BEHAVIOUR = re.compile(r"\b(?:Next|Spec)\s*+(?:==|≜)|\[\]\s*+\[")


def has_algorithm(module: str) -> bool:
    return "algorithm" in module and bool(ALGORITHM.search(module))


def is_untranslated(module: str) -> bool:
    return not BEHAVIOUR.search(without_comments(module))


def translation(module: str) -> slice | None:
    """Where the lines between its markers are."""
    begin = BEGIN.search(module)
    end = begin and END.search(module, begin.end())
    return slice(begin.end(), end.start()) if begin and end else None


def translated(tlc: Tlc, module: str) -> str:
    """The module itself if its translation is the algorithm's. May raise Failure."""
    output = tlc.translate(notation.in_ascii(module))
    fresh = _units(output[translation(output) or slice(0)])
    if not (place := translation(module)):
        # The translator put its lines after the one that ends the algorithm's comment.
        lines, begin = module.split("\n"), BEGIN.search(output)
        row = output.count("\n", 0, begin.start() if begin else 0) - 1
        code, end, rest = lines[row].rpartition("*)")
        lines[row] = f"{code}{end} {_joined([unit for _, _, unit in fresh])}{rest}"
        return "\n".join(lines)
    old = _units(module[place])
    if _meaning(old) == _meaning(fresh):
        return module
    # Each definition takes the line of the one that it replaces.
    rows, row = {name: row for row, name, _ in old}, 0
    placed: list[list[str]] = [[] for _ in range(module[place].count("\n") + 1)]
    for _, name, unit in fresh:
        placed[row := max(row, rows.get(name, 0))].append(unit)
    return module[: place.start] + "\n".join(map(_joined, placed)) + module[place.stop :]


def _units(lines: str) -> list[tuple[int, str, str]]:
    """The row, name and text of each."""
    found = units(f"---- MODULE Translation ----\n{lines}\n====")[3:-1]
    return [(unit.start_point.row - 1, text([*parts(unit), unit][0]), flat(unit)) for unit in found]


def _joined(definitions: list[str]) -> str:
    return "".join(f"{definition} ---- " for definition in definitions)


def _meaning(found: list[tuple[int, str, str]]) -> list[list[str]]:
    """Without what moving the algorithm, or another release of the translator, changes."""
    texts = (re.sub(r'"Failure of assertion[^"]*"', "", unit) for _, _, unit in found)
    words = (re.findall(r"\w+|[^\s()]", unit) for unit in texts)
    return [sorted(unit) if unit[0] in ("VARIABLE", "VARIABLES", "vars") else unit for unit in words]
