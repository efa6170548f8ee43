"""Walks a loaded model's states with TLC's evaluator. Bounded by steps, so that load cannot change what it finds."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from typing import Any

from verigrad.languages.tla import values
from verigrad.languages.tla.java import JavaError, java, private
from verigrad.languages.tla.model import State


class OutOfTime(Exception):
    """Steps were few enough, but slow."""


class Search:
    """Iterates breadth first over (number of the state before or None, number of the state, the state if new)."""

    def __init__(
        self, tool: Any, max_steps: int, deadline: float = inf, *, max_states: float = inf, exact: bool = False
    ) -> None:
        """With `exact`, states that a SYMMETRY or VIEW would merge stay apart."""
        self._tool, self._max_steps, self._deadline, self._exact = tool, max_steps, deadline, exact
        self._max_states = max_states
        self.expanded = 0
        """How many states have had all their steps yielded."""
        self.complete = False
        self.failed = False
        """Whether an evaluation error ended it."""

    def __iter__(self) -> Iterator[tuple[int | None, int, Any]]:
        try:
            yield from self._steps()
        except JavaError:
            self.failed = True

    def _steps(self) -> Iterator[tuple[int | None, int, Any]]:
        tool = self._tool
        java("tlc2.tool.TLCStateMut").setTool(tool)
        if self._exact:
            for merger in ("perms", "viewMap"):
                private("tlc2.tool.TLCStateMut", merger).set(None, None)
        action, constrained = tool.getNextStateSpec(), tool.hasStateOrActionConstraints()
        numbers: dict[int, int] = {}
        waiting: deque[Any] = deque()
        source, before, batch, steps = None, None, tool.getInitStates(), 0
        while True:
            for index in range(batch.size()):
                if (steps := steps + 1) > self._max_steps:
                    return
                state = batch.elementAt(index)
                if constrained and not (tool.isInModel(state) and (before is None or tool.isInActions(before, state))):
                    continue
                known = len(numbers)
                # A state with an unassigned variable has no fingerprint, which ends the search as a failure.
                number = numbers.setdefault(state.fingerPrint(), known)
                if number == known:
                    waiting.append(state)
                yield source, number, state if number == known else None
            self.expanded = 0 if source is None else source + 1
            if not waiting or action is None:
                self.complete = True
                return
            if len(numbers) > self._max_states:
                return
            if time.process_time() > self._deadline:
                raise OutOfTime
            source, before = self.expanded, waiting.popleft()
            batch = tool.getNextStates(action, before)


class Judge:
    """Evaluates a loaded model's invariants on any state, also one that a mutant reached."""

    def __init__(self, tool: Any, only: str | None = None) -> None:
        self._tool = tool
        self._invariants = [definition(tool, only)] if only else list(tool.getInvariants())

    def rejects(self, state: Any) -> bool:
        """Whether an invariant is FALSE. An evaluation error is not."""
        for invariant in self._invariants:
            with suppress(JavaError):
                if not self._tool.isValid(invariant, state):
                    return True
        return False

    def accepts(self, state: Any) -> bool:
        with suppress(JavaError):
            return all(self._tool.isValid(invariant, state) for invariant in self._invariants)
        return False


class Reader:
    """Turns states into plain values. Each distinct value is read from Java once."""

    def __init__(self, variables: list[str]) -> None:
        self._names = {name: java("util.UniqueString").uniqueStringOf(name) for name in sorted(variables)}
        self._known: dict[int, tuple[Any, str]] = {}
        self._seed = java("tlc2.util.FP64").New()

    def plain(self, state: Any) -> State:
        return {name: self._read(state.lookup(key))[0] for name, key in self._names.items()}

    def texts(self, state: Any) -> list[str]:
        return [self._read(state.lookup(key))[1] for key in self._names.values()]

    def show(self, state: Any) -> str:
        return " /\\ ".join(f"{name} = {text}" for name, text in zip(self._names, self.texts(state), strict=True))

    def rebuild(self, state: State) -> Any:
        built = java("tlc2.tool.TLCState").Empty.createEmpty()
        for name, key in self._names.items():
            built.bind(key, values.rebuild(state[name]))
        return built

    def _read(self, value: Any) -> tuple[Any, str]:
        key = value.fingerPrint(self._seed)
        if key not in self._known:
            plain = values.plain(value)
            self._known[key] = plain, values.show(plain)
        return self._known[key]


def root_module(tool: Any) -> Any:
    return tool.getSpecProcessor().getRootModule()


def definition(tool: Any, name: str) -> Any:
    """A definition without parameters, as something that TLC can evaluate."""
    return java("tlc2.tool.Action")(root_module(tool).getOpDef(name).getBody(), java("tlc2.util.Context").Empty)
