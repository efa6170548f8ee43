"""Rewrites a TLA+ module without changing what it means. It must define Init and Next."""

import re
import string
from collections.abc import Callable

from verigrad.languages.tla.plain_text import Module, Unit, words
from verigrad.languages.tla.syntax import PARSER, text, walk

CONVENTIONAL = {"Init", "Next", "Spec", "TypeOK"}
SHIFT = str.maketrans(
    string.ascii_letters, "".join(a[7:] + a[:7] for a in (string.ascii_lowercase, string.ascii_uppercase))
)
"""Keeps lengths, and so the columns on which bulleted lists depend."""


def renamed(source: str) -> str:
    """Every variable, constant, definition, record field and label."""
    module, bar, after = source.rpartition("====")
    data = bytearray((module + bar).encode())
    nodes = list(walk(PARSER.parse(bytes(data)).root_node))
    own = {text(node) for node in nodes if node.type == "identifier" and node.parent.type != "module"} - CONVENTIONAL
    for node in nodes:
        if node.type == "string" or (node.type in ("identifier", "identifier_ref") and text(node) in own):
            data[node.start_byte : node.end_byte] = text(node).translate(SHIFT).encode()
    return data.decode() + re.sub(r"\b(?!CONSTANTS?\b)\w+", lambda word: word[0].translate(SHIFT), after)


def _wrapped(source: str, start: str, step: str, variable: str | None = None) -> str:
    """With the old Init and Next as parts of new ones. `$` stands for the first variable, and `$$` for all."""
    module = Module.read(source)
    assert module
    names = module.declared("VARIABLE")
    temporal = {name for name in module.definitions if "Spec" in module.reached([name])}
    kept = [unit for unit in module.units if unit.name not in temporal and words(unit.text).isdisjoint(("THEOREM",))]
    kept = [Unit(re.sub(r"\b(Init|Next)\b", lambda name: name[0][:3] + "0", unit.text)) for unit in kept]
    more = [f"VARIABLE {variable}"] * bool(variable) + [f"Init == Ini0 /\\ {start}", f"Next == {step}"]
    more = [line.replace("$$", f"<<{', '.join(names)}>>").replace("$", names[0]) for line in more]
    return str(module.with_units(kept, *more))


def with_history(source: str) -> str:
    return _wrapped(source, "pastValue = <<>>", "Nex0 /\\ pastValue' = <<$>>", "pastValue")


def split(source: str) -> str:
    """Each step in two halves, of which the second is one of two actions."""
    halves = "(~halfDone /\\ halfDone' = TRUE /\\ UNCHANGED $$)", "(halfDone /\\ Nex0 /\\ $' = $ /\\ halfDone' = FALSE)"
    return _wrapped(source, "halfDone = FALSE", " \\/ ".join([*halves, halves[1].replace("$' =", "$' #")]), "halfDone")


def merged(source: str) -> str:
    """One action, in which a choice of a number picks among the old ones."""
    module = Module.read(source)
    assert module
    body = module.definitions["Next"].body
    margin = re.match(r"(?:\s*\n)?( *)\\/", body)
    actions = re.split(rf"(?m)^{margin[1]}\\/", body)[1:] if margin else [body]
    indent = f"{margin[1]}  " if margin else ""
    arms = "\n[] ".join(f"pick = {number} -> (\n{indent}{action.rstrip()}\n)" for number, action in enumerate(actions))
    return _wrapped(source, "TRUE", f"\\E pick \\in {set(range(len(actions)))} : CASE {arms}")


REWRITES: dict[str, Callable[[str], str]] = {
    "names and labels": renamed,
    "a history variable": with_history,
    "split actions": split,
    "merged actions": merged,
    "renamed, with a history": lambda source: renamed(with_history(source)),
}
