"""Reads definitions, their uses and their levels from tree-sitter's syntax trees.

SANY alone decides what parses. Nothing read here can turn a failure into a pass: it only chooses what TLC checks.
"""

import hashlib
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import tree_sitter_tlaplus
from tree_sitter import Language, Node, Parser

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # The grammar's binding is older.
    PARSER = Parser(Language(tree_sitter_tlaplus.language()))

STATE, ACTION, TEMPORAL = 1, 2, 3
LEVELS = {
    **dict.fromkeys(("prime", "unchanged", "cdot", "step_expr_or_stutter", "step_expr_no_stutter"), ACTION),
    **dict.fromkeys(("always", "eventually", "leads_to", "plus_arrow", "fairness"), TEMPORAL),
    **dict.fromkeys(("temporal_forall", "temporal_exists"), TEMPORAL),
}
COMMENTS = {"comment", "block_comment"}
DEFINITIONS = {"operator_definition", "function_definition", "module_definition"}
ORDERS = {"lt", "gt", "leq", "geq"}
ARITHMETIC = {"plus", "minus", "mul", "div", "mod", "pow", "dots_2", "negative"}
SET_OPERATORS = {"cup", "cap", "setminus", "times", "powerset", "union"}
PREDICATES = {"land", "lor", "lnot", "implies", "iff", "equiv", "eq", "neq", "in", "notin", "subseteq", "enabled"}
SYMBOLS = ORDERS | ARITHMETIC | SET_OPERATORS | PREDICATES | {"prime", "always", "bullet_conj"}
BOOLEAN = {"boolean", "conj_list", "disj_list", "bounded_quantification", "unbounded_quantification"}
BOOLEAN |= PREDICATES | ORDERS
NOT_BOOLEAN = {"nat_number", "string", "tuple_literal", "finite_set_literal", "set_filter", "set_map", "except"}
NOT_BOOLEAN |= {"function_literal", "record_literal", "set_of_functions", "set_of_records", "domain"}
NOT_BOOLEAN |= ARITHMETIC | SET_OPERATORS


def text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS]


def kind(node: Node) -> str:
    """The node's type or, where it applies a symbol, the symbol's: `plus`, `eq`, `prime`."""
    if node.type.startswith("bound_"):
        return (node.child_by_field_name("symbol") or node).type
    return "symbol" if node.type in SYMBOLS else node.type


def walk(node: Node, skip: Collection[str] = ()) -> Iterator[Node]:
    """A node and all below it, in order, less the branches of the kinds in `skip`."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.type not in COMMENTS and not (skip and kind(node) in skip):
            yield node
            waiting += reversed(node.named_children)


def conjuncts(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if kind(node) in ("land", "conj_list", "conj_item", "parentheses"):
            waiting += [part for part in reversed(parts(node)) if kind(part) != "symbol"]
        else:
            yield node


def names(nodes: Iterable[Node]) -> list[str]:
    """The names that the nodes refer to, in order. A record's field is no reference."""
    found, fields = [], set()
    for node in nodes:
        if node.type in ("record_value", "except_update_record_field"):
            fields.add(node.named_children[-1].id)
        elif node.type == "identifier_ref" and node.id not in fields:
            found.append(text(node))
        elif node.type in ("bound_infix_op", "bound_prefix_op", "bound_postfix_op"):
            found.append(f"symbol {kind(node)}")
    return list(dict.fromkeys(found))


def digest(*values: object) -> str:
    return hashlib.blake2b(repr(values).encode(), digest_size=8).hexdigest()


@dataclass(eq=False)
class Definition:
    name: str
    module: str
    body: Node
    parameters: list[str]
    nameable: bool
    """Whether a configuration can name it: an operator without parameters that the root module sees."""

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(self.body))

    @cached_property
    def uses(self) -> list[str]:
        return [name for name in names(self.nodes) if name != self.name and name not in self.parameters]


class Syntax:
    """The definitions of a module and its siblings, in one name space. The root's own win."""

    def __init__(self, root: str, modules: dict[str, str]) -> None:
        self.definitions: dict[str, Definition] = {}
        self.constants: list[str] = []
        self.constant_operators: list[str] = []
        self.variables: list[str] = []
        self.assumptions: list[Node] = []
        self._root = root
        self._unread = dict(modules)
        self._levels: dict[str, int] = {}
        self._varying: set[str] = set()
        self._read(root, visible=True, extended=True)
        for definition in self.definitions.values():
            self._levels[definition.name] = self.level_of(definition.body)
            if not self._varying.isdisjoint(definition.uses):
                self._varying.add(definition.name)

    def level(self, name: str) -> int:
        return self._levels.get(name, 0)

    def level_of(self, expression: Node) -> int:
        """STATE, which includes constant expressions, ACTION or TEMPORAL."""
        nodes = list(walk(expression, skip={"enabled"} if b"ENABLED" in (expression.text or b"") else ()))
        return max(STATE, *(LEVELS.get(node.type, 0) for node in nodes), *map(self.level, names(nodes)), 0)

    def reach(self, roots: Iterable[str], overrides: dict[str, str] | None = None) -> list[Definition]:
        """The named definitions and all that they use, breadth first."""
        waiting = list(roots)
        found: dict[str, Definition] = {}
        for name in waiting:
            name = (overrides or {}).get(name, name)
            if name in self.definitions and name not in found:
                found[name] = self.definitions[name]
                waiting += found[name].uses
        return list(found.values())

    def is_fixed(self, definition: Definition) -> bool:
        """Whether it depends on no variable."""
        return definition.name not in self._varying

    def assumed_names(self) -> set[str]:
        direct = names(node for assumption in self.assumptions for node in walk(assumption))
        return {*direct, *(name for definition in self.reach(direct) for name in definition.uses)}

    def is_boolean(self, node: Node) -> bool | None:
        """None if only evaluating it can tell."""
        for _ in range(100):
            if kind(node) in BOOLEAN | NOT_BOOLEAN:
                return kind(node) in BOOLEAN
            if node.type in ("parentheses", "let_in", "if_then_else", "case", "case_arm", "other_arm"):
                node = parts(node)[-1]
            elif called := self.definitions.get(text(parts(node)[0] if node.type == "bound_op" else node)):
                node = called.body
            else:
                break
        return None

    def with_conjuncts(self, invariants: Iterable[str]) -> list[str]:
        """The invariants, and the named predicates that they are conjunctions of."""
        found = [name for name in invariants if name in self.definitions]
        for name in found:
            named = dict.fromkeys(text(node) for node in conjuncts(self.definitions[name].body))
            found += [n for n in named if n in self.definitions and self.definitions[n].nameable and n not in found]
        return found

    @cached_property
    def strings(self) -> list[str]:
        nodes = (node for definition in self.definitions.values() for node in definition.nodes)
        return list(dict.fromkeys(text(node) for node in nodes if node.type == "string"))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Changes when a definition, or one that it uses, changes in more than layout and comments."""
        found: dict[str, str] = {}
        for name, definition in self.definitions.items():
            tokens = [
                found.get(text(node), text(node))
                if node.type in ("identifier", "identifier_ref", "nat_number", "string", "boolean")
                else (node.type, len(parts(node)), found.get(f"symbol {node.type}"))
                for node in definition.nodes
            ]
            alias = [text(node) for node in conjuncts(definition.body)]
            found[name] = found[alias[0]] if len(alias) == 1 and alias[0] in found else digest(tokens)
        return found

    def _read(self, module: str, *, visible: bool, extended: bool) -> None:
        if module not in self._unread:
            return
        tree = PARSER.parse(self._unread.pop(module).encode()).root_node
        units = [unit for top in parts(tree) for unit in (parts(top) if top.type in ("module", "ERROR") else [top])]
        for unit in units:
            seen = visible and (module == self._root or unit.type != "local_definition")
            if unit.type == "local_definition":
                unit = parts(unit)[0]
            if unit.type == "extends":
                for name in map(text, parts(unit)):
                    self._read(name, visible=visible, extended=extended)
            elif unit.type in ("instance", "module_definition"):
                for name in names(walk(unit))[:1]:
                    self._read(name, visible=seen and unit.type == "instance", extended=False)
            elif unit.type == "constant_declaration" and extended:
                self.constants += [text(part) for part in parts(unit) if part.type == "identifier"]
                self.constant_operators += [text(parts(part)[0]) for part in parts(unit) if part.named_child_count]
            elif unit.type == "variable_declaration":
                self.variables += map(text, parts(unit))
                self._varying.update(self.variables)
            elif unit.type == "assumption" and extended:
                self.assumptions.append(parts(unit)[-1])
            if unit.type in DEFINITIONS:
                self._define(unit, module, seen)

    def _define(self, unit: Node, module: str, visible: bool) -> None:
        head, body = unit.child_by_field_name("name"), unit.child_by_field_name("definition")
        if head is None or body is None:
            return
        name = f"symbol {head.named_children[0].type}" if head.named_child_count else text(head)
        if not visible and name in self.definitions:
            return
        parameters = [text(node) for node in unit.children_by_field_name("parameter") if node.is_named]
        nameable = visible and unit.type == "operator_definition" and not parameters
        self.definitions.pop(name, None)  # Keeps definitions in the order in which they may use each other.
        self.definitions[name] = Definition(name, module, body, parameters, nameable)
