"""Reads definitions, their uses and their levels from tree-sitter's syntax trees.

SANY alone decides what parses. Nothing read here can turn a failure into a pass: it only chooses what TLC checks.
"""

import hashlib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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
DISOWNING = re.compile(r"(?i)\b(?:non-?|invalid )(?:properties|invariants)\b")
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


def operands(node: Node) -> list[Node]:
    """The parts without the operator's symbol or bullets."""
    if node.type in ("conj_list", "disj_list"):
        return [parts(item)[-1] for item in parts(node)]
    symbol = node.child_by_field_name("symbol")
    return [part for part in parts(node) if part != symbol]


def flat(node: Node) -> str:
    """The same expression on one line, without comments. Bulleted lists, which need their columns, become infix."""
    pieces: list[str] = []
    waiting: list[Node | str] = [node]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif item.type in ("conj_list", "disj_list"):
            joint = ") /\\ (" if item.type == "conj_list" else ") \\/ ("
            waiting += reversed(["((", *[piece for term in operands(item) for piece in (joint, term)][1:], "))"])
        elif item.type == "string" or not item.child_count:
            pieces.append(text(item))
        else:
            data, start, position = item.text or b"", item.start_byte, item.end_byte
            for child in reversed(item.children):
                # Some tokens have no node, and lie between those that do.
                waiting.append(_squeezed(data[child.end_byte - start : position - start]))
                waiting.append(" " if child.type in COMMENTS else child)
                position = child.start_byte
            waiting.append(_squeezed(data[: position - start]))
    return "".join(pieces).strip()


def _squeezed(data: bytes) -> str:
    return re.sub(r"\s+", " ", data.decode(errors="replace"))


def end_of_code(node: Node) -> int:
    """The offset after its last token. A node takes in the comments and blank lines that follow it."""
    while (inner := [child for child in node.children if child.type not in COMMENTS]) and node.type != "string":
        if (node.text or b"")[node.children[-1].end_byte - node.start_byte :].strip():
            break
        node = inner[-1]
    return node.start_byte + len((node.text or b"").rstrip())


def units(source: str) -> list[Node]:
    """The declarations, definitions and theorems of a file's first module."""
    tops = parts(PARSER.parse(source.encode()).root_node)
    last = next((place for place, top in enumerate(tops) if top.type == "module"), len(tops))
    return [unit for top in tops[: last + 1] for unit in (parts(top) if top.type in ("module", "ERROR") else [top])]


def names(nodes: Iterable[Node], keys: dict[int, str]) -> list[str]:
    """The names that the nodes refer to, in order. A record's field is no reference."""
    found, fields = [], set()
    for node in nodes:
        if node.type in ("record_value", "except_update_record_field"):
            fields.add(node.named_children[-1].id)
        elif node.type == "identifier_ref" and node.id not in fields:
            found.append(keys.get(node.id) or text(node))
        elif node.type in ("bound_infix_op", "bound_prefix_op", "bound_postfix_op"):
            found.append(f"symbol {kind(node)}")
    return list(dict.fromkeys(found))


def callee(node: Node) -> Node:
    """`Op` in `Op`, `Op(1)` and `Instance!Op(1)`."""
    if node.type == "prefixed_op":
        node = parts(node)[-1]
    return parts(node)[0] if node.type == "bound_op" else node


def digest(*values: object) -> str:
    return hashlib.blake2b(repr(values).encode(), digest_size=8).hexdigest()


@dataclass(eq=False)
class Definition:
    name: str
    """`Module!Name` if the root module cannot call it by its own name."""
    module: str
    unit: Node
    body: Node
    parameters: list[str]
    nameable: bool
    """Whether a configuration can name it: an operator without parameters that the root module sees."""
    keys: dict[int, str]

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(self.body))

    @cached_property
    def uses(self) -> list[str]:
        return [name for name in names(self.nodes, self.keys) if name != self.name and name not in self.parameters]


class Statement(NamedTuple):
    """An assumption or a theorem."""

    module: str
    unit: Node
    statement: Node


class Syntax:
    """The definitions of a module and its siblings."""

    def __init__(self, root: str, modules: dict[str, str]) -> None:
        self.root, self.modules = root, modules
        self.definitions: dict[str, Definition] = {}
        self.constants: list[str] = []
        self.constant_operators: list[str] = []
        self.variables: list[str] = []
        """With those of instantiated modules."""
        self.state_variables: list[str] = []
        self.assumptions: list[Statement] = []
        self.theorems: list[Statement] = []
        self.substitutions: list[Node] = []
        self._units = {name: units(source) for name, source in modules.items()}
        self._extended, self._visible = self._imported({"extends"}), self._imported({"extends", "instance"})
        self._exports: dict[str, dict[str, str]] = {}
        self._keys: dict[int, str] = {}
        """By node, the definitions that are known by another name than the node's text."""
        self._levels: dict[str, int] = {}
        self._varying: set[str] = set()
        self._read(root)
        for definition in self.definitions.values():
            self._levels[definition.name] = self.level_of(definition.body)
            if not self._varying.isdisjoint(definition.uses):
                self._varying.add(definition.name)

    @property
    def unread(self) -> list[str]:
        """The places where tree-sitter fails on what SANY accepts."""
        failed = ((name, unit) for name in self._visible for unit in self._units.get(name, ()) if unit.has_error)
        return [f"line {unit.start_point.row + 1} of {name}" for name, unit in failed]

    @property
    def last_unit(self) -> Node:
        """The one before the root module's closing line."""
        return self._units[self.root][-2]

    @cached_property
    def used(self) -> set[str]:
        """The names that another definition refers to."""
        return {name for definition in self.definitions.values() for name in definition.uses}

    def label(self, statement: Statement, noun: str) -> str:
        """Its name, or else its place."""
        if name := statement.unit.child_by_field_name("name"):
            return text(name)
        where = "" if statement.module == self.root else f" of {statement.module}"
        return f"the {noun} on line {statement.unit.start_point.row + 1}{where}"

    def level(self, name: str) -> int:
        return self._levels.get(name, 0)

    def level_of(self, expression: Node) -> int:
        """STATE, which includes constant expressions, ACTION or TEMPORAL."""
        nodes = list(walk(expression, skip={"enabled"} if b"ENABLED" in (expression.text or b"") else ()))
        return max(STATE, *(LEVELS.get(node.type, 0) for node in nodes), *map(self.level, self.names(nodes)), 0)

    def names(self, nodes: Iterable[Node]) -> list[str]:
        return names(nodes, self._keys)

    def called(self, node: Node) -> Definition | None:
        """The definition that the expression names or applies."""
        name = callee(node)
        return self.definitions.get(self._keys.get(name.id) or text(name)) if name.type == "identifier_ref" else None

    @cached_property
    def disowned(self) -> set[str]:
        """The definitions between a heading such as "Non-properties" and the next comment or line."""
        found = set()
        for module in (name for name in self._visible if DISOWNING.search(self.modules.get(name, ""))):
            data, is_under_heading, position = self.modules[module].encode(), False, 0
            for unit in self._units[module]:
                if comments := data[position : unit.start_byte].decode(errors="replace").strip():
                    is_under_heading = bool(DISOWNING.search(comments))
                if unit.type != "operator_definition":
                    is_under_heading = False
                elif is_under_heading:
                    found.add(text(parts(unit)[0]))
                position = end_of_code(unit)
        return found

    def mentions(self, formula: Node, types: set[str]) -> bool:
        """Whether it, or an action or temporal formula that it uses, has a node of these types."""
        nodes = list(walk(formula, skip={"enabled"}))
        reached = (d for d in self.reach(self.names(nodes)) if self.level(d.name) > STATE)
        return any(node.type in types for node in [*nodes, *(node for d in reached for node in d.nodes)])

    def is_constant(self, expression: Node) -> bool:
        return self._varying.isdisjoint(self.names(walk(expression)))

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
        direct = self.names(node for assumption in self.assumptions for node in walk(assumption.statement))
        return {*direct, *(name for definition in self.reach(direct) for name in definition.uses)}

    def is_boolean(self, node: Node) -> bool | None:
        """None if only evaluating it can tell."""
        for _ in range(100):
            if kind(node) in BOOLEAN | NOT_BOOLEAN:
                return kind(node) in BOOLEAN
            if node.type in ("parentheses", "let_in", "if_then_else", "case", "case_arm", "other_arm"):
                node = parts(node)[-1]
            elif called := self.called(node):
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
                found.get(self._keys.get(node.id) or text(node), text(node))
                if node.type in ("identifier", "identifier_ref", "nat_number", "string", "boolean")
                else (node.type, len(parts(node)), found.get(f"symbol {node.type}"))
                for node in definition.nodes
            ]
            alias = [text(node) for node in conjuncts(definition.body)]
            found[name] = found[alias[0]] if len(alias) == 1 and alias[0] in found else digest(tokens)
        return found

    def _imported(self, ways: set[str]) -> list[str]:
        """The root, and the modules whose names reach it in these ways."""
        found = [self.root]
        for module in found:
            for unit in self._units.get(module, ()):
                if unit.type == "local_definition" and module == self.root:
                    unit = parts(unit)[0]
                if unit.type in ways:
                    found += [name for name in _modules_in(unit) if name not in found]
        return found

    def _read(self, module: str) -> dict[str, str]:
        """Returns what the module offers: each definition's key in `definitions`, and each instance's module."""
        if module in self._exports or module not in self._units:
            return self._exports.get(module, {})
        exports = self._exports[module] = {}
        scope: dict[str, str] = {}
        for whole in self._units[module]:
            unit = parts(whole)[0] if whole.type == "local_definition" else whole
            new: dict[str, str] = {}
            if unit.type in ("extends", "instance"):
                for name in _modules_in(unit):
                    new |= self._read(name)
            elif unit.type in DEFINITIONS:
                new = self._define(unit, module, module in self._visible and (module == self.root or unit == whole))
            elif unit.type == "variable_declaration":
                self.variables += map(text, parts(unit))
                self.state_variables += map(text, parts(unit) if module in self._extended else ())
                self._varying.update(self.variables)
            elif unit.type == "constant_declaration" and module in self._extended:
                self.constants += [text(part) for part in parts(unit) if part.type == "identifier"]
                self.constant_operators += [text(parts(part)[0]) for part in parts(unit) if part.named_child_count]
            elif unit.type == "assumption" and module in self._extended:
                self.assumptions.append(Statement(module, unit, parts(unit)[-1]))
            elif module in self._visible and (statement := unit.child_by_field_name("statement")):
                self.theorems.append(Statement(module, unit, statement))
            if unit.type in ("instance", "module_definition"):
                self.substitutions += [node for node in walk(unit) if node.type == "substitution"]
            scope |= new
            exports |= new if unit == whole else {}
        if any(name != key for name, key in scope.items()):
            self._resolve(module, scope)
        return exports

    def _resolve(self, module: str, scope: dict[str, str]) -> None:
        for node in (node for unit in self._units[module] for node in walk(unit)):
            if node.type == "identifier_ref" and text(node) in scope:
                self._keys.setdefault(node.id, scope[text(node)])
            elif node.type == "prefixed_op":
                inner = scope
                for component in parts(parts(node)[0]):
                    name = text(callee(next(iter(parts(component)), component)))
                    inner = self._exports.get(inner.get(f"{name}!", ""), {})
                self._keys[callee(node).id] = inner.get(text(callee(node)), "!")

    def _define(self, unit: Node, module: str, visible: bool) -> dict[str, str]:
        head, body = unit.child_by_field_name("name"), unit.child_by_field_name("definition")
        if head is None or body is None:
            return {}
        name = f"symbol {head.named_children[0].type}" if head.named_child_count else text(head)
        key = name if visible or head.named_child_count else f"{module}!{name}"
        offered = {name: key}
        for instance in _modules_in(body) if unit.type == "module_definition" else ():
            self._read(instance)
            offered[f"{name}!"] = instance
        if visible or key not in self.definitions:
            parameters = [text(node) for node in unit.children_by_field_name("parameter") if node.is_named]
            nameable = visible and unit.type == "operator_definition" and not parameters
            self.definitions.pop(key, None)  # Keeps definitions in the order in which they may use each other.
            self.definitions[key] = Definition(key, module, unit, body, parameters, nameable, self._keys)
        return offered


def _modules_in(unit: Node) -> list[str]:
    """Those that an EXTENDS or INSTANCE names."""
    return [text(part) for part in parts(unit) if part.type == "identifier_ref"]
