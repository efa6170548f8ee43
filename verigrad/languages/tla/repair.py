"""Compares a repair with the broken module, to see whether it mended the behaviour or only stopped checking it."""

import re

from verigrad.languages.tla import behaviour, config
from verigrad.languages.tla.extract import without_comments
from verigrad.languages.tla.model import Outline
from verigrad.languages.tla.syntax import ACTION, Syntax, digest, kind, parts

HEAD = re.compile(r"^([ \t]*+)(?:(\w++)(?:\([^()\n]*+\))?[ \t]*+==(?!=)|={4}|-{4}|```)", re.MULTILINE)


def unread_outline(module: str) -> Outline:
    """All that can be told without a parser: the text of each definition that begins at the leftmost column."""
    source = without_comments(module)
    heads = list(HEAD.finditer(source))
    margin = min((len(head[1]) for head in heads if head[2]), default=0)
    heads = [head for head in heads if len(head[1]) <= margin]
    ends = [*(head.start() for head in heads[1:]), len(source)]
    bodies = {head[2]: source[head.start() : end] for head, end in zip(heads, ends, strict=False) if head[2]}
    texts = {name: digest("".join(body.split())) for name, body in bodies.items()}
    return Outline(parses=False, variables=[], invariants={}, digests={}, texts=texts, steering=[])


def dropped(broken: Outline, repaired: Outline, wanted: list[str] | None) -> list[str]:
    """The variables and invariants that a repair lost. Those that the task's variables rule out may go."""
    unwanted = set(broken["variables"]) - set(wanted or broken["variables"])
    lost = [name for name in broken["variables"] if name not in repaired["variables"] and name not in unwanted]
    kept = {repaired["digests"][name] for name in repaired["invariants"]}
    for name, uses in broken["invariants"].items():
        if name not in repaired["invariants"] and broken["digests"][name] not in kept and unwanted.isdisjoint(uses):
            lost.append(name)
    return lost


def changed(broken: Outline, repaired: Outline) -> list[str]:
    """The invariants that a repair rewrote, or whose helpers it rewrote."""
    before, after = _comparable(broken, repaired)
    return [
        name
        for name, uses in repaired["invariants"].items()
        if name in before and any(before.get(used) != after.get(used) for used in uses)
    ]


def copies_another(name: str, broken: Outline, repaired: Outline) -> bool:
    """Whether a changed invariant now only repeats one that was distinct from it, as in `Safe == TypeOK`."""
    before, now = _comparable(broken, repaired)[0], repaired["digests"]
    twins = [other for other in repaired["invariants"] if other != name and now[other] == now[name]]
    return any(before.get(other, before[name]) != before[name] for other in twins)


def filters_steps(syntax: Syntax, settings: config.Config, invariants: list[str]) -> bool:
    """Whether the actions lean on an invariant, as in `Next == Old /\\ Safe'`, or prime a copy of one."""
    reached = syntax.reach(settings.behaviour or config.Config(behaviour.choose(syntax, settings)).behaviour)
    acting = syntax.reach(definition.name for definition in reached if syntax.level(definition.name) == ACTION)
    guarded = syntax.with_conjuncts([*settings.invariants, *invariants])
    primed = (parts(node)[0] for definition in reached for node in definition.nodes if kind(node) == "prime")
    return any(definition.name in guarded for definition in acting) or any(map(syntax.is_boolean, primed))


def _comparable(broken: Outline, repaired: Outline) -> tuple[dict[str, str], dict[str, str]]:
    return (broken["digests"], repaired["digests"]) if broken["parses"] else (broken["texts"], repaired["texts"])
