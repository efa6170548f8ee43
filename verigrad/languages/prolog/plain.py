"""Puts a plain Prolog program on a tape: facts, rules that never backtrack, `is`, and linear constraints."""

from collections import defaultdict
from typing import Any

from verigrad.languages.programs.tape import ROUNDINGS, STEPS, NotPlain, Tape
from verigrad.languages.prolog.terms import Reader, Term

MAX_CALLS = 200
SYNONYMS = {"rdiv": "/", "**": "expt", "^": "expt", "integer": "round"}
WITHOUT_EFFECT = {"!", "true", "nl", "write", "writeln", "print", "format"}


class Variable:
    __slots__ = ("value",)

    def __init__(self) -> None:
        self.value: Any = None


Linear = dict[Variable | None, int]
"""The place of each unknown's factor, and under None that of the constant."""


class NotLinearYet(Exception):
    """The equation has to wait for more of its variables."""


def tape_of(code: str, query: str) -> Tape:
    tape = Tape()
    solver = Solver(tape, Reader(code, tape).clauses())
    variables: dict[str, Variable] = defaultdict(Variable)
    solver.prove(_renamed(Reader(query, tape).clauses()[0], variables))
    solver.finish()
    result = solver.evaluate([variable for name, variable in variables.items() if name[0] != "_"][-1])
    if not isinstance(result, int):
        raise NotPlain
    tape.end_at(result)
    return tape


def _renamed(term: Term, variables: dict[str, Variable]) -> Any:
    if isinstance(term, str):
        return Variable() if term == "_" else variables[term]
    if isinstance(term, int) or len(term) == 1:
        return term
    return (term[0], *[_renamed(argument, variables) for argument in term[1:]])


def _bound(term: Any) -> Any:
    while isinstance(term, Variable) and term.value is not None:
        term = term.value
    return term


class Solver:
    def __init__(self, tape: Tape, clauses: list[Any]) -> None:
        self._tape = tape
        self._clauses: dict[tuple[str, int], list[tuple[Any, Any]]] = defaultdict(list)
        for clause in clauses:
            head, body = clause[1:] if clause[0] == ":-" else (clause, None)
            self._clauses[head[0], len(head)].append((head, body))
        self._waiting: list[tuple[Any, Any]] = []
        self._active: list[Any] = []
        self._calls = 0

    def prove(self, goal: Any) -> None:
        name = goal[0]
        if name == ",":
            for part in goal[1:]:
                self.prove(part)
        elif name in ("=", "is", "#="):
            self._equate(goal[1], goal[2])
        elif name not in WITHOUT_EFFECT:
            self._call(goal)

    def finish(self) -> None:
        while waiting := self._waiting:
            self._waiting = []
            for left, right in waiting:
                self._equate(left, right)
            if len(self._waiting) == len(waiting):
                raise NotPlain

    def evaluate(self, term: Any) -> int | Linear:
        term = _bound(term)
        if isinstance(term, int):
            return term
        if isinstance(term, Variable):
            return {term: self._tape.fixed(1)}
        name, arguments = SYNONYMS.get(term[0], term[0]), [self.evaluate(argument) for argument in term[1:]]
        places = [argument for argument in arguments if isinstance(argument, int)]
        if len(places) < len(arguments):
            return self._linear(name, *arguments)
        if name in STEPS:
            return self._tape.step(name, *places)
        if name in ("//", "div"):
            return self._tape.rounded("floor", self._tape.step("/", *places))
        if name in ROUNDINGS:
            return self._tape.rounded(name, *places)
        if name == "abs":
            return self._tape.size(*places)
        if name != "float":
            raise NotPlain
        return places[0]

    def _call(self, goal: Any) -> None:
        self._calls += 1
        for head, body in self._clauses[goal[0], len(goal)] if self._calls <= MAX_CALLS else ():
            if all(map(self._may_match, head[1:], goal[1:])):
                variables: dict[str, Variable] = defaultdict(Variable)
                for theirs, ours in zip(head[1:], goal[1:], strict=True):
                    self._unify(_bound(_renamed(theirs, variables)), _bound(ours))
                if body:
                    self._prove_body(head, _renamed(body, variables))
                return
        raise NotPlain

    def _prove_body(self, head: Any, body: Any) -> None:
        if head in self._active:
            raise NotPlain  # Other numbers would recurse to another depth.
        self._active.append(head)
        self.prove(body)
        self._active.pop()

    def _may_match(self, written: Term, argument: Any) -> bool:
        argument = _bound(argument)
        if isinstance(written, str) or isinstance(argument, Variable):
            return True
        if isinstance(written, int):
            return isinstance(argument, int) and self._tape.values[written] == self._tape.values[argument]
        return bool(written == argument)

    @staticmethod
    def _unify(left: Any, right: Any) -> None:
        if isinstance(left, Variable) and left is not right:
            left.value = right
        elif isinstance(right, Variable) and left is not right:
            right.value = left

    def _equate(self, left: Any, right: Any) -> None:
        """Solves for one unknown, in terms of the others."""
        try:
            value = self.evaluate(right)
            if isinstance(value, int) and isinstance(unknown := _bound(left), Variable):
                unknown.value = value
                return
            difference = self._linear("-", self.evaluate(left), value)
        except NotLinearYet:
            self._waiting.append((left, right))
            return
        unknowns = [unknown for unknown, place in difference.items() if unknown and self._tape.values[place]]
        if not unknowns:
            if None in difference and abs(self._tape.values[difference[None]]) > 1e-9:
                raise NotPlain  # Prolog would backtrack.
            return
        factor = difference.pop(unknowns[0])
        rest: Any = self._tape.fixed(0)
        for other, place in difference.items():
            rest = ("-", rest, ("*", place, other) if other else place)
        unknowns[0].value = ("/", rest, factor)

    def _linear(self, name: str, left: int | Linear, right: int | Linear | None = None) -> Linear:
        step = self._tape.step
        if name == "*" and isinstance(left, int) and right is not None:
            left, right = right, left
        if name in ("*", "/") and isinstance(left, dict) and isinstance(right, int):
            return {unknown: step(name, place, right) for unknown, place in left.items()}
        if name not in ("+", "-") or right is None:
            raise NotLinearYet
        total: Linear = {None: left} if isinstance(left, int) else dict(left)
        terms: Linear = {None: right} if isinstance(right, int) else right
        for unknown, place in terms.items():
            total[unknown] = step(name, total[unknown] if unknown in total else self._tape.fixed(0), place)
        return total
