"""Gives a completion its tier, and the tier that it is paid as."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cachetools import LRUCache

from verigrad.errors import UserError
from verigrad.languages.tla import config, pay_rules, repair
from verigrad.languages.tla.extract import HEADER, Answer, clean, extract, imports, needed, whole_file
from verigrad.languages.tla.jar import Jar
from verigrad.languages.tla.judgement import Judgement, rejected
from verigrad.languages.tla.model import STANDARD_MODULES, Model, Outline
from verigrad.languages.tla.options import FILE_SECONDS, MAX_CHARACTERS, Fields, Files, TlaOptions, fields
from verigrad.languages.tla.payment import TIERS
from verigrad.languages.tla.reference import Reference
from verigrad.languages.tla.session import Session
from verigrad.languages.tla.syntax import digest
from verigrad.languages.tla.tiers import OUTLINE_SECONDS, Tiers
from verigrad.records import Task, Verdict
from verigrad.sandbox import LimitExceeded

MAX_NAME = 200
LEAST_REFERENCE_SECONDS = 10.0
FILTERED = "The repair only forbids the steps that break an invariant. Mend the action that takes them."
UNCHECKED = "Its meaning is unchecked, since there is no reference to compare it with."


@dataclass(frozen=True)
class Start:
    """What is known of the module that a repair starts from."""

    paid_as: str
    agreement: float
    outline: Outline
    model: Model | None


class TlaChecker:
    def __init__(self, options: TlaOptions, jar: Jar) -> None:
        self._options = options
        self._session = Session(jar, options.heap_mb)
        self._tiers = Tiers(self._session, options)
        self._references: LRUCache[str, Reference | str] = LRUCache(2_000_000, getsizeof=_weight)
        self._starts: LRUCache[str, Start] = LRUCache(1024)

    def check(self, task: Task, completion: str) -> Verdict:
        self._session.recycle_if_worn()
        wanted, rewards = fields(task), self._options.rewards
        start = None if task.broken is None else self._start(wanted, task.broken)
        found = self._judge(wanted, completion)
        is_unchecked = self._options.rule == "meaning" and not wanted.reference
        if found.model and found.run["outcome"] == "success":
            if start and self._options.rule != "paper":
                self._check_repair(found, found.model, start, wanted)
            if is_unchecked and not (wanted.trusted or found.run["steering"]):
                self._show_first_steps(found, found.model)
        details: dict[str, Any] = {"outcome": found.run["outcome"], "distinct_states": found.run["distinct_states"]}
        details |= {"faithful": None, "invariant_mutant_killed": False} | found.details | {"paid_as": found.paid_as}
        if start:
            details["start"] = start.paid_as
        reward = rewards.between(start.paid_as if start else "bronze", found.paid_as)
        reward += rewards.for_nearness(start.agreement if start else 0.0, found.agreement)
        passed = found.paid_as == "diamond" and not is_unchecked
        return Verdict(found.status, round(reward, 6), passed, found.message, details)

    def close(self) -> None:
        self._session.close()

    def _judge(self, wanted: Fields, completion: str) -> Judgement:
        """As a completion written from scratch."""
        reference = self._reference(wanted) if wanted.is_compared(self._options.rule) else None
        if len(completion) > MAX_CHARACTERS:
            return rejected(f"The text is longer than the limit of {MAX_CHARACTERS:,} characters.")
        answer = whole_file(completion) if wanted.trusted else extract(completion)
        if answer is None:
            if HEADER.search(completion):
                return rejected("The answer holds no whole module: it must end with a line of ====, outside comments.")
            return rejected("The answer holds no module: it must begin with ---- MODULE Name ----.")
        if any(len(name) > MAX_NAME for name in answer.modules):
            return rejected(f"A module's name is longer than the limit of {MAX_NAME} characters.")
        model = self._as_allowed(_model(answer, wanted, trusted=wanted.trusted, is_file=wanted.trusted))
        lent = reference.constants_for(model) if reference and model.config is None else {}
        found = self._judge_model(replace(model, constants=lent), wanted, reference)
        used = config.read(found.run.get("config", "")).constants
        if found.paid_as != "diamond" and found.run["outcome"] != "timeout" and not used.keys().isdisjoint(lent):
            # A constant of the same name may mean something else here, or have its own value.
            return max(self._judge_model(model, wanted, reference), found, key=_merit)
        return found

    def _judge_model(self, model: Model, wanted: Fields, reference: Reference | None) -> Judgement:
        if self._options.rule == "paper":
            return pay_rules.by_the_paper(self._tiers, model, self._seconds(wanted))
        return pay_rules.by_the_task(self._tiers, model, self._seconds(wanted), wanted, reference)

    def _check_repair(self, found: Judgement, model: Model, start: Start, wanted: Fields) -> None:
        broken = start.outline
        if self._filters_steps(model, [*broken["invariants"]]):
            others = [start.model, self._reference(wanted).model if wanted.is_compared(self._options.rule) else None]
            if not any(self._filters_steps(other, []) for other in others if other):
                found.limits.append(("silver", FILTERED))
                found.agreement = 0.0
        if hidden := [name for name in broken["invariants"] if name in found.run["unchecked_claims"]]:
            found.limits.append(("silver", f"The repair only keeps {', '.join(hidden)} from being checked."))
        if found.paid_as not in ("gold", "diamond") or (found.paid_as == "diamond" and found.details.get("faithful")):
            return
        repaired = self._tiers.outline(model)
        if lost := repair.dropped(broken, repaired, wanted.variables):
            found.limits.append(("silver", f"The repair must keep {', '.join(lost)}."))
        for name in repair.changed(broken, repaired):
            if found.paid_as != "diamond":
                break
            if repair.copies_another(name, broken, repaired) or not self._tiers.kills_mutant(found, model, only=name):
                found.limits.append(("gold", f"The repair changed {name}, which now catches no fault by itself."))

    def _filters_steps(self, model: Model, invariants: list[str]) -> bool:
        with suppress(LimitExceeded):
            return self._session.ask("filters_steps", model, invariants, seconds=OUTLINE_SECONDS)
        return True

    def _show_first_steps(self, found: Judgement, model: Model) -> None:
        if found.paid_as == "diamond":
            found.notes.append(UNCHECKED)
        with suppress(LimitExceeded):
            found.details["first_steps"] = self._session.ask("first_steps", model, seconds=self._options.timeout)

    def _start(self, wanted: Fields, broken: str) -> Start:
        key = digest(wanted, broken)
        if key not in self._starts:
            found = self._judge(wanted, broken)
            unread = broken[:MAX_CHARACTERS]
            outline = self._tiers.outline(found.model) if found.model else repair.unread_outline(unread)
            self._starts[key] = Start(found.paid_as, found.agreement, outline, found.model)
        return self._starts[key]

    def _reference(self, wanted: Fields) -> Reference:
        key = digest(wanted)
        if key not in self._references:
            seconds = max(self._seconds(wanted), LEAST_REFERENCE_SECONDS)
            try:
                model = self._as_allowed(_reference_model(wanted))
                self._references[key] = Reference(self._session, model, wanted.variables, seconds)
            except UserError as error:
                self._references[key] = str(error)
        if isinstance(reference := self._references[key], str):
            raise UserError(reference)
        return reference

    def _as_allowed(self, model: Model) -> Model:
        is_changed = self._options.allow_deadlock and model.config is not None
        return replace(model, config=f"{model.config}\nCHECK_DEADLOCK FALSE") if is_changed else model

    def _seconds(self, wanted: Fields) -> float:
        is_default = "timeout" not in self._options.model_fields_set
        return FILE_SECONDS if wanted.trusted and is_default else self._options.timeout


def _model(answer: Answer, files: Files, *, trusted: bool, is_file: bool) -> Model:
    """The task's siblings and the standard modules cannot be replaced by a completion's own helper modules."""
    siblings = {name: clean(text) for name, text in (files.modules or {}).items()}
    helpers = {name: text for name, text in answer.modules.items() if name not in STANDARD_MODULES}
    modules = needed(answer.root, helpers | siblings | {answer.root: answer.text})
    library = frozenset(STANDARD_MODULES).union(*map(imports, siblings.values()))
    given = files.config and clean(files.config)
    return Model(answer.root, modules, None if trusted else library, given, answer.around, is_file=is_file)


def _reference_model(wanted: Fields) -> Model:
    if not (answer := (whole_file if wanted.reference_files else extract)(wanted.reference or "")):
        raise UserError("The `reference` must be a whole module, from ---- MODULE Name ---- to ====.")
    return _model(answer, wanted.reference_files or wanted, trusted=True, is_file=bool(wanted.reference_files))


def _merit(found: Judgement) -> tuple[int, float]:
    return TIERS.index(found.paid_as), found.agreement


def _weight(reference: Reference | str) -> int:
    """In states and steps. Each entry also counts for its bad states."""
    return 1000 + (0 if isinstance(reference, str) else reference.size)
