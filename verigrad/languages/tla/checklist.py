"""What TLC is asked to check of a module, and which of the module's claims it is not."""

import re
from abc import ABC, abstractmethod
from typing import Any

from verigrad.languages.tla import behaviour, config, explain, predicates
from verigrad.languages.tla.claims import (
    ALWAYS,
    INITIALLY,
    LEFT_OUT,
    STEPS,
    UNAPPLIED,
    UNREADABLE,
    WHOLE,
    Claim,
    Claims,
    Definitions,
    Promise,
)
from verigrad.languages.tla.config import Config
from verigrad.languages.tla.invariants import Judge
from verigrad.languages.tla.java import JavaError, java
from verigrad.languages.tla.loaded import Workbench
from verigrad.languages.tla.model import Run
from verigrad.languages.tla.search import Search, definition
from verigrad.languages.tla.syntax import Syntax, text

MAX_INITIAL_STATES = 1000
PROBE_STEPS = 5000
"""How far a behaviour is followed to answer a question that TLC's own run does not."""
ENDLESS = re.compile(r"non-enumerable|not be enumerated|unbounded|cannot handle|not of the form|infinite")


class Checklist(ABC):
    """A configuration that may change between runs."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax, self._added = syntax, Definitions(syntax)
        self.claims: dict[str, Claim] = {}
        """Those that Verigrad put in the configuration."""
        self.unchecked = {f"any claim at {place}": UNREADABLE for place in syntax.unread}
        """Why, by the name of the claim."""
        axioms = (assumption for assumption in syntax.assumptions if text(assumption.unit).startswith("AXIOM"))
        self.unchecked |= {syntax.label(axiom, "axiom"): "TLC skips axioms, unlike ASSUME" for axiom in axioms}
        self.promises: list[Promise] = []
        self._excused: list[Claim] = []
        self._needed_additions = 0
        """How many of the first additions serve the constants and the behaviour, and no claim."""

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def prepare(self, bench: Workbench) -> None:
        """Before each run. May raise Failure."""

    def remarks(self, run: Run) -> list[str]:
        """On how the module was read, where that explains how the run ended."""
        return []

    def revise(self, outcome: str, output: str, tool: Any) -> bool:
        """After a run that failed. Returns whether to run again."""
        if outcome != "error":
            return False
        # An invariant that the module names must be one that TLC can evaluate. An inline claim need not be.
        is_endless = ENDLESS.search(explain.first_error(output)[1])
        culprits = (claim for claim in self._culprits(output, tool) if claim.formula)
        excused = [claim for claim in culprits if claim.is_optional or (is_endless and claim.label != claim.name)]
        # Those that `refutation` cannot look into go last, as the error may be another's.
        excused = [claim for claim in excused if claim.part != WHOLE] or excused
        self._excused += [claim for claim in excused if claim.part != WHOLE]
        self._give_up(excused)
        return bool(excused)

    def refutation(self, tool: Any) -> str | None:
        """After a success. A conjunct that TLC cannot evaluate must not shield a false one."""
        if not self._excused:
            return None
        judge, states, empty = Judge(tool), [], java("tlc2.tool.TLCState").Empty
        formulas = [(claim, definition(tool, claim.formula)) for claim in self._excused]
        for before, number, new in Search(tool, PROBE_STEPS):
            states += [] if new is None else [new]
            applies = {ALWAYS: new is not None, INITIALLY: before is None, STEPS: before not in (None, number)}
            for claim, formula in (pair for pair in formulas if applies[pair[0].part]):
                shown = [states[before or 0], states[number]] if claim.part == STEPS else [states[number]]
                if judge.refutes(formula, *[*shown, empty][:2]):
                    where = " and then ".join(explain.shorten(str(state)).removeprefix("/\\ ") for state in shown)
                    return explain.violated(claim.label, f"A conjunct of it is false where {where}")
        return None

    def text_for(self, promise: Promise) -> str | None:
        """A configuration that checks just this theorem, unless the model's own would make its result unsound."""
        source, syntax = self.text(), self._syntax
        given = config.read(source)
        is_narrowed = given.sections.keys() & {"CONSTRAINT", "ACTION_CONSTRAINT", "SYMMETRY", "VIEW"}
        if is_narrowed or given.constants.keys() - {*syntax.constants, *syntax.constant_operators}:
            return None
        sections = {
            "SPECIFICATION": [self._added.add("Premise", promise.premise, promise.theorem)],
            "PROPERTY": [self._added.add("Conclusion", promise.conclusion, promise.theorem)],
            "CHECK_DEADLOCK": ["FALSE"],
        }
        whole = f"{config.only_constants(source)}\n{Config(sections, additions=self._added.additions)}"
        del self._added.additions[-2:]
        return whole

    def in_own_words(self, message: str) -> str:
        """With the module's name for a claim in place of the definition that was added for it."""
        claim = self.claims.get(named[1]) if (named := explain.BLAME.search(message)) else None
        if not named or not claim or claim.label == claim.name:
            return message
        message = message.replace(named[1], claim.label, 1)
        return re.sub(r"^(?:Invariant|Action property|Property) the theorem", "The theorem", message)

    def drop_additions(self) -> bool:
        """After SANY refused them. Returns whether there were any."""
        added = {addition.text.partition(" ")[0] for addition in self._added.additions}
        dropped = [claim for name, claim in self.claims.items() if name in added]
        self._give_up(dropped)
        del self._added.additions[self._needed_additions :]
        self._excused.clear()
        return bool(dropped)

    def _sections(self) -> dict[str, list[str]]:
        return {
            key: [name for name, claim in self.claims.items() if claim.is_invariant == (key == "INVARIANT")]
            for key in ("INVARIANT", "PROPERTY")
        }

    def _give_up(self, claims: list[Claim]) -> None:
        for claim in claims:
            self.unchecked[self.claims.pop(claim.name).label] = UNREADABLE

    def _culprits(self, output: str, tool: Any) -> list[Claim]:
        """The claims that may have caused the failure. TLC names none for an error in an initial state."""
        code, error = explain.first_error(output)
        if named := explain.BLAME.search(error):
            return [self.claims[named[1]]] if named[1] in self.claims else []
        properties = [claim for claim in self.claims.values() if not claim.is_invariant]
        if code in explain.IN_A_PROPERTY:
            return properties
        states = [state for _, _, state in Search(tool, MAX_INITIAL_STATES, max_states=0) if state is not None]
        for claim in (claim for claim in self.claims.values() if claim.is_invariant):
            try:
                for state in states:
                    tool.isValid(definition(tool, claim.name), state)
            except JavaError:
                return [claim]
        return properties


class Given(Checklist):
    """A trusted configuration. With `theorems`, the module's theorems about the same behaviour are added to it."""

    def __init__(self, syntax: Syntax, source: str, *, theorems: bool, disowned: set[str]) -> None:
        super().__init__(syntax)
        self._source, given = source, config.read(source)
        shape = behaviour.shape_of(syntax, given)
        covered = set(syntax.with_conjuncts([*given.invariants, *given.properties]))
        left_out = Claims(syntax, shape, Definitions(syntax), covered)
        left_out.read_definitions(given.behaviour, disowned)
        if theorems and given.behaviour and not config.ADDITION.search(source):
            checked = Claims(syntax, shape, self._added, covered)
            checked.read_theorems()
            self.claims = {claim.name: claim._replace(is_optional=True) for claim in checked.parts()}
            self.unchecked |= checked.unchecked
            self.promises = checked.promises
        else:
            left_out.read_theorems()
        labels = [claim.label for claim in left_out.parts()]
        mentioned = {name for names in given.sections.values() for name in names} | {*given.overrides.values()}
        for name, is_boolean in predicates.candidates(syntax, Config()).items():
            if is_boolean and name not in mentioned | covered | given.overrides.keys():
                labels += [] if predicates.is_goal(syntax, name) else [name]
        unapplied = (found.name for found in predicates.unapplied(syntax) if predicates.is_claiming(found.name))
        self.unchecked |= dict.fromkeys(unapplied, UNAPPLIED)
        now_checked = {claim.label for claim in self.claims.values()}
        self.unchecked |= left_out.unchecked | {label: LEFT_OUT for label in labels if label not in now_checked}

    def prepare(self, bench: Workbench) -> None:
        pass

    def text(self) -> str:
        if not self.claims:
            return self._source
        return f"{self._source}\n{Config(self._sections(), additions=self._added.additions)}"
