"""What TLC is asked to check of a module, and which of the module's claims it is not."""

import re
from abc import ABC, abstractmethod
from typing import Any

from verigrad.languages.tla import behaviour, config, explain, predicates
from verigrad.languages.tla.claims import LEFT_OUT, UNREADABLE, Claim, Claims, Definitions
from verigrad.languages.tla.config import Config
from verigrad.languages.tla.java import JavaError
from verigrad.languages.tla.loaded import Workbench
from verigrad.languages.tla.search import Search, definition
from verigrad.languages.tla.syntax import Syntax

MAX_INITIAL_STATES = 1000
ENDLESS = re.compile(r"non-enumerable|not be enumerated|unbounded|cannot handle|not of the form|infinite")


class Checklist(ABC):
    """A configuration that may change between runs."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax, self._added = syntax, Definitions(syntax)
        self.claims: dict[str, Claim] = {}
        """Those that Verigrad put in the configuration."""
        self.unchecked = {f"any claim at {place}": UNREADABLE for place in syntax.unread}
        """Why, by the name of the claim."""
        self.remarks: list[str] = []
        self._needed_additions = 0
        """How many of the first additions serve the constants and the behaviour, and no claim."""

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def prepare(self, bench: Workbench) -> None:
        """Before each run. May raise Failure."""

    def revise(self, outcome: str, output: str, tool: Any) -> bool:
        """After a run that failed. Returns whether to run again."""
        if outcome != "error":
            return False
        # An invariant that the module names must be one that TLC can evaluate. An inline claim need not be.
        is_endless = ENDLESS.search(explain.first_error(output)[1])
        excused = [c for c in self._culprits(output, tool) if c.is_optional or (is_endless and c.label != c.name)]
        self._give_up(excused)
        return bool(excused)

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

    def __init__(self, syntax: Syntax, source: str, *, theorems: bool) -> None:
        super().__init__(syntax)
        self._source, given = source, config.read(source)
        shape = behaviour.shape_of(syntax, given)
        covered = set(syntax.with_conjuncts([*given.invariants, *given.properties]))
        left_out = Claims(syntax, shape, Definitions(syntax), covered)
        left_out.read_definitions(given.behaviour)
        if theorems and given.behaviour and not config.ADDITION.search(source):
            checked = Claims(syntax, shape, self._added, covered)
            checked.read_theorems()
            self.claims = {claim.name: claim._replace(is_optional=True) for claim in checked.parts()}
            self.unchecked |= checked.unchecked
        else:
            left_out.read_theorems()
        labels = [claim.label for claim in left_out.parts()]
        mentioned = {name for names in given.sections.values() for name in names} | {*given.overrides.values()}
        for name, is_boolean in predicates.candidates(syntax, Config()).items():
            if is_boolean and name not in mentioned | covered | given.overrides.keys():
                labels += [] if predicates.is_goal(syntax, name) else [name]
        now_checked = {claim.label for claim in self.claims.values()}
        self.unchecked |= left_out.unchecked | {label: LEFT_OUT for label in labels if label not in now_checked}

    def prepare(self, bench: Workbench) -> None:
        pass

    def text(self) -> str:
        if not self.claims:
            return self._source
        return f"{self._source}\n{Config(self._sections(), additions=self._added.additions)}"
