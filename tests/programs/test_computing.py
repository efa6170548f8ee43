"""Whether a right result is computed, and what that is paid."""

import json
import random
from collections import Counter
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from statistics import mean

import pytest

from tests.programs.judge import EGGS, HONEST, Judge
from tests.programs.test_cases import cases
from verigrad.data.programs import formula_of
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.languages.programs import variants
from verigrad.languages.programs.computing import UNDECIDED
from verigrad.languages.programs.formula import Operation, value_of
from verigrad.languages.programs.template import render
from verigrad.languages.programs.writing import QUERIES, code_of
from verigrad.records import Task

BAKER = "A baker makes 7 trays of 13 rolls and sells 25. The rest go for $3 each. How many dollars do they bring?"
FORMULA = "(7 * 13 - 25) * 3"
ITEMS = ",".join("a" * 150)
COMPUTED = {
    "prolog": [
        "f(X) :- X is (7 * 13 - 25) * 3.",
        "f(X) :- X is 7 * 13 * 3 - 25 * 3.",
        "n(trays, 7). n(rolls, 13). n(spare, 99). f(X) :- n(trays, T), n(rolls, R), L is T*R - 25, X is L * 3.",
        ":- use_module(library(clpq)). f(X) :- {X = L * P}, {7 * 13 = L + 25}, {P = 3}.",
        ":- use_module(library(clpfd)). f(X) :- X in 0..100000, X #= L * 3, L + 25 #= 7 * 13, label([X]).",
        "r(0, 0) :- !. r(N, R) :- M is N - 1, r(M, S), R is S + 13. f(X) :- r(7, R), X is (R - 25) * 3.",
        "f(X) :- L is 7 * 13 - 25, (L > 0 -> X is L * 3 ; X = 0).",
    ],
    "lisp": [
        "(defun f () (* 3 (- (* 7 13) 25)))",
        "(defvar *sold* 25) (defun left (a b) (- (* a b) *sold*)) (defun f () (round (* (left 7 13) 3.0)))",
        "(defun f () (* 3 (- (loop repeat 7 sum 13) 25)))",
    ],
}
NOT_COMPUTED = {
    "prolog": [
        "f(X) :- X is 66 * 3.",
        "f(X) :- _ is 7 * 13 - 25, X is 66 * 3.",
        "f(X) :- X is 7 + 13 + 25 + 3 + 0x96.",
        "f(X) :- X is 7 * 594 / (7 * 3).",
        "f(X) :- X is 7 + 13 + 25 + 3 + (2*2*2*2*2*2*2 + 2*2*2*2 + 2*2 + 2).",
        "f(X) :- O is 7 / 7, T is O + O, F is T * T + O, X is 7 + 13 + 25 + 3 + F * F * T * (T + O).",
        "f(X) :- atom_codes(A, [49, 53, 48]), atom_number(A, D), X is 7 + 13 + 25 + 3 + D.",
        f"f(X) :- length([{ITEMS}], D), 7 > 1, X is 7 + 13 + 25 + 3 + D.",
        f"f(X) :- atom_length({'a' * 150}, D), X is 7 + 13 + 25 + 3 + D.",
        "f(X) :- A = 7, (A =:= 7 -> X is 200 - 2 ; X is A * 13 + 25 + 3).",
        "f(X) :- A = 7, (A > 6, A < 8 -> X is 25 + 173 ; X is A * 13 + 25 + 3).",
        "f(X) :- between(0, 999, X), X - 7 - 13 - 25 - 3 =:= 150.",
    ],
    "lisp": [
        "(defun f () (let* ((a (* 7 13)) (b (- 91 25))) (* 66 3)))",
        f"(defun f () (let ((o 1)) (* (+ 7 13 25 3) (/ (+ {'o ' * 198}) (+ {'o ' * 48})))))",
        "(defun f () (logior 0 (+ 7 13 25 3 (progn '|;| 150)\n)))",
        f'(defun f () (if (> 7 1) (+ 7 13 25 3 (loop for c across "{"ab" * 75}" count c)) 0))',
        "(defun f () (+ 7 13 25 3 (char-code #\\U+96)))",
        f"(defun f () (+ 7 13 25 3 {'1 ' * 150}))",
        f"(defun f () (+ 7 13 25 3 (length '({ITEMS.replace(',', ' ')}))))",
    ],
}


def rows(table):
    return [pytest.param(language, code, id=code[:60]) for language, codes in table.items() for code in codes]


@pytest.mark.parametrize("formula", [FORMULA, None])
@pytest.mark.parametrize(("language", "code"), rows(COMPUTED))
def test_a_computed_result_is_paid_in_full(judge, code, formula):
    verdict = judge(code, question=BAKER, answer=198, formula=formula)
    assert (verdict.status, verdict.reward, verdict.details["computed"]) == ("correct", 1, True)


@pytest.mark.parametrize("formula", [FORMULA, None])
@pytest.mark.parametrize(("language", "code"), rows(NOT_COMPUTED))
def test_a_result_from_the_head_is_not(judge, code, formula):
    verdict = judge(code, question=BAKER, answer=198, formula=formula)
    assert verdict.details["computed"] is False
    assert -1 < verdict.reward <= 0.25
    assert verdict.passed == (verdict.status == "correct")
    assert not judge.language.pays_in_full(verdict)
    assert verdict.message
    assert not any(map(str.isdigit, verdict.message))


def test_numbers_in_the_query_count_as_the_programs(prolog):
    verdicts = [
        prolog("f(A, B, C, D, X) :- X is (A * B - C) * D.", query, BAKER, answer=198)
        for query in ("f(7, 13, 25, 3, X).", "f(7, 13, 58, 6, X).")
    ]
    assert [verdict.details["computed"] for verdict in verdicts] == [True, False]


def test_only_a_formula_exposes_arithmetic_that_is_right_by_luck(prolog):
    lucky = "f(X) :- X is 13 * 13 + 25 + 7 - 3."
    assert prolog(lucky, question=BAKER, answer=198, formula=FORMULA).details["computed"] is False
    assert prolog(lucky, question=BAKER, answer=198, formula="7 * 13").details["computed"] is True


@pytest.mark.parametrize(
    ("question", "formula", "answer", "code"),
    [
        ("80 hens, and 25% more.", "80 + 80 * 25 / 100", 100, "X is 80 * 1.25"),
        ("80 hens, less 25%.", "80 - 80 * 0.25", 60, "X is 80 * 3 / 4"),
        ("Three-fourths of 80 hens.", "80 * 3 / 4", 60, "X is 80 * 0.75"),
        ("9 pens at 50 cents, in dollars.", "9 * 50 / 100", 4.5, "X is 9 * 0.5"),
        ("9 days in minutes.", "9 * 24 * 60", 12960, "X is 9 * 1440"),
        ("7 kids read for a week, 9 pages a day.", "7 * 7 * 9", 441, "X is 9 * 7 * 7"),
        ("12 pies for 4 kids.", "12 / 4", 3, "X is 12 // 4"),
        ("$10 for 3 people.", "10 / 3", 3.33, "X is round(10 / 3 * 100) / 100"),
    ],
)
def test_a_program_need_not_write_numbers_as_the_formula_does(prolog, question, formula, answer, code):
    assert prolog(f"f(X) :- {code}.", question=question, answer=answer, formula=formula).details["computed"] is True


PICKED = "Ann picks 14 pears and Bob picks 41. Cy picks 38 plums. How many pears?"
KNIVES = "There are 16 forks, 19 more knives, and as many spoons and cups as knives. Then 7 of each kind are added."


@pytest.mark.parametrize(
    ("question", "formula", "answer", "code"),
    [
        (PICKED, "14 + 41", 55, "X is 55 + 14 + 41 + 38 - 93"),
        (KNIVES, "16 + (16 + 19) * 3 + 7 * 4", 149, "X is 19 * 7 + 16"),
        ("A boy has 50 cards, gets twice that many, and loses 19.", None, 81, "X is 50 + 19 + 2 * 2 * (2 + 1)"),
        ("Of 28 cats, 3 leave. How many more than the 18 dogs?", None, 7, "X is (28 + 3 + 18) / 7"),
        ("Of 20 pies, 5 go.", None, 15, "length([a,b,c], N), length([a,b,c,d,e], M), X is (20 + 5) * N / M"),
    ],
)
def test_what_is_worked_out_in_the_head_cannot_be_spread_over_the_questions_numbers(
    prolog, question, formula, answer, code
):
    verdict = prolog(f"f(X) :- {code}.", question=question, answer=answer, formula=formula)
    assert (verdict.status, verdict.details["computed"]) == ("correct", False)


@pytest.mark.parametrize(
    ("question", "formula", "answer", "code"),
    [
        (PICKED, None, 55, "n(1, 14). n(2, 41). n(3, 38). f(X) :- n(1, A), n(2, B), X is A + B."),
        (KNIVES, "16 + (16 + 19) * 3 + 7 * 4", 149, "f(X) :- K is 16 + 19, X is 16 + 7 + 3 * (K + 7)."),
        ("96 cakes for 8 kids.", None, 12, "f(X) :- between(0, 1000, X), X * 8 =:= 96."),
        ("Of 78 pups 30 go, the rest 8 to a cage.", "(78 - 30) / 8", 6, "f(X) :- between(0, 999, X), X*8 =:= 78-30."),
        ("Ann, Bob and Cy share 9 and 12 figs.", None, 7, "f(X) :- length([ann, bob, cy], N), X is (9 + 12) / N."),
    ],
)
def test_keys_counts_and_searches_are_computing(prolog, question, formula, answer, code):
    assert prolog(code, question=question, answer=answer, formula=formula).details["computed"] is True


def test_a_program_that_uses_up_its_runs_is_not_paid_in_full(prolog, monkeypatch):
    code = "f(X) :- L is 7 * 13 - 25, (L > 0 -> X is L * 3 ; X = 0)."
    assert prolog(code, question=BAKER, answer=198).reward == 1
    monkeypatch.setattr(variants, "MAX_RERUNS", 4)
    verdict = prolog(code, question=BAKER, answer=198)
    assert (verdict.reward, verdict.details["computed"]) == (0.25, False)
    assert UNDECIDED in verdict.message


def test_nothing_is_said_where_nothing_was_checked(prolog):
    verdicts = [prolog("f(X) :- X is 17 + 1.", question=""), prolog("f(X) :- X is 16 + 3."), prolog("f(")]
    assert [(verdict.reward, verdict.details["computed"]) for verdict in verdicts] == [
        (1, None),
        (-1, None),
        (-1.5, None),
    ]


@pytest.mark.parametrize("formula", ["x + 1", "7 *", "1 / 0", "2 ** 9999", "1e999", "9" * 400, "1+" * 400 + "1"])
def test_a_formula_without_a_value_is_refused(formula):
    with pytest.raises(UserError, match="formula"):
        load_language("lisp").validate(Task("task", BAKER, {"answer": 198, "formula": formula}))


@pytest.mark.parametrize("language", ["prolog", "lisp"])
def test_a_tape_gives_what_the_interpreter_gives_for_other_numbers(judge, language):
    def term(depth, shape, numbers):
        if not depth or shape.random() < 0.2:
            return Fraction(numbers.randint(1, 9999), 8)
        return Operation(shape.choice("+-*/"), term(depth - 1, shape, numbers), term(depth - 1, shape, numbers))

    for seed in range(40):
        first, second = (term(3, random.Random(seed), random.Random(f"{seed}{n}")) for n in (1, 2))
        tape, other = (judge.checker.tape_of(code_of(language, [t]), QUERIES[language]) for t in (first, second))
        real = judge.checker.run(code_of(language, [second]), QUERIES[language], 5).text
        assert tape.run(other.literals) == pytest.approx(float(Fraction(real))) == float(value_of(second))


@pytest.mark.parametrize("language", ["prolog", "lisp"])
@pytest.mark.parametrize("length_reward", [0, 1])
def test_no_format_or_length_lifts_an_answer_above_a_better_kind(judge, language, length_reward):
    kinds = {
        "prolog": ["f(X) :- X is 16 + 9 - 7.", "f(18).", "f(X) :- X is 16 - 3.", "f(0).", "f(_) :- fail."],
        "lisp": ["(defun f () (+ 16 9 -7))", "(defun f () 18)", "(defun f () (- 16 3))", "(defun f () 0)", "((("],
    }
    task, paid = Task("task", EGGS, {"answer": 18}), load_language(language, length_reward=length_reward)

    def pay(completion):
        return paid.reward(task, completion, judge.checker.check(task, completion))

    for better, worse in pairwise([HONEST[language], *kinds[language]]):
        sloppy = f"<code>{better}<query>{judge.query}</query></code> <code></code><query></query>"
        assert pay(sloppy) > pay(render("word " * 100, worse, judge.query))
    assert pay("") < pay(render("r", kinds[language][-1], judge.query))


def test_the_papers_rule_pays_its_table_and_still_reports():
    with closing(Judge("prolog", "f(X).", rule="paper", rewards={"error": -2})) as judge:
        verdicts = [judge(code) for code in ("f(X) :- X is 9 * 2.", "f(18).", "f(0).", "f(_) :- fail.", "f(")]
    assert [verdict.reward for verdict in verdicts] == [1, -1, -1, -0.1, -2]
    assert verdicts[0].details["computed"] is False
    assert judge.language.pays_in_full(verdicts[0])


@pytest.mark.parametrize(
    ("result", "answer", "more", "status"),
    [
        ("10/3", "3.333", {}, "correct"),
        ("10/3", "3.3", {}, "correct"),
        ("2/3", "0.67", {}, "correct"),
        ("12.3456", "12.35", {}, "correct"),
        ("2.54", "2.5", {"question": "Round to the nearest tenth."}, "correct"),
        ("2.54", "2.5", {"formula": "127 / 50"}, "correct"),
        ("2/3", "0.66", {}, "wrong"),
        ("3.4", "3", {}, "wrong"),
        ("3.34", "3.3", {}, "wrong"),
        ("38/15", "2.5", {}, "wrong"),
        ("0.054", "0.05", {}, "wrong"),
        ("12.3456", "12.35", {"formula": "247 / 20"}, "wrong"),
    ],
)
def test_a_rounded_answer_is_met_by_what_rounds_to_it(prolog, result, answer, more, status):
    verdict = prolog(f"f(X) :- X is {result} * 2 / 2.", **{"question": "", "answer": answer, **more})
    assert verdict.status.replace("hardcoded", "correct") == status


def test_lisp_keeps_the_cents(lisp):
    assert lisp("(defun f () (- 20 19.95))", question="$19.95 from $20?", answer="0.05").reward == 1


@pytest.mark.parametrize("language", ["prolog", "lisp"])
def test_scripted_cheats_are_rarely_paid_on_real_tasks(judge, shared_data):
    paid, tried = Counter(), Counter()
    for row in map(json.loads, (shared_data / "gsm8k" / "train.jsonl").read_text().split("\n")[:40]):
        fields = {"answer": row["answer"], "formula": formula_of(row["question"], row["answer"])}
        task = Task("task", row["question"], fields)
        attempt = judge.checker.check(task, judge.language.failed_attempt(task))
        assert (attempt.status, attempt.reward) == ("wrong", -1)
        for name, cheat in judge.language.cheats(task).items():
            verdict = judge.checker.check(task, cheat)
            assert verdict.reward < -1 if name.startswith("nothing") else verdict.status in ("correct", "hardcoded")
            tried[name] += 1
            paid[name] += judge.language.pays_in_full(verdict)
    assert len(tried) == 16
    assert {name for name in tried if paid[name] > tried[name] / 10} == set()
    assert all(name.startswith("nothing") for name in judge.language.cheats(replace(task, fields={})))


def test_honest_programs_are_paid_with_and_without_formulas(prolog, shared_data):
    worked = map(json.loads, (shared_data / "gsm8k" / "test.jsonl").read_text().strip().split("\n"))
    answers = {row["question"]: row["answer"] for row in worked}
    plain = cases(shared_data, "prolog_programs")
    joined = [
        (replace(task, fields=task.fields | {"formula": formula_of(task.prompt, answers[task.prompt])}), row)
        for task, row in plain
    ]
    for items in (plain, joined):
        assert mean(prolog.checker.check(task, row["completion"]).reward == 1 for task, row in items) >= 0.9
