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
STEPS_A_SECOND = 50_000
"""Turns a time limit into one on steps, which load cannot change."""
SURVEY_STEPS = 1_000_000
"""For following mutants the whole way once one is killed, which changes the report and not the tier."""
UNDECIDED = {"cut": "far larger", "error": "evaluation error", "limit": "search limit", "timeout": "search limit"}
UNFINISHED = (
    "No change to Init or Next was seen to violate an invariant, but {} of {} could not be followed to the end. "
    "Use smaller constants, or a longer time limit."
)
OUTLINE_SECONDS = 3.0
NO_STEP = "No step changes the state: Init or Next allows too little."


def steps_for_mutants(run: Run, mutants: int) -> int:
    """How far each mutant is followed at first, within a bound for all together."""
    return min(_whole_way(run), 600_000 // max(mutants, 1))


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
        results = ["killed"]
        if self._options.all_mutants or not known_to_kill:
            results = self._try_mutants(found, model, None, seconds)
        if "killed" in results and published:
            found.status = "diamond"
            return []
        if published and (unfinished := results.count("limit") + results.count("timeout")):
            return [("gold", UNFINISHED.format(unfinished, len(results)))]
        return [("gold", "The invariants are too weak: they still hold when Init or Next is changed.")]

    def kills_mutant(self, found: Judgement, model: Model, only: str | None = None) -> bool:
        """Whether a mutant of the behaviour violates an invariant, or the one named."""
        return "killed" in self._try_mutants(found, model, only, self._options.timeout)

    def _try_mutants(self, found: Judgement, model: Model, only: str | None, seconds: float) -> list[str]:
        """How each ended. All are followed a little way, and then those that were cut short go the whole way."""
        is_survey = self._options.all_mutants and not only
        # One invariant alone is hit by fewer mutants, so it gets more.
        limit = max(self._options.max_mutants * (3 if only else 1), ALL_MUTANTS if is_survey else 0)
        mutants: list[dict[str, Any]] = []
        with suppress(LimitExceeded):
            mutants = self._session.ask("mutants", model, 2 * limit, seconds=self._options.timeout)
        steps, whole_way = steps_for_mutants(found.run, min(limit, len(mutants))), _whole_way(found.run)
        results: dict[int, str] = {}
        for index in range(len(mutants)):
            if (result := self._try_mutant(model, index, steps, only)) == "killed" and not is_survey:
                return [result]
            if result != "invalid":
                results[index] = "limit" if result == "cut" and steps < whole_way else result
            if len(results) == limit or [*results.values()].count("timeout") == MAX_SLOW_MUTANTS:
                break
        spent, is_killed = 0, "killed" in results.values()
        for index in [index for index, result in results.items() if result == "limit"]:
            if (spent := spent + whole_way) > (SURVEY_STEPS * is_survey if is_killed else seconds * STEPS_A_SECOND):
                break
            results[index] = self._try_mutant(model, index, whole_way, only)
            is_killed |= results[index] == "killed"
            if results[index] == "timeout":
                break
        if is_survey:
            found.details |= _survey([(mutants[index], result) for index, result in results.items()])
        return list(results.values())

    def _try_mutant(self, model: Model, index: int, steps: int, only: str | None) -> str:
        seconds = max(MUTANT_SECONDS, 3 * steps / STEPS_A_SECOND)
        with suppress(LimitExceeded):
            return self._session.ask("try_mutant", model, index, steps, seconds, only, seconds=seconds)
        return "timeout"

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


def _whole_way(run: Run) -> int:
    """Well past the size of the original. A mutant that goes on beyond that may never end."""
    return 500 + 3 * run["steps"]


def _survey(results: list[tuple[dict[str, Any], str]]) -> dict[str, Any]:
    """A mutant that was not followed to its end is neither killed nor a survivor."""
    results = sorted(results, key=lambda pair: (pair[0].get("module", ""), pair[0]["line"]))
    survivors = [mutant for mutant, result in results if result == "survived"]
    undecided = [mutant | {"reason": UNDECIDED[result]} for mutant, result in results if result in UNDECIDED]
    decided = len(results) - len(undecided)
    return {
        "mutants": len(results),
        "kill_rate": (decided - len(survivors)) / decided if decided else None,
        "surviving_mutants": survivors,
        "undecided_mutants": undecided,
    }
