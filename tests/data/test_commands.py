import json

import pytest
from typer.testing import CliRunner

from jobs.commands.data import data
from tests.data.helpers import load, write_jsonl
from tests.data.servers import chat_reply, serving
from verigrad.data import curation
from verigrad.data.catalog import BUILT_IN, TLA_BENCHMARK_MODULES
from verigrad.data.corpus import corpus_file
from verigrad.data.overlap import DropReport
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.languages.programs.template import render
from verigrad.pool import VerifierPool
from verigrad.records import Task


def verigrad_data(*arguments):
    result = CliRunner().invoke(data, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def program(expression):
    return render("Work it out.", f"solve(X) :- X is {expression}.", "solve(X).")


def sums(*pairs):
    return [{"question": f"What is {a} plus {b}?", "answer": a + b} for a, b in pairs]


def test_list_and_show(tmp_path):
    assert all(name in verigrad_data("list") for name in BUILT_IN)
    path = write_jsonl(tmp_path / "a.jsonl", [{"Text": "Clear \x1b[2J?", "answer": 1}])
    shown = verigrad_data("show", path, "--language=lisp", "--column=prompt=Text")
    assert shown.startswith("1 tasks, 0 with a solution")
    assert "Clear \\x1b[2J?" in shown
    with pytest.raises(UserError, match="Say what"):
        verigrad_data("show", path)


def test_curate_keeps_each_right_solution_once_and_reports_the_rest(tmp_path):
    solutions = [program("3 * 4"), program("3 + 4"), program("3+4"), program("5 + 6"), None, program("nine")]
    rows = sums((3, 4), (3, 4), (3, 4), (5, 6), (1, 8), (2, 9))
    source = write_jsonl(tmp_path / "in.jsonl", [row | {"solution": s} for row, s in zip(rows, solutions, strict=True)])
    test = write_jsonl(tmp_path / "held.jsonl", sums((5, 6)))
    out = tmp_path / "out.jsonl"
    command = ["curate", source, "--language=prolog", "--out", out, "--held-out", test, "--workers=1", "--json"]
    report = json.loads(verigrad_data(*command))
    assert report["dropped"] == {"held-out prompt": 1, "no solution": 1, "wrong": 1, "duplicate": 1, "error": 1}
    assert list(load(out)) == [load(source)[1]]
    with pytest.raises(UserError, match="--force"):
        verigrad_data(*command)
    before = out.read_text()
    with pytest.raises(UserError, match="No task is left"):
        verigrad_data(*command, "--force", "--limit=1")
    assert out.read_text() == before


def test_curating_drops_a_right_result_that_is_not_computed(tmp_path):
    rows = [
        row | {"solution": program(code)}
        for row, code in zip(sums((30, 4), (50, 6)), ("30 + 4", "50 + 19 - 13"), strict=True)
    ]
    command = ["curate", write_jsonl(tmp_path / "in.jsonl", rows), "--language=prolog", "--workers=1", "--json"]
    report = json.loads(verigrad_data(*command, "--out", tmp_path / "out.jsonl"))
    assert report["dropped"] == {"correct, but not paid in full": 1}


def test_curating_the_generated_modules_removes_the_whole_benchmark(shared_data, tmp_path):
    rows = [
        json.loads(line) for line in (shared_data / "tla_prove" / "diamond_generated.jsonl").read_text().splitlines()
    ]
    benchmark = TLA_BENCHMARK_MODULES.split()
    source = write_jsonl(tmp_path / "in.jsonl", [row for row in rows if row["module"] in (*benchmark, "FsmMicrowave")])
    out = tmp_path / "out.jsonl"
    assert "30  held-out" in verigrad_data("curate", source, "--language=tla", "--out", out, "--workers=1")
    assert [task.id for task in load(out, "tla")] == ["FsmMicrowave"]


def grow(tmp_path, url, *options):
    source = write_jsonl(tmp_path / "in.jsonl", sums((3, 4), (5, 6)))
    fixed = ["--language=prolog", "--model=writer", "--concurrency=1", "--workers=1", "--json"]
    return verigrad_data("grow", source, "--out", tmp_path / "out.jsonl", "--endpoint", url, *fixed, *options)


def test_grow_keeps_what_the_judge_and_the_checker_both_accept(tmp_path):
    replies = [*(chat_reply(program(e)) for e in ("3 + 4", "4 + 3", "3 - 4", "5 + 6")), chat_reply("<co", "length")]
    replies = iter([*replies, chat_reply(program("5 + 6"))])

    def answer(request):
        if request.json["model"] == "writer":
            return next(replies)
        return chat_reply("VERDICT: NO" if "4 + 3" in request.json["messages"][-1]["content"] else "VERDICT: YES")

    with serving(answer) as url:
        report = json.loads(grow(tmp_path, url, "--samples=3", "--judge=referee"))
    assert report["dropped"] == {"cut off": 1, "refused by the judge": 1, "wrong": 1, "duplicate": 1}
    assert [task.solution for task in load(tmp_path / "out.jsonl")] == [program("3 + 4"), program("5 + 6")]


def test_grow_saves_what_it_has_when_the_server_gives_up(tmp_path):
    replies = iter([chat_reply(program("3 + 4")), chat_reply("<co", "length")])
    with (
        serving(lambda _: next(replies, (402, b"out of credit"))) as url,
        pytest.raises(UserError, match="1 tasks saved"),
    ):
        grow(tmp_path, url, "--samples=2")
    assert len(load(tmp_path / "out.jsonl")) == 1


def test_an_unfinished_corpus_replaces_no_whole_one(tmp_path):
    (tmp_path / "out.jsonl").write_text("whole")
    replies = iter([chat_reply(program("3 + 4"))])
    with (
        serving(lambda _: next(replies, (402, b"out of credit"))) as url,
        pytest.raises(UserError, match=r"1 tasks saved in .*out\.part-1\.jsonl"),
    ):
        grow(tmp_path, url, "--samples=1", "--force")
    assert (tmp_path / "out.jsonl").read_text() == "whole"
    assert [task.solution for task in load(tmp_path / "out.part-1.jsonl")] == [program("3 + 4")]


def test_a_stop_keeps_the_solutions_that_are_checked_and_waits_for_no_endless_one(tmp_path, monkeypatch):
    monkeypatch.setattr(curation, "GRACE_SECONDS", 0)
    right, endless = (Task(text, "3 plus 4?", {"answer": "7"}, program(text)) for text in ("3 + 4", "1, repeat, fail"))
    report = DropReport()
    with (
        pytest.raises(KeyboardInterrupt),
        corpus_file(tmp_path / "out.jsonl", report) as keep,
        VerifierPool(load_language("prolog", timeout=600), 1) as pool,
        curation.Curator(pool, report, keep) as curator,
    ):
        pool.submit(right, right.solution).result()
        curation.curate([endless, right], curator)
        raise KeyboardInterrupt
    assert [task.id for task in load(tmp_path / "out.jsonl")] == ["3 + 4"]
