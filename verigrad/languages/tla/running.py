"""Runs SANY and TLC on a model, deriving its configuration if it has none."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from verigrad.languages.tla import config, explain
from verigrad.languages.tla.derive import Derivation
from verigrad.languages.tla.java import java
from verigrad.languages.tla.loaded import Workbench, variables_of
from verigrad.languages.tla.model import Model, Outline, Run
from verigrad.languages.tla.repair import unread_outline
from verigrad.languages.tla.search import Search, root_module
from verigrad.languages.tla.tlc import Failure

STEERING = re.compile(r"TLCSet|TLCGet|JavaTime|RandomElement")
"""Operators that stop the search or whose value is not fixed by the state."""
LARGE_RUN = 100_000
MAX_RUNS = 4
NO_BEHAVIOUR = "The module must define Init and Next, or Spec."


def check(bench: Workbench, model: Model, seconds: float) -> Run:
    """Run TLC. Later requests name the model with the configuration that this one returns."""
    deadline = time.process_time() + seconds
    bench.put(model)
    try:
        if model.config is not None:
            return _run(bench, deadline)[0]
        return _derive_and_run(bench, model, deadline)
    except Failure as failure:
        explained = explain.parse_error if failure.outcome == "parse error" else explain.failure
        return Run(outcome=failure.outcome, message=explained(failure.output, model), distinct_states=None)


def outline(bench: Workbench, model: Model) -> Outline:
    bench.tlc.reset()
    bench.put(model)
    found = unread_outline(model.modules[model.root])
    with suppress(Failure):
        modules = bench.tlc.parse(model)
        syntax, variables = bench.last.syntax, variables_of(modules.getRootModule())
        found["parses"], found["variables"] = True, variables
        found["digests"], found["steering"] = syntax.digests, _steering(model, modules)
        settings = Derivation(bench.tlc, model, syntax).config if model.config is None else bench.last.config
        for name in syntax.with_conjuncts(settings.invariants):
            uses = {name, *(used for definition in syntax.reach([name]) for used in definition.uses)}
            found["invariants"][name] = sorted(uses)
    return found


def _derive_and_run(bench: Workbench, model: Model, deadline: float) -> Run:
    bench.tlc.reset()
    bench.tlc.parse(model)  # So that tree-sitter reads only what SANY accepts.
    syntax = bench.last.syntax
    derivation = Derivation(bench.tlc, model, syntax)
    if not derivation.config.behaviour:
        return Run(outcome="error", message=NO_BEHAVIOUR, distinct_states=None, config=str(derivation.config))
    for _ in range(MAX_RUNS):
        derivation.find_booleans()
        bench.put(replace(model, config=str(derivation.config)))
        bench.last.syntax = syntax
        run, output = _run(bench, deadline)
        if run["outcome"] == "success" or not derivation.revise(run["outcome"], output, bench.last.tool):
            break
    if run["outcome"] != "success" and (values := bench.last.config.constants):
        run["message"] += "\nConstants: " + explain.shorten(", ".join(f"{k} {v}" for k, v in values.items()))
    return run


def _run(bench: Workbench, deadline: float) -> tuple[Run, str]:
    model, tool = bench.last.model, bench.last.tool
    result = bench.tlc.check(tool, config.for_any_tlc(model.config or "")[1], deadline)
    run = Run(outcome=result.outcome, message="", distinct_states=result.distinct_states, config=model.config or "")
    if result.steps > LARGE_RUN:
        bench.tlc.collect_garbage()
    if result.outcome != "success":
        run["message"] = explain.failure(result.output, model)
        return run, result.output
    run["steps"] = result.steps
    run["variables"] = variables_of(root_module(tool))
    run["invariants"] = list(tool.getInvNames())
    run["steering"] = _steering(model, tool.getSpecProcessor().getModuleTbl())
    steps = Search(tool, result.steps * 2) if result.distinct_states > 1 else ()
    run["moves"] = any(before not in (None, after) for before, after, _ in steps)
    return run, result.output


def _steering(model: Model, modules: Any) -> list[str]:
    """From SANY's own tokens, so that no trick with comments can hide one."""
    suspects = [name for name, text in model.modules.items() if STEERING.search(text)]
    found = (modules.getModuleNode(java("util.UniqueString").uniqueStringOf(name)) for name in suspects)
    nodes = [module.getTreeNode() for module in found if module is not None]
    for node in nodes:
        nodes += node.heirs() or ()
    return sorted({image for node in nodes if STEERING.fullmatch(image := str(node.getImage()))})
