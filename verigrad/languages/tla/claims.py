"""Turns what a module says always holds into definitions that a configuration can name.

TLC takes `[]P` for an invariant only where it stands bare. So each temporal formula is taken apart into what it says
of every state, of every step and of the first state. Each part gets a definition beside the formula, with the same
parameters, and quantifiers and LETs are written around the calls again.
"""

import re
from collections import ChainMap, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from tree_sitter import Node

from verigrad.languages.tla import behaviour
from verigrad.languages.tla.behaviour import Shape
from verigrad.languages.tla.config import Addition
from verigrad.languages.tla.syntax import (
    ACTION,
    STATE,
    TEMPORAL,
    Definition,
    Statement,
    Syntax,
    callee,
    conjuncts,
    end_of_code,
    flat,
    kind,
    operands,
    parts,
    text,
    walk,
)

ALWAYS, STEPS, INITIALLY, WHOLE = "always", "steps", "initially", "holds"
"""The parts of a claim. The last is for safety formulas that cannot be taken apart, which TLC checks as they are."""
LIVENESS, OTHER_SPECIFICATION, UNREADABLE = "liveness", "another specification", "TLC cannot evaluate it"
LEFT_OUT, DISOWNED = "not in the configuration", "the module lists it as false"
UNAPPLIED = "it is never given arguments"
PROMISES = {"eventually", "leads_to"}
EVENTUAL = PROMISES | {"fairness"}


@dataclass
class Said:
    """What a formula says. Each part is a conjunction: of names that the root module sees, and of other formulas."""

    named: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    inline: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    unchecked: dict[str, str] = field(default_factory=dict)
    """Why, by the name of the claim. The formula's own is under the empty name."""

    def __iadd__(self, other: "Said") -> "Said":
        for own, others in ((self.named, other.named), (self.inline, other.inline)):
            for part, formulas in others.items():
                own[part] = list(dict.fromkeys(own[part] + formulas))
        self.unchecked = other.unchecked | self.unchecked
        return self

    def formulas(self) -> dict[str, str]:
        terms = {part: self.named[part] + self.inline[part] for part in (ALWAYS, STEPS, INITIALLY, WHOLE)}
        return {part: _conjunction(formulas) for part, formulas in terms.items() if formulas}

    def within(self, before: str) -> "Said":
        found = Said(unchecked=self.unchecked)
        found.inline |= {part: [f"{before} ({formula})"] for part, formula in self.formulas().items()}
        return found


class Claim(NamedTuple):
    """One part of one claim, as a configuration names it."""

    name: str
    label: str
    """What the module's author calls it."""
    part: str = ALWAYS
    formula: str = ""
    """The name of what stands under its `[]`. A predicate that is an invariant by itself has none."""
    is_optional: bool = False
    """A theorem about all states and steps, not only the reachable ones, which was not written for TLC."""

    @property
    def is_invariant(self) -> bool:
        return self.part == ALWAYS


class Promise(NamedTuple):
    """A theorem that the behaviour, with some fairness, has a liveness property."""

    theorem: Statement
    label: str
    premise: str
    conclusion: str
    covers: list[str]
    """The unchecked claims that it settles."""


@dataclass(eq=False)
class _Local:
    """A definition in a LET."""

    unit: Node
    body: Node
    scope: "Scope"
    level: int
    added: list[str]


Scope = ChainMap[str, _Local]


class Definitions:
    """Those that are added to the modules."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._taken: set[str] = set()
        self.additions: list[Addition] = []

    def fresh(self, name: str) -> str:
        self._taken = self._taken or {w for source in self._syntax.modules.values() for w in re.findall(r"\w+", source)}
        name = re.sub(r"^(?=[WS]F_)", "_", name)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def add(self, name: str, formula: str, beside: Definition | Statement | None = None, parameters: str = "") -> str:
        """Define it after a unit, by default the root module's last. Returns the name that it got."""
        name = self.fresh(name)
        module, unit = (beside.module, beside.unit) if beside else (self._syntax.root, self._syntax.last_unit)
        self.additions.append(Addition(module, end_of_code(unit), f"{name}{parameters} == {formula}"))
        return name


class Claims:
    def __init__(self, syntax: Syntax, shape: Shape, added: Definitions, covered: Container[str] = ()) -> None:
        """`shape` is the behaviour's. A configuration already checks the definitions in `covered`."""
        self._syntax, self._shape, self._added, self._covered = syntax, shape, added, covered
        self._said: dict[tuple[Definition | _Local, bool], Said] = {}
        self._facts = cache(partial(behaviour.facts, syntax))
        self._labels: dict[str, str] = {}
        self._optional: set[str] = set()
        self._found = Said()
        self.promises: list[Promise] = []

    @property
    def unchecked(self) -> dict[str, str]:
        return self._found.unchecked

    def parts(self) -> list[Claim]:
        """Of all the claims that were read. Call it once."""
        found = []
        for part, names in list(self._found.named.items()):
            for formula in (name for name in names if name not in self._covered):
                name = formula
                if part == STEPS:
                    every_step = f"[][{name}]_<<{', '.join(self._syntax.state_variables)}>>"
                    name = self._added.add(f"{name}_always", every_step)
                elif part == INITIALLY and name in self._found.named[ALWAYS]:
                    continue
                elif part == INITIALLY and name in self._syntax.definitions:  # It may be an invariant as well.
                    name = self._added.add(f"{name}_{INITIALLY}", name)
                found.append(Claim(name, self._labels.get(formula, formula), part, formula, formula in self._optional))
        return found

    def read_theorems(self) -> None:
        for number, theorem in enumerate(self._syntax.theorems, 1):
            name, label = theorem.unit.child_by_field_name("name"), self._syntax.label(theorem, "theorem")
            said = self._theorem(theorem.statement)
            is_optional = self._syntax.level_of(theorem.statement) < TEMPORAL
            said = self._name(said, text(name) if name else f"Theorem{number}", label, theorem, is_optional)
            self._found += said
            if {*said.unchecked.values()} == {LIVENESS}:
                self._note_promise(theorem, label, [*said.unchecked])

    def _note_promise(self, theorem: Statement, label: str, covers: list[str]) -> None:
        if kind(theorem.statement) in ("implies", "assume_prove"):
            *premises, conclusion = operands(theorem.statement)
            shapes = [behaviour.shape(self._syntax, node) for node in premises]
            is_whole = any(shape.start for shape in shapes) and any(shape.steps for shape in shapes)
            if is_whole and all(node.type != "new" for node in premises):
                premise = _conjunction(map(flat, premises))
                self.promises.append(Promise(theorem, label, premise, flat(conclusion), covers))

    def read_definitions(self, chosen: list[str], disowned: Container[str]) -> None:
        """Every temporal formula that is neither part of a specification nor a premise."""
        syntax = self._syntax
        temporal = [d for d in syntax.definitions.values() if syntax.level(d.name) == TEMPORAL and "!" not in d.name]
        specifications = [d for d in temporal if d.name in chosen or behaviour.is_specification(syntax, d.name)]
        formulas = [*(d.body for d in temporal if d not in specifications), *(t.statement for t in syntax.theorems)]
        premises = [premise for formula in formulas for node in walk(formula) for premise in _premises(node)]
        premised = syntax.reach(name for premise in premises for name in syntax.names(walk(premise)))
        assumed = {*premised, *syntax.reach(d.name for d in specifications)}
        mentioned = {name for formula in formulas for name in syntax.names(walk(formula))}
        for definition in temporal:
            if definition in specifications:
                self._read_specification(definition, definition.name in chosen, definition.name in mentioned)
            elif definition.name in disowned and definition.name not in self._covered:
                self._found.unchecked[definition.name] = DISOWNED
            elif definition not in assumed and definition.nameable:
                self._found += self._definition(definition, boxed=False)
            elif definition not in assumed and definition.name not in mentioned:
                self._found.unchecked[definition.name] = UNAPPLIED

    def _read_specification(self, definition: Definition, is_chosen: bool, is_mentioned: bool) -> None:
        """One that has the behaviour's start and steps claims whatever else it says, fairness aside."""
        found = behaviour.shape(self._syntax, definition.body)
        if not (is_chosen or self._is_given(Shape(found.start, found.steps[:1]))):
            if not is_mentioned and definition.module == self._syntax.root and definition.name not in self._covered:
                self._found.unchecked[definition.name] = OTHER_SPECIFICATION
        elif definition.nameable:
            said = Said()
            for node in filter(self._says_more, conjuncts(definition.body)):
                said += self._read(node, Scope(), boxed=False)
            said.unchecked = {name: reason for name, reason in said.unchecked.items() if reason != LIVENESS}
            if any(self._syntax.mentions(node, PROMISES) for node in found.rest):
                said.unchecked[f"a conjunct of {definition.name}"] = LIVENESS
            self._found += self._name(said, definition.name, definition.name, definition)

    def _says_more(self, conjunct: Node) -> bool:
        """Than the behaviour's start and steps, and fairness. A specification with a name is read by itself."""
        called, found = self._syntax.called(conjunct), behaviour.shape(self._syntax, conjunct)
        if called and called.nameable and behaviour.is_specification(self._syntax, called.name):
            return False
        is_given = self._is_given(Shape(found.start, found.steps))
        return not is_given or any(self._syntax.mentions(node, {"always"}) for node in found.rest)

    def _is_given(self, premise: Shape) -> bool:
        """Whether the behaviour meets it. Fairness is taken as met, since it changes no safety property."""
        syntax, own = self._syntax, self._shape
        start = [node for node in premise.start if node not in own.start]
        steps = [step for step in premise.steps if step not in own.steps]
        return (
            all(self._facts(node) <= frozenset().union(*map(self._facts, own.start)) for node in start)
            and all(self._facts(step) in map(self._facts, own.steps) for step in steps)
            and all(syntax.mentions(node, EVENTUAL) for node in premise.rest)
        )

    def _theorem(self, statement: Node) -> Said:
        if statement.type != "assume_prove":
            return self._read(statement, Scope(), boxed=self._syntax.level_of(statement) < TEMPORAL)
        *assumptions, conclusion = parts(statement)
        declared = [node for node in assumptions if node.type == "new"]
        premises = [node for node in assumptions if node.type != "new"]
        bounds = [[part for part in parts(node) if part.type != "statement_level"] for node in declared]
        if any(len(bound) != 3 for bound in bounds) or any("assume_prove" in node.type for node in premises):
            return _unchecked(UNREADABLE)
        boxed = max(map(self._syntax.level_of, [conclusion, *premises])) < TEMPORAL
        said = self._implication(premises, conclusion, Scope(), boxed)
        for name, _, domain in reversed(bounds):
            if not (boxed or self._syntax.is_constant(domain)):
                return _unchecked(UNREADABLE)
            said = said.within(f"\\A {text(name)} \\in ({flat(domain)}) :")
        return said

    def _read(self, formula: Node, scope: Scope, boxed: bool) -> Said:
        """With `boxed`, the formula stands under `[]`."""
        said = Said()
        for node in conjuncts(formula):
            said += self._conjunct(node, scope, boxed)
        return said

    def _conjunct(self, node: Node, scope: Scope, boxed: bool) -> Said:
        operator, inner, level = kind(node), operands(node), self._level(node, scope)
        if level < TEMPORAL:
            return self._predicate(node, STEPS if level == ACTION else ALWAYS if boxed else INITIALLY)
        if operator in ("always", "label"):
            return self._read(inner[-1], scope, boxed or operator == "always")
        if operator == "implies":
            return self._implication(inner[:1], inner[1], scope, boxed)
        if operator == "let_in":
            return self._let(node, scope, boxed)
        if operator == "bounded_quantification" and inner[0].type == "forall":
            if all(map(self._syntax.is_constant, inner[1:-1])):
                bounds = ", ".join(map(flat, inner[1:-1]))
                return self._read(inner[-1], scope, boxed).within(f"\\A {bounds} :")
        elif operator == "lnot" and kind(negated := next(conjuncts(inner[0]))) == "eventually":
            if list(conjuncts(inner[0])) == [negated] and self._level(parts(negated)[-1], scope) == STATE:
                return self._read(parts(negated)[-1], scope, boxed=True).within("~")
        elif operator in ("lor", "disj_list"):
            return self._whole(flat(node), inner, scope, boxed)
        elif called := scope.get(text(callee(node))) or self._syntax.called(node):
            return self._call(node, called, scope, boxed)
        return self._refused([node])

    def _predicate(self, node: Node, part: str) -> Said:
        said, called = Said(), self._syntax.called(node)
        if called and called.nameable and node.type == "identifier_ref":
            said.named[part].append(called.name)
        else:
            said.inline[part].append(flat(node))
        return said

    def _implication(self, premises: list[Node], conclusion: Node, scope: Scope, boxed: bool) -> Said:
        syntax, conditions = self._syntax, []
        terms = [node for premise in premises for node in conjuncts(premise)]
        if (level := max(self._level(node, scope) for node in [conclusion, *terms])) < TEMPORAL:
            said = Said()
            premise = f"({_conjunction(map(flat, terms))}) => " if terms else ""
            said.inline[STEPS if level == ACTION else ALWAYS].append(f"{premise}({flat(conclusion)})")
            return said
        for node in terms:
            found = behaviour.shape(syntax, node)
            if found.steps and not self._is_given(Shape(found.start, found.steps[:1])):
                return _unchecked(OTHER_SPECIFICATION)
            if syntax.is_constant(node) or not (found.steps or (not boxed and self._is_given(found))):
                conditions.append(node)
        if not conditions:
            return self._read(conclusion, scope, boxed)
        before = f"({_conjunction(map(flat, conditions))}) =>"
        if all(syntax.is_constant(node) and self._level(node, scope) == STATE for node in conditions):
            return self._read(conclusion, scope, boxed).within(before)
        return self._whole(f"{before} ({flat(conclusion)})", [*conditions, conclusion], scope, boxed)

    def _whole(self, formula: str, inner: list[Node], scope: Scope, boxed: bool) -> Said:
        """TLC can check it as it is, if it is about states alone."""
        if any(
            self._syntax.mentions(node, EVENTUAL | {"prime", "unchanged", "step_expr_or_stutter"}) for node in inner
        ):
            return self._refused(inner)
        if any(self._read(node, scope, boxed=False).unchecked for node in inner):
            return self._refused(inner)
        said = Said()
        said.inline[WHOLE].append(f"[]({formula})" if boxed else formula)
        return said

    def _let(self, node: Node, scope: Scope, boxed: bool) -> Said:
        *definitions, body = parts(node)
        scope, lines = scope.new_child(), []
        for unit in definitions:
            lines.append(added := [flat(unit)])
            if unit.type == "operator_definition":
                name, inner = parts(unit)[0], parts(unit)[-1]
                scope[text(name)] = _Local(unit, inner, scope, self._level(inner, scope), added)
        said = self._read(body, scope, boxed)
        return said.within(f"LET {' '.join(line for added in lines for line in added)} IN")

    def _call(self, node: Node, called: Definition | _Local, scope: Scope, boxed: bool) -> Said:
        name = callee(node)
        applied = name.parent
        arguments = parts(applied)[1:] if applied and applied.type == "bound_op" and node != name else []
        if any(self._level(argument, scope) == TEMPORAL for argument in arguments):
            return self._refused([node])
        said = self._definition(called, boxed)
        if node == name and isinstance(called, Definition) and called.nameable:
            return said
        prefix = flat(parts(node)[0]) if node.type == "prefixed_op" else ""
        listed = f"({', '.join(map(flat, arguments))})" if arguments else ""
        found = Said(unchecked=dict(said.unchecked))
        for part, names in said.named.items():
            found.inline[part] += [f"{prefix}{name}{listed}" for name in names]
        return found

    def _definition(self, called: Definition | _Local, boxed: bool) -> Said:
        """Its parts, each under a name."""
        if isinstance(called, Definition) and called.name in self._covered and not boxed:
            return Said()
        if (called, boxed) not in self._said:
            self._said[called, boxed] = _unchecked(UNREADABLE)  # What it is if it calls itself.
            said = self._read(called.body, called.scope if isinstance(called, _Local) else Scope(), boxed)
            name = text(parts(called.unit)[0])
            if isinstance(called, Definition) and self._is_refined(called):
                said.named[INITIALLY], said.inline[INITIALLY] = [], []
                said.unchecked[f"the initial state of {name}"] = OTHER_SPECIFICATION
            self._said[called, boxed] = self._name(said, name, name, called)
        return self._said[called, boxed]

    def _is_refined(self, definition: Definition) -> bool:
        """Whether it is another module's specification. A model may well cover only a later part of its behaviour."""
        if definition.module == self._syntax.root or not behaviour.is_specification(self._syntax, definition.name):
            return False
        return not self._is_given(Shape(behaviour.shape(self._syntax, definition.body).start))

    def _name(
        self, said: Said, name: str, label: str, beside: Definition | Statement | _Local, is_optional: bool = False
    ) -> Said:
        declared = [flat(node) for node in beside.unit.children_by_field_name("parameter") if node.is_named]
        parameters = f"({', '.join(declared)})" if declared else ""
        if isinstance(beside, _Local) or (isinstance(beside, Definition) and not beside.nameable):
            said = said.within("") if any(said.named.values()) else said
        found = Said(said.named, unchecked={(key or label): reason for key, reason in said.unchecked.items()})
        for part, formulas in said.inline.items():
            if not formulas:
                continue
            if isinstance(beside, _Local):
                added = self._added.fresh(f"{name}_{part}")
                beside.added.append(f"{added}{parameters} == {_conjunction(formulas)}")
            else:
                added = self._added.add(f"{name}_{part}", _conjunction(formulas), beside, parameters)
            found.named[part].append(added)
            self._labels[added] = label
            self._optional |= {added} if is_optional else set()
        return found

    def _level(self, node: Node, scope: Scope) -> int:
        local = (scope[name].level for name in self._syntax.names(walk(node)) if name in scope) if scope else ()
        return max(self._syntax.level_of(node), *local, STATE)

    def _refused(self, nodes: list[Node]) -> Said:
        return _unchecked(LIVENESS if any(self._syntax.mentions(node, EVENTUAL) for node in nodes) else UNREADABLE)


def _unchecked(reason: str) -> Said:
    return Said(unchecked={"": reason})


def _conjunction(formulas: Iterable[str]) -> str:
    terms = list(formulas)
    return terms[0] if len(terms) == 1 else " /\\ ".join(f"({term})" for term in terms)


def _premises(node: Node) -> list[Node]:
    """What the formula assumes or denies."""
    if node.type == "assume_prove":
        return parts(node)[:-1]
    return operands(node)[:1] if kind(node) in ("implies", "lnot") else []
