"""Compares a completion with its task's reference. The two are never in the worker's folder at once."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from verigrad.errors import UserError
from verigrad.languages.tla import config
from verigrad.languages.tla.explain import shorten
from verigrad.languages.tla.model import Graph, Model, Run, State
from verigrad.languages.tla.session import Session
from verigrad.sandbox import LimitExceeded

MAX_STEPS = 200_000
MAX_MUTANTS = 100
MAX_BAD_STATES = 300
SECONDS = 60.0
MUTANT_SECONDS = 2.0


def steps_for_mutants(run: Run, mutants: int) -> int:
    """How far each mutant is followed: well past the size of the original, within a bound for all together."""
    return min(500 + 3 * run["steps"], 600_000 // max(mutants, 1))


class Reference:
    """What is known of a reference: hashes of its states and steps, and bad states that its invariants reject."""

    def __init__(self, session: Session, model: Model, variables: list[str]) -> None:
        self._session = session
        try:
            self._run: Run = session.ask("check", model, SECONDS, seconds=SECONDS)
            if self._run["outcome"] != "success":
                raise UserError(f"The task's `reference` must pass TLC: {self._run['message']}")
            if self._run["variables"] != sorted(variables):
                declared = ", ".join(self._run["variables"])
                raise UserError(f"The task's `variables` must be those of its `reference`: {declared}.")
            self._model = replace(model, config=self._run["config"])
            graph: Graph = session.ask("graph", self._model, MAX_STEPS, seconds=SECONDS)
            if len(graph["steps"]) < len(graph["states"]):
                raise LimitExceeded
        except LimitExceeded:
            raise UserError(
                f"The task's `reference` is too large to compare with: the limit is {MAX_STEPS:,} steps and "
                f"{SECONDS:.0f} seconds. Give it smaller constants, or leave out `variables`."
            ) from None
        self.constants = config.read(self._run["config"]).constants
        states = [hash(state) for state in graph["states"]]
        self._initial = {states[number] for number in graph["initial"]}
        self._steps = {state: {states[n] for n in after} for state, after in zip(states, graph["steps"], strict=True)}
        self.size = len(states) + sum(map(len, graph["steps"]))

    def difference(self, model: Model) -> str | None:
        """The first way in which the model's initial states or steps differ, told in the model's own states."""
        try:
            graph: Graph = self._session.ask("graph", model, 5 * MAX_STEPS, len(self._steps), seconds=SECONDS)
        except LimitExceeded:
            return "The module takes far more steps than the task allows."
        states = graph["states"]
        if extra := [states[n] for n in graph["initial"] if hash(states[n]) not in self._initial]:
            return f"Init allows {shorten(extra[0])}, which is not an initial state of the task."
        if len(graph["initial"]) < len(self._initial):
            return "Init lacks an initial state that the task asks for."
        for state, following in zip(states, graph["steps"], strict=False):
            allowed = self._steps[hash(state)]
            if extra := [states[n] for n in following if hash(states[n]) not in allowed]:
                return f"Next allows a step from {shorten(state)} to {shorten(extra[0])}, which the task does not."
            if len(following) < len(allowed):
                return f"Next lacks a step that the task allows from {shorten(state)}."
        return None if len(graph["steps"]) == len(states) else "The module takes more steps than the task allows."

    def weakness(self, model: Model) -> str | None:
        """A bad state that the model's invariants accept."""
        bad_states = self._bad_states
        try:
            state = self._session.ask("first_accepted", model, bad_states, seconds=MUTANT_SECONDS)
        except LimitExceeded:
            return "The invariants take too long to evaluate on bad states."
        return state and f"The invariants are too weak: they accept the bad state {shorten(state)}."

    @cached_property
    def _bad_states(self) -> list[State]:
        count = 0
        with suppress(LimitExceeded):
            count = len(self._session.ask("mutants", self._model, MAX_MUTANTS, seconds=SECONDS))
        steps = steps_for_mutants(self._run, count)
        ranked: list[tuple[int, State]] = []
        for index in range(count if self._run["invariants"] else 0):
            with suppress(LimitExceeded):
                found = self._session.ask(
                    "bad_states", self._model, index, steps, MUTANT_SECONDS, seconds=MUTANT_SECONDS
                )
                ranked += enumerate(found)
        # Each mutant's first bad state comes before any mutant's second.
        distinct = {json.dumps(state): state for _, state in sorted(ranked, key=lambda pair: pair[0])}
        return list(distinct.values())[:MAX_BAD_STATES]
