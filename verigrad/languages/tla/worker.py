"""The sandboxed side of the checker: all parsing and evaluation of modules happens here.

Every request carries its model, so a new worker can go on where a killed one stopped.
"""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from heapq import nsmallest
from itertools import islice
from operator import itemgetter
from typing import Any

from verigrad.languages.tla import loopholes, repair, running
from verigrad.languages.tla.invariants import Judge
from verigrad.languages.tla.java import JavaError, deep_thread
from verigrad.languages.tla.loaded import Workbench
from verigrad.languages.tla.meaning import comparison, terms, wording
from verigrad.languages.tla.meaning.bad_states import recombined, stretched
from verigrad.languages.tla.meaning.behaviour import Behaviour
from verigrad.languages.tla.meaning.terms import Term
from verigrad.languages.tla.model import Extent, Graph, Likeness, Model, Outline, Run, State
from verigrad.languages.tla.mutants import of_invariants
from verigrad.languages.tla.search import OutOfTime, Search
from verigrad.languages.tla.tlc import Failure, Tlc

MAX_INVARIANT_MUTANTS = 10
BAD_STATES_OF_A_KIND = 12
RECOMBINATIONS = 2000
MAX_MAPPINGS = 24
PREVIEW_STEPS, PREVIEW_STATES = 2000, 30


class Worker:
    def __init__(self, jar: bytes, heap_mb: int) -> None:
        self._bench = Workbench(Tlc(jar, heap_mb))
        self._thread = deep_thread()
        self._explored: tuple[tuple[Model, Extent], Behaviour] | None = None

    def __call__(self, request: str, *arguments: Any) -> Any:
        return self._thread.submit(getattr(self, request), *arguments).result()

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
            return "invalid" if failure.outcome == "parse error" else "error"
        except OutOfTime:
            return "timeout"
        return "survived" if search.complete else "error" if search.failed else "cut"

    def filters_steps(self, model: Model, invariants: list[str]) -> bool:
        loaded = self._bench.loaded(model)
        return repair.filters_steps(loaded.syntax, loaded.config, invariants)

    def graph(self, model: Model, max_steps: int) -> Graph:
        return self._explore(model, Extent(max_steps)).as_graph()

    def first_steps(self, model: Model) -> list[str]:
        return wording.first_steps(self._explore(model, Extent(PREVIEW_STEPS, PREVIEW_STATES)))

    def compare(self, model: Model, reference: Graph, extent: Extent, same_names: bool, for_person: bool) -> Likeness:
        expected, answer = Behaviour.of(reference), self._explore(model, extent)
        found = comparison.compare(expected, answer, same_names=same_names)
        message = wording.message(found, expected, for_person=for_person)
        loaded = self._bench.loaded(model)
        shown = found.mapping.variables.values() if found.mapping else ()
        # Where the reference is bounded too, a variable of the answer's own could still bound just its wrong steps.
        if answer.is_pruned and not (expected.is_pruned and len(answer.variables) <= len(expected.variables)):
            found, message = comparison.Comparison(None), loopholes.CUT_SHORT
        elif found.faithful and (free := loopholes.left_free(loaded.syntax, loaded.config).intersection(shown)):
            found, message = replace(found, faithful=False), loopholes.free_message(free)
        return Likeness(
            faithful=found.faithful,
            agreement=found.agreement,
            variables=len(answer.variables),
            moves=any(answer.steps) or not answer.is_whole,
            message=message,
            mapping=found.mapping.as_json() if found.mapping else None,
        )

    def bad_states(self, model: Model, index: int, max_steps: int, seconds: float) -> list[State]:
        """The first states of a mutant that the invariants reject."""
        loaded, found = self._bench.loaded(model), []
        judge = Judge(loaded.tool)
        with suppress(Failure, OutOfTime):
            for _, _, state in Search(loaded.mutate(loaded.mutants[index]), max_steps, time.process_time() + seconds):
                if state is not None and judge.rejects(state):
                    found.append(_as_json(loaded.reader.read(state)))
                    if len(found) == BAD_STATES_OF_A_KIND:
                        break
        return found

    def made_up_bad_states(self, model: Model, graph: Graph, known: list[State]) -> list[list[State]]:
        """For each conjunct of the invariants, states that it rejects, and as few others as can be."""
        loaded, behaviour = self._bench.loaded(model), Behaviour.of(graph)
        judge, by_conjunct = Judge(loaded.tool), defaultdict(list)

        def violated(state: dict[str, Term]) -> tuple[int, ...]:
            with suppress(JavaError):
                return judge.violated(loaded.reader.rebuild(state))
            return ()

        for state in recombined(behaviour, RECOMBINATIONS):
            for conjunct in (broken := violated(state)):
                by_conjunct[conjunct].append((len(broken), state))
        # A range that nothing else tests would let an answer leave it out.
        tested = {*by_conjunct, *(conjunct for state in known for conjunct in violated(_from_json(state)))}
        for state in stretched(behaviour):
            for conjunct in {*(broken := violated(state))} - tested:
                by_conjunct[conjunct].append((len(broken), state))
        fewest = (nsmallest(BAD_STATES_OF_A_KIND, found, key=itemgetter(0)) for found in by_conjunct.values())
        return [[_as_json(state) for _, state in found] for found in fewest]

    def first_accepted(
        self, model: Model, reference: Graph, extent: Extent, same_names: bool, bad_states: list[State]
    ) -> str | None:
        """A bad state of the reference that a faithful model's invariants accept, unless one mapping leaves none."""
        answer, loaded = self._explore(model, extent), self._bench.loaded(model)
        judge = Judge(loaded.tool)
        states = list(map(_from_json, bad_states))
        fixed = {name: variable.values[0] for name, variable in answer.variables.items() if len(variable.values) == 1}

        def is_accepted(state: dict[str, Term]) -> bool:
            with suppress(JavaError):  # TLC cannot even build a set of Booleans and a label.
                return judge.accepts(loaded.reader.rebuild(fixed | state))
            return False

        accepted = []
        mappings = comparison.faithful_mappings(Behaviour.of(reference), answer, same_names=same_names)
        for mapping in islice(mappings, MAX_MAPPINGS):
            if (position := next((n for n, s in enumerate(states) if is_accepted(mapping.state(s))), None)) is None:
                return None
            accepted.append(mapping.state(states[position]))
            states.insert(0, states.pop(position))  # It is likely to rule out the next mapping too.
        return wording.state_text(accepted[0])

    def _explore(self, model: Model, extent: Extent) -> Behaviour:
        if self._explored is None or self._explored[0] != (model, extent):
            loaded = self._bench.loaded(model)
            search = Search(loaded.tool, extent.steps, max_states=extent.states, exact=True)
            self._explored = (model, extent), loaded.reader.behaviour(search)
        return self._explored[1]


def _as_json(state: dict[str, Term]) -> State:
    return {name: terms.to_json(term) for name, term in state.items()}


def _from_json(state: State) -> dict[str, Term]:
    return {name: terms.from_json(value) for name, value in state.items()}
