"""The solutions that Verigrad supplies, run by the real interpreters."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.helpers import load, load_training
from verigrad.data import word_problems
from verigrad.data.programs import formula_of, from_formula, from_worked_solution, write_solution
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.languages.programs.formula import Operation, parse_term
from verigrad.languages.programs.template import follows_template, parse, render
from verigrad.pool import VerifierPool

TERMS = st.recursive(
    st.integers(0, 9999).map(lambda n: Fraction(n, 100)),
    lambda inner: st.builds(Operation, st.sampled_from("+-*/"), inner, inner),
    max_leaves=8,
)


def statuses(language, items):
    with VerifierPool(load_language(language), 1) as pool:
        return [verdict.status for verdict in pool.map(items)]


def rewards(language, tasks):
    with VerifierPool(load_language(language), 1) as pool:
        return [verdict.reward for verdict in pool.map((task, task.solution) for task in tasks)]


@given(TERMS)
def test_prolog_arithmetic_keeps_its_grouping(term):
    code = parse(write_solution("prolog", "Why.", [term])).code
    assert parse_term(code.removeprefix("solve(X) :- X is ").removesuffix(".")) == term


def test_a_derived_program_links_its_steps():
    question, working = "Half of 48 and 48 more?", "Half is <<48/2=24>>24.\nIn all <<48+24=72>>72."
    assert (
        parse(from_worked_solution("prolog", question, working, "72")).code == "solve(X) :- A is 48 / 2, X is 48 + A."
    )
    assert (
        parse(from_worked_solution("lisp", question, working, "72")).code
        == "(defun solve () (let* ((a (/ 48 2))) (+ 48 a)))"
    )
    assert formula_of(question, working) == formula_of(question, working + "\n#### 72") == "48 + 48 / 2"
    assert formula_of(question, working + "\n#### 73") is None


@pytest.mark.parametrize(
    ("question", "working", "formula"),
    [
        ("120 crayons, 20% broken.", "Broken: 120(.20)=24 crayons\nWhole: 120 - 24 = 96\n#### 96", "120 - 120 * 0.2"),
        ("7 boxes at $1,250.", "7 boxes x $1,250 = $8,750\n#### 8,750", "7 * 1250"),
        ("17 cats and 4 dogs eat 5 cans each.", "They eat <<21*5=105>>105\n#### 105", "(4 + 17) * 5"),
        ("He wins 12 of 30. What percent?", "<<12/30=.4>>\n#### 40", "12 / 30 * 100"),
        ("8 and 5 and 3.", "<<8-5=3>> <<3*3=9>>\n#### 9", "(8 - 5) * 3 | 3 * (8 - 5)"),
        ("Of 200, 16 are left, after 30, 46 and 67.", "So <<184-143=41>>\n#### 41", None),
        ("11x is 110.", "11x = 110\nx = <<10=10>>\n#### 10", None),
    ],
)
def test_formulas_are_found_in_untidy_working(question, working, formula):
    assert formula_of(question, working) == formula


def test_a_program_is_derived_only_from_a_formula_that_explains_the_answer():
    question = "Each pack costs 76 dollars, less 25."
    assert parse(from_formula("lisp", question, "( 76.0 - 25.0 )", "51")).code == "(defun solve () (- 76 25))"
    assert [from_formula("lisp", question, formula, "51") for formula in ("76 + 25", "76 - 20 - 5", "x")] == [None] * 3


@pytest.mark.parametrize(
    "working",
    [
        "<<48*2=96>>",
        "<<48+37-13=72>>",
        "<<48*2=96>><<48+48/2=72>>",
        "<<48*1=48>><<48+48/2=72>>",
        "<<48/0=72>>",
        "<<9**9**9=72>>",
        "72",
    ],
)
def test_no_program_is_derived_from_steps_that_do_not_explain_the_answer(working):
    assert from_worked_solution("prolog", "Half of 48 and 48 more?", working, "72") is None


@pytest.mark.parametrize("language", ["prolog", "lisp"])
def test_word_problem_solutions_are_correct(language):
    tasks = load("word-problems:train", language, limit=4 * len(word_problems.FAMILIES))
    assert all(follows_template(task.solution) for task in tasks)
    assert all(task.fields["formula"] for task in tasks)
    assert rewards(language, tasks) == [1] * len(tasks)


@pytest.mark.parametrize("language", ["prolog", "lisp"])
def test_programs_derived_from_gsm8k_are_correct(shared_data, tmp_path, language):
    path = tmp_path / "part.jsonl"
    path.write_text("\n".join((shared_data / "gsm8k" / "train.jsonl").read_text().split("\n")[:100]))
    solved = [task for task in load(path, language) if task.solution]
    assert len(solved) > 40
    assert set(rewards(language, solved)) == {1}


def test_word_problem_splits_are_stable_and_disjoint():
    held_out = [*load("word-problems:validation"), *load("word-problems:test")]
    train, report = load_training("word-problems", held_out=held_out, limit=1500)
    assert (len(train), report.dropped) == (1500, {})
    assert not {parse(task.solution).code for task in train} & {parse(task.solution).code for task in held_out}
    assert list(load("word-problems:train", limit=20)) == list(train[:20])
    assert {task.id.split("-")[3] for task in load("word-problems:test", families=["gain", "loss"])} == {"gain", "loss"}


def test_a_generator_that_runs_dry_says_so(monkeypatch):
    monkeypatch.setattr(word_problems, "GIVE_UP_AFTER_DRAWS", 3)
    with pytest.raises(UserError, match="ran out"):
        load("word-problems:test", families=["sharing"])


def test_every_rosetta_reference_passes_and_no_single_fact_does():
    tasks = load("rosetta")
    assert len(tasks) == 20
    assert statuses("prolog", [(task, task.solution) for task in tasks]) == ["correct"] * 20
    first = [task.fields["queries"][0] for task in tasks]
    facts = [f"{query['query'].replace(', X)', ', ' + query.get('answer', '[]') + ')')}." for query in first]
    assert "correct" not in statuses(
        "prolog", [(t, render("", fact, "")) for t, fact in zip(tasks, facts, strict=True)]
    )


@pytest.mark.parametrize(
    ("name", "right", "other", "expected"),
    [
        ("n-queens", "numlist(1, N, Free)", "numlist(1, N, Up), reverse(Up, Free)", "correct"),
        ("n-queens", "abs(Row - Other) =:= Gap", "abs(Row - Other) =:= Gap, Gap < 3", "wrong"),
        ("huffman-coding", "[0-Left, 1-Right]", "[1-Left, 0-Right]", "correct"),
        ("huffman-coding", "[0-Left, 1-Right]", "[0-Left, 0-Right]", "wrong"),
        ("huffman-coding", "Sum is M + N", "Sum is M * 0 + N * 0", "wrong"),
        ("longest-common-subsequence", "M >= N", "M > N", "correct"),
        ("knights-tour", "reverse(Path, Tour)", "msort(Path, Tour)", "wrong"),
        ("game-of-24", "(A+B)-(P+Q)", "(A+B)-(Q+P)", "correct"),
        ("game-of-24", "Value-Expr], Expr)", "Value-_], 24)", "wrong"),
    ],
)
def test_puzzles_take_any_right_answer_and_no_wrong_one(name, right, other, expected):
    (task,) = [task for task in load("rosetta") if task.id == f"rosetta-{name}"]
    assert right in task.solution
    assert statuses("prolog", [(task, task.solution.replace(right, other))]) == [expected]
