"""No text makes a parser or a checker crash or hang."""

from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verigrad.data.programs import formula_of
from verigrad.errors import UserError
from verigrad.languages import lisp, load_language
from verigrad.languages.programs import template
from verigrad.languages.programs.computing import Inquiry
from verigrad.languages.programs.formula import parse_formula
from verigrad.languages.programs.hardcoding import Trial
from verigrad.languages.programs.numbers import Tolerance, parse_answer
from verigrad.languages.programs.question import numbers_of
from verigrad.languages.programs.variants import Reruns, Undecided, plain_tape
from verigrad.languages.prolog import syntax as prolog
from verigrad.languages.prolog.checker import PrologChecker
from verigrad.languages.prolog.queries import same_term
from verigrad.records import Task, Verdict

PIECES = [
    *template.TAGS,
    *"()[]'\"%;\\#|/*+-.,:\n\r\0 ²٣",
    "18",
    "0",
    "007",
    "1e999",
    "0x",
    "1/0",
    "1r0",
    "99'z",
    "```",
]
PIECES += [
    "f(X)",
    " :- ",
    " is ",
    "(defun f () ",
    "(/ 1 0)",
    "(* 1e300 1e300)",
    "(+ nan 1)",
    "half",
    "\ud800",
    "9" * 400,
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
TOLERANCE = Tolerance(1e-6, 1e-12)


def read_everywhere(text):
    assert 0 <= load_language("prolog").reward(Task("task"), text, Verdict("correct", 0.5)) <= 0.7
    assert same_term(text, text, TOLERANCE)
    with suppress(UserError):
        assert isinstance(parse_answer(text), Fraction)
    for syntax in (prolog.SYNTAX, lisp.SYNTAX):
        assert len(syntax.without_comments(text)) == len(text)
        for question in (text[:20_000], "3 eggs"):
            Trial(text, 18.0, question, syntax, lambda source: None).evidence()
            program = Reruns(text, syntax, lambda source: None, lambda: False)
            with suppress(Undecided):
                assert Inquiry(program, 18.0, numbers_of(question), text, syntax).doubt([], 0) or question != "3 eggs"
    for checker in (PrologChecker, lisp.LispChecker):
        plain_tape(checker.tape_of, text, text, 18.0)
    with suppress(UserError):
        assert parse_formula(text)
    if formula := formula_of(f"3 eggs {text}", f"<<3*6=18>> {text}"):
        assert parse_formula(formula)


@given(TEXTS)
def test_any_text_can_be_read(text):
    read_everywhere(text)


@pytest.mark.parametrize("piece", ["<code>", "(", "(+ 1 ", "1,", "9", " ", "'", "\\'", "/*", "#|", "1+", "\n"])
def test_long_repetitions_can_be_read(piece):
    read_everywhere(piece * (20_000 // len(piece)))


@given(st.lists(st.text(st.characters(exclude_characters="<`"), min_size=1).map(str.strip), min_size=3, max_size=3))
def test_parsing_undoes_rendering(parts):
    assert template.parse(template.render(*parts)) == template.Parts(*parts, query_in_code=False)


@given(st.integers(-(10**30), 10**30), st.integers(1, 10**6))
def test_written_numbers_keep_their_value(top, bottom):
    assert parse_answer(f"{top:,}") == top
    assert TOLERANCE.accepts(f"{top}r{bottom}", Fraction(top, bottom))
    assert TOLERANCE.accepts(repr(top / bottom), Fraction(top, bottom))
    assert not TOLERANCE.accepts(str(top + 1), Fraction(top))


def test_any_program_gets_a_verdict(prolog, lisp):
    @given(TEXTS, TEXTS)
    def check(code, query):
        for judge in (prolog, lisp):
            verdict = judge(code, query)
            assert verdict.status in judge.language.statuses
            assert len(verdict.message) <= 400

    check()
