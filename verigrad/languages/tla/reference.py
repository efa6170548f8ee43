"""Compares a completion with its task's reference. The two are never in the worker's folder at once."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, zip_longest

from verigrad.errors import UserError
from verigrad.languages.tla import config
from verigrad.languages.tla.explain import shorten
from verigrad.languages.tla.meaning.bad_states import keeps_domains
from verigrad.languages.tla.meaning.terms import from_json
from verigrad.languages.tla.model import Extent, Graph, Likeness, Model, Run, State
from verigrad.languages.tla.session import Session
from verigrad.languages.tla.tiers import MUTANT_SECONDS, steps_for_mutants
from verigrad.sandbox import LimitExceeded

MAX_STEPS = 200_000
MAX_ANSWER_STEPS = 1_000_000
HIDDEN_STEPS, HIDDEN_FACTOR = 10_000, 50
"""An answer with variables of its own may take this many steps, and so many more for each of the reference's."""
MAX_MUTANTS = 100
MAX_BAD_STATES = 400
SAMPLED_VALUES = 30
STEPS_A_SECOND = 10_000
"""Far fewer than are walked."""
SECONDS = 60.0
"""A backstop for work on the reference. Counts of steps end a search sooner, and whatever the load."""


class Reference:
    """What is known of a reference: its graph of states, and bad states that its invariants reject."""

    def __init__(self, session: Session, model: Model, variables: list[str] | None, seconds: float) -> None:
        """Raises UserError if nothing can be compared with it."""
        self._session, self._same_names, self._seconds = session, bool(variables), seconds
        try:
            self._run: Run = session.ask("check", model, seconds, seconds=seconds)
            if self._run["outcome"] == "timeout" or self._run.get("steps", 0) > MAX_STEPS:
                raise LimitExceeded
            _require_usable(self._run, variables)
            self.model = replace(model, config=self._run["config"])
            self.graph: Graph = session.ask("graph", self.model, MAX_STEPS, seconds=SECONDS)
            if len(self.graph["steps"]) < len(self.graph["states"]):
                raise LimitExceeded
        except LimitExceeded:
            raise UserError(
                f"The `reference` is too large to compare with: the limit is {MAX_STEPS:,} steps and "
                f"{seconds:g} seconds. Give it smaller constants."
            ) from None
        self._constants = config.read(self._run["config"]).constants
        self.size = len(self.graph["states"]) + sum(map(len, self.graph["steps"]))

    def constants_for(self, model: Model) -> dict[str, str]:
        """Its values for an answer's constants. Where both state one, the answer's own must be right."""
        stated = config.read(self.model.written).constants.keys() & config.read(model.written).constants.keys()
        return {name: value for name, value in self._constants.items() if name not in stated}

    def likeness(self, model: Model, run: Run, *, for_person: bool) -> Likeness:
        arguments = (model, self.graph, self._extent(run), self._same_names, for_person)
        try:
            return self._session.ask("compare", *arguments, seconds=self._patience(run))
        except LimitExceeded:
            message = "Undecided: the module's states are too large or too slow to compare."
            return Likeness(faithful=None, agreement=0.0, variables=0, moves=True, message=message, mapping=None)

    def weakness(self, model: Model, run: Run) -> str | None:
        """Of a faithful model: a bad state that its invariants accept."""
        if not self.bad_states:
            return None
        arguments = (model, self.graph, self._extent(run), self._same_names, self.bad_states)
        try:
            state = self._session.ask("first_accepted", *arguments, seconds=self._patience(run))
        except LimitExceeded:
            return "The invariants take too long to evaluate on bad states."
        hides = len(run["variables"]) > len(self._run["variables"])
        note = " What they say of other variables does not count." if hides else ""
        return state and f"The invariants are too weak: they accept the bad state {shorten(state, 400)}.{note}"

    @cached_property
    def bad_states(self) -> list[State]:
        """Mutants of the behaviour reach values out of range. Made-up states test each conjunct by itself."""
        if not self._run["invariants"]:
            return []
        kinds: list[list[State]] = []
        count = 0
        with suppress(LimitExceeded):
            count = len(self._session.ask("mutants", self.model, MAX_MUTANTS, seconds=SECONDS))
        steps = steps_for_mutants(self._run, count)
        for index in range(count):
            with suppress(LimitExceeded):
                arguments = (self.model, index, steps, MUTANT_SECONDS)
                kinds.append(self._session.ask("bad_states", *arguments, seconds=MUTANT_SECONDS))
        with suppress(LimitExceeded):
            known = [state for found in kinds for state in found[:2]]
            kinds[:0] = self._session.ask("made_up_bad_states", self.model, self.graph, known, seconds=SECONDS)
        in_turn = {json.dumps(state): state for state in chain.from_iterable(zip_longest(*kinds)) if state}
        reachable = {name: list(map(from_json, each[:SAMPLED_VALUES])) for name, each in self.graph["values"].items()}
        return [
            state
            for state in in_turn.values()
            if all(keeps_domains(from_json(value), reachable[name]) for name, value in state.items())
        ][:MAX_BAD_STATES]

    def _patience(self, run: Run) -> float:
        return self._seconds + (self.size + run.get("steps", 0)) / STEPS_A_SECOND

    def _extent(self, run: Run) -> Extent:
        """All of an answer that may be faithful within the limit. Of any other, enough to say how near it is."""
        limit = min(HIDDEN_STEPS + HIDDEN_FACTOR * self._run["steps"], MAX_ANSWER_STEPS)
        if len(run.get("variables", ())) > len(self._run["variables"]) and run["steps"] <= limit:
            return Extent(MAX_ANSWER_STEPS)
        return Extent(limit, 2 * len(self.graph["states"]) + 20)


def _require_usable(run: Run, variables: list[str] | None) -> None:
    if run["outcome"] != "success":
        raise UserError(f"The `reference` must pass TLC: {run['message']}")
    if variables and run["variables"] != sorted(variables):
        raise UserError(f"The task's `variables` must be those of its `reference`: {', '.join(run['variables'])}.")
    if not run["moves"]:
        raise UserError("The `reference` has no step that changes the state, so there is nothing to compare with.")
    if run["steering"]:
        raise UserError(f"The `reference` uses {run['steering'][0]}, so its behaviour is not fixed.")
