"""Settles a derived configuration, asking TLC what the syntax tree cannot tell."""

import re
from contextlib import suppress
from itertools import islice, product
from typing import Any

from verigrad.languages.tla import behaviour, config, constants, explain, predicates
from verigrad.languages.tla.behaviour import Shape
from verigrad.languages.tla.checklist import PROBE_STEPS, Checklist
from verigrad.languages.tla.claims import DISOWNED, EVENTUAL, PROMISES, UNAPPLIED, UNREADABLE, Claim, Claims
from verigrad.languages.tla.config import Config
from verigrad.languages.tla.java import JavaError, java
from verigrad.languages.tla.loaded import Loaded, Workbench
from verigrad.languages.tla.model import Run
from verigrad.languages.tla.search import Search, definition, root_module
from verigrad.languages.tla.syntax import ACTION, TEMPORAL, Definition, conjuncts, flat, walk

NEGATIVE = re.compile(r"= [\d{}, ]*+-[-\d{}, ]++")
"""TLC reads no minus sign in a configuration."""
MAX_TRIES = 2000
MAX_GUESSES = 4
NO_FORM = "The configuration file did not specify the"
"""How TLC begins to say that it found no start or no steps in a specification."""
NO_CONSTRAINT = (
    "{} is checked as an invariant. A constraint may only bound values, with < or \\in, "
    "in a behaviour that goes on for more than {:,} steps without it."
)


class Derivation(Checklist):
    def __init__(self, loaded: Loaded) -> None:
        super().__init__(syntax := loaded.source.syntax)
        written = config.read(loaded.model.written, syntax.definitions)
        self._values: dict[tuple[str, str], str] = {}
        self._given = self._fixed_constants(written.constants | loaded.model.constants)
        self._constants = self._guess(numeric=False)
        self._tried_numbers, self._revisions = False, 0
        self.behaviour = behaviour.choose(syntax, written)
        chosen = Config(self.behaviour)
        shape = self._runnable(behaviour.shape_of(syntax, chosen))
        self._needed_additions = len(self._added.additions)

        claims = Claims(syntax, shape, self._added)
        claims.read_definitions(chosen.behaviour, loaded.disowned)
        claims.read_theorems()
        claimed = {claim.name: claim for claim in claims.parts()}
        found = predicates.candidates(syntax, written)
        self._doubtful = found.keys() - {"TypeOK", *written.invariants, *claimed}
        self._names_invariants = bool(written.invariants) or any(claim.is_invariant for claim in claimed.values())
        self.claims = {name: Claim(name, name) for name in found if name not in chosen.behaviour}
        self.claims |= {name: claim for name, claim in claimed.items() if name not in self.claims}
        self.unchecked |= claims.unchecked
        self.promises = claims.promises
        for name in sorted(self._doubtful & loaded.disowned & self.claims.keys()):
            self.unchecked[self.claims.pop(name).name] = DISOWNED
        self._helpers: list[str] = []
        for predicate in predicates.unapplied(syntax):
            self._apply(predicate)
        self._overruled = behaviour.overruled(syntax, written, chosen.behaviour, shape) if self.behaviour else []
        self._behaviour_names = " and ".join(chosen.behaviour)
        self.unchecked |= dict.fromkeys(self._overruled, f"the behaviour is that of {self._behaviour_names}")
        actions = (name for name in (*written.invariants, *written.properties) if syntax.level(name) == ACTION)
        self.unchecked |= dict.fromkeys(actions, UNREADABLE)
        self._offered_bounds = {*written.sections.get("CONSTRAINT", [])} - {*written.invariants}
        unsure = (name for name, is_sure in found.items() if not is_sure)
        self._maybe_boolean = [name for name in unsure if name in self.claims and name not in claimed]
        self._bounds = predicates.constraints(syntax, written)
        self._constraints: dict[str, list[str]] = {}
        self._spared: set[str] = set()
        """Bounds that are not taken for invariants."""

    def text(self) -> str:
        sections = self.behaviour | {"CHECK_DEADLOCK": ["FALSE"]} | self._sections() | self._constraints
        sections["INVARIANT"] = [name for name in sections["INVARIANT"] if name not in self._spared]
        return str(Config(sections, self._constants, self._added.additions))

    def text_of_sure_claims(self) -> str:
        """Without asking TLC."""
        goals = [name for name in self._doubtful if self._is_plain_goal(name)]
        return self._text_without([*self._maybe_boolean, *goals])

    def prepare(self, bench: Workbench) -> None:
        if self._maybe_boolean:  # Such as `Safe == flags[1]`.
            tool = bench.configure(self._text_without(self._maybe_boolean)).tool
            states = [state for _, _, state in Search(tool, 1)]
            if states:
                for name in self._maybe_boolean:
                    if not _is_boolean(tool, name, states[0]):
                        del self.claims[name]
                self._maybe_boolean = []
        if self._bounds:
            self._constraints = {}
            self._spared = {name for names in self._bounds.values() for name in names} & self._doubtful
            search = Search(tool := bench.configure(self.text()).tool, PROBE_STEPS)
            # A constraint may end a search, but not hide what lies just beyond it, nor cut a small model short.
            if _is_safe(search, tool) and not search.failed:
                self._constraints, self._spared = ({}, set()) if search.complete else (self._bounds, self._spared)

    def finish(self) -> None:
        syntax = self._syntax
        accounted = {*syntax.with_conjuncts(self.claims), *self.unchecked, *self._helpers}
        for name in predicates.named_invariants(syntax, syntax.definitions.values()):
            if name not in accounted:
                self.unchecked[name] = "it is only a part of another formula"
        if bounds := [name for names in self._constraints.values() for name in names]:
            self.unchecked[f"states beyond {', '.join(bounds)}"] = f"only the first {PROBE_STEPS:,} steps"

    def remarks(self, run: Run) -> list[str]:
        is_success, found = run["outcome"] == "success", []
        if is_success and self._helpers:
            found.append(f"Taken for helpers, not invariants: {explain.shorten(', '.join(self._helpers), 400)}.")
        if not is_success and self._overruled:
            lines = ", ".join(self._overruled)
            found.append(f"The behaviour is that of {self._behaviour_names}, though the configuration says {lines}.")
        blamed = named[1] if (named := explain.BLAME.search(run["message"])) else ""
        if blamed in self._doubtful and (blamed in self._offered_bounds or "constraint" in blamed.lower()):
            found.append(NO_CONSTRAINT.format(blamed, PROBE_STEPS))
        if shown := [name for name in self._constants if not (is_success and name in self._given)]:
            listed = explain.shorten(", ".join(f"{name} {self._shown(self._constants[name])}" for name in shown))
            found.append(f"Guessed constants: {listed}." if is_success else f"Constants: {listed}")
        return found

    def in_own_words(self, message: str) -> str:
        if message.startswith(NO_FORM):
            return f"TLC cannot run {self._behaviour_names}: it must have the form Init /\\ [][Next]_vars."
        return super().in_own_words(message)

    def revise(self, outcome: str, output: str, tool: Any) -> bool:
        return (
            self._drop_helper(outcome, output, tool)
            or self._revise_constants(outcome, output, tool)
            or super().revise(outcome, output, tool)
        )

    def _drop_helper(self, outcome: str, output: str, tool: Any) -> bool:
        """If an unused predicate failed, and was never meant to hold everywhere."""
        if not self._doubtful or outcome not in ("safety failure", "error"):
            return False
        for claim in (claim for claim in self._culprits(output, tool) if claim.name in self._doubtful):
            if explain.first_error(output)[0] in explain.AFTER_A_STEP:
                is_helper = predicates.is_helper(self._syntax, claim.label, others_are_named=self._names_invariants)
            else:
                is_helper = self._is_plain_goal(claim.name) or (self._may_be_goal(claim) and _reaches(tool, claim.name))
            if is_helper:
                self._helpers.append(self.claims.pop(claim.name).label)
                for name in predicates.named_invariants(self._syntax, self._syntax.reach([claim.label])):
                    if name not in (*self._helpers, *self.unchecked):  # It was to be checked through the helper.
                        self.claims.setdefault(name, Claim(name, name))
                return True
        return False

    def _is_plain_goal(self, name: str) -> bool:
        return name in self.claims and bool(predicates.is_goal(self._syntax, self.claims[name].label))

    def _may_be_goal(self, claim: Claim) -> bool:
        """Of a predicate that is not true at first: whether it is a goal, provided that the behaviour reaches it."""
        syntax, name = self._syntax, claim.label
        if predicates.is_goal(syntax, name) is None or name in predicates.names_under(syntax, PROMISES):
            return True
        has_invariants = self._names_invariants or any(map(predicates.is_claiming, self.claims))
        return has_invariants and predicates.is_test(syntax, name)

    def _apply(self, predicate: Definition) -> None:
        """Check what a predicate with parameters says whatever its arguments are."""
        name, terms = predicate.name, list(conjuncts(predicate.body))
        is_plain, is_claiming = all(map(str.isidentifier, predicate.parameters)), predicates.is_claiming(name)
        free = [n for n in terms if is_plain and {*predicate.parameters}.isdisjoint(self._syntax.names(walk(n)))]
        if free == terms or (free and is_claiming):
            added = self._added.add(f"{name}_always", " /\\ ".join(f"({flat(node)})" for node in free), predicate)
            self.claims[added] = Claim(added, name)
            self._doubtful.add(added)
        if free != terms and is_claiming:
            self.unchecked[name] = UNAPPLIED
        elif free != terms:
            self._helpers.append(name)

    def _revise_constants(self, outcome: str, output: str, tool: Any) -> bool:
        """Change the guessed constants if they may be what failed."""
        before, numeric = dict(self._constants), self._guess(numeric=True)
        names = {word for key in before if before[key] != numeric[key] for word in config.TOKEN.findall(before[key])}
        # A failed cast names only Java's class.
        is_blamed = any(name in output for name in (*names, "ModelValue") if name.isidentifier())
        if self._revisions == MAX_GUESSES:
            return False
        if outcome == "assumption failure" and not self._tried_numbers:
            self._tried_numbers = True
            self._constants |= self._satisfying(tool)
        if self._constants == before and outcome in ("error", "assumption failure") and is_blamed:
            self._tried_numbers = False
            self._constants |= {key: value for key, value in numeric.items() if not before[key][2:].isdigit()}
        self._revisions += self._constants != before
        return self._constants != before

    def _guess(self, *, numeric: bool) -> dict[str, str]:
        return self._defined(constants.guess(self._syntax, numeric=numeric)) | self._given

    def _fixed_constants(self, offered: dict[str, str]) -> dict[str, str]:
        """The values that the module assumes, else those that a written configuration or a reference gives."""
        syntax = self._syntax
        declared = {*syntax.constants, *syntax.constant_operators}
        usable = {
            name: value
            for name, value in offered.items()
            if name in declared and (value.startswith("=") or value[3:] in syntax.definitions)
        }
        negative = {name: f"<- {value[2:]}" for name, value in usable.items() if NEGATIVE.fullmatch(value)}
        return usable | self._defined(negative | constants.assumed(syntax))

    def _defined(self, values: dict[str, str]) -> dict[str, str]:
        """What a configuration cannot write gets a definition."""
        found = {}
        for name, value in values.items():
            if value.startswith("<- ") and (name, value) not in self._values:
                beside = self._syntax.assumptions[-1] if self._syntax.assumptions else None
                self._values[name, value] = f"<- {self._added.add(f'{name}_value', value[3:], beside)}"
            found[name] = self._values.get((name, value), value)
        return found

    def _shown(self, value: str) -> str:
        return next((f"= {written[3:]}" for (_, written), name in self._values.items() if name == value), value)

    def _runnable(self, shape: Shape) -> Shape:
        """TLC takes one `[]` in a specification. Others are claims, so then the start and the step get names."""
        boxes = len(shape.steps) + sum(not self._syntax.mentions(node, EVENTUAL) for node in shape.rest)
        if boxes < 2 or not (shape.start and shape.steps):
            return shape
        syntax, name = self._syntax, self.behaviour["SPECIFICATION"][0]
        if any("!" in found.name and syntax.level(found.name) == TEMPORAL for found in syntax.reach([name])):
            return shape  # Its parts mean nothing outside their own module.
        step = max(shape.steps, key=lambda node: (flat(node) == "Next", behaviour.assigns(syntax, node)))
        start = " /\\ ".join(f"({flat(node)})" for node in shape.start)
        self.behaviour = {
            "INIT": [self._added.add(f"{name}_start", start, syntax.definitions[name])],
            "NEXT": [self._added.add(f"{name}_step", flat(step), syntax.definitions[name])],
        }
        return Shape(shape.start, [step], shape.rest)

    def _text_without(self, names: list[str]) -> str:
        claims = self.claims
        self.claims = {name: claim for name, claim in claims.items() if name not in names}
        text, self.claims = self.text(), claims
        return text

    def _satisfying(self, tool: Any) -> dict[str, str]:
        """Numbers that meet the module's assumptions, with as few changes as the search can find."""
        guessed = {key for key, value in self._constants.items() if value[2:].isdigit()} - self._given.keys()
        assumed = guessed & self._syntax.assumed_names()
        declared = {str(node.getName()): node for node in root_module(tool).getConstantDecls()}
        free = sorted(assumed & declared.keys())
        numbers = constants.numbers_to_try(self._syntax)
        empty, true = java("tlc2.tool.TLCState").Empty, java("tlc2.value.impl.BoolValue").ValTrue
        widths = range(1, len(numbers) + 1)
        choices = (c for n in widths for c in product(numbers[:n], repeat=len(free)) if numbers[n - 1] in c)
        for choice in islice(choices, MAX_TRIES):
            context = java("tlc2.util.Context").Empty
            for name, number in zip(free, choice, strict=True):
                context = context.cons(declared[name], java("tlc2.value.impl.IntValue").gen(number))
            with suppress(JavaError):
                if all(true.equals(tool.eval(assumption, context, empty)) for assumption in tool.getAssumptions()):
                    return {name: f"= {number}" for name, number in zip(free, choice, strict=True)}
        return {}


def _is_boolean(tool: Any, name: str, state: Any) -> bool:
    with suppress(JavaError):
        action = definition(tool, name)
        return isinstance(tool.eval(action.pred, action.con, state), java("tlc2.value.impl.BoolValue"))
    return False


def _reaches(tool: Any, name: str) -> bool:
    """Whether a state predicate is true somewhere, or may be so beyond the search."""
    search, predicate = Search(tool, PROBE_STEPS), definition(tool, name)
    for _, _, state in search:
        with suppress(JavaError):
            if state is not None and tool.isValid(predicate, state):
                return True
    return not search.complete


def _is_safe(search: Search, tool: Any) -> bool:
    invariants = list(tool.getInvariants())
    with suppress(JavaError):
        states = (state for _, _, state in search if state is not None)
        return all(tool.isValid(invariant, state) for state in states for invariant in invariants)
    return False
