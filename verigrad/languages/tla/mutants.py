"""Makes small changes to a module's syntax tree: to its behaviour, or to its invariants."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from tree_sitter import Node

from verigrad.languages.tla.config import Config
from verigrad.languages.tla.syntax import (
    ACTION,
    ARITHMETIC,
    ORDERS,
    STATE,
    TEMPORAL,
    Definition,
    Syntax,
    conjuncts,
    kind,
    parts,
    text,
    walk,
)

MAX_PER_KIND = 500
RELATIONS = {
    "lt": ["<=", ">="],
    "leq": ["<", ">"],
    "gt": [">=", "<="],
    "geq": [">", "<"],
    "eq": ["#"],
    "neq": ["="],
    "in": ["\\notin"],
    "notin": ["\\in"],
}
OPERATORS = {"plus": "-", "minus": "+", "mul": "+", "mod": "+", "div": "*", "cup": "\\", "setminus": "\\cup"}
OPERATORS |= {"cap": "\\cup"}
KINDS = ("value", "guard", "number", "operator", "relation", "update", "condition", "bound", "foreign")
"""In the order in which they take turns."""
LAST_KINDS = ("fixed", "comparison")
"""Changes to constant sets and to what a guard compares with, which seldom reach new states."""


@dataclass(frozen=True)
class Mutant:
    """Puts `before` and `after` around a node, or in its place."""

    module: str
    node: Node
    before: str
    after: str | None = None
    """None replaces the node with `before`."""
    shown: Node | None = None
    """A larger expression that makes the change readable."""

    def apply(self, source: str) -> str:
        """All other tokens keep their column, on which the meaning of bulleted lists depends."""
        data, start, end = source.encode(), self.node.start_byte, self.node.end_byte
        kept = "" if self.after is None else _resume(data, start) + text(self.node) + self.after
        return data[:start].decode() + self.before + kept + _resume(data, end) + data[end:].decode()

    def describe(self) -> dict[str, int | str]:
        shown = self.shown or self.node
        data, start = shown.text or b"", shown.start_byte
        new = self.before if self.after is None else self.before + text(self.node) + self.after
        mutated = data[: self.node.start_byte - start].decode() + new + data[self.node.end_byte - start :].decode()
        return {"line": self.node.start_point.row + 1, "original": _brief(text(shown)), "mutated": _brief(mutated)}


def of_behaviour(syntax: Syntax, config: Config) -> list[Mutant]:
    """Mutants of Init, Next and what they use. Any first few are spread over the kinds and the definitions."""
    definitions = syntax.reach(config.behaviour, config.overrides)
    actions = [definition.name for definition in definitions if syntax.level(definition.name) == ACTION]
    acting = set(syntax.reach(actions, config.overrides))
    by_kind: dict[str, dict[str, list[Mutant]]] = defaultdict(lambda: defaultdict(list))
    for definition in definitions:
        is_init = definition not in acting and syntax.level(definition.name) == STATE
        is_type = not definition.parameters and definition.body.type != "nat_number" and syntax.is_fixed(definition)
        for group, mutant in _changes(syntax, definition, is_init):
            by_kind["fixed" if is_type else group][definition.name].append(mutant)
    spread = {group: _in_turn(by_kind[group].values())[:MAX_PER_KIND] for group in KINDS + LAST_KINDS}
    last = [spread.pop(group) for group in LAST_KINDS]
    return _in_turn(spread.values()) + _in_turn(last)


def of_invariants(syntax: Syntax, invariants: list[str]) -> list[Mutant]:
    """The published test's mutants: a negated conjunct, a flipped relation, a changed constant."""
    negated, changed = [], []
    for name in syntax.with_conjuncts(invariants):
        definition = syntax.definitions[name]
        negated += [Mutant(definition.module, node, "~(", ")") for node in conjuncts(definition.body)]
        changed += [m for group, m in _changes(syntax, definition, False) if group in ("relation", "comparison")]
    return _in_turn([negated, changed])


def _changes(syntax: Syntax, definition: Definition, is_init: bool) -> Iterator[tuple[str, Mutant]]:
    module = definition.module
    compared: set[int] = set()
    enclosing: dict[int, Node] = {}
    for node in walk(definition.body, skip={"fairness", "unchanged"}):
        operator, operands = kind(node), parts(node)
        shown = enclosing.get(node.id)
        enclosing |= dict.fromkeys((operand.id for operand in operands), node)
        assigns = operator in ("eq", "in") and len(operands) == 3 and _is_assigned(syntax, operands[0], is_init)
        if node.id in compared or (operator in RELATIONS and not assigns):
            compared.update(operand.id for operand in operands)

        if operator in ("land", "conj_item") and not is_init and syntax.level(definition.name) != TEMPORAL:
            for operand in operands:
                is_leaf = kind(operand) not in ("land", "symbol", "conj_list", "boolean")
                if is_leaf and syntax.level_of(operand) == STATE:
                    yield "guard", Mutant(module, operand, "TRUE")
        elif operator == "if_then_else":
            for value in ("TRUE", "FALSE"):
                yield "condition", Mutant(module, operands[0], value)
        elif operator == "lnot":
            yield "condition", Mutant(module, node, "~(", ")")
        elif operator == "forall":
            yield "condition", Mutant(module, node, "\\E", shown=shown)
        elif node.type != "bound_infix_op" or len(operands) != 3:
            for group, value in _other_literals(syntax, node):
                yield "comparison" if node.id in compared else group, Mutant(module, node, value, shown=shown)
        elif assigns and operator == "eq" and not is_init:
            variable = text(parts(operands[0])[0])
            if text(operands[2]) != variable:
                yield "update", Mutant(module, operands[2], variable, shown=node)
        elif operator in RELATIONS and not assigns:
            for symbol in RELATIONS[operator]:
                yield "relation", Mutant(module, operands[1], symbol, shown=node)
        elif operator in OPERATORS:
            yield "operator", Mutant(module, operands[1], OPERATORS[operator], shown=node)

        is_stored = operator in ("finite_set_literal", "except_update", "function_literal") or assigns
        if is_stored and operator != "in" and node.id not in compared:
            if not operands:
                yield "foreign", Mutant(module, node, "{0}", shown=shown)
            elif operands[-1].type == "identifier_ref" and text(operands[-1]) not in syntax.variables:
                yield "foreign", Mutant(module, operands[-1], "0", shown=node)

        if operator in ARITHMETIC | ORDERS or (assigns and operator == "eq"):
            for operand in operands[-1:]:
                if operand.type == "identifier_ref" and _is_number(syntax, operand, operator != "eq"):
                    yield "bound", Mutant(module, operand, f"({text(operand)} + 1)", shown=node)


def _other_literals(syntax: Syntax, node: Node) -> Iterator[tuple[str, str]]:
    if node.type == "nat_number" and len(text(node)) < 10:
        number = int(text(node))
        yield from (("number", str(other)) for other in (number + 1, number - 1) if other >= 0)
    elif node.type == "boolean":
        yield "value", "FALSE" if text(node) == "TRUE" else "TRUE"
    elif node.type == "string":
        yield "value", f'{text(node)[:-1]}?"'
        yield from (("update", other) for other in [s for s in syntax.strings[:3] if s != text(node)][:2])


def _is_assigned(syntax: Syntax, left: Node, is_init: bool) -> bool:
    return kind(left) == "prime" or (is_init and text(left) in syntax.variables)


def _is_number(syntax: Syntax, name: Node, in_arithmetic: bool) -> bool:
    definition = syntax.called(name)
    return definition.body.type == "nat_number" if definition else in_arithmetic and text(name) in syntax.constants


def _in_turn(lists: Iterable[list[Mutant]]) -> list[Mutant]:
    return [mutant for mutant in chain.from_iterable(zip_longest(*lists)) if mutant]


def _resume(data: bytes, position: int) -> str:
    """A new line that is blank up to the column of `position`."""
    line = data[data.rfind(b"\n", 0, position) + 1 : position].decode()
    return "\n" + "".join("\t" if character == "\t" else " " for character in line)


def _brief(source: str) -> str:
    return " ".join(source.split())[:120]
