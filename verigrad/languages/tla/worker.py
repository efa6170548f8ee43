"""The sandboxed side of the checker: all parsing and evaluation of modules happens here.

Every request carries its model, so a new worker can go on where a killed one stopped.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from verigrad.languages.tla import config, explain, signature
from verigrad.languages.tla.derive import Derivation
from verigrad.languages.tla.java import java
from verigrad.languages.tla.model import Graph, Model, Outline, Run, State
from verigrad.languages.tla.mutants import Mutant, of_behaviour, of_invariants
from verigrad.languages.tla.repair import unread_outline
from verigrad.languages.tla.search import Judge, OutOfTime, Reader, Search, root_module
from verigrad.languages.tla.syntax import Syntax, digest
from verigrad.languages.tla.tlc import Failure, Tlc

STEERING = re.compile(r"TLCSet|TLCGet|JavaTime|RandomElement")
"""Operators that stop the search or whose value is not fixed by the state."""
LARGE_RUN = 100_000
MAX_RUNS = 4
MAX_INVARIANT_MUTANTS = 10
BAD_STATES_PER_MUTANT = 12
NO_BEHAVIOUR = "The module must define Init and Next, or Spec."


class Loaded:
    """A model, with its parts made when they are first needed."""

    def __init__(self, tlc: Tlc, model: Model) -> None:
        self._tlc, self.model = tlc, model

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self.model.root, self.model.modules)

    @cached_property
    def config(self) -> config.Config:
        return config.read(self.model.config or "")

    @cached_property
    def tool(self) -> Any:
        self._tlc.reset()
        return self._load(self.model)

    @cached_property
    def mutants(self) -> list[Mutant]:
        return of_behaviour(self.syntax, self.config)

    @cached_property
    def reader(self) -> Reader:
        return Reader(_variables(root_module(self.tool)))

    def mutate(self, mutant: Mutant) -> Any:
        """The evaluator of a mutant, whose states the original's evaluator can read. May raise Failure."""
        _ = self.tool
        modules = self.model.modules | {mutant.module: mutant.apply(self.model.modules[mutant.module])}
        return self._load(replace(self.model, modules=modules))

    def _load(self, model: Model) -> Any:
        return self._tlc.load(model, config.for_any_tlc(model.config or "")[0])


class Worker:
    def __init__(self, jar: bytes, heap_mb: int) -> None:
        self._tlc = Tlc(jar, heap_mb)
        self._last = Loaded(self._tlc, Model("", {}))

    def __call__(self, request: str, *arguments: Any) -> Any:
        return getattr(self, request)(*arguments)

    def check(self, model: Model, seconds: float) -> Run:
        """Run TLC. Later requests name the model with the configuration that this one returns."""
        deadline = time.process_time() + seconds
        self._last = Loaded(self._tlc, model)
        try:
            if model.config is not None:
                return self._run(deadline)[0]
            return self._derive_and_run(model, deadline)
        except Failure as failure:
            explained = explain.parse_error if failure.outcome == "parse error" else explain.failure
            return Run(outcome=failure.outcome, message=explained(failure.output, model), distinct_states=None)

    def outline(self, model: Model) -> Outline:
        self._tlc.reset()
        self._last = Loaded(self._tlc, model)
        found = unread_outline(model.modules[model.root])
        with suppress(Failure):
            modules = self._tlc.parse(model)
            syntax, variables = self._last.syntax, _variables(modules.getRootModule())
            found["parses"], found["variables"] = True, variables
            found["digests"], found["steering"] = syntax.digests, _steering(model, modules)
            settings = Derivation(self._tlc, model, syntax).config if model.config is None else self._last.config
            for name in syntax.with_conjuncts(settings.invariants):
                uses = {name, *(used for definition in syntax.reach([name]) for used in definition.uses)}
                found["invariants"][name] = sorted(uses)
        return found

    def kills_invariant_mutant(self, model: Model, invariants: list[str], max_steps: int) -> bool:
        """The published test: whether a reachable state violates a mutant of an invariant."""
        loaded = self._loaded(model)
        for mutant in of_invariants(loaded.syntax, invariants)[:MAX_INVARIANT_MUTANTS]:
            with suppress(Failure):
                judge = Judge(loaded.mutate(mutant))
                if any(state is not None and judge.rejects(state) for _, _, state in Search(loaded.tool, max_steps)):
                    return True
        return False

    def mutants(self, model: Model, limit: int) -> list[dict[str, Any]]:
        """Descriptions of the first mutants of the behaviour."""
        chosen = self._loaded(model).mutants[:limit]
        return [
            mutant.describe() | ({} if mutant.module == model.root else {"module": mutant.module}) for mutant in chosen
        ]

    def try_mutant(self, model: Model, index: int, max_steps: int, seconds: float, only: str | None) -> str:
        """Whether a mutant reaches a state that violates the unchanged invariants, or the one named."""
        loaded = self._loaded(model)
        judge = Judge(loaded.tool, only)
        try:
            search = Search(loaded.mutate(loaded.mutants[index]), max_steps, time.process_time() + seconds)
            if any(state is not None and judge.rejects(state) for _, _, state in search):
                return "killed"
        except Failure as failure:
            return "invalid" if failure.outcome == "parse error" else "survived"
        except OutOfTime:
            return "timeout"
        return "survived" if search.complete or search.failed else "cut"

    def bad_states(self, model: Model, index: int, max_steps: int, seconds: float) -> list[State]:
        """The first states of a mutant that the invariants reject."""
        loaded, found = self._loaded(model), []
        judge = Judge(loaded.tool)
        with suppress(Failure, OutOfTime):
            for _, _, state in Search(loaded.mutate(loaded.mutants[index]), max_steps, time.process_time() + seconds):
                if state is not None and judge.rejects(state):
                    found.append(loaded.reader.plain(state))
                    if len(found) == BAD_STATES_PER_MUTANT:
                        break
        return found

    def first_accepted(self, model: Model, states: list[State]) -> str | None:
        loaded = self._loaded(model)
        judge = Judge(loaded.tool)
        return next((loaded.reader.show(s) for s in map(loaded.reader.rebuild, states) if judge.accepts(s)), None)

    def graph(self, model: Model, max_steps: int, max_states: float = float("inf")) -> Graph:
        loaded = self._loaded(model)
        return _graph(Search(loaded.tool, max_steps, max_states=max_states, exact=True), loaded.reader.show)

    def signatures(self, model: Model, run: Run) -> list[str]:
        """What stays the same when a behaviour is renamed."""
        loaded = self._loaded(model)
        of_syntax = signature.of_syntax(loaded.syntax, loaded.config)
        if run["steps"] > signature.MAX_STEPS:
            return [digest(run["distinct_states"], run["steps"]), of_syntax]
        return [signature.of_states(_graph(Search(loaded.tool, run["steps"] * 2), loaded.reader.texts)), of_syntax]

    def _loaded(self, model: Model) -> Loaded:
        if model != self._last.model:
            self._last = Loaded(self._tlc, model)
        return self._last

    def _derive_and_run(self, model: Model, deadline: float) -> Run:
        self._tlc.reset()
        self._tlc.parse(model)  # So that tree-sitter reads only what SANY accepts.
        syntax = self._last.syntax
        derivation = Derivation(self._tlc, model, syntax)
        if not derivation.config.behaviour:
            return Run(outcome="error", message=NO_BEHAVIOUR, distinct_states=None, config=str(derivation.config))
        for _ in range(MAX_RUNS):
            derivation.find_booleans()
            self._last = Loaded(self._tlc, replace(model, config=str(derivation.config)))
            self._last.syntax = syntax
            run, output = self._run(deadline)
            if run["outcome"] == "success" or not derivation.revise(run["outcome"], output, self._last.tool):
                break
        if run["outcome"] != "success" and (values := self._last.config.constants):
            run["message"] += "\nConstants: " + explain.shorten(", ".join(f"{k} {v}" for k, v in values.items()))
        return run

    def _run(self, deadline: float) -> tuple[Run, str]:
        model, tool = self._last.model, self._last.tool
        result = self._tlc.check(tool, config.for_any_tlc(model.config or "")[1], deadline)
        run = Run(outcome=result.outcome, message="", distinct_states=result.distinct_states, config=model.config or "")
        if result.steps > LARGE_RUN:
            self._tlc.collect_garbage()
        if result.outcome != "success":
            run["message"] = explain.failure(result.output, model)
            return run, result.output
        run["steps"] = result.steps
        run["variables"] = _variables(root_module(tool))
        run["invariants"] = list(tool.getInvNames())
        run["steering"] = _steering(model, tool.getSpecProcessor().getModuleTbl())
        steps = Search(tool, result.steps * 2) if result.distinct_states > 1 else ()
        run["moves"] = any(before not in (None, after) for before, after, _ in steps)
        return run, result.output


def _variables(module: Any) -> list[str]:
    return sorted(str(node.getName()) for node in module.getVariableDecls())


def _steering(model: Model, modules: Any) -> list[str]:
    """From SANY's own tokens, so that no trick with comments can hide one."""
    suspects = [name for name, text in model.modules.items() if STEERING.search(text)]
    found = (modules.getModuleNode(java("util.UniqueString").uniqueStringOf(name)) for name in suspects)
    nodes = [module.getTreeNode() for module in found if module is not None]
    for node in nodes:
        nodes += node.heirs() or ()
    return sorted({image for node in nodes if STEERING.fullmatch(image := str(node.getImage()))})


def _graph(search: Search, read: Callable[[Any], Any]) -> Graph:
    states = []
    following: dict[int | None, set[int]] = {}
    for before, after, state in search:
        if state is not None:
            states.append(read(state))
        if before != after:
            following.setdefault(before, set()).add(after)
    steps = [sorted(following.get(number, ())) for number in range(search.expanded)]
    return Graph(states=states, initial=sorted(following.get(None, ())), steps=steps)
