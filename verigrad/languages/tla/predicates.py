"""Tells the invariants among a module's state predicates from its goals and helpers.

A predicate that nothing uses is checked, whatever it is called. Only when it turns out false is it asked whether it
was meant as a description of some states, such as `Done == count = 18`.
"""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from verigrad.languages.tla.claims import EVENTUAL, PROMISES
from verigrad.languages.tla.config import Config
from verigrad.languages.tla.syntax import (
    ACTION,
    ARITHMETIC,
    ORDERS,
    STATE,
    TEMPORAL,
    Definition,
    Syntax,
    flat,
    kind,
    operands,
    parts,
    text,
    walk,
)

INVARIANT = re.compile(
    r"(?i)\w*type_?(?:ok|inv|invariant|correct|safe)|inv|\w*invariant|safety|mutex|mutual_?exclusion"
)
"""Names that are claims even where the behaviour uses them."""
CLAIMING = re.compile(
    r"\b(?:inv|invariants?|safe|safety|types?|typeok|ok|correct\w*|mutex|mutual\w*|exclusi\w+|consisten\w+|agree\w*"
    r"|valid\w*|bounded|capped|limited|sorted|ordered|balanced|conserv\w+|preserv\w+|never|always|no|non(?! empty)"
    r"|prop\w*|integrity|range|most|least|unique\w*|within"
    r"|(?:error|race|deadlock|collision|conflict) free\w*)\b"
)
GOAL = re.compile(
    r"^(?:is|at|all|any|some|both|has|can|may|should|needs?)\b|ed$"
    r"|\b(?:done|finish\w*|termina\w+|final|goal|solution|complet\w+|end|full|empty|idle|ready|init\w*|start|deadlock"
    r"|stuck|quiescent|stable|success|win|won|victory|target|busy|over|overflow|underflow|error|bad|violation)\b"
)
AT_FIRST = re.compile(r"^(?:is|at|all|none)\b|\b(?:empty|idle|free|unlocked|zero|init\w*|start\w*|quiescent|ready)\b")
GUARD = re.compile(
    r"^(?:is|can|may|has|not|should|below|under|above|more)\b"
    r"|\b(?:enabled|ready|available|guard|running|active|room|space|left|remaining|non empty)\b"
)
BOUND = re.compile(r"\b(?:bounds?|limits?|floor|ceiling|cap|min\w*|max\w*|positive|negative|stays?|holds|remains)\b")
"""With these, a comparison reads as an invariant."""
JUNCTIONS = {"land", "conj_list", "parentheses", "bounded_quantification"}


def candidates(syntax: Syntax, written: Config) -> dict[str, bool]:
    """The state predicates that may be invariants, and for each whether it is known to be Boolean."""
    timed = names_under(syntax, EVENTUAL | {"always"})
    states = [name for name, d in syntax.definitions.items() if d.nameable and syntax.level(name) == STATE]
    chosen = {name for name in states if name in written.invariants or not (name in syntax.used or name in timed)}
    # What an invariant or a claim uses is checked through that, perhaps as one case of several.
    claims = [name for name in (*chosen, "TypeOK") if name in states and not is_goal(syntax, name)]
    checked = {d.name for d in syntax.reach([*claims, *(name for name in timed if syntax.level(name) == STATE)])}
    acting = {
        d.name
        for d in syntax.reach(name for name in syntax.definitions if syntax.level(name) > STATE or name == "Init")
    }
    for name in set(states) - checked:
        if INVARIANT.fullmatch(name) or (CLAIMING.search(_words(name)) and name not in acting):
            chosen.add(name)
    if named := {name for name in states if name in timed and INVARIANT.fullmatch(name)} - {"TypeOK"}:
        chosen |= named & names_under(syntax, PROMISES)  # A liveness formula is not checked, so it checks nothing.
    found = {}
    if "TypeOK" in syntax.definitions and syntax.definitions["TypeOK"].nameable:
        found["TypeOK"] = True  # Checked even if it is no state predicate, which TLC then reports.
    for name in (name for name in states if name in chosen and name not in ("Init", "TypeOK")):
        if (boolean := syntax.is_boolean(syntax.definitions[name].body)) is not False:
            found[name] = bool(boolean)
    return found


def named_invariants(syntax: Syntax, among: Iterable[Definition]) -> list[str]:
    found = (d for d in among if d.nameable and INVARIANT.fullmatch(d.name) and syntax.level(d.name) == STATE)
    return [definition.name for definition in found if syntax.is_boolean(definition.body)]


def names_under(syntax: Syntax, operators: set[str]) -> set[str]:
    """Those that stand under one of these temporal operators."""
    formulas = [d.body for d in syntax.definitions.values() if syntax.level(d.name) == TEMPORAL]
    nodes = (node for formula in (*formulas, *(t.statement for t in syntax.theorems)) for node in walk(formula))
    return {name for node in nodes if kind(node) in operators for name in syntax.names(walk(node))}


def unapplied(syntax: Syntax) -> list[Definition]:
    """The root's state predicates with parameters that nothing applies."""
    found = [
        d
        for d in syntax.definitions.values()
        if d.parameters and d.module == syntax.root and d.name not in syntax.used and d.name.isidentifier()
        if syntax.level(d.name) == STATE and not syntax.is_fixed(d) and syntax.is_boolean(d.body)
    ]
    stated = syntax.names(node for theorem in syntax.theorems for node in walk(theorem.statement)) if found else ()
    return [definition for definition in found if definition.name not in stated]


def constraints(syntax: Syntax, written: Config) -> dict[str, list[str]]:
    """The bounds that a written configuration gives as constraints, or that are named so and unused."""
    named = [name for name in syntax.definitions if "constraint" in name.lower() and name not in syntax.used]
    offered = [*written.sections.get("CONSTRAINT", []), *written.sections.get("ACTION_CONSTRAINT", []), *named]
    found: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for name in offered if syntax.definitions[name].nameable):
        leaves = _leaves(syntax, syntax.definitions[name].body, JUNCTIONS)
        is_bound = syntax.level(name) < TEMPORAL and all(kind(leaf) in ORDERS | {"in"} for leaf in leaves)
        if is_bound and not INVARIANT.fullmatch(name) and name not in written.invariants:
            found.setdefault("CONSTRAINT" if syntax.level(name) == STATE else "ACTION_CONSTRAINT", []).append(name)
    return found


def is_claiming(name: str) -> bool:
    return bool(INVARIANT.fullmatch(name) or CLAIMING.search(_words(name)))


def is_goal(syntax: Syntax, name: str) -> bool | None:
    """Of a predicate that is not true at first. None means that it is one if the behaviour reaches it."""
    words, definition = _words(name), syntax.definitions[name]
    if is_claiming(name) or syntax.is_fixed(definition):
        return False
    if GOAL.search(words):
        return True
    leaves = _leaves(syntax, definition.body, JUNCTIONS | {"lor", "disj_list"})
    return None if all(_pins_a_value(syntax, leaf) for leaf in leaves) else False


def is_test(syntax: Syntax, name: str) -> bool:
    """Whether it only compares values with constants, as `owner # 0` does, and not as a range or for all of a set."""
    if is_claiming(name) or BOUND.search(_words(name)):
        return False
    leaves = list(_leaves(syntax, syntax.definitions[name].body, {"land", "conj_list", "parentheses"}))
    tested = [_tested(syntax, leaf, ORDERS | {"eq", "neq", "in", "notin"}) for leaf in leaves]
    sets = (operands(leaf)[1] for leaf in leaves if kind(leaf) == "in")
    return all(tested) and len({*tested}) == len(tested) and all(node.type == "finite_set_literal" for node in sets)


def is_helper(syntax: Syntax, name: str, *, others_are_named: bool) -> bool:
    """Of a predicate that is true at first and false later, as a false invariant is. So a name alone is not enough.

    Its form alone is enough where a theorem or a configuration says which the invariants are.
    """
    words, leaves = _words(name), list(_leaves(syntax, syntax.definitions[name].body, JUNCTIONS))
    if is_claiming(name):
        return False
    labels = {_words(text(node)) for leaf in leaves for node in walk(leaf) if node.type == "string"}
    if (AT_FIRST.search(words) or words in labels) and all(_pins_a_value(syntax, leaf) for leaf in leaves):
        return True
    actions = (d for d in syntax.definitions.values() if syntax.level(d.name) == ACTION)
    guards = {_squeezed(leaf) for d in actions for leaf in _leaves(syntax, d.body, JUNCTIONS | {"lor", "disj_list"})}
    if GUARD.search(words):
        return all(kind(leaf) == "enabled" or _squeezed(leaf) in guards for leaf in leaves)
    return others_are_named and is_test(syntax, name) and all(_squeezed(leaf) in guards for leaf in leaves)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def _squeezed(node: Node) -> str:
    return flat(node).replace(" ", "")


def _leaves(syntax: Syntax, formula: Node, through: set[str]) -> Iterator[Node]:
    waiting, seen = [formula], set()
    while waiting:
        node = waiting.pop()
        if kind(node) == "if_then_else" and "lor" in through:
            waiting += parts(node)
        elif kind(node) in through:
            waiting += operands(node)[-1:] if node.type == "bounded_quantification" else operands(node)
        elif not (called := syntax.called(node)):
            yield node
        elif called not in seen:
            seen.add(called)
            waiting.append(called.body)


def _pins_a_value(syntax: Syntax, leaf: Node) -> bool:
    """As `x = 3`, `Len(queue) = 0` and `~busy[p]` do, and `a + b = 10` and `x < 3` do not."""
    return bool(_tested(syntax, leaf, {"eq"}))


def _tested(syntax: Syntax, leaf: Node, comparisons: set[str]) -> str:
    """The flag that it tests, or the one value that it compares with a constant in one of these ways, if any."""
    if kind(leaf) not in comparisons:
        flag = operands(leaf)[0] if kind(leaf) == "lnot" else leaf
        is_flag = flag.type in ("identifier_ref", "function_evaluation", "record_value") and not syntax.called(flag)
        return _squeezed(flag) if is_flag else ""
    varying = [side for side in operands(leaf) if not syntax.is_constant(side)]
    if len(varying) != 1 or any(kind(node) in ARITHMETIC for node in _leaves(syntax, varying[0], JUNCTIONS)):
        return ""
    return _squeezed(varying[0])
