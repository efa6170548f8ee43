import itertools
import subprocess
import sys

import pytest

from tests.tla.modules import MUTEX
from verigrad import verify
from verigrad.errors import UserError
from verigrad.verify import Verifier

SCRIPTED = "tests.pool.scripted:Scripted"
COUNTER = """---- MODULE Counter ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = (x + 1) % 3
TypeOK == x \\in 0..2
===="""


def test_neither_ray_nor_pytorch_is_imported():
    script = """
import sys, jobs.cli, verigrad.trl
from verigrad.verify import Verifier
for language in ("tla", "prolog", "lisp"):
    with Verifier(language, workers=1) as verifier:
        print(verifier.check("nothing", question="Two and two?", answer=4).status)
print(*{"ray", "torch", "trl", "transformers"} & sys.modules.keys())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["bronze", "error", "error"]


def test_a_row_is_solved_only_where_its_reference_shows_it():
    rows = [
        {"id": "unchecked", "question": "Mutual exclusion between two processes.", "completion": COUNTER},
        {"id": "wrong", "question": "Mutual exclusion.", "reference": MUTEX, "completion": COUNTER},
        {"id": "right", "question": "Count.", "reference": COUNTER, "completion": COUNTER},
    ]
    with Verifier("tla", workers=1) as verifier:
        found = [(r.verdict.reward, r.verdict.passed, r.verdict.details["faithful"]) for r in verifier.rows(rows)]
    assert found == [(1, False, None), (0.1, False, False), (1, True, True)]


def test_large_rows_are_read_a_bounded_way_ahead(monkeypatch):
    monkeypatch.setattr(verify, "READ_AHEAD_CHARS", 100_000)
    numbers = itertools.count()
    with Verifier(SCRIPTED, workers=1) as verifier:
        results = verifier.rows({"ID": n, "Completion": "sleep 0.2" + " " * 10_000} for n in numbers)
        assert next(results).id == 0
    assert next(numbers) <= 11


def test_an_answer_that_training_would_refuse_as_ambiguous_is_a_bad_row(tmp_path):
    (tmp_path / "a.csv").write_text("completion;answer\ntext;1.250\n")
    with Verifier("prolog", workers=1) as verifier:
        (result,) = verifier.file(tmp_path / "a.csv")
    assert result.verdict.status == "bad_row" and "ambiguous" in result.verdict.message


@pytest.mark.parametrize(
    ("module", "source", "message"),
    [
        ("bare", "class Mine(Language):\n    name = 'mine'", "lacks `messages` and `start_checker`"),
        ("nameless", "class Mine(Language):\n    messages = start_checker = print", "lacks `name` and `statuses`"),
        ("unclosed", "class Mine(", r"SyntaxError.*unclosed.py, line 2"),
        ("misspelt", "class Mine(Langauge): ...", r"NameError.*misspelt.py, line 2"),
    ],
)
def test_a_mistake_in_a_users_language_is_named(tmp_path, monkeypatch, module, source, message):
    (tmp_path / f"{module}.py").write_text(f"from verigrad.languages.base import Language\n{source}")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=message):
        Verifier(f"{module}:Mine")


def test_rows_before_an_unreadable_part_get_their_verdicts(tmp_path):
    (path := tmp_path / "rows.json").write_text('[{"id": "a", "completion": "sleep 0.1"},\n{"id": oops')
    with Verifier(SCRIPTED, workers=1) as verifier:
        results = verifier.file(path)
        assert next(results).verdict.status == "ok"
        with pytest.raises(UserError, match="line 2"):
            next(results)


def test_a_task_that_the_checker_refuses_is_a_bad_row_but_a_missing_checker_stops_everything():
    rows = [{"completion": "bad-task"}, {"completion": "fine", "level": 3}]
    with Verifier(SCRIPTED, workers=1) as verifier:
        bad, fine = (result.verdict for result in verifier.rows(rows))
    assert (bad.status, bad.message, fine.details["fields"]) == ("bad_row", "line 1: no answer", {"level": 3})
    with Verifier(SCRIPTED, workers=1, start_error="user") as verifier, pytest.raises(UserError, match="install"):
        list(verifier.rows(rows))
