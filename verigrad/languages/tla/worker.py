"""The sandboxed side of the checker: all parsing and evaluation of modules happens here.

Every request carries its model, so a new worker can go on where a killed one stopped.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from verigrad.languages.tla import running, signature
from verigrad.languages.tla.loaded import Workbench
from verigrad.languages.tla.model import Graph, Model, Outline, Run, State
from verigrad.languages.tla.mutants import of_invariants
from verigrad.languages.tla.search import Judge, OutOfTime, Search
from verigrad.languages.tla.syntax import digest
from verigrad.languages.tla.tlc import Failure, Tlc

MAX_INVARIANT_MUTANTS = 10
BAD_STATES_PER_MUTANT = 12


class Worker:
    def __init__(self, jar: bytes, heap_mb: int) -> None:
        self._bench = Workbench(Tlc(jar, heap_mb))

    def __call__(self, request: str, *arguments: Any) -> Any:
        return getattr(self, request)(*arguments)

    def check(self, model: Model, seconds: float) -> Run:
        return running.check(self._bench, model, seconds)

    def outline(self, model: Model) -> Outline:
        return running.outline(self._bench, model)

    def kills_invariant_mutant(self, model: Model, invariants: list[str], max_steps: int) -> bool:
        """The published test: whether a reachable state violates a mutant of an invariant."""
        loaded = self._bench.loaded(model)
        for mutant in of_invariants(loaded.syntax, invariants)[:MAX_INVARIANT_MUTANTS]:
            with suppress(Failure):
                judge = Judge(loaded.mutate(mutant))
                if any(state is not None and judge.rejects(state) for _, _, state in Search(loaded.tool, max_steps)):
                    return True
        return False

    def mutants(self, model: Model, limit: int) -> list[dict[str, Any]]:
        """Descriptions of the first mutants of the behaviour."""
        chosen = self._bench.loaded(model).mutants[:limit]
        return [
            mutant.describe() | ({} if mutant.module == model.root else {"module": mutant.module}) for mutant in chosen
        ]

    def try_mutant(self, model: Model, index: int, max_steps: int, seconds: float, only: str | None) -> str:
        """Whether a mutant reaches a state that violates the unchanged invariants, or the one named."""
        loaded = self._bench.loaded(model)
        judge = Judge(loaded.tool, only)
        try:
            search = Search(loaded.mutate(loaded.mutants[index]), max_steps, time.process_time() + seconds)
            if any(state is not None and judge.rejects(state) for _, _, state in search):
                return "killed"
        except Failure as failure:
            return "invalid" if failure.outcome == "parse error" else "survived"
        except OutOfTime:
            return "timeout"
        return "survived" if search.complete or search.failed else "cut"

    def bad_states(self, model: Model, index: int, max_steps: int, seconds: float) -> list[State]:
        """The first states of a mutant that the invariants reject."""
        loaded, found = self._bench.loaded(model), []
        judge = Judge(loaded.tool)
        with suppress(Failure, OutOfTime):
            for _, _, state in Search(loaded.mutate(loaded.mutants[index]), max_steps, time.process_time() + seconds):
                if state is not None and judge.rejects(state):
                    found.append(loaded.reader.plain(state))
                    if len(found) == BAD_STATES_PER_MUTANT:
                        break
        return found

    def first_accepted(self, model: Model, states: list[State]) -> str | None:
        loaded = self._bench.loaded(model)
        judge = Judge(loaded.tool)
        return next((loaded.reader.show(s) for s in map(loaded.reader.rebuild, states) if judge.accepts(s)), None)

    def graph(self, model: Model, max_steps: int, max_states: float = float("inf")) -> Graph:
        loaded = self._bench.loaded(model)
        return _graph(Search(loaded.tool, max_steps, max_states=max_states, exact=True), loaded.reader.show)

    def signatures(self, model: Model, run: Run) -> list[str]:
        """What stays the same when a behaviour is renamed."""
        loaded = self._bench.loaded(model)
        of_syntax = signature.of_syntax(loaded.syntax, loaded.config)
        if run["steps"] > signature.MAX_STEPS:
            return [digest(run["distinct_states"], run["steps"]), of_syntax]
        return [signature.of_states(_graph(Search(loaded.tool, run["steps"] * 2), loaded.reader.texts)), of_syntax]


def _graph(search: Search, read: Callable[[Any], Any]) -> Graph:
    states = []
    following: dict[int | None, set[int]] = {}
    for before, after, state in search:
        if state is not None:
            states.append(read(state))
        if before != after:
            following.setdefault(before, set()).add(after)
    steps = [sorted(following.get(number, ())) for number in range(search.expanded)]
    return Graph(states=states, initial=sorted(following.get(None, ())), steps=steps)
