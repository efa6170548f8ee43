import pytest

from verigrad.errors import UserError
from verigrad.records import Task

SORTED = "holds(List) :- length(List, 3), rising(List).\nrising([A, B, C]) :- A < B, B < C."


@pytest.mark.parametrize(
    ("code", "hidden", "status"),
    [
        ("f(N, X) :- X is N / 4.", {"query": "f(10, X)", "answer": "5r2"}, "correct"),
        ("f(_, 55).", {"query": "f(10, X)", "answer": 55}, "correct"),
        ("f([a-1.0, 'B c']).", {"query": "f(X)", "answer": "[ 'a' - 1 , 'B c' ]"}, "correct"),
        ("f([a-1]).", {"query": "f(X)", "answer": "[a-1, b-2]"}, "wrong"),
        ("f('1.0').", {"query": "f(X)", "answer": "'1'"}, "wrong"),
        ('f("a").', {"query": "f(X)", "answer": "a"}, "wrong"),
        ("f(1000000000001).", {"query": "f(X)", "answer": "1000000000000"}, "wrong"),
        ("f(a).", {"query": "f(b)", "answer": False}, "correct"),
        ("f(_).", {"query": "f(b)", "answer": "false"}, "wrong"),
        ("f([1, 5, 9]).", {"query": "f(X)", "property": SORTED}, "correct"),
        ("f([_, _, _]).", {"query": "f(X)", "property": SORTED}, "no_output"),
        ("f([a, b, c]).", {"query": "f(X)", "property": SORTED}, "wrong"),
        ("f([3, 2, 1]). rising(_). holds(_).", {"query": "f(X)", "property": SORTED}, "wrong"),
        ("f([2, 1]).", {"query": "f(Rows)", "property": "msort(Rows, [1, 2])"}, "correct"),
        ("f([2, 2]).", {"query": "f(Rows)", "property": "msort(Rows, [1, 2])"}, "wrong"),
    ],
)
def test_status(prolog, code, hidden, status):
    assert prolog(code, queries=[hidden]).status == status


def test_every_query_counts_and_stays_hidden(prolog):
    queries = [{"query": "f(1, X)", "answer": "1"}, {"query": "f(7351, X)", "answer": "9462"}]
    for rest in ("f(N, N).", "f(N, _) :- throw(N).", "f(N, _) :- atom_length(g(N), _)."):
        verdict = prolog(f"f(1, 1). {rest}", queries=queries)
        assert not verdict.passed
        assert "query 2" in verdict.message
        assert not any(secret in str(verdict) for secret in ("7351", "9462"))


@pytest.mark.parametrize(
    "judged_by",
    [{"answer": "[1,"}, {"answer": "Name"}, {"property": "holds(X) :- missing(X)."}, {"property": "Y > 0"}],
)
def test_a_broken_task_is_not_blamed_on_the_program(prolog, judged_by):
    with pytest.raises(UserError, match="mend the answer or property"):
        prolog("f(1).", queries=[{"query": "f(X)", **judged_by}])


@pytest.mark.parametrize("queries", ["f(X)", [{"query": "f(X)"}], [{"answer": "1"}], {"query": "f(X)", "answer": "1"}])
def test_malformed_queries_are_refused_before_any_run(prolog, queries):
    with pytest.raises(UserError, match="queries"):
        prolog.language.validate(Task("task", "", {"queries": queries}))
