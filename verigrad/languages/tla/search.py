"""Walks a loaded model's states with TLC's evaluator. Bounded by steps, so that load cannot change what it finds."""

import time
from collections import deque
from collections.abc import Iterator
from math import inf
from typing import Any

from verigrad.languages.tla.java import JavaError, java, private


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
        self.pruned = False
        """Whether a constraint left a step out."""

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
                    self.pruned = True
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


def root_module(tool: Any) -> Any:
    return tool.getSpecProcessor().getRootModule()


def definition(tool: Any, name: str) -> Any:
    """A definition without parameters, as something that TLC can evaluate."""
    return java("tlc2.tool.Action")(root_module(tool).getOpDef(name).getBody(), java("tlc2.util.Context").Empty)
