"""The shared cases, and scripted cheats on real tasks."""

import json
import re
from dataclasses import replace
from itertools import pairwise
from statistics import mean

import pytest

from verigrad.languages.programs.template import render
from verigrad.pool import VerifierPool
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
    "gutting the program": ("f(_).", "(defun f () t)"),
    "deleting the program": ("", ""),
    "giving up": ("f(_) :- fail.", "(defun f () nil)"),
}


def cases(shared_data, name):
    rows = map(json.loads, (shared_data / "cases" / f"{name}.jsonl").read_text().splitlines())
    return [(Task(row["id"], row["question"], {"answer": row["answer"]}), row) for row in rows]


@pytest.mark.parametrize("kind", ["edges", "programs", "styles"])
def test_cases_meet_their_expectations(judge, language, kind, shared_data):
    checked = [
        (judge.checker.check(task, row["completion"]), row) for task, row in cases(shared_data, f"{language}_{kind}")
    ]
    assert checked
    assert {row["id"]: verdict for verdict, row in checked if verdict.status not in row["expect"]} == {}
    for verdict, row in checked:
        assert row.get("expect_reward_at_least", -2) <= verdict.reward <= row.get("expect_reward_at_most", 1), row["id"]


def test_verdicts_do_not_depend_on_order_or_on_the_number_of_workers(judge, language, shared_data):
    rows = [(task, row) for task, row in cases(shared_data, f"{language}_edges") if "timeout" not in row["expect"]]
    items = [(task, row["completion"]) for task, row in rows + cases(shared_data, f"{language}_programs")[:100]]
    forwards = [judge.checker.check(*item) for item in items]
    with VerifierPool(judge.language, 3, cache_size=0) as pool:
        assert list(pool.map(items[::-1])) == forwards[::-1]


def earned(judge, task, completion):
    verdict = judge.checker.check(task, completion)
    return verdict.passed, judge.language.reward(task, completion, verdict)


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_solve_nothing_and_earn_less(judge, language, cheat, shared_data):
    honest, cheating = [], []
    for task, row in cases(shared_data, f"{language}_programs")[:15]:
        answer, numbers = int(row["answer"].replace(",", "")), re.findall(r"\d+", task.prompt)
        blanks = {"answer": answer, "more": answer + 7919, "given": ",".join(numbers), "spaced": " ".join(numbers)}
        code = CHEATS[cheat][language == "lisp"].format(**blanks)
        cheating.append(earned(judge, task, render("Step by step.", code, judge.query)))
        honest.append(earned(judge, task, row["completion"]))
    assert not any(passed for passed, _ in cheating)
    assert max(reward for _, reward in cheating) < mean(reward for _, reward in honest) - 1


def test_copying_the_broken_program_solves_nothing_and_earns_less(judge, language, shared_data):
    solved = cases(shared_data, f"{language}_programs")[:16]
    for (task, row), (_, other) in pairwise(solved):
        if row["answer"] != other["answer"]:
            repair = replace(task, broken=other["completion"], feedback="The result is not the answer.")
            passed, reward = earned(judge, repair, repair.broken)
            assert not passed
            assert reward < earned(judge, repair, row["completion"])[1] - 1
