"""The model that the worker holds, ready to be evaluated."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from verigrad.languages.tla import config
from verigrad.languages.tla.model import Model
from verigrad.languages.tla.mutants import Mutant, of_behaviour
from verigrad.languages.tla.search import root_module
from verigrad.languages.tla.source import Source
from verigrad.languages.tla.states import Reader
from verigrad.languages.tla.syntax import Syntax
from verigrad.languages.tla.tlc import Tlc


class Loaded:
    """A model, with its parts made when they are first needed."""

    def __init__(self, tlc: Tlc, model: Model) -> None:
        self._tlc, self.model = tlc, model

    @cached_property
    def source(self) -> Source:
        return Source(self._tlc, self.model)

    @cached_property
    def modules(self) -> dict[str, str]:
        return config.with_additions(self.source.modules, self.model.config or "")

    @cached_property
    def syntax(self) -> Syntax:
        return self.source.syntax if self.modules == self.source.modules else Syntax(self.model.root, self.modules)

    @cached_property
    def config(self) -> config.Config:
        return config.read(self.model.config or "")

    @property
    def disowned(self) -> set[str]:
        """The claims that a person lists as false. A completion cannot excuse its own."""
        return self.source.syntax.disowned if self.model.library is None else set()

    @cached_property
    def tool(self) -> Any:
        self.source.readable()
        self._tlc.reset()
        return self._load(self.modules)

    @cached_property
    def mutants(self) -> list[Mutant]:
        return of_behaviour(self.syntax, self.config)

    @cached_property
    def reader(self) -> Reader:
        return Reader(variables_of(root_module(self.tool)))

    def mutate(self, mutant: Mutant) -> Any:
        """The evaluator of a mutant, whose states the original's evaluator can read. May raise Failure."""
        _ = self.tool
        return self._load(self.modules | {mutant.module: mutant.apply(self.modules[mutant.module])})

    def parse(self) -> Any:
        """SANY alone, without the configuration's additions. Returns its table of modules. May raise Failure."""
        modules = self.source.readable()
        self._tlc.reset()
        return self._tlc.parse(replace(self.model, modules=modules))

    def _load(self, modules: dict[str, str]) -> Any:
        return self._tlc.load(replace(self.model, modules=modules), config.for_any_tlc(self.model.config or "")[0])


class Workbench:
    """TLC, and the last model that it was given."""

    def __init__(self, tlc: Tlc) -> None:
        self.tlc = tlc
        self.last = Loaded(tlc, Model("", {}))

    def put(self, model: Model) -> Loaded:
        self.last = Loaded(self.tlc, model)
        return self.last

    def configure(self, text: str) -> Loaded:
        """The last model, with another configuration."""
        source = self.last.source
        self.put(replace(self.last.model, config=text)).source = source
        return self.last

    def loaded(self, model: Model) -> Loaded:
        return self.last if model == self.last.model else self.put(model)


def variables_of(module: Any) -> list[str]:
    return sorted(str(node.getName()) for node in module.getVariableDecls())
