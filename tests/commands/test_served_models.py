"""`eval` and `generate` against a scripted server, with the real checkers."""

import json
import re
from pathlib import Path

import pytest

from jobs.diagnosis import COUNTER
from tests.commands.helpers import HEAVY, in_new_process, program, rows, sums
from tests.data.helpers import write_jsonl
from tests.data.servers import chat_reply, serving


def scripted(*texts, heard=None):
    replies = iter(texts)

    def answer(request):
        if heard is not None:
            heard.append(request.json["messages"])
        return chat_reply(text) if (text := next(replies, None)) else (400, b"too long")

    return serving(answer)


def adds_well_only_when_told(request):
    """Right about 3 + 4 at once, and about the rest only in a repair."""
    if request.command == "GET":
        return 200, {"data": [{"id": "adder"}]}
    if request.json["model"] == "referee":
        return chat_reply("VERDICT: YES")
    asked = request.json["messages"][-1]["content"]
    a, b = re.search(r"(\d+) plus (\d+)", asked).groups()
    return chat_reply(program(f"{a} {'+' if a == '3' or 'Checker' in asked else '*'} {b}"))


def test_eval_reports_every_measure_and_saves_every_sample_without_ray_or_pytorch():
    write_jsonl(Path("sums.jsonl"), sums((3, 4), (5, 6)))
    options = ["--language=prolog", "-k2", "--greedy", "--corrections=1", "--judge=referee", "--json"]
    with serving(adds_well_only_when_told) as url:
        done = in_new_process("eval", url, "sums.jsonl", *options, "--judge-endpoint", url, without=HEAVY)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    rates = ("pass_at_1", "pass_at_2", "greedy", "best_of_n", "union", "judged_pass_at_1", "self_correction")
    assert [summary[name] for name in rates] == [0.5] * 6 + [1]
    assert summary["setup"]["model"] == "adder"
    (folder,) = Path("evals").iterdir()
    assert json.loads((folder / "summary.json").read_text()) == summary
    saved = [(row["kind"], row["status"]) for row in rows((folder / "samples.jsonl").read_text())]
    kinds = ["sample", "sample", "greedy"]
    assert saved == [*((k, "correct") for k in kinds), *((k, "wrong") for k in kinds), ("correction", "correct")]


def test_eval_keeps_its_samples_when_the_server_refuses_every_correction(verigrad):
    write_jsonl(Path("sums.jsonl"), sums((5, 6)))
    with scripted(program("5 * 6")) as url:
        shown = verigrad("eval", "m", "sums.jsonl", "--endpoint", url, "--language=prolog", "--corrections=1", "-oout")
    assert re.search(r"pass@1 +0.0% 0/1", shown.out)
    assert [row["status"] for row in rows(Path("out/samples.jsonl").read_text())] == ["wrong", "fault"]


def test_a_tested_task_is_never_an_example(verigrad):
    write_jsonl(Path("test.jsonl"), sums((3, 4), (5, 6)))
    write_jsonl(Path("train.jsonl"), sums((5, 6), (7, 8)))
    heard = []
    with scripted("a", "b", heard=heard) as url:
        options = ["--language=prolog", "--shots=1", "--examples=train.jsonl", "--concurrency=1"]
        verigrad("eval", "m", "test.jsonl", "--endpoint", url, *options)
    assert [chat[2]["content"] for chat in heard] == [program("7 + 8")] * 2


def generate(verigrad, url, *arguments, status=0):
    return verigrad("generate", "m", *arguments, "--endpoint", url, "--concurrency=1", status=status)


def test_generate_repairs_the_best_failure_and_prints_the_module_alone(verigrad):
    heard = []
    with scripted("No.", COUNTER.format(4), f"Here:\n```\n{COUNTER.format(3)}\n```", "No.", heard=heard) as url:
        shown = generate(verigrad, url, "Count to 2.", "--language=tla", "--samples=2", "--field=variables=x")
    assert shown.out == COUNTER.format(3) + "\n"
    assert all(part in shown.err for part in ("Verdict: diamond, meaning unchecked\n", "repair round 1", "read it"))
    assert re.search(r"first states and steps:\n.*x = 0\n.*x' = 1", shown.err)
    assert len(heard) == 4
    assert all(part in heard[2][-1]["content"] for part in ("% 4", "TypeOK", "Variables: x"))


def test_eval_tells_computed_results_from_those_worked_out_in_the_head(verigrad):
    write_jsonl(Path("sums.jsonl"), [row | {"formula": "19 + 23"} for row in sums((19, 23))])
    with scripted(program("19 + 23"), program("19 + 11 + 12")) as url:
        shown = verigrad(
            "eval", "m", "sums.jsonl", "--endpoint", url, "--language=prolog", "--samples=2", "--workers=1"
        )
    assert re.search(r"pass@1 +100.0% 2/2(.|\n)*right results that are computed +50.0% 1/2", shown.out)


def write_counters():
    """Of three tasks, one has a reference, one has none, and one has a reference that fails."""
    references = {"Count to two.": COUNTER.format(3), "Tick along.": None, "Wrap too late.": COUNTER.format(4)}
    write_jsonl(Path("counters.jsonl"), [{"prompt": prompt, "reference": text} for prompt, text in references.items()])


def test_only_a_module_that_was_compared_counts_as_solved(verigrad):
    write_counters()
    with serving(lambda _: chat_reply(COUNTER.format(3))) as url:
        command = ["eval", "m", "counters.jsonl", "--endpoint", url, "--language=tla", "--workers=1"]
        by_meaning = " ".join(verigrad(*command).out.split())
        by_tiers = " ".join(verigrad(*command, "--set=language.options.rule=tiers").out.split())
    for line in ("unchecked tasks, in no pass rate 2", "faults 0", "pass@1 100.0% 1/1", "diamond 100.0% 2/2"):
        assert line in by_meaning
    assert "blind" not in by_meaning
    assert "pass@1 100.0% 3/3 [44, 100] pass@1 of a blind script 100.0% 3/3" in by_tiers


@pytest.mark.parametrize(("rule", "mark"), [("meaning", None), ("tiers", True)])
def test_grow_marks_a_module_whose_meaning_is_unchecked(verigrad, rule, mark):
    write_counters()
    other = COUNTER.format(2).replace("0..2", "0..1")
    with scripted(COUNTER.format(3), other, other) as url:
        options = ["--endpoint", url, "--model=m", "--language=tla", "--samples=1", "--concurrency=1", "--workers=1"]
        options.append(f"--set=language.options.rule={rule}")
        assert "are marked `unchecked`" in verigrad("data", "grow", "counters.jsonl", "-oout.jsonl", *options).out
    marks = {row["prompt"]: (row.get("unchecked"), "reference" in row) for row in rows(Path("out.jsonl").read_text())}
    assert marks == {"Count to two.": (mark, True), "Tick along.": (True, False)}


def test_without_an_answer_generate_takes_the_commonest_computed_result(verigrad):
    written_down = [program("99")] * 3
    with scripted(*written_down, program("19 - 23"), program("19 + 23"), program("23.0 + 19")) as url:
        best = json.loads(
            generate(verigrad, url, "What is 19 plus 23?", "--language=prolog", "--samples=6", "--json").out
        )
    assert (best["status"], best["details"]["result"]) == ("ran", "42")
    assert best["notes"][1].startswith("2 of the 3 that ran agree")


def test_a_program_that_does_not_pass_is_shown_as_such_and_cannot_steer_the_terminal(verigrad):
    Path("task.txt").write_text("What is 19 plus 23?")
    with scripted("Nothing.", program("19 - 23 /* \x1b[2J */")) as url:
        shown = generate(verigrad, url, "@task.txt", "--language=prolog", "--samples=2", "--field=answer=42", status=3)
    assert "19 - 23 /* \\x1b[2J */" in shown.out
    assert "Verdict: wrong, not a pass" in shown.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval URL", "Name the tasks"),
        ("eval URL missing.csv", "neither a file"),
        ("eval URL sums.jsonl", "--language"),
        ("eval URL rosetta -k4 --samples=2", "pass@4 needs"),
        ("eval URL rosetta --shots=1", "--examples"),
        ("eval URL rosetta --out=.", "not an empty folder"),
        ("eval URL rosetta --out=sums.jsonl/x", "Cannot make a folder"),
        ("eval URL rosetta --out=s3://bucket/x", "local folder"),
        ("eval URL rosetta --set=rollout.engine=vllm", "cannot change rollout.engine"),
        ("eval URL rosetta --set=language.options.interpreter=/no/swipl", "Give the path of swipl"),
        ("eval ./missing rosetta", "There is no model at ./missing"),
        ("eval runs/typo rosetta", "There is no model at runs/typo"),
        ("export . --out=out", "There is no model"),
        ("export some/name --out=out", "no run, checkpoint or adapter"),
        ("generate URL @missing.txt --language=tla", "Cannot read missing.txt"),
        ("generate URL add --language=lisp --field=anser=1", "no field 'anser'"),
        ("generate URL add --language=lisp --field=answer=many", "not a number"),
        ("data grow word-problems --out=out.jsonl", "--model"),
    ],
)
def test_a_mistake_is_named_before_any_sampling(verigrad, arguments, message):
    write_jsonl(Path("sums.jsonl"), sums((3, 4)))
    write_jsonl(Path("runs/demo/run.json"), [])
    heard = []
    with scripted(heard=heard) as url:
        assert message in verigrad(*arguments.replace("URL", url).split(), status=2).err
    assert not heard


def test_help_imports_nothing_heavy():
    unused = (*HEAVY, "pydantic", "pyarrow", "botocore", "httpx2", "yaml", "jinja2", "huggingface_hub", "psutil")
    done = in_new_process("--help", without=unused)
    assert all(name in done.stdout for name in ("eval", "export", "generate", "doctor")), done.stderr
