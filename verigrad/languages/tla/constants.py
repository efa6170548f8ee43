"""Guesses small values for a module's constants from how it uses them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from verigrad.languages.tla.syntax import ARITHMETIC, ORDERS, SET_OPERATORS, Syntax, kind, parts, text, walk

SIZE = 3
NUMBER_NAME = re.compile(r"[A-Z]\d?|(?i:max|min|num).*|.*(?i:max|cap|capacity|limit|size|count|len|length|bound)")
TAKES_SETS = {"Cardinality", "Seq", "IsFiniteSet", "Permutations"}


def guess(syntax: Syntax, *, numeric: bool = False) -> dict[str, str]:
    """Values as a configuration writes them. With `numeric`, numbers stand where model values would."""
    roles, members = _roles(syntax)
    values = {}
    for index, name in enumerate(syntax.constants):
        role = roles[name]
        if "number" in role:
            values[name] = str(SIZE)
        elif "set" in role or (not role and name.endswith("s") and not NUMBER_NAME.fullmatch(name)):
            values[name] = f"{{{', '.join(_elements(name, numeric or 'numbers' in role))}}}"
        elif "boolean" in role:
            values[name] = "TRUE"
        elif members.get(name) in syntax.constants:
            values[name] = _elements(members[name], numeric or "numbers" in roles[members[name]])[0]
        elif "element" not in role and (NUMBER_NAME.fullmatch(name) or name in members):
            values[name] = str(SIZE)
        else:
            values[name] = str(SIZE + 1 + index) if numeric else name
    for name, definition in syntax.definitions.items():
        # TLC cannot evaluate `None == CHOOSE v : v \notin Values`, which is the idiom for a model value.
        if definition.nameable and definition.body.type == "choose" and not definition.body.child_by_field_name("set"):
            values[name] = name
    return {name: f"= {value}" for name, value in values.items()}


def numbers_to_try(syntax: Syntax) -> list[int]:
    """Small numbers first, then those near the ones that the assumptions mention."""
    nodes = (node for assumption in syntax.assumptions for node in walk(assumption))
    literals = sorted({int(text(node)) for node in nodes if node.type == "nat_number" and len(text(node)) < 10})
    return list(dict.fromkeys([SIZE, 2, 1, 4, 5, *(n + step for n in literals for step in (0, 1)), 7, 0]))


def _elements(name: str, numeric: bool) -> list[str]:
    return [str(number) if numeric else f"{name.replace('_', '')}{number}" for number in range(1, SIZE + 1)]


def _roles(syntax: Syntax) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The roles in which each constant appears, and the set that each is assumed to be in."""
    roles: dict[str, set[str]] = defaultdict(set)
    members = {}
    if syntax.constants:
        assumed = [node for assumption in syntax.assumptions for node in walk(assumption)]
        members = {text(parts(node)[0]): text(parts(node)[-1]) for node in assumed if kind(node) == "in"}
        for node in [*assumed, *(node for definition in syntax.definitions.values() for node in definition.nodes)]:
            for operand, role in _operands(node):
                if operand.type == "identifier_ref":
                    roles[text(operand)].add(role)
        for name, definition in reversed(syntax.definitions.items()):
            if definition.body.type == "identifier_ref":  # Nodes == Procs
                roles[text(definition.body)] |= roles[name]
    return roles, members


def _operands(node: Node) -> Iterator[tuple[Node, str]]:
    operator, operands = kind(node), parts(node)
    if operator in ARITHMETIC | ORDERS:
        yield from ((operand, "number") for operand in operands)
    elif operator in SET_OPERATORS | {"subseteq", "set_of_functions", "set_of_records"}:
        yield from ((operand, "set") for operand in operands)
        if operator == "subseteq" and len(operands) == 3 and _is_numbers(operands[-1]):
            yield operands[0], "numbers"
    elif operator in ("in", "notin", "quantifier_bound") and operands:
        yield operands[-1], "set"
        if _is_numbers(operands[-1]) and operator == "in":
            yield operands[0], "number"
        elif operands[-1].type == "boolean_set":
            yield operands[0], "boolean"
    elif operator == "choose" and (domain := node.child_by_field_name("set")):
        yield domain, "set"
    elif operator == "bound_op" and text(operands[0]) in TAKES_SETS:
        yield operands[-1], "set"
    elif operator == "finite_set_literal":
        yield from ((operand, "element") for operand in operands)
    elif operator in ("land", "lor", "lnot", "implies", "conj_item", "disj_item"):
        yield from ((operand, "boolean") for operand in operands)
    elif operator == "if_then_else":
        yield operands[0], "boolean"


def _is_numbers(node: Node) -> bool:
    if kind(node) == "setminus":
        node = parts(node)[0]
    return kind(node) in ("nat_number_set", "int_number_set", "dots_2")
