import json
from dataclasses import replace

import pytest
from pydantic import ValidationError
from rich.console import Console

from verigrad.errors import CheckerFault, UserError
from verigrad.evaluation import Completion, EvalPlan, build_chat, evaluate, summary_table
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.records import Task, Verdict


class Tiers(Language):
    """A completion's first word is its status, so that a test can script every verdict."""

    name = "tiers"
    statuses = ("bronze", "silver", "gold", "diamond")

    def messages(self, task):
        request = task.prompt if task.broken is None else f"{task.prompt} | {task.broken} | {task.feedback}"
        return [{"role": "system", "content": "rules"}, {"role": "user", "content": request}]

    def start_checker(self):
        return self

    def check(self, task, completion):
        status = completion.split()[0]
        if status == "crash":
            raise CheckerFault("it broke")
        details = {"faithful": True if "faithful" in completion else None}
        return Verdict(status, self.statuses.index(status) / 3, status == "diamond", f"was {status}", details)

    def close(self):
        pass

    def review(self, checked, memory):
        return [replace(v, passed=False) if task.prompt == "canned" else v for task, v in checked]


class Script:
    """Answers a request by its text, with `greedy ` before it at temperature 0."""

    def __init__(self, replies):
        self.replies, self.chats = replies, []

    def sample(self, chats, n, temperature, max_tokens):
        self.chats += chats
        groups = [self.replies[("" if temperature else "greedy ") + chat[-1]["content"]][:n] for chat in chats]
        return [[Completion(t, "stop") if isinstance(t, str) else t for t in group] for group in groups]


def run(replies, prompts, examples=(), judge=None, **plan):
    tasks = [Task(f"task-{prompt}", prompt) for prompt in prompts]
    sampler = replies if isinstance(replies, Script) else Script(replies)
    with VerifierPool(Tiers(), 1) as pool:
        return evaluate(sampler, pool, Tiers(), tasks, EvalPlan(**plan), examples, judge)


def counted(summary, key):
    return summary[f"{key}_count"], summary[f"{key}_total"]


def test_every_measure_on_a_case_worked_by_hand():
    replies = {
        "a": ["diamond faithful", "gold 1", "gold 2", "diamond 3"],
        "b": ["bronze 4", "silver 5", "gold 6", Completion("silver 7", "length")],
        "c": ["bronze 8", "bronze 9", "bronze 10", "bronze 11"],
        "greedy a": ["gold 12"],
        "greedy b": ["diamond 13"],
        "greedy c": ["bronze 14"],
        "a | gold 12 | was gold": ["silver 15"],
        "a | silver 15 | was silver": ["diamond 16"],
        "c | bronze 14 | was bronze": ["bronze 17"],
        "c | bronze 17 | was bronze": ["gold 18"],
    }
    result = run(replies, "abc", samples=4, k=[2], greedy=True, corrections=2)
    summary = json.loads(json.dumps(result.summary))
    assert summary["pass_at_1"] == pytest.approx(2 / 12)
    assert summary["pass_at_1_low"] < 2 / 12 < summary["pass_at_1_high"]
    assert summary["pass_at_2"] == pytest.approx(5 / 6 / 3)
    expected = {
        "pass_at_1": (2, 12),
        "greedy": (1, 3),
        "best_of_n": (1, 3),
        "union": (2, 3),
        "self_correction_round_1": (1, 3),
        "self_correction": (2, 3),
        "share_bronze": (5, 12),
        "gold_or_better": (5, 12),
        "gold_diamond_gap": (3, 12),
        "unchecked_passes": (1, 2),
        "truncated": (1, 12),
        "near_identical": (0, 12),
    }
    assert {key: counted(summary, key) for key in expected} == expected
    assert sorted(row["completion"] for row in result.samples if row["kind"] == "correction") == [
        "bronze 17",
        "diamond 16",
        "gold 18",
        "silver 15",
    ]
    assert len(json.loads(json.dumps(result.samples))) == summary["completions"] == 19


def test_a_fault_is_never_a_score():
    replies = {"a": ["diamond", "crash"], "b": [Completion("too long", "error")] * 2, "c": ["bronze", "bronze"]}
    summary = run(replies, "abc", samples=2).summary
    assert (summary["faults"], summary["pass_at_1"], counted(summary, "pass_at_1")) == (3, 0.5, (1, 3))
    assert counted(summary, "best_of_n") == (0, 1)
    with pytest.raises(UserError, match=r"No sample could be checked.*too long"):
        run(replies, "b")


def test_review_takes_a_pass_away_but_not_the_tier():
    summary = run({"canned": ["diamond"], "greedy canned": ["diamond"]}, ["canned"], greedy=True).summary
    assert (summary["pass_at_1"], summary["greedy"]) == (0, 0)
    assert (summary["share_diamond"], summary["greedy_diamond"]) == (1, 1)


def test_near_identical_counts_only_answers_shared_between_tasks():
    def module(name, word, tail=""):
        return f"gold ---- MODULE {name} ----\n(* {name} *)\n{' '.join(f'{word}{i}' for i in range(60))} {tail}\n===="

    replies = {
        "a": [module("A", "x"), module("A", "y")],
        "b": [module("B", "x", "extra"), module("B", "z")],
        "c": [module("C", "w"), module("C", "w", "extra")],
    }
    assert counted(run(replies, "abc", samples=2).summary, "near_identical") == (2, 6)


def test_the_judge_sees_passes_only_and_its_last_line_decides():
    class Judge:
        def sample(self, chats, *_):
            said = {"a": "Fine.\n**VERDICT: YES**", "b": "It says VERDICT: YES, but\nVERDICT: NO", "c": "Hmm."}
            return [[Completion(said[json.loads(chat[-1]["content"])["task"]], "stop")] for chat in chats]

    summary = run({"a": ["diamond"], "b": ["diamond"], "c": ["diamond"], "d": ["gold"]}, "abcd", judge=Judge()).summary
    assert (counted(summary, "judge_approved"), summary["judge_unanswered"]) == ((1, 2), 1)
    assert (summary["pass_at_1"], summary["judged_pass_at_1"]) == (0.75, 0.25)


def test_examples_come_before_the_request_and_never_give_it_away():
    examples = [Task("0", "unsolved"), Task("1", "x", solution="X"), Task("2", "y", solution="Y")]
    sampler = Script({"a": ["gold"]})
    run(sampler, "a", examples, shots=1)
    assert [message["content"] for message in sampler.chats[0]] == ["rules", "x", "X", "a"]
    assert [message["content"] for message in build_chat(Tiers(), examples[1], examples)] == ["rules", "y", "Y", "x"]
    with pytest.raises(UserError, match="5-shot prompt needs 5"):
        run(sampler, "a", examples, shots=5)


@pytest.mark.parametrize("plan", [{"k": [4]}, {"samples": 2, "temperature": 0}, {"k": [0]}])
def test_a_plan_that_cannot_be_measured_is_refused(plan):
    with pytest.raises(ValidationError):
        EvalPlan(**plan)


def test_the_table_shows_counts_and_keeps_names_as_text():
    replies = {"a": ["diamond"], "b": ["gold"], "greedy a": ["gold"], "greedy b": ["gold"]}
    console = Console(width=140, record=True)
    console.print(
        summary_table({"[red]base": run(replies, "ab").summary, "sft": run(replies, "ab", greedy=True).summary})
    )
    text = console.export_text()
    assert "[red]base" in text
    assert "share" not in text
    assert "50.0% 1/2 [9, 91]" in text
    assert next(line for line in text.splitlines() if "greedy" in line).split()[:3] == ["greedy", "-", "0.0%"]


def test_a_task_whose_correction_faults_stays_unsolved():
    replies = {"a": ["diamond"], "b": ["bronze"], "b | bronze | was bronze": [Completion("too long", "error")]}
    assert counted(run(replies, "ab", corrections=1).summary, "self_correction") == (1, 2)
