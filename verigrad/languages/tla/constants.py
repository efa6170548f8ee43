"""Guesses small values for a module's constants from how it uses them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from verigrad.languages.tla import config
from verigrad.languages.tla.syntax import (
    ARITHMETIC,
    ORDERS,
    SET_OPERATORS,
    Syntax,
    conjuncts,
    flat,
    kind,
    operands,
    parts,
    text,
    walk,
)

SIZE = 3
MAX_SIZE = 100
NUMBER_NAME = re.compile(r"[A-Z]\d?|(?i:max|min|num).*|.*(?i:max|cap|capacity|limit|size|count|len|length|bound)")
TAKES_SETS = {"Cardinality", "Seq", "IsFiniteSet", "Permutations"}


def assumed(syntax: Syntax) -> dict[str, str]:
    """The values that assumptions such as `N = 4` fix: each as `= 4`, or as `<- expression` if it is no literal."""
    found: dict[str, str] = {}
    needs: dict[str, set[str]] = {}
    for equation in (node for node in _facts(syntax) if kind(node) == "eq"):
        for name, value in ((text(left), right) for left, right in (operands(equation), operands(equation)[::-1])):
            if name not in syntax.constants or name in found:
                continue
            direct = syntax.names(walk(value))
            used = {*direct, *(other for definition in syntax.reach(direct) for other in definition.uses)}
            used |= {other for known in used & needs.keys() for other in needs[known]}
            if name not in used:
                # A bare word in a configuration is a model value, not what the module means by it.
                is_literal = not any(node.type in ("identifier_ref", "negative") for node in walk(value))
                literal = config.literal(flat(value)) if is_literal else None
                found[name] = f"= {literal}" if literal else f"<- {flat(value)}"
                needs = {key: old | used if name in old else old for key, old in needs.items()} | {name: used}
    return found


def guess(syntax: Syntax, *, numeric: bool = False) -> dict[str, str]:
    """In the form of `assumed`. With `numeric`, numbers stand where model values would."""
    roles, members = _roles(syntax)
    sizes = _sizes(syntax)

    def elements(name: str) -> list[str]:
        prefix = "" if numeric or "numbers" in roles[name] else name.replace("_", "")
        return [f"{prefix}{number}" for number in range(1, sizes.get(name, SIZE) + 1)]

    values = {}
    for index, name in enumerate(syntax.constants):
        role = roles[name]
        if "number" in role:
            values[name] = str(SIZE)
        elif "set" in role or (not role and name.endswith("s") and not NUMBER_NAME.fullmatch(name)):
            values[name] = f"{{{', '.join(elements(name))}}}"
        elif "boolean" in role:
            values[name] = "TRUE"
        elif members.get(name) in syntax.constants:
            values[name] = elements(members[name])[0]
        elif "element" not in role and (NUMBER_NAME.fullmatch(name) or name in members):
            values[name] = str(SIZE)
        else:
            values[name] = str(SIZE + 1 + index) if numeric else name
    for name, definition in syntax.definitions.items():
        # TLC cannot evaluate `None == CHOOSE v : v \notin Values`, which is the idiom for a model value.
        if definition.nameable and definition.body.type == "choose" and not definition.body.child_by_field_name("set"):
            values[name] = name
    return {name: f"= {value}" for name, value in values.items()} | dict(_built(syntax, roles))


def numbers_to_try(syntax: Syntax) -> list[int]:
    """Small numbers first, then those near the ones that the assumptions mention."""
    nodes = (node for assumption in syntax.assumptions for node in walk(assumption.statement))
    literals = sorted({int(text(node)) for node in nodes if node.type == "nat_number" and len(text(node)) < 10})
    return list(dict.fromkeys([SIZE, 2, 1, 4, 5, *(n + step for n in literals for step in (0, 1)), 7, 0]))


def _facts(syntax: Syntax) -> Iterator[Node]:
    """The conjuncts of the assumptions, and of the definitions that they name."""
    waiting, seen = [assumption.statement for assumption in syntax.assumptions], set()
    for formula in waiting:
        for node in conjuncts(formula):
            if not (called := syntax.called(node)) or called.parameters:
                yield node
            elif called not in seen:
                seen.add(called)
                waiting.append(called.body)


def _sizes(syntax: Syntax) -> dict[str, int]:
    """From assumptions such as `Cardinality(Nodes) >= 4`."""
    found: dict[str, int] = {}
    for fact in _facts(syntax):
        if (bound := re.fullmatch(r"Cardinality\((\w+)\)(\D+)(\d{1,3})", flat(fact).replace(" ", ""))) is not None:
            number, size = int(bound[3]), found.get(bound[1], SIZE)
            sizes = {"eq": number, "geq": max(size, number), "gt": max(size, number + 1)}
            sizes |= {"leq": min(size, number), "lt": min(size, number - 1)}
            found[bound[1]] = max(1, min(sizes.get(kind(fact), size), MAX_SIZE))
    return found


def _built(syntax: Syntax, roles: dict[str, set[str]]) -> Iterator[tuple[str, str]]:
    """Expressions for the constants that are assumed to be made of other sets: edges, quorums, tables, choices."""
    for fact in _facts(syntax):
        operator, inner = kind(fact), operands(fact)
        if operator == "bounded_quantification" and inner[0].type == "forall":  # \A e \in Edges : e \subseteq Nodes
            member, name = parts(inner[1])[0], text(parts(inner[1])[-1])
            subsets = [operands(node) for node in conjuncts(inner[-1]) if kind(node) == "subseteq"]
            for subset, whole in subsets if name in syntax.constants else ():
                if text(subset) == text(member):
                    yield name, f"<- {_pairs(flat(whole), '{a_, b_}')}"
        elif operator in ("in", "subseteq") and (name := text(inner[0])) in syntax.constants:
            whole = next(conjuncts(inner[1]))
            if operator == "in" and kind(whole) == "powerset":
                operator, whole = "subseteq", next(conjuncts(operands(whole)[0]))
            if name in syntax.names(walk(whole)) or _is_numbers(whole) or whole.type == "boolean_set":
                continue
            if operator == "subseteq":
                yield name, f"<- {_subset(syntax, whole)}"
            elif text(whole) not in syntax.constants and not (roles[name] & {"number"} and syntax.called(whole)):
                yield name, f"<- {_member(whole)}"


def _pairs(whole: str, pair: str) -> str:
    return f"UNION {{{{{pair} : b_ \\in ({whole}) \\ {{a_}}}} : a_ \\in ({whole})}}"


def _subset(syntax: Syntax, whole: Node) -> str:
    inner = operands(whole)
    if kind(whole) == "powerset":
        return _pairs(flat(inner[0]), "{a_, b_}")
    if kind(whole) == "times" and text(inner[0]) == text(inner[1]):
        return _pairs(flat(inner[0]), "<<a_, b_>>")
    if whole.type == "string_set":
        return '{"a", "b", "c"}'
    return f"{{{_member(whole)}}}" if text(whole) in syntax.constants or syntax.called(whole) else flat(whole)


def _member(whole: Node, depth: int = 0) -> str:
    whole = next(conjuncts(whole))
    if whole.type == "set_of_functions":
        domain, *_, values = parts(whole)
        return f"[a{depth}_ \\in ({flat(domain)}) |-> {_member(values, depth + 1)}]"
    if _is_numbers(whole) and kind(whole) != "dots_2":
        return str(SIZE)
    return '"a"' if whole.type == "string_set" else f"CHOOSE a{depth}_ \\in ({flat(whole)}) : TRUE"


def _roles(syntax: Syntax) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The roles in which each constant appears, and the set that each is assumed to be in."""
    roles: dict[str, set[str]] = defaultdict(set)
    members = {}
    if syntax.constants:
        assumed = [node for assumption in syntax.assumptions for node in walk(assumption.statement)]
        members = {text(parts(node)[0]): text(parts(node)[-1]) for node in assumed if kind(node) == "in"}
        for node in [*assumed, *(node for definition in syntax.definitions.values() for node in definition.nodes)]:
            for operand, role in _uses(node):
                if operand.type == "identifier_ref":
                    roles[text(operand)].add(role)
        for name, definition in reversed(syntax.definitions.items()):
            if definition.body.type == "identifier_ref":  # Nodes == Procs
                roles[text(definition.body)] |= roles[name]
        for substitution in syntax.substitutions:  # WITH Size <- N
            roles[text(parts(substitution)[-1])] |= roles[text(parts(substitution)[0])]
    return roles, members


def _uses(node: Node) -> Iterator[tuple[Node, str]]:
    operator, inner = kind(node), parts(node)
    if operator in ARITHMETIC | ORDERS:
        yield from ((operand, "number") for operand in inner)
    elif operator in SET_OPERATORS | {"subseteq", "set_of_functions", "set_of_records"}:
        yield from ((operand, "set") for operand in inner)
        if operator == "subseteq" and len(inner) == 3 and _is_numbers(inner[-1]):
            yield inner[0], "numbers"
    elif operator in ("in", "notin", "quantifier_bound") and inner:
        yield inner[-1], "set"
        if _is_numbers(inner[-1]) and operator == "in":
            yield inner[0], "number"
        elif inner[-1].type == "boolean_set":
            yield inner[0], "boolean"
    elif operator == "choose" and (domain := node.child_by_field_name("set")):
        yield domain, "set"
    elif operator == "bound_op" and text(inner[0]) in TAKES_SETS:
        yield inner[-1], "set"
    elif operator == "finite_set_literal":
        yield from ((operand, "element") for operand in inner)
    elif operator in ("land", "lor", "lnot", "implies", "conj_item", "disj_item"):
        yield from ((operand, "boolean") for operand in inner)
    elif operator == "if_then_else":
        yield inner[0], "boolean"


def _is_numbers(node: Node) -> bool:
    if kind(node) == "setminus":
        node = parts(node)[0]
    elif node.type == "set_filter":
        node = parts(parts(node)[0])[-1]
    return kind(node) in ("nat_number_set", "int_number_set", "dots_2")
