"""Runs a module, and tests whether its invariants mean something. None of this looks at the task."""

from contextlib import suppress
from typing import Any

from verigrad.errors import UserError
from verigrad.languages.tla import config, repair
from verigrad.languages.tla.judgement import Judgement
from verigrad.languages.tla.model import Model, Outline, Run
from verigrad.languages.tla.options import TlaOptions
from verigrad.languages.tla.session import OutOfMemory, Session
from verigrad.sandbox import ChildDied, LimitExceeded

ALL_MUTANTS = 200
MAX_SLOW_MUTANTS = 3
MUTANT_SECONDS = 2.0
OUTLINE_SECONDS = 3.0
NO_STEP = "No step changes the state: Init or Next allows too little."


def steps_for_mutants(run: Run, mutants: int) -> int:
    """How far each mutant is followed: well past the size of the original, within a bound for all together."""
    return min(500 + 3 * run["steps"], 600_000 // max(mutants, 1))


class Tiers:
    def __init__(self, session: Session, options: TlaOptions) -> None:
        self._session, self._options = session, options

    def run(self, model: Model, seconds: float) -> Run:
        late = f"TLC did not finish in {seconds:g} seconds. Bound every variable, and keep sets and constants small."
        try:
            run: Run = self._session.ask("check", model, seconds, seconds=seconds)
        except LimitExceeded as limit:
            if not self.outline(model)["parses"]:
                return Run(outcome="parse error", message="SANY gave up on this module.", distinct_states=None)
            if isinstance(limit, OutOfMemory):
                message = "TLC ran out of memory. Keep sets and constants small."
                return Run(outcome="error", message=message, distinct_states=None)
            return Run(outcome="timeout", message=late, distinct_states=None)
        except ChildDied:
            # TLC exits when it cannot retrace its own steps, which only these operators can cause.
            if steering := self.outline(model)["steering"]:
                return Run(outcome="error", message=f"TLC stopped. Do not use {steering[0]}.", distinct_states=None)
            raise
        if run["outcome"] == "bad config":
            if model.config is not None:
                raise UserError(f"TLC cannot read the configuration: {run['message']}")
            run["outcome"] = "error"
        if run["outcome"] == "timeout":
            run["message"], run["distinct_states"] = late, None
        return run

    def test_invariants(
        self, found: Judgement, model: Model, seconds: float, *, known_to_kill: bool = False
    ) -> list[tuple[str, str]]:
        """Raises a Gold module to Diamond, or returns the limits on its pay that say why not."""
        run, published, limits = found.run, False, []
        if run["invariants"] and run["distinct_states"]:
            with suppress(LimitExceeded):
                arguments = (model, run["invariants"], steps_for_mutants(run, 10))
                published = self._session.ask("kills_invariant_mutant", *arguments, seconds=seconds)
        found.details["invariant_mutant_killed"] = published
        if not (run["moves"] or run["steering"]):
            limits.append(("bronze", NO_STEP))
        if not run["invariants"]:
            limits.append(("silver", "No invariant says anything about the variables. Define one, such as TypeOK."))
        if run["steering"]:
            limits.append(("silver", f"Do not use {run['steering'][0]}: it steers TLC's search."))
        if limits:
            return limits
        if ((known_to_kill and not self._options.all_mutants) or self.kills_mutant(found, model)) and published:
            found.status = "diamond"
            return []
        return [("gold", "The invariants are too weak: they still hold when Init or Next is changed.")]

    def kills_mutant(self, found: Judgement, model: Model, only: str | None = None) -> bool:
        """Whether a mutant of the behaviour violates an invariant, or the one named."""
        is_survey = self._options.all_mutants and not only
        # One invariant alone is hit by fewer mutants, so it gets more.
        limit = max(self._options.max_mutants * (3 if only else 1), ALL_MUTANTS if is_survey else 0)
        mutants: list[dict[str, Any]] = []
        with suppress(LimitExceeded):
            mutants = self._session.ask("mutants", model, 2 * limit, seconds=self._options.timeout)
        steps = steps_for_mutants(found.run, min(limit, len(mutants)))
        results: list[tuple[dict[str, Any], str]] = []
        for index, mutant in enumerate(mutants):
            try:
                arguments = (model, index, steps, MUTANT_SECONDS, only)
                result = self._session.ask("try_mutant", *arguments, seconds=MUTANT_SECONDS)
            except LimitExceeded:
                result = "timeout"
            if result == "killed" and not is_survey:
                return True
            if result != "invalid":
                results.append((mutant, result))
            if len(results) == limit or sum(result == "timeout" for _, result in results) == MAX_SLOW_MUTANTS:
                break
        if is_survey:
            found.details |= _survey(results)
        return any(result == "killed" for _, result in results)

    def defines_behaviour(self, model: Model) -> bool:
        names = config.read(model.config or "").behaviour
        outline = self.outline(model)
        is_defined = model.config is None or (bool(names) and outline["digests"].keys() >= {*names})
        return is_defined and bool(outline["variables"])

    def outline(self, model: Model) -> Outline:
        try:
            return self._session.ask("outline", model, seconds=OUTLINE_SECONDS)
        except LimitExceeded:
            return repair.unread_outline("")


def _survey(results: list[tuple[dict[str, Any], str]]) -> dict[str, Any]:
    survivors = [
        mutant if result == "survived" else mutant | {"cut_short": True}
        for mutant, result in results
        if result != "killed"
    ]
    return {
        "mutants": len(results),
        "kill_rate": (len(results) - len(survivors)) / len(results) if results else None,
        "surviving_mutants": sorted(survivors, key=lambda mutant: (mutant.get("module", ""), mutant["line"])),
    }
