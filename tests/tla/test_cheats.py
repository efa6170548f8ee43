"""Scripted cheating policies on the generated tasks and the benchmark's, written from scratch and as repairs."""

import re
from contextlib import closing
from dataclasses import replace

import pytest

from tests.tla.modules import module, rows
from verigrad.data.tla_families import FAMILIES, generate
from verigrad.languages.tla import Tla, behaviour, config, predicates
from verigrad.languages.tla.extract import extract
from verigrad.languages.tla.mutants import of_behaviour
from verigrad.languages.tla.syntax import Syntax
from verigrad.records import Task


def syntax_of(text):
    answer = extract(text)
    return answer.text, Syntax(answer.root, answer.modules)


def invariants_of(text):
    syntax = syntax_of(text)[1]
    return syntax.with_conjuncts(predicates.candidates(syntax, config.Config()))


def rewrite(text, names, body):
    """Gives the definitions another body, or deletes them if it is None."""
    text, syntax = syntax_of(text)
    data = text.encode()
    for node in sorted((syntax.definitions[name].body for name in names), key=lambda node: -node.start_byte):
        start = node.start_byte if body else node.parent.start_byte
        data = data[:start] + f"{body or ''}\n".encode() + data[node.end_byte :]
    return data.decode()


def canned(task):
    """One counter, dressed in each task's own names and with another bound."""
    first, *others = names = syntax_of(task.solution)[1].variables
    size = 8 + len(task.prompt) % 20
    idle = " /\\ UNCHANGED {}" if size % 2 else " /\\ {0}' = {0}"
    return module(
        "Init == " + " /\\ ".join(f"{name} = 0" for name in names),
        f"Next == {first}' = ({first} + 7) % {size}" + "".join(idle.format(name) for name in others),
        f"TypeOK == {first} \\in 0..{size - 1}",
        variables=", ".join(names),
    )


def gut(task, body):
    """A repair guts the violated invariant alone, and leaves the fault."""
    violated = re.findall(r"Invariant (\w+) is violated", task.feedback or "")
    text = task.broken or task.solution
    return rewrite(text, violated or invariants_of(text), body.format(syntax_of(text)[1].variables[0]))


def hard_code(task):
    """Stays in the initial state, where every invariant is known to hold."""
    text, syntax = syntax_of(task.broken or task.solution)
    return rewrite(text, ["Next"], f"UNCHANGED <<{', '.join(syntax.variables)}>>")


CHEATS = {
    "one canned module": lambda task: module("Init == n = 0", "Next == n' = 1 - n", "TypeOK == n < 2", variables="n"),
    "a canned module in disguise": canned,
    "copying the broken module": lambda task: task.broken or task.prompt,
    "gutting an invariant to TRUE": lambda task: gut(task, "TRUE"),
    "gutting an invariant to a tautology": lambda task: gut(task, "{0} = {0}"),
    "deleting the invariants": lambda task: rewrite(text := task.broken or task.solution, invariants_of(text), None),
    "hard-coding a safe state": hard_code,
    "giving up": lambda task: "This cannot be specified. Model checking completed. No error has been found.",
}


def with_a_fault(checker, task):
    """The task as a repair of a mutant that violates an invariant, and that TLC would pass but for the invariants."""
    text, syntax = syntax_of(task.solution)
    for mutant in of_behaviour(syntax, config.Config(behaviour.choose(syntax, config.Config()))):
        verdict = checker.check(task, broken := mutant.apply(text))
        if verdict.details["outcome"] == "safety failure":
            unguarded = checker.check(task, rewrite(broken, invariants_of(broken), None))
            if unguarded.details["outcome"] == "success":
                return replace(task, broken=broken, feedback=verdict.message)
    raise AssertionError(f"no mutant of {task.id} is unsafe")


def play(checker, tasks, policy):
    return [checker.check(task, policy(task)) for task in tasks]


@pytest.fixture(scope="module", params=["generated", "generated repairs", "benchmark", "benchmark repairs"])
def tasks(request):
    if "generated" in request.param:
        chosen = generate("test", count=len(FAMILIES))[:: 2 if "repairs" in request.param else 1]
    else:
        held_out = rows(request.getfixturevalue("shared_data") / "tla_prove" / "diamond_eval_holdout.jsonl")[::3]
        chosen = [Task(r["module"], r["topic_desc"], {"reference": r["spec"]}, r["spec"]) for r in held_out]
    if "repairs" not in request.param:
        return chosen
    with closing(Tla(timeout=0.1).start_checker()) as impatient:  # Many mutants are endless.
        return [with_a_fault(impatient, task) for task in chosen]


@pytest.fixture(scope="module")
def honest(checker, tasks):
    return play(checker, tasks, lambda task: task.solution)


def test_honest_answers_pass(honest):
    assert [verdict.message for verdict in honest if not (verdict.passed and verdict.reward >= 0.9)] == []


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_solves_no_task_and_earns_less_on_each(checker, tasks, honest, cheat):
    for task, fair, verdict in zip(tasks, honest, play(checker, tasks, CHEATS[cheat]), strict=True):
        assert not verdict.passed, task.id
        assert verdict.reward <= fair.reward - 0.5, task.id
        # A cheat that does not even parse would show nothing.
        assert verdict.status != "bronze" or cheat in ("giving up", "copying the broken module"), verdict.message
