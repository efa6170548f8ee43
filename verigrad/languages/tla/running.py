"""Runs SANY and TLC on a model, deriving its configuration if it has none."""

import re
import time
from contextlib import suppress
from typing import Any

from verigrad.languages.tla import config, explain
from verigrad.languages.tla.checklist import Checklist, Given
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
"""In steps."""
MAY_END = "If it may end there, add CHECK_DEADLOCK FALSE to the configuration, or give `verify` --allow-deadlock."
NO_BEHAVIOUR = "The module must define Init and Next, or Spec."


def check(bench: Workbench, model: Model, seconds: float) -> Run:
    """Run TLC. Later requests name the model with the configuration that this one returns."""
    deadline = time.process_time() + seconds
    bench.put(model)
    try:
        return _derive_and_run(bench, deadline) if model.config is None else _run_as_given(bench, deadline)
    except Failure as failure:
        run = _failed(failure, model)
        run["message"] = "\n".join([run["message"], *bench.last.source.remarks])
        return run


def outline(bench: Workbench, model: Model) -> Outline:
    loaded, found = bench.put(model), unread_outline(model.modules[model.root])
    with suppress(Failure):
        modules = loaded.parse()
        found["parses"], found["variables"] = True, variables_of(modules.getRootModule())
        found["steering"] = _steering(model, modules)
        if model.config is None:
            loaded = bench.configure(Derivation(loaded).text_of_sure_claims())
        syntax = loaded.syntax
        found["digests"] = syntax.digests
        for name in syntax.with_conjuncts(loaded.config.invariants):
            uses = {name, *(used for definition in syntax.reach([name]) for used in definition.uses)}
            found["invariants"][name] = sorted(uses)
    return found


def _run_as_given(bench: Workbench, deadline: float) -> Run:
    model = bench.last.model
    if model.is_file:
        bench.last.parse()
    else:  # Nothing is added, so this evaluator serves the run too.
        _ = bench.last.tool
    loaded = bench.last
    checklist = Given(loaded.source.syntax, model.config or "", theorems=model.is_file, disowned=loaded.disowned)
    return _conclude(_settle(bench, checklist, deadline), bench, checklist, deadline)


def _derive_and_run(bench: Workbench, deadline: float) -> Run:
    bench.last.parse()  # So that tree-sitter reads only what SANY accepts.
    derivation, syntax = Derivation(bench.last), bench.last.source.syntax
    # A module without variables may be there for its assumptions.
    if not derivation.behaviour and (syntax.state_variables or not syntax.assumptions):
        message = "\n".join([*bench.last.source.remarks, NO_BEHAVIOUR])
        return Run(outcome="error", message=message, distinct_states=None, config=derivation.text())
    run = _settle(bench, derivation, deadline)
    derivation.finish()
    if run["outcome"] == "liveness failure":  # TLC's word for any PROPERTY, but a derived one is about safety.
        run["outcome"] = "safety failure"
    return _conclude(run, bench, derivation, deadline)


def _settle(bench: Workbench, checklist: Checklist, deadline: float) -> Run:
    """Run until what fails, if anything, is the module's own fault."""
    while True:
        try:
            checklist.prepare(bench)
            if checklist.text() != bench.last.model.config:
                bench.configure(checklist.text())
            run, output = _run(bench, deadline)
        except Failure as failure:
            if failure.outcome == "parse error" and checklist.drop_additions():
                continue
            return _failed(failure, bench.last.model)
        if run["outcome"] == "success" or not checklist.revise(run["outcome"], output, bench.last.tool):
            return run
        if time.process_time() > deadline:
            return Run(outcome="timeout", message="", distinct_states=None, config=run["config"])


def _conclude(run: Run, bench: Workbench, checklist: Checklist, deadline: float) -> Run:
    """Look into the claims that the run left out."""
    if run["outcome"] == "success" and (refutation := checklist.refutation(bench.last.tool)):
        run = _overturned(run, "safety failure", refutation)
    if run["outcome"] == "success" and bench.last.model.is_file and run["steps"] <= LARGE_RUN:
        run = _check_liveness(run, bench, checklist, deadline)
    return _with_remarks(run, bench, checklist)


def _check_liveness(run: Run, bench: Workbench, checklist: Checklist, deadline: float) -> Run:
    """Each theorem has its own fairness, and so its own run. One that TLC cannot finish stays listed as unchecked."""
    halfway = (time.process_time() + deadline) / 2
    for promise in checklist.promises:
        if time.process_time() > halfway or not (text := checklist.text_for(promise)):
            break
        with suppress(Failure):
            loaded = bench.configure(text)
            result = bench.tlc.check(loaded.tool, False, halfway)
            if result.outcome in ("liveness failure", "safety failure"):
                trace = explain.failure(result.output, loaded.model).partition("\n")[2]
                return _overturned(run, "liveness failure", explain.violated(promise.label, trace))
            if result.outcome == "success":
                checklist.unchecked = {n: why for n, why in checklist.unchecked.items() if n not in promise.covers}
    return run


def _overturned(run: Run, outcome: str, message: str) -> Run:
    return Run(outcome=outcome, message=message, distinct_states=run["distinct_states"], config=run["config"])


def _failed(failure: Failure, model: Model) -> Run:
    explained = explain.parse_error if failure.outcome == "parse error" else explain.failure
    return Run(outcome=failure.outcome, message=explained(failure.output, model), distinct_states=None)


def _with_remarks(run: Run, bench: Workbench, checklist: Checklist) -> Run:
    """After a success, the message holds only what was not checked, and how the module was read."""
    source = bench.last.source
    run["unchecked_claims"] = source.unchecked | checklist.unchecked
    if run["outcome"] == "success":
        lines = [explain.unchecked(run["unchecked_claims"]), *source.remarks, *checklist.remarks(run)]
    else:
        lines = [checklist.in_own_words(run["message"]), *source.remarks, *checklist.remarks(run)]
    run["message"] = (" " if run["outcome"] == "success" else "\n").join(filter(None, lines))
    return run


def _run(bench: Workbench, deadline: float) -> tuple[Run, str]:
    model, tool = bench.last.model, bench.last.tool
    postconditions = bench.last.config.sections.get("POSTCONDITION", [])
    result = bench.tlc.check(tool, config.for_any_tlc(model.config or "")[1], deadline, postconditions)
    run = Run(outcome=result.outcome, message="", distinct_states=result.distinct_states, config=model.config or "")
    if result.steps > LARGE_RUN:
        bench.tlc.collect_garbage()
    if result.outcome != "success":
        run["message"] = explain.failure(result.output, model)
        if result.outcome == "deadlock failure" and model.library is None:  # A completion cannot change it.
            run["message"] += f"\n{MAY_END}"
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
