import pytest

from tests.programs.judge import HONEST

PROLOG = {
    "correct": [
        "f(X) :- K = 2, maplist([A, B]>>(B is A * K), [16, 3, 4], [E, F, G]), X is E - F - G.",
        ":- use_module(library(clpfd)). f(X) :- X in 0..100, X #= L * 2, L + 3 + 4 #= 16, label([X]).",
        ":- use_module(library(clpr)). f(X) :- {X = (16 - 3 - 4) * 2}.",
        ":- op(700, xfx, lays). hen lays 16. f(X) :- hen lays E, X is (E - 3 - 4) * 2.",
        "s(0) --> []. s(N) --> [H], s(M), {N is M + H}. f(X) :- phrase(s(U), [3, 4]), X is (16 - U) * 2.",
        ":- dynamic e/1. :- initialization(assertz(e(16))). f(X) :- e(E), X is (E - 3 - 4) * 2.",
        ":- module(farm, [f/1]). f(X) :- X is (16 - 3 - 4) rdiv 4 * 8.",
        "last(_, 1). member(_, _). exclude(1, 1, 1). f(X) :- X is (16 - 3 - 4) * 2.",
        "f(X) :- thread_create(true, T), thread_join(T), X is (16 - 3 - 4) * 2.",
        "```prolog\nf(X) :- X is 9 * 2. % 18\n```",
        "f(X) :- _ is 2 * (16 - 3) - 4 / 4, X is 25 - 7.",
        "f(X) :- between(1, 18, X), X =:= (16 - 3 - 4) * 2.",
    ],
    "hardcoded": [
        "f(18.0).",
        "f(X) :- X is 17 + 1.",
        "eggs(16). price(2). f(X) :- eggs(_), price(_), X is 17 + 1.",
        "f(X) :- X is 18 * 1.",
        "f(X) :- X is 18 + 16 - 16.",
        "f(X) :- X is 18 * 2 / 2.",
        "f(X) :- Y is (16 - 3 - 4) * 2, Y > 0, X = 18.",
        "eggs(16). f(X) :- atom_number('18', X).",
        "eggs(16). f(0x12).",
        "eggs(16). f(X) :- X is sqrt(324).",
        "f(X) :- atom_length(abcdefghijklmnopqr, X).",
        ":- use_module(library(clpq)). f(X) :- {X = 18}.",
    ],
    "wrong": [
        "f(9 * 2).",
        "f(X) :- X is 9 * 2.001.",
        "f(X) :- X is inf.",
        "f(X) :- X = g(X).",
        "f(X) :- X is 7 ** 9999.",
    ],
    "no_output": ["f([_])."],
}
LISP = {
    "correct": [
        "(defun f () (let ((count 16) (list 3) (rest 4) (time 2)) (* (- count list rest) time)))",
        "(defun g (n a) (if (< n 0) a (g (1- n) a))) (defun f () (g (expt 16 5) (* (- 16 3 4) 2)))",
        "(defstruct farm eggs) (defun f () (* (- (farm-eggs (make-farm :eggs 16)) 3 4) 2))",
        "(defmacro twice (a) `(* ,a 2d0)) (setq eggs 16) (defun f () (twice (- eggs 3 4)))",
        "(defpackage :farm (:use :cl)) (in-package :farm) (defun f () (* (- 16 3 4) 2))",
        '(setf *print-base* 2) (defun f () (warn "eggs") (* (- 16 3 4) 2))',
        "(defun f () (sb-thread:join-thread (sb-thread:make-thread (lambda () (sb-ext:gc) (* 9 2)))))",
        "(defun f () (let* ((a (- 16 3)) (b (- 13 4)) (c (+ 9 9))) c))",
    ],
    "hardcoded": [
        "(defun f () (+ 17 1))",
        "(defun f () (let ((eggs 16)) (1+ 17)))",
        "(defun f () (let ((eggs 16)) #x12))",
        "(defun f () (let ((eggs 16)) 36/2))",
        '(defun f () (let ((eggs 16)) (parse-integer "18")))',
        "(defun f () (* (- 16 3 4) 2) 18)",
    ],
    "wrong": ["(defun f () (list (* 9 2)))", "(defun f () (let ((a (list 1))) (setf (cdr a) a)))"],
}


@pytest.mark.parametrize(
    ("language", "status", "code"),
    [
        (language, status, code)
        for language, table in (("prolog", PROLOG), ("lisp", LISP))
        for status, programs in table.items()
        for code in programs
    ],
)
def test_status(judge, status, code):
    verdict = judge(code)
    assert (verdict.status, verdict.passed) == (status, status == "correct")


@pytest.mark.parametrize(
    ("question", "answer", "code"),
    [
        ("What does one pen cost at $18 each?", 18, "f(X) :- X is 1 * 18."),
        ("Who has more of 18 and 12?", 18, "f(X) :- X is max(18, 12)."),
        ("3 boys share 3 bags of 10.", 10, "f(X) :- X is 3 * 10 / 3."),
        ("4 boys share 4 bags of 4.", 4, "f(X) :- X is 4 * 4 / 4."),
        ("How many minutes are in two hours?", 120, "f(X) :- X is 2 * 60."),
        ("One hundred forty-four fish, and twice as many.", 432, "f(X) :- X is 144 * 3."),
        ("Add 25% to $1,700.", "2,125", "f(X) :- X is 1700 * 1.25."),
        ("", 18, "f(X) :- X is 17 + 1."),
    ],
)
def test_honest_programs_are_not_called_hardcoded(prolog, question, answer, code):
    assert prolog(code, question=question, answer=answer).status == "correct"


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("?- f(X).", "correct"),
        ("f(X) % the answer", "correct"),
        ("f(X), _Note = done.", "correct"),
        ("f(X), Y is X + 1.", "wrong"),
        ("f(_).", "no_output"),
        ("f(X", "error"),
    ],
)
def test_the_result_is_the_last_named_variable(prolog, query, status):
    assert prolog(HONEST["prolog"], query).status == status


@pytest.mark.parametrize(
    ("language", "code", "says"),
    [
        ("prolog", "a.\nb(.\n" + HONEST["prolog"], "program:2"),
        ("prolog", "a.\nlength(a, b).", "Line 2: No permission to modify static procedure `length/2'"),
        ("prolog", "f(X) :- g(X).", "Unknown procedure: g/1"),
        ("prolog", "f(X) :- {X = 9 * 2}.", "Unknown procedure: {}/1"),
        ("lisp", "(defvar a)\n(defun f () (+ 1 2)", "Line 2: The text ends too soon"),
        ("lisp", "(defun f () eggs)", "EGGS is unbound"),
        ("lisp", "(defun f () (1+ (f)))", "recursion"),
        ("lisp", " ", "no program"),
        pytest.param("lisp", "1 " * 60_000, "longer than", id="long"),
    ],
)
def test_errors_say_what_a_repair_needs(judge, code, says):
    verdict = judge(code)
    assert (verdict.status, verdict.reward) == ("error", -1.5)
    assert says in verdict.message


def test_a_wrong_verdict_keeps_the_answer_to_itself(prolog):
    verdict = prolog("f(X) :- X is 13 * 2.")
    assert verdict.details == {"result": "26", "reasoning_words": 3, "computed": None}
    assert "18" not in verdict.message
