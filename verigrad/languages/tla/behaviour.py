"""Finds the formula that says how a module behaves."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from verigrad.languages.tla.config import Config
from verigrad.languages.tla.syntax import ACTION, STATE, TEMPORAL, Syntax, conjuncts, flat, kind, parts, text, walk

START_NAME = re.compile(r"(?i)(.*?)_?(?:init(?:ial)?|start)_?(?:state|pred(?:icate)?)?")
STEP_NAME = re.compile(r"(?i)(.*?)_?(?:next|step|trans(?:ition)?)_?(?:state|action|relation)?")


@dataclass
class Shape:
    """The conjuncts of a formula such as `Init /\\ [][Next]_vars /\\ Rest`."""

    start: list[Node] = field(default_factory=list)
    steps: list[Node] = field(default_factory=list)
    """The actions under `[]`."""
    rest: list[Node] = field(default_factory=list)


def choose(syntax: Syntax, written: Config) -> dict[str, list[str]]:
    """`Spec`, else `Init` and `Next`, else a formula or a pair that has their form. The root's own come first."""
    nameable = [name for name, definition in syntax.definitions.items() if definition.nameable]
    own = [name for name in nameable if syntax.definitions[name].module == syntax.root]
    for names in (own, nameable):
        if "Spec" in names and syntax.level("Spec") >= ACTION:
            return {"SPECIFICATION": ["Spec"]}
        if "Init" in nameable and "Next" in nameable and ("Next" in names or "Init" in names):
            return {"INIT": ["Init"], "NEXT": ["Next"]}
        if found := [name for name in names if is_specification(syntax, name)]:
            # The one that the theorems are about, else the one that a written configuration names, else the last.
            premises = (parts(t.statement)[0] for t in syntax.theorems if kind(t.statement) == "implies")
            subjects = Counter(text(node) for premise in premises for node in conjuncts(premise))
            return {"SPECIFICATION": [max(reversed(found), key=lambda n: (subjects[n], n in written.behaviour))]}
    return _pair(syntax, nameable, written)


def shape(syntax: Syntax, formula: Node) -> Shape:
    found = Shape()
    for node in _expanded(syntax, formula, TEMPORAL):
        boxed = _bare(parts(node)[-1]) if kind(node) == "always" else node
        if kind(node) == "always" and boxed.type == "step_expr_or_stutter":
            found.steps.append(parts(boxed)[0])
        elif syntax.level_of(node) == STATE:
            found.start.append(node)
        else:
            found.rest.append(node)
    return found


def shape_of(syntax: Syntax, chosen: Config) -> Shape:
    bodies = [syntax.definitions[name].body for name in chosen.behaviour if name in syntax.definitions]
    return shape(syntax, bodies[0]) if len(bodies) == 1 else Shape(bodies[:1], bodies[1:])


def overruled(syntax: Syntax, written: Config, names: list[str], chosen: Shape) -> list[str]:
    """The lines of a written configuration that name another start or other steps than the chosen ones."""

    def said(nodes: list[Node]) -> set[str]:
        return {fact for node in nodes for fact in facts(syntax, node)}

    lines = []
    for key in ("SPECIFICATION", "INIT", "NEXT"):
        for name in {*written.sections.get(key, [])[-1:]} - {*names}:
            body = syntax.definitions[name].body
            own = Shape(steps=[body]) if key == "NEXT" else shape(syntax, body)
            pairs = ((own.start, chosen.start), (own.steps[:1], chosen.steps[:1]))
            if any(named and said(named) != said(run) for named, run in pairs):
                lines.append(f"{key} {name}")
    return lines


def is_specification(syntax: Syntax, name: str) -> bool:
    if syntax.level(name) != TEMPORAL:
        return False
    found = shape(syntax, syntax.definitions[name].body)
    return bool(found.start) and any(assigns(syntax, step) for step in found.steps)


def assigns(syntax: Syntax, action: Node) -> bool:
    """Whether it gives a variable its next value."""
    own = list(walk(action))
    nodes = [*own, *(node for definition in syntax.reach(syntax.names(own)) for node in definition.nodes)]
    return any(kind(node) in ("eq", "in") and kind(parts(node)[0]) == "prime" for node in nodes)


def facts(syntax: Syntax, formula: Node) -> frozenset[str]:
    """Its conjuncts, whatever names stand for them."""
    return frozenset("".join(flat(node).split()) for node in _expanded(syntax, formula, STATE))


def _expanded(syntax: Syntax, formula: Node, level: int) -> Iterator[Node]:
    """The conjuncts, with those of the definitions of this level or above in place of their names."""
    waiting, seen = [formula], set()
    while waiting:
        node = waiting.pop()
        if (inner := list(conjuncts(node))) != [node]:
            waiting += reversed(inner)
        elif not (called := syntax.called(node)) or called.parameters or syntax.level(called.name) < level:
            yield node
        elif called not in seen:
            seen.add(called)
            waiting.append(called.body)


def _bare(node: Node) -> Node:
    while node.type == "parentheses":
        node = parts(node)[0]
    return node


def _pair(syntax: Syntax, nameable: list[str], written: Config) -> dict[str, list[str]]:
    """A start and a step under other names: those written, those that sound so, or the only ones that can be."""
    starts = [name for name in nameable if syntax.level(name) == STATE and _sets_all(syntax, name)]
    actions = [name for name in nameable if syntax.level(name) == ACTION]
    steps = [name for name in actions if name not in syntax.used and assigns(syntax, syntax.definitions[name].body)]
    pair = {}
    for key, pattern, likely, possible in (("INIT", START_NAME, starts, nameable), ("NEXT", STEP_NAME, steps, actions)):
        named = [name for name in written.sections.get(key, []) if name in possible]
        sounding = [name for name in (likely if key == "INIT" else actions) if pattern.fullmatch(name)]
        if key == "INIT":  # A type invariant gives each variable a set of values too.
            likely = [name for name in likely if not re.search("(?i)type|inv", name)]
            likely = [name for name in likely if _sets_all(syntax, name, ("eq",))] or likely
        else:
            sounding = [name for name in sounding if name in likely] or sounding * (len(likely) != 1)
        if not (found := named or sounding or likely * (len(likely) == 1)):
            return {}
        pair[key] = found[:1]
    return pair


def _sets_all(syntax: Syntax, name: str, ways: tuple[str, ...] = ("eq", "in")) -> bool:
    nodes = (node for definition in syntax.reach([name]) for node in definition.nodes)
    return {text(parts(node)[0]) for node in nodes if kind(node) in ways} >= {*syntax.state_variables}
