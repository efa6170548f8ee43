"""`eval`, `generate` and `data grow` when they are stopped, against a server on loopback and the real checker."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.chaos.testbed import until
from tests.commands.helpers import ROOT, in_new_process, program, rows, sums
from tests.data.helpers import write_jsonl
from tests.data.servers import chat_reply, serving


class Adder:
    """Wrong where the first number is a multiple of 3. After `answers` requests it keeps the others waiting."""

    def __init__(self, answers):
        self.answers, self.asked, self.answered = answers, 0, Counter()
        self.lock, self.released = threading.Lock(), threading.Event()

    def __call__(self, request):
        a, b = map(int, re.search(r"(\d+) plus (\d+)", request.json["messages"][-1]["content"]).groups())
        with self.lock:
            self.asked += 1
            hangs = self.asked > self.answers
            self.answered[a] += not hangs
        if hangs:
            self.released.wait()
            return 400, b"nobody is listening"
        _, reply = chat_reply(program(f"{a} {'+' if a % 3 else '-'} {b}"))
        return 200, reply | {"usage": {"prompt_tokens": 50, "completion_tokens": 20}}

    def recover(self):
        self.answers = float("inf")


@contextmanager
def adder(answers):
    model = Adder(answers)
    with serving(model) as url:
        try:
            yield model, ["--endpoint", url, "--language=prolog"]
        finally:
            model.released.set()


@contextmanager
def running(*arguments):
    with subprocess.Popen(
        [sys.executable, "-c", "from jobs.cli import main; main()", *arguments],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def write_sums(count):
    return write_jsonl(Path("sums.jsonl"), sums(*((a, 7) for a in range(10, 10 + count))))


def saved():
    return sum(path.read_bytes().count(b"\n") for path in Path().glob("**/samples.jsonl"))


def test_an_evaluation_of_1319_problems_that_is_killed_halfway_scores_each_once(verigrad):
    write_sums(1319)
    with adder(660) as (model, options):
        command = ["eval", "m", "sums.jsonl", *options, "--workers=1", "--json"]
        with running(*command) as process:
            until(lambda: saved() == 660 or process.poll() is not None, "half of the rows")
            assert "Another evaluation is writing" in verigrad(*command, status=2).err
            process.kill()
            assert re.search(r"eval samples [1-9]\d*/1319 .* tokens .* left", process.communicate()[1])
        (folder,) = Path("evals").iterdir()
        before = rows((folder / "samples.jsonl").read_text())
        with (folder / "samples.jsonl").open("a") as file:
            file.write('{"id": "torn in the mi')
        model.recover()
        shown = verigrad(*command)
    summary, after = json.loads(shown.out), rows((folder / "samples.jsonl").read_text())
    assert "eval samples 660/1319" in shown.err
    assert list(model.answered.values()) == [1] * 1319
    assert [row["position"] for row in after] == list(range(1319))
    assert [row["passed"] for row in after] == [a % 3 > 0 for a in range(10, 1329)]
    assert (summary["pass_at_1_count"], summary["pass_at_1_total"], summary["faults"]) == (880, 1319, 0)
    assert (summary["prompt_tokens"], summary["completion_tokens"]) == (50 * 1319, 20 * 1319)
    assert summary["seconds"] > before[-1]["elapsed"] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_signal_waits_for_no_request_and_keeps_a_part_of_a_task(verigrad, number):
    write_sums(4)
    with adder(4) as (model, options):
        command = ["eval", "m", "sums.jsonl", *options, "--samples=3", "--workers=1", "--concurrency=1", "-oout"]
        with running(*command) as process:
            until(lambda: model.asked == 5 or process.poll() is not None, "a request that hangs")
            process.send_signal(number)
            said = process.communicate(timeout=120)[1]
        assert (process.returncode, saved()) == (128 + number, 4), said
        assert "The same command goes on" in said and "Traceback" not in said
        model.recover()
        assert re.search(r"pass@1 +75.0% 9/12", verigrad(*command).out)
        assert "finished already" in verigrad(*command).err
    assert list(model.answered.values()) == [3] * 4
    assert sorted(path.name for path in Path("out").iterdir()) == ["samples.jsonl", "setup.json", "summary.json"]


def test_nothing_else_is_mixed_into_a_stopped_evaluation(verigrad):
    write_sums(3)
    replies = iter([chat_reply(program("10 + 7"))])
    with serving(lambda _: next(replies, (402, b"out of credit"))) as url:

        def refusal(model="m", *options):
            fixed = ["--endpoint", url, "--language=prolog", "--concurrency=1", "--workers=1", "-oout"]
            return verigrad("eval", model, "sums.jsonl", *fixed, *options, status=2).err

        assert re.search("out of credit.*\n.*The same command goes on", refusal())
        kept = Path("out/samples.jsonl").read_text()
        assert 'model.name: it has "m", and you gave "other"' in refusal("other")
        assert "plan.temperature: it has 1.0" in refusal("m", "--temperature=0.5")
        assert "language_options.system_prompt" in refusal("m", "--set=language.options.system_prompt=Add")
        write_jsonl(Path("sums.jsonl"), [row | {"answer": 0} for row in rows(Path("sums.jsonl").read_text())])
        assert "tasks: it has" in refusal()
        Path("out/setup.json").write_text('{"format": 2, "identity": {}}')
        assert "Upgrade Verigrad" in refusal()
    assert Path("out/samples.jsonl").read_text() == kept != ""


def test_corrections_go_on_and_a_judge_that_fails_costs_no_sample(verigrad):
    write_sums(3)
    model, budget = Adder(float("inf")), [4]

    def answer(request):
        if (name := request.json["model"]) != "m":
            return chat_reply("VERDICT: YES") if name == "referee" else (404, b"no such model")
        return model(request) if model.asked < budget[0] else (402, b"out of credit")

    with serving(answer) as url:
        command = ["eval", "m", "sums.jsonl", "--endpoint", url, "--language=prolog", "--corrections=2", "--json"]
        assert "out of credit" in verigrad(*command, "--judge=refree", status=2).err
        budget[0] = 100
        assert "The judge failed" in verigrad(*command, "--judge=refree", status=2).err
        summary = json.loads(verigrad(*command, "--judge=referee").out)
    assert model.answered == {10: 1, 11: 1, 12: 3}
    assert (summary["completions"], summary["judge_approved_count"]) == (5, 2)


BUGGY = """
from benchmarks.chaos.language import Letters
from verigrad.records import Verdict

class Mine(Letters):
    def start_checker(self): return self
    def close(self): pass
    def check(self, task, text): return {}
"""


def test_a_checker_that_often_crashes_stops_it_and_its_mending_costs_no_sample():
    write_jsonl(Path("words.jsonl"), [{"prompt": f"Say {number}."} for number in range(40)])
    asked = Counter()

    def echo(request):
        asked[prompt := request.json["messages"][-1]["content"]] += 1
        return chat_reply(prompt)

    with serving(echo) as url:
        command = ["eval", "m", "words.jsonl", "--endpoint", url, "--language=mine:Mine", "--workers=1", "--json"]
        Path("mine.py").write_text(BUGGY.format("[Verdict('letters', 1.0, True)][int(text[-2]) % 2]"))
        stopped = in_new_process(*command, "--concurrency=1")
        before = {row["prompt"] for path in Path("evals").glob("*/samples.jsonl") for row in rows(path.read_text())}
        Path("mine.py").write_text(BUGGY.format("Verdict('noise', 0.0)"))
        mended = in_new_process(*command)
    assert (stopped.returncode, stopped.stdout) == (2, "")
    assert re.search("faults already.*IndexError", stopped.stderr)
    assert len(stopped.stderr.splitlines()) < 40
    assert [json.loads(mended.stdout)[key] for key in ("faults", "pass_at_1_count", "pass_at_1_total")] == [0, 0, 40]
    assert {asked[prompt] for prompt in before} == {1}


def test_generate_shows_the_best_so_far_when_it_is_stopped():
    with adder(2) as (model, options):
        command = ["generate", "m", "What is 12 plus 7?", *options, "--field=answer=19", "--samples=2"]
        with running(*command) as process:
            until(lambda: model.asked == 4 or process.poll() is not None, "the repairs to hang")
            process.terminate()
            out, said = process.communicate(timeout=120)
    assert (process.returncode, "12 - 7" in out) == (143, True), said
    assert "Stopped by SIGTERM" in said


def test_grow_keeps_its_samples_when_it_is_stopped():
    write_sums(4)
    with adder(2) as (model, options):
        command = ["data", "grow", "sums.jsonl", "--model=m", *options, "--samples=1", "--concurrency=1", "-oout.jsonl"]
        with running(*command, "--workers=1") as process:
            until(lambda: model.asked == 3 or process.poll() is not None, "a request that hangs")
            process.terminate()
            said = process.communicate(timeout=120)[1]
    assert "2 tasks saved" in said
    assert [row["solution"] for row in rows(Path("out.jsonl").read_text())] == [program("10 + 7"), program("11 + 7")]


def test_grow_has_its_samples_on_disk_when_it_is_killed():
    write_sums(4)
    part = Path("out.part-1.jsonl")
    with adder(2) as (_, options):
        command = ["data", "grow", "sums.jsonl", "--model=m", *options, "--samples=1", "--concurrency=1", "-oout.jsonl"]
        with running(*command, "--workers=1") as process:
            until(lambda: part.exists() and part.read_text().count("\n") == 2, "two tasks in the part")
            process.kill()
    assert [row["solution"] for row in rows(part.read_text())] == [program("10 + 7"), program("11 + 7")]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_verify_prints_the_verdicts_that_wait_behind_an_endless_check(stop):
    work = [f"wait {Path('first').resolve()}", "fine", f"wait {Path('last').resolve()}"]
    write_jsonl(Path("rows.jsonl"), [{"id": number, "text": text} for number, text in enumerate(work)])
    options = ["--language=tests.pool.scripted:Scripted", "--workers=2", "--column=completion=text", "--json"]
    with running("verify", "rows.jsonl", *options) as process:
        until(lambda: Path("last.started").exists() or process.poll() is not None, "the last check")
        process.send_signal(stop)
        printed = process.communicate(timeout=120)[0]
    assert (process.returncode, [row["id"] for row in rows(printed)]) == (128 + stop, [1])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_audit_shows_the_tasks_that_it_finished(stop):
    write_jsonl(Path("quick.jsonl"), [{"question": "Say so.", "solution": "fine"}])
    write_jsonl(Path("endless.jsonl"), [{"question": "Wait.", "solution": f"wait {Path('never').resolve()}"}])
    recipe = {"model": {"name": "no/model"}, "language": {"name": "tests.pool.scripted:Scripted"}}
    recipe |= {"data": {"train": "quick.jsonl", "test": "endless.jsonl"}, "train": {"steps": 1}}
    Path("recipe.yaml").write_text(json.dumps(recipe))
    with running("audit", "recipe.yaml", "--workers=1", "--json") as process:
        until(lambda: Path("never.started").exists() or process.poll() is not None, "the endless check")
        process.send_signal(stop)
        printed, said = process.communicate(timeout=120)
    found = json.loads(printed)
    assert (process.returncode, found["finished"], "Traceback" in said) == (128 + stop, False, False)
    assert [(section["name"], section["tasks"]) for section in found["sections"]] == [("train", 1)]
