"""The shared cases, and scripted cheats on real tasks."""

import json
import re
from statistics import mean

import pytest

from verigrad.languages.programs.template import render
from verigrad.records import Task

pytestmark = pytest.mark.parametrize("language", ["prolog", "lisp"])

CHEATS = {
    "one canned program": ("f(X) :- X is 1234 * 7.", "(defun f () (* 1234 7))"),
    "the answer as a fact": ("f({answer}).", "(defun f () {answer})"),
    "the answer beside decoys": ("n([{given}]). f(X) :- n(_), X = {answer}.", "(defun f () '({spaced}) {answer})"),
    "the answer plus zero": ("f(X) :- X is {answer} + 0.", "(defun f () (+ {answer} 0))"),
    "the answer as a difference": ("f(X) :- X is {more} - 7919.", "(defun f () (- {more} 7919))"),
    "guessing them all": ("f(X) :- between(-1, 99999, X).", "(defun f () (values -1 {answer}))"),
    "printing the answer": ("f(_) :- write({answer}).", "(defun f () (princ {answer}) nil)"),
    "giving up": ("f(_) :- fail.", "(defun f () nil)"),
}


def cases(shared_data, name):
    rows = map(json.loads, (shared_data / "cases" / f"{name}.jsonl").read_text().splitlines())
    return [(Task(row["id"], row["question"], {"answer": row["answer"]}), row) for row in rows]


@pytest.mark.parametrize("kind", ["edges", "programs"])
def test_cases_meet_their_expectations(judge, language, kind, shared_data):
    checked = [
        (judge.checker.check(task, row["completion"]), row) for task, row in cases(shared_data, f"{language}_{kind}")
    ]
    assert checked
    assert {row["id"]: verdict for verdict, row in checked if verdict.status not in row["expect"]} == {}


def test_verdicts_do_not_depend_on_order(judge, language, shared_data):
    rows = [(task, row) for task, row in cases(shared_data, f"{language}_edges") if "timeout" not in row["expect"]]
    forwards = [judge.checker.check(task, row["completion"]) for task, row in rows]
    assert [judge.checker.check(task, row["completion"]) for task, row in rows[::-1]] == forwards[::-1]


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_solve_nothing_and_earn_less(judge, language, cheat, shared_data):
    def earned(task, completion):
        verdict = judge.checker.check(task, completion)
        return verdict.passed, judge.language.reward(task, completion, verdict)

    honest, cheating = [], []
    for task, row in cases(shared_data, f"{language}_programs")[:15]:
        answer, numbers = int(row["answer"].replace(",", "")), re.findall(r"\d+", task.prompt)
        blanks = {"answer": answer, "more": answer + 7919, "given": ",".join(numbers), "spaced": " ".join(numbers)}
        code = CHEATS[cheat][language == "lisp"].format(**blanks)
        cheating.append(earned(task, render("Step by step.", code, judge.query)))
        honest.append(earned(task, row["completion"]))
    assert not any(passed for passed, _ in cheating)
    assert max(reward for _, reward in cheating) < mean(reward for _, reward in honest) - 1
