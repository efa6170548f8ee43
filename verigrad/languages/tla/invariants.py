"""Evaluates a loaded model's invariants on any state, also one that the model cannot reach."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from verigrad.languages.tla.java import JavaError, java
from verigrad.languages.tla.search import definition

NO_VALUE = "is either undefined or not an operator"
"""What TLC says on reading a variable that a state lacks."""
MAX_DEPTH = 30


class Judge:
    def __init__(self, tool: Any, only: str | None = None) -> None:
        self._tool = tool
        self._invariants = [definition(tool, only)] if only else list(tool.getInvariants())

    def rejects(self, state: Any) -> bool:
        """Whether an invariant is FALSE. An evaluation error is not."""
        return any(self._is_false(invariant, state) for invariant in self._invariants)

    def violated(self, state: Any) -> tuple[int, ...]:
        """The numbers of the invariants' conjuncts that are FALSE."""
        return tuple(number for number, part in enumerate(self._conjuncts) if self._is_false(part, state))

    def accepts(self, state: Any) -> bool:
        """Whether every conjunct holds, but for those that read a variable which the state lacks.

        Else a hidden copy of the state, and the invariant that the copy is equal, would reject every bad state.
        """
        return all(self._holds(invariant, state) for invariant in self._invariants)

    def refutes(self, formula: Any, state: Any, after: Any, depth: int = MAX_DEPTH) -> bool:
        """Whether a predicate or an action is FALSE or, where TLC cannot evaluate it, one of its conjuncts is."""
        with suppress(JavaError):
            return not self._tool.isValid(formula, state, after)
        with suppress(JavaError):
            parts = self._parts(self._moving(formula, state, after), state) if depth else ()
            return any(self.refutes(part, state, after, depth - 1) for part in parts)
        return False

    def _moving(self, formula: Any, state: Any, after: Any) -> Any:
        """`A` for `[A]_v`, on a step that changes `v`."""
        node, context = formula.pred, formula.con
        is_applied = isinstance(node, java("tla2sany.semantic.OpApplNode"))
        if is_applied and str(node.getOperator().getName()) == "$SquareAct":
            action, subscript = node.getArgs()
            if not self._tool.eval(subscript, context, state).equals(self._tool.eval(subscript, context, after)):
                return java("tlc2.tool.Action")(action, context)
        return formula

    def _is_false(self, formula: Any, state: Any) -> bool:
        with suppress(JavaError):
            return not self._tool.isValid(formula, state)
        return False

    def _holds(self, formula: Any, state: Any) -> bool:
        try:
            return bool(self._tool.isValid(formula, state))
        except JavaError as error:
            if NO_VALUE not in str(error.getMessage()):
                return False
        with suppress(JavaError):
            return all(self._holds(part, state) for part in self._parts(formula, state))
        return True

    @cached_property
    def _conjuncts(self) -> list[Any]:
        found, waiting = [], self._invariants[::-1]
        while waiting:
            formula = waiting.pop()
            if parts := list(self._parts(formula, None)):
                waiting += parts[::-1]
            else:
                found.append(formula)
        return found

    def _parts(self, formula: Any, state: Any) -> Iterator[Any]:
        """What a formula is the conjunction of. Given a state, that includes the cases of `\\A` and of `=>`."""
        node, context, action = formula.pred, formula.con, java("tlc2.tool.Action")
        if isinstance(node, java("tla2sany.semantic.LetInNode")):
            yield action(node.getBody(), context)
        elif isinstance(node, java("tla2sany.semantic.OpApplNode")):
            operator, arguments = node.getOperator(), list(node.getArgs())
            if (name := str(operator.getName())) in ("$ConjList", "\\land"):
                yield from (action(argument, context) for argument in arguments)
            elif name == "$BoundedForall" and state is not None:
                cases = self._tool.contexts(node, context, state, java("tlc2.tool.TLCState").Empty, 0)
                yield from (action(arguments[0], case) for case in iter(cases.nextElement, None))
            elif name == "=>" and state is not None:
                if self._tool.isValid(action(arguments[0], context), state):
                    yield action(arguments[1], context)
            else:
                # The lookup finds Java's own code for `<` and the like, whose definitions in TLA+ are dummies.
                called = self._tool.lookup(operator, context, False)
                if isinstance(called, java("tla2sany.semantic.OpDefNode")) and called.getBody() is not None:
                    yield action(called.getBody(), self._tool.getOpContext(called, node.getArgs(), context, False))
