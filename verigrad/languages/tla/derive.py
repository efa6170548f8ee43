"""Settles a derived configuration, asking TLC what the syntax tree cannot tell."""

from contextlib import suppress
from itertools import islice, product
from typing import Any

from verigrad.languages.tla import config, constants
from verigrad.languages.tla.config import Config
from verigrad.languages.tla.java import JavaError, java
from verigrad.languages.tla.model import Model
from verigrad.languages.tla.search import Search, definition, root_module
from verigrad.languages.tla.syntax import Syntax
from verigrad.languages.tla.tlc import Tlc

MAX_TRIES = 2000


class Derivation:
    def __init__(self, tlc: Tlc, model: Model, syntax: Syntax) -> None:
        self._tlc, self._model, self._syntax = tlc, model, syntax
        written = config.read(model.written, syntax.definitions)
        declared = {*syntax.constants, *syntax.constant_operators}
        self._given = {name: value for name, value in (written.constants | model.constants).items() if name in declared}
        self._candidates = config.invariants(syntax, written)
        self._tried: set[str] = set()
        self.config = Config(config.behaviour(syntax) | {"CHECK_DEADLOCK": ["FALSE"]}, self._guess(numeric=False))
        self.config.sections["INVARIANT"] = [name for name, is_sure in self._candidates.items() if is_sure]

    def find_booleans(self) -> None:
        """Add the candidates, such as `Safe == flags[1]`, that are Boolean in an initial state. May raise Failure."""
        if all(self._candidates.values()):
            return
        self._tlc.reset()
        tool = self._tlc.load(self._model, config.for_any_tlc(str(self.config))[0])
        states = [state for _, _, state in Search(tool, 1)]
        self.config.sections["INVARIANT"] = [
            name for name, is_sure in self._candidates.items() if is_sure or _is_boolean(tool, name, states)
        ]

    def revise(self, outcome: str, output: str, tool: Any) -> bool:
        """Change the guessed constants if they may be what failed. Returns whether to run again."""
        before = dict(self.config.constants)
        numeric = self._guess(numeric=True)
        names = {word for key in before if before[key] != numeric[key] for word in config.TOKEN.findall(before[key])}
        # A failed cast names only Java's class.
        is_blamed = any(name in output for name in (*names, "ModelValue") if name.isidentifier())
        if outcome == "assumption failure" and "assumptions" not in self._tried:
            self._tried.add("assumptions")
            self.config.constants |= self._satisfying(tool)
        if self.config.constants == before and outcome in ("error", "assumption failure") and is_blamed:
            self._tried.discard("assumptions")
            self.config.constants |= {key: value for key, value in numeric.items() if not before[key][2:].isdigit()}
        return self.config.constants != before

    def _guess(self, *, numeric: bool) -> dict[str, str]:
        return constants.guess(self._syntax, numeric=numeric) | self._given

    def _satisfying(self, tool: Any) -> dict[str, str]:
        """Numbers that meet the module's assumptions, with as few changes as the search can find."""
        guessed = {key for key, value in self.config.constants.items() if value[2:].isdigit()} - self._given.keys()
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


def _is_boolean(tool: Any, name: str, states: list[Any]) -> bool:
    with suppress(JavaError):
        action = definition(tool, name)
        found = [tool.eval(action.pred, action.con, state) for state in states]
        return any(isinstance(value, java("tlc2.value.impl.BoolValue")) for value in found)
    return False
