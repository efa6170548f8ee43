import json
from dataclasses import replace

import pytest
from pydantic import ValidationError
from rich.console import Console

from verigrad.data.sources import TaskSource, load_tasks
from verigrad.errors import CheckerFault, UserError
from verigrad.evaluation import Completion, EvalPlan, build_chat, evaluate, summary_table
from verigrad.evaluation.statistics import interval
from verigrad.languages import load_language
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.records import Task, Verdict
from verigrad.scoring import as_it_fails_now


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
        completion = completion or ("refuse" if task.prompt.startswith("picky") else "bronze")
        status = completion.split()[0]
        if status == "crash":
            raise CheckerFault("it broke")
        if status == "refuse" or task.prompt == "bad reference":
            raise UserError("its reference fails")
        details = {"faithful": True if "faithful" in completion else None}
        details["computed"] = {"computed": True, "recalled": False}.get(completion.split()[-1])
        passed = status == "diamond" and not self.unchecked(task)
        return Verdict(status, self.statuses.index(status) / 3, passed, f"was {status}", details)

    def unchecked(self, task):
        return "It has no reference." if task.prompt.startswith("open") else None

    def accepts(self, verdict):
        return verdict.status == "diamond" and (verdict.passed or verdict.details["faithful"] is None)

    def blind_answer(self, task):
        return {"easy": "diamond", "hard": "gold"}.get(task.prompt)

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
    tasks = [prompt if isinstance(prompt, Task) else Task(f"task-{prompt}", prompt) for prompt in prompts]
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


def shown(summary):
    console = Console(width=140, record=True)
    console.print(summary_table({"model": summary}))
    return " ".join(console.export_text().split())


def test_a_fault_stays_in_every_denominator():
    replies = {"a": ["diamond", "crash"], "b": [Completion("too long", "error")] * 2, "c": ["bronze", "bronze"]}
    replies |= {"greedy a": ["diamond"], "greedy b": replies["b"], "greedy c": ["crash"]}
    summary = run(replies, "abc", samples=2, k=[2], greedy=True).summary
    assert (summary["faults"], counted(summary, "pass_at_1")) == (5, (1, 6))
    assert counted(summary, "gold_or_better") == (1, 6)
    assert {counted(summary, key) for key in ("pass_at_2", "best_of_n", "greedy", "union")} == {(1, 3)}
    with pytest.raises(UserError, match=r"No sample could be checked.*too long"):
        run(replies, "b")


@pytest.mark.parametrize("fault", ["crash", Completion("The prompt is too long.", "error")])
def test_many_faults_stop_it_with_their_cause_and_a_few_take_one_line(fault, caplog):
    def with_faults(count):
        return run({f"{n}": [fault if n < count else "diamond"] for n in range(200)}, map(str, range(200)))

    assert counted(with_faults(20).summary, "pass_at_1") == (180, 200)
    assert len(caplog.records) == 1
    with pytest.raises(UserError, match=r"21 of its 200 completions are faults.*(it broke|too long)"):
        with_faults(100)


def test_training_bears_any_number_of_long_prompts_as_failures():
    replies = {f"{n}": [Completion("too long", "error") if n else "diamond"] for n in range(40)}
    tasks = [Task(prompt, prompt) for prompt in replies]
    with VerifierPool(Tiers(), 1) as pool:
        result = evaluate(Script(replies), pool, Tiers(), tasks, EvalPlan(), bears_unanswered=True)
    assert counted(result.summary, "pass_at_1") == (1, 40)


def test_an_unchecked_task_is_in_no_pass_rate_but_has_its_tier():
    replies = {"a": ["diamond"] * 2, "b": ["gold"] * 2, "open": ["diamond", "silver"], "bad reference": ["gold"] * 2}
    result = run(replies | {"b | gold | was gold": ["gold"]}, replies, samples=2, k=[2], corrections=1)
    summary = result.summary
    assert (summary["tasks"], summary["unchecked_tasks"], summary["faults"]) == (4, 2, 0)
    assert counted(summary, "pass_at_1") == (2, 4)
    assert {counted(summary, key) for key in ("pass_at_2", "best_of_n", "self_correction")} == {(1, 2)}
    assert (counted(summary, "share_diamond"), counted(summary, "best_of_n_diamond")) == ((3, 6), (2, 3))
    assert {row["unchecked"] for row in result.samples} == {None, "It has no reference.", "its reference fails"}
    assert "unchecked tasks, in no pass rate 2" in shown(summary)


@pytest.mark.parametrize("prompt", ["open", "bad reference"])
def test_with_every_task_unchecked_there_is_no_pass_rate(prompt):
    summary = run({prompt: ["diamond"] * 2}, [prompt], samples=2, k=[2]).summary
    assert [key for key in summary if key.startswith(("pass_at", "best_of_n_l"))] == ["pass_at_1"]
    assert summary["pass_at_1"] is None
    assert "pass@1 none: every task is unchecked" in shown(summary)


def test_a_refusal_that_depends_on_the_answer_is_a_fault_and_no_unchecked_task():
    tasks = [Task("1", "a"), Task("2", "b", solution="diamond")]
    summary = run({"a": ["diamond", "refuse"], "b": ["refuse"] * 2}, tasks, samples=2).summary
    assert (summary["unchecked_tasks"], summary["faults"], counted(summary, "pass_at_1")) == (0, 3, (1, 4))


@pytest.mark.parametrize(
    ("solved", "refused"),
    [
        ({"a": ["diamond", "gold"]}, {"b": ["refuse", "refuse"]}),
        ({"a": ["diamond", "gold"]}, {"picky": ["refuse", "gold"]}),
        ({"a": ["diamond", "refuse"]}, {"picky": ["refuse", "refuse"]}),
        ({"picky too": ["diamond", "gold"]}, {"picky": ["refuse", "refuse"]}),
    ],
)
def test_refusing_bad_answers_cannot_raise_the_rate_where_no_right_one_is_known(solved, refused):
    summary = run(solved | refused, solved | refused, samples=2).summary
    assert (summary["unchecked_tasks"], counted(summary, "pass_at_1")) == (0, (1, 4))


def test_a_task_whose_own_solution_is_refused_too_is_unchecked_under_any_checker():
    tasks = [Task("1", "picky"), Task("2", "bad reference", solution="diamond")]
    summary = run({"picky": ["diamond", "refuse"], "bad reference": ["gold"] * 2}, tasks, samples=2).summary
    assert (summary["unchecked_tasks"], counted(summary, "pass_at_1")) == (1, (1, 2))


def test_the_share_of_right_results_that_are_computed():
    replies = {"a": ["diamond computed"], "b": ["diamond recalled"], "c": ["diamond"], "d": ["gold computed"]}
    summary = run(replies, replies).summary
    assert counted(summary, "pass_at_1") == (3, 4)
    assert "right results that are computed 50.0% 1/2" in shown(summary)


def test_a_blind_script_is_scored_on_the_same_tasks_beside_the_model():
    replies = {prompt: ["gold"] for prompt in ("easy", "hard", "compared", "open")}
    result = run(replies, replies)
    assert "pass@1 0.0% 0/3 [0, 56] pass@1 of a blind script 33.3% 1/3" in shown(result.summary)
    assert len(result.samples) == 4
    assert "blind_pass_at_1" not in run(replies, ["compared"]).summary


def test_a_cut_off_failure_is_told_the_token_limit():
    told = "The completion was cut off at the limit of 64 tokens. was bronze"
    replies = {"a": [Completion("bronze", "length")], "b": [Completion("diamond", "length")]}
    result = run(replies | {f"a | bronze | {told}": ["diamond"]}, "ab", max_tokens=64, corrections=1)
    assert [row["message"] for row in result.samples] == [told, "was diamond", "was diamond"]
    repair = Task("a", "a", broken="bronze", feedback=told)
    assert as_it_fails_now(Tiers(), repair, [Verdict("bronze", 0, message="was bronze")]).feedback == told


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


def test_instances_of_one_template_do_not_narrow_the_interval(shared_data):
    source = TaskSource(source="gsm-symbolic", split="p2", path=str(shared_data / "gsm_symbolic"))
    tasks = list(load_tasks(source, load_language("prolog"), "test"))
    templates = sorted({task.id.split("-")[2] for task in tasks})[:10]
    tasks = [task for task in tasks if task.id.split("-")[2] in templates]
    replies = {task.prompt: ["diamond" if task.id.split("-")[2] in templates[:3] else "gold"] for task in tasks}
    summary = run(replies, tasks).summary
    assert summary["tasks"] > 10
    assert (summary["pass_at_1_low"], summary["pass_at_1_high"]) == pytest.approx(interval([1] * 3 + [0] * 7))
