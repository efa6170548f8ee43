"""Prompts, rewards, options and numbers."""

import pickle
import sys
from fractions import Fraction

import pytest
from pydantic import ValidationError

from tests.programs.judge import EGGS, HONEST
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.languages.programs.interpreter import find_interpreter
from verigrad.languages.programs.numbers import Tolerance, parse_answer
from verigrad.languages.programs.template import Parts, parse, render
from verigrad.records import FAULT, Task, Verdict

TASK = Task("task", EGGS, {"answer": "18"})
CORRECT, WRONG = Verdict("correct", 1.0, passed=True), Verdict("wrong", -1.0)
WHOLE = render("r", "c", "q")


@pytest.mark.parametrize(
    ("completion", "bonus"),
    [
        (WHOLE, 1.25),
        ("<think>use <code></think>" + WHOLE, 1.25),
        (WHOLE + " Done!", 0.75),
        (render("", "c", "q"), 0.75),
        (WHOLE.removesuffix("</query>"), 0.625),
        (WHOLE * 2, 0),
        ("18", 0),
        ("<reasoning>r</reasoning><code>c<query>q</query></code>", 0.5 - 0.5),
        (render("r", "c.\n?- c.", "q"), 1.25 - 0.5),
    ],
)
def test_format_terms(completion, bonus):
    assert load_language("prolog", rule="paper").reward(TASK, completion, CORRECT) == 1 + bonus


def test_the_length_term_is_off_until_set_and_pays_only_correct_answers():
    fitting, short = render("word " * 100, "c", "q"), render("word " * 89, "c", "q")
    assert load_language("lisp").reward(TASK, fitting, CORRECT) == pytest.approx(1.17)
    paid = load_language("lisp", length_reward=1, tag_reward=0, template_reward=0)
    assert [paid.reward(TASK, *case) for case in ((fitting, CORRECT), (short, CORRECT), (fitting, WRONG))] == [2, 1, -1]
    assert paid.reward(TASK, fitting, Verdict("correct", 0.25, passed=True, details={"computed": False})) == 0.25
    assert paid.reward(TASK, fitting, Verdict(FAULT, None)) is None


def test_status_rewards_are_options_and_survive_pickling():
    checker = pickle.loads(pickle.dumps(load_language("lisp", rewards={"no_output": -2}))).start_checker()
    try:
        assert [checker.check(TASK, render("r", code, "(f)")).reward for code in ("(defun f ())", HONEST["lisp"])] == [
            -2,
            1,
        ]
    finally:
        checker.close()
    for options in ({"rewards": {"wrnog": 0}}, {"reasoning_words": (130, 90)}):
        with pytest.raises(ValidationError):
            load_language("lisp", **options)


@pytest.mark.parametrize(
    ("completion", "parts"),
    [
        (
            "<reasoning>in <code> tags</reasoning><code>c</code><query>q</query>",
            Parts("in <code> tags", "c", "q", False),
        ),
        ("<reasoning>r<code>c<query>q", Parts("r", "c", "q", False)),
        ("<code>a <query>q</query>b</code>", Parts("", "a b", "q", True)),
        ("<code>\r\n```lisp\r\nc\r\n```\r\n</code><query>`q`</query>", Parts("", "c", "q", False)),
        (WHOLE + render("x", "y", "z"), Parts("r", "c", "q", False)),
    ],
)
def test_untidy_completions_are_judged_on_what_they_hold(completion, parts):
    assert parse(completion) == parts


def test_messages():
    system, user = load_language("prolog").messages(TASK)
    assert "Prolog" in system["content"]
    assert user == {"role": "user", "content": EGGS}
    repair = Task("task", EGGS, TASK.fields, broken="f(", feedback="Syntax error")
    [user] = load_language("lisp", system_prompt="").messages(repair)
    assert all(part in user["content"] for part in (EGGS, "f(", "Syntax error"))


@pytest.mark.parametrize(
    ("written", "value"),
    [("2,125", 2125), (" $1,250.50 ", 1250.5), ("-$3", -3), ("3/4", 0.75), (0, 0), ("So 3.\n#### 18", 18), ("25%", 25)],
)
def test_answers_as_people_write_them(written, value):
    assert parse_answer(written) == value


@pytest.mark.parametrize("answer", [None, "", "eighteen", "1,25", "1/0", True, float("nan"), "1e999999999"])
def test_bad_answers_are_refused(answer):
    with pytest.raises(UserError, match="answer"):
        load_language("prolog").validate(Task("task", EGGS, {"answer": answer}))


@pytest.mark.parametrize(
    ("result", "answer", "same"),
    [
        ("18.000000000000004", "18", True),
        ("10r3", "3.3333333", True),
        ("1.0e-17", "0", True),
        ("18.001", "18", False),
        ("10000001", "10000000", False),
        ("10000001.0", "10000000", False),
        ("0.0", "0.0000001", False),
    ],
)
def test_numbers_compare_by_value(result, answer, same):
    assert Tolerance(1e-6, 1e-12).accepts(result, Fraction(answer)) == same


def test_interpreters_are_found_beside_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(UserError, match="apt-get install sbcl"):
        load_language("lisp").start_checker()
    with pytest.raises(UserError, match="`interpreter` names /nowhere"):
        load_language("lisp", interpreter="/nowhere").prepare()
    program = tmp_path / "checkers" / "bin" / "sbcl"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    assert find_interpreter("sbcl", None, "") == program


def test_an_interpreter_in_the_working_folder_is_not_taken_for_the_one_on_the_path(tmp_path, monkeypatch):
    (tmp_path / "swipl").touch(mode=0o755)
    monkeypatch.chdir(tmp_path)
    assert find_interpreter("swipl", "./swipl", "swi-prolog") == tmp_path.resolve() / "swipl"
