import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.pool.scripted import eventually
from verigrad.languages.programs.template import render

VERIGRAD = str(Path(sys.executable).with_name("verigrad"))
QUESTION = "Nine eggs sell for 2 dollars each. How many dollars?"
COUNTER = """---- MODULE Counter ----
EXTENDS Limits
VARIABLES x, y
Init == x = 0 /\\ y = 0
Next == /\\ x' = (x + 1) % Max
        /\\ y' = (y + 1) % 2
Small == x < Max
====
"""


def row(name, body="X is 9 * 2", **changes):
    completion = render("", f"f(X) :- {body}.", "f(X).")
    return {"id": name, "question": QUESTION, "answer": "18", "completion": completion} | changes


def write(tmp_path, *rows):
    path = tmp_path / "rows.jsonl"
    path.write_text("".join((entry if isinstance(entry, str) else json.dumps(entry)) + "\n" for entry in rows))
    return path


def verify(*arguments, **how):
    return subprocess.run([VERIGRAD, "verify", *map(str, arguments)], capture_output=True, text=True, **how)


def test_json_gives_one_object_for_each_input_in_order_and_bad_rows_their_line(tmp_path):
    path = write(
        tmp_path,
        row("slow", "repeat, fail"),
        row(7, "write(noise), X is 9 * 2", output=["an ignored column"]),
        "{not json",
        "",
        row("no answer", answer=None),
        row("no completion", completion=None),
        row(None, "X is 9 + 2"),
        row("empty", completion=""),
    )
    run = verify(path, "--language", "prolog", "--workers", 2, "--timeout", 0.3, "--json")
    results = [json.loads(line) for line in run.stdout.splitlines()]
    assert all(list(result) == ["id", "status", "reward", "message", "details"] for result in results)
    assert [(r["id"], r["status"], r["reward"], r["details"].get("line")) for r in results] == [
        ("slow", "timeout", -1.5, None),
        (7, "correct", 1.0, None),
        ("line-3", "bad_row", None, 3),
        ("no answer", "bad_row", None, 5),
        ("no completion", "bad_row", None, 6),
        ("line-7", "wrong", -1.0, None),
        ("empty", "error", -1.5, None),
    ]
    assert results[3]["message"].startswith("line 5:")
    assert (run.returncode, run.stderr.split(" could")[0]) == (1, "3 of 7")


def test_the_table_keeps_model_text_as_text_and_require_sets_the_exit_code(tmp_path):
    path = write(tmp_path, row("[red]a\x1b[2J\nb", "X = '\\e]0;owned\\a'"), row("right"))
    run = verify(path, "--language", "prolog", "--workers", 1, "--require", "correct")
    assert run.returncode == 3
    assert "[red]a\\x1b[2J b" in run.stdout
    assert "owned" in run.stdout
    assert all(line.isprintable() for line in run.stdout.splitlines())
    assert run.stdout.endswith("2 in all: 1 wrong, 1 correct\n")


def test_a_module_shows_its_tier_and_the_mutants_that_survive(tmp_path):
    (tmp_path / "Counter.tla").write_text(COUNTER)
    (tmp_path / "Limits.tla").write_text("---- MODULE Limits ----\nEXTENDS Naturals\nCONSTANT Max\n====\n")
    (tmp_path / "small.cfg").write_text("INIT Init\nNEXT Next\nCONSTANT Max = 3\nINVARIANT Small\n")
    run = verify(tmp_path / "Counter.tla", "--config", tmp_path / "small.cfg", "--require", "gold")
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith("Counter.tla: diamond (success, 6 distinct states)")
    assert "line 6:" in run.stdout  # no invariant speaks of y


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("missing.jsonl --language lisp", "no file missing.jsonl"),
        ("rows.jsonl", "--language"),
        ("rows.jsonl --language cobol", "Unknown language"),
        ("rows.jsonl --language lisp --timeout 0", "timeout"),
        ("rows.jsonl --language lisp --workers 0", "workers"),
        ("rows.jsonl --language tla --config a.cfg", "`config` column"),
        ("rows.jsonl --language lisp --workers 1", "holds no rows"),
    ],
)
def test_a_command_that_cannot_run_says_why(tmp_path, arguments, advice):
    write(tmp_path)
    run = verify(*arguments.split(), "--json", cwd=tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert advice in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_child_and_no_file(tmp_path, monkeypatch, stop):
    path = write(tmp_path, row("first"), *(row(n, f"repeat, {n} < 0") for n in range(5)))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = [VERIGRAD, "verify", path, "--language", "prolog", "--workers", "2", "--timeout", "600", "--json"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        assert json.loads(process.stdout.readline())["id"] == "first"
        time.sleep(0.2)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        assert process.wait(120) == 128 + stop
        assert process.stderr.read() == b""
    assert children
    eventually(lambda: not any(child.is_running() for child in children))
    assert not list(scratch.iterdir())


def test_a_language_in_the_working_folder_is_found(tmp_path):
    examples = Path(__file__).parents[2] / "examples"
    (tmp_path / "mine.py").write_text((examples / "sql_language.py").read_text())
    run = verify(examples / "sql_tasks.jsonl", "--language", "mine:Sql", "--workers", 1, cwd=tmp_path)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "8 in all: 8 correct")


@pytest.mark.parametrize(
    ("text", "code", "says"),
    [
        (COUNTER.replace("y", "tick"), 0, "Mapping: the reference's x is x, y is tick."),
        (COUNTER.replace("% 2", "% 3"), 3, "1. x = 0 /\\ y = 0\n2. x' = 1 /\\ y' = 1\n3. x' = 2 /\\ y' = 2\n"),
        (COUNTER.replace("Small", "Small ="), 1, "could not be compared"),
    ],
)
def test_two_modules_are_compared_each_with_its_own_files(tmp_path, text, code, says):
    for folder, counter, limits in (("old", COUNTER, "CONSTANT Max"), ("new", text, "Max == 2 + 2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "Counter.tla").write_text(counter)
        (tmp_path / folder / "Limits.tla").write_text(f"---- MODULE Limits ----\nEXTENDS Naturals\n{limits}\n====\n")
    (tmp_path / "old" / "Counter.cfg").write_text("INIT Init NEXT Next CONSTANT Max = 4")
    run = verify(tmp_path / "new" / "Counter.tla", "--against", tmp_path / "old" / "Counter.tla")
    assert (run.returncode, says in run.stdout + run.stderr) == (code, True), run.stdout + run.stderr
