"""Gives a completion its tier, and the tier that it is paid as."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache

from verigrad.errors import UserError
from verigrad.languages.tla import payment, repair
from verigrad.languages.tla.extract import HEADER, Answer, clean, extract, imports, needed, whole_file
from verigrad.languages.tla.jar import Jar
from verigrad.languages.tla.model import STANDARD_MODULES, Model, Outline, Run
from verigrad.languages.tla.options import FILE_SECONDS, MAX_CHARACTERS, Fields, TlaOptions, fields
from verigrad.languages.tla.reference import MUTANT_SECONDS, Reference, steps_for_mutants
from verigrad.languages.tla.session import OutOfMemory, Session
from verigrad.languages.tla.syntax import digest
from verigrad.records import Task, Verdict
from verigrad.sandbox import ChildDied, LimitExceeded

ALL_MUTANTS = 200
MAX_SLOW_MUTANTS = 3
MAX_NAME = 200
OUTLINE_SECONDS = 3.0


@dataclass
class Judgement:
    status: str
    run: Run
    model: Model | None = None
    details: dict[str, Any] = field(default_factory=dict)
    limits: list[tuple[str, str]] = field(default_factory=list)
    """Tiers that it is paid at most as, each with its reason."""

    @property
    def paid_as(self) -> str:
        return payment.lowest(self.status, *(tier for tier, _ in self.limits))

    @property
    def message(self) -> str:
        if self.run["outcome"] != "success":
            return "\n".join([self.run["message"], *(reason for _, reason in self.limits)])
        reasons = [reason for tier, reason in self.limits if tier == self.paid_as]
        return " ".join(reasons) or f"TLC found no error in {self.run['distinct_states']} states."


@dataclass(frozen=True)
class Start:
    """What is known of the module that a repair starts from."""

    paid_as: str
    outline: Outline
    behaviour: list[str]


class TlaChecker:
    def __init__(self, options: TlaOptions, jar: Jar) -> None:
        self._options = options
        self._session = Session(jar, options.heap_mb)
        self._references: LRUCache[str, Reference | str] = LRUCache(1_000_000, getsizeof=_weight)
        self._expected: LRUCache[str, list[str]] = LRUCache(4096)
        self._starts: LRUCache[str, Start] = LRUCache(1024)

    def check(self, task: Task, completion: str) -> Verdict:
        self._session.recycle_if_worn()
        wanted = fields(task)
        start = None if task.broken is None else self._start(wanted, task.broken)
        found = self._judge(wanted, completion)
        if start and found.model and found.paid_as in ("gold", "diamond"):
            self._check_repair(found, found.model, start.outline, wanted)
        details: dict[str, Any] = {"outcome": found.run["outcome"], "distinct_states": found.run["distinct_states"]}
        details |= {"faithful": None, "invariant_mutant_killed": False} | found.details | {"paid_as": found.paid_as}
        if start:
            details |= {"start": start.paid_as} | ({"start_behaviour": start.behaviour} if start.behaviour else {})
        reward = self._options.rewards.between(start.paid_as if start else "bronze", found.paid_as)
        return Verdict(found.status, reward, found.paid_as == "diamond", found.message, details)

    def close(self) -> None:
        self._session.close()

    def _judge(self, wanted: Fields, completion: str) -> Judgement:
        """As a completion written from scratch."""
        reference = self._reference(wanted) if wanted.variables and wanted.reference else None
        if len(completion) > MAX_CHARACTERS:
            return _rejected(f"The text is longer than the limit of {MAX_CHARACTERS:,} characters.")
        answer = whole_file(completion) if wanted.trusted else extract(completion)
        if answer is None:
            if HEADER.search(completion):
                return _rejected("The answer holds no whole module: it must end with a line of ====, outside comments.")
            return _rejected("The answer holds no module: it must begin with ---- MODULE Name ----.")
        if any(len(name) > MAX_NAME for name in answer.modules):
            return _rejected(f"A module's name is longer than the limit of {MAX_NAME} characters.")
        model = _model(answer, wanted, trusted=wanted.trusted)
        model = replace(model, constants=reference.constants if reference else {})
        run = self._run(model, self._seconds(wanted))
        model = replace(model, config=run.get("config", model.config))
        if run["outcome"] != "success":
            return Judgement("bronze" if run["outcome"] == "parse error" else "silver", run, model)
        found = Judgement("gold", run, model, {"invariants": run["invariants"]})
        self._test_invariants(found, model, self._seconds(wanted))
        self._test_faithfulness(found, model, wanted, reference)
        return found

    def _run(self, model: Model, seconds: float) -> Run:
        late = f"TLC did not finish in {seconds:g} seconds. Bound every variable, and keep sets and constants small."
        try:
            run: Run = self._session.ask("check", model, seconds, seconds=seconds)
        except LimitExceeded as limit:
            if not self._outline(model)["parses"]:
                return Run(outcome="parse error", message="SANY gave up on this module.", distinct_states=None)
            if isinstance(limit, OutOfMemory):
                message = "TLC ran out of memory. Keep sets and constants small."
                return Run(outcome="error", message=message, distinct_states=None)
            return Run(outcome="timeout", message=late, distinct_states=None)
        except ChildDied:
            # TLC exits when it cannot retrace its own steps, which only these operators can cause.
            if steering := self._outline(model)["steering"]:
                return Run(outcome="error", message=f"TLC stopped. Do not use {steering[0]}.", distinct_states=None)
            raise
        if run["outcome"] == "bad config":
            if model.config is not None:
                raise UserError(f"TLC cannot read the configuration: {run['message']}")
            run["outcome"] = "error"
        if run["outcome"] == "timeout":
            run["message"], run["distinct_states"] = late, None
        return run

    def _test_invariants(self, found: Judgement, model: Model, seconds: float) -> None:
        run, published = found.run, False
        if run["invariants"] and run["distinct_states"]:
            with suppress(LimitExceeded):
                steps = steps_for_mutants(run, 10)
                published = self._session.ask(
                    "kills_invariant_mutant", model, run["invariants"], steps, seconds=seconds
                )
        found.details["invariant_mutant_killed"] = published
        if not run["invariants"]:
            found.limits.append(
                ("silver", "No invariant says anything about the variables. Define one, such as TypeOK.")
            )
        if not run["moves"]:
            found.limits.append(("silver", "No step changes the state: Init or Next allows too little."))
        if run["steering"]:
            found.limits.append(("silver", f"Do not use {run['steering'][0]}: it steers TLC's search."))
        if found.limits:
            return
        if self._kills_mutant(found, model) and published:
            found.status = "diamond"
        else:
            found.limits.append(("gold", "The invariants are too weak: they still hold when Init or Next is changed."))

    def _kills_mutant(self, found: Judgement, model: Model, only: str | None = None) -> bool:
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

    def _test_faithfulness(self, found: Judgement, model: Model, wanted: Fields, reference: Reference | None) -> None:
        if wanted.variables and found.run["variables"] != sorted(set(wanted.variables)):
            found.details["faithful"] = False
            found.limits.append(
                ("silver", f"The module must declare just these variables: {', '.join(wanted.variables)}.")
            )
        elif reference:
            difference = "" if found.run["steering"] else reference.difference(model)
            found.details["faithful"] = difference is None
            if difference:
                found.limits.append(("silver", difference))
            elif found.paid_as == "diamond" and (weakness := reference.weakness(model)):
                found.limits.append(("gold", weakness))
        elif found.paid_as != "silver" and not wanted.trusted:
            # A behaviour that the task's own reference has is no canned answer to it.
            behaviour = self._signatures(model, found.run)
            if set(behaviour).isdisjoint(self._expected_behaviour(wanted)):
                found.details["behaviour"] = behaviour

    def _check_repair(self, found: Judgement, model: Model, broken: Outline, wanted: Fields) -> None:
        repaired = self._outline(model)
        if lost := repair.dropped(broken, repaired, wanted.variables):
            found.limits.append(("silver", f"The repair must keep {', '.join(lost)}."))
        for name in repair.changed(broken, repaired):
            if found.paid_as != "diamond":
                break
            if repair.copies_another(name, broken, repaired) or not self._kills_mutant(found, model, only=name):
                found.limits.append(("gold", f"The repair changed {name}, which now catches no fault by itself."))

    def _start(self, wanted: Fields, broken: str) -> Start:
        key = digest(wanted, broken)
        if key not in self._starts:
            found = self._judge(wanted, broken)
            outline = self._outline(found.model) if found.model else repair.unread_outline(broken[:MAX_CHARACTERS])
            self._starts[key] = Start(found.paid_as, outline, found.details.get("behaviour", []))
        return self._starts[key]

    def _reference(self, wanted: Fields) -> Reference:
        key = digest(wanted)
        if key not in self._references:
            try:
                self._references[key] = Reference(self._session, _reference_model(wanted), wanted.variables or [])
            except UserError as error:
                self._references[key] = str(error)
        if isinstance(reference := self._references[key], str):
            raise UserError(reference)
        return reference

    def _expected_behaviour(self, wanted: Fields) -> list[str]:
        """Empty unless the task has a reference that TLC accepts."""
        key = digest(wanted)
        if wanted.reference and key not in self._expected:
            behaviour = []
            with suppress(UserError):
                model = _reference_model(wanted)
                if (run := self._run(model, self._options.timeout))["outcome"] == "success":
                    behaviour = self._signatures(replace(model, config=run["config"]), run)
            self._expected[key] = behaviour
        return self._expected.get(key, [])

    def _signatures(self, model: Model, run: Run) -> list[str]:
        try:
            return self._session.ask("signatures", model, run, seconds=3 * self._options.timeout)
        except LimitExceeded:
            return [digest(run["distinct_states"], run["steps"])]

    def _outline(self, model: Model) -> Outline:
        try:
            return self._session.ask("outline", model, seconds=OUTLINE_SECONDS)
        except LimitExceeded:
            return repair.unread_outline("")

    def _seconds(self, wanted: Fields) -> float:
        is_default = "timeout" not in self._options.model_fields_set
        return FILE_SECONDS if wanted.trusted and is_default else self._options.timeout


def _model(answer: Answer, wanted: Fields, *, trusted: bool = False) -> Model:
    """The task's siblings and the standard modules cannot be replaced by a completion's own helper modules."""
    siblings = {name: clean(text) for name, text in (wanted.modules or {}).items()}
    helpers = {name: text for name, text in answer.modules.items() if name not in STANDARD_MODULES}
    modules = needed(answer.root, helpers | siblings | {answer.root: answer.text})
    library = frozenset(STANDARD_MODULES).union(*map(imports, siblings.values()))
    config = wanted.config and clean(wanted.config)
    return Model(answer.root, modules, None if trusted else library, config, answer.after)


def _reference_model(wanted: Fields) -> Model:
    if not (answer := extract(wanted.reference or "")):
        raise UserError("The task's `reference` must be a whole module, from ---- MODULE Name ---- to ====.")
    return _model(answer, wanted, trusted=True)


def _rejected(message: str) -> Judgement:
    return Judgement("bronze", Run(outcome="parse error", message=message, distinct_states=None))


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


def _weight(reference: Reference | str) -> int:
    """In states and steps. Each entry also counts for its bad states."""
    return 1000 + (0 if isinstance(reference, str) else reference.size)
