import json
import re

import pytest

from tests.data.helpers import load, load_training, write_jsonl
from verigrad.data.overlap import without_overlap, without_trained
from verigrad.data.similarity import MAX_CANDIDATES, NearIndex, program_text, shingles
from verigrad.errors import UserError
from verigrad.records import Task

FERRY = (
    "A ferry carries 40 cars on each of its 6 morning crossings and 25 cars on each evening one. How many cars cross?"
)


def reasons(train, held_out, **options):
    kept, report = without_overlap(train, held_out, **options)
    assert len(kept) == report.kept == len(train) - sum(report.dropped.values())
    found = {example["id"]: example["reason"] for example in report.examples}
    assert [task.id for task in kept] == [task.id for task in train if task.id not in found]
    return [found.get(task.id) for task in train]


def test_overlap_by_name_prompt_and_near_prompt():
    train = [
        Task("ferry", "Something else."),
        Task("t1", f"  {FERRY.upper()}\n"),
        Task("t2", FERRY.replace("40", "1,200").replace("25", "7").replace("A ferry", "A boat")),
        Task("t3", f"Please solve the following problem and show all of your work. {FERRY}"),
        Task("7", "A ferry leaves every 40 minutes. How many leave in 6 hours?"),
    ]
    held_out = [Task("Ferry", FERRY), Task("7", "Unrelated.")]
    near = "near a held-out prompt"
    assert reasons(train, held_out) == ["held-out name", "held-out prompt", near, near, None]
    assert reasons(train, held_out, templated=True) == [None, "held-out prompt", None, None, None]


def test_typography_and_unspaced_scripts_hide_no_copy():
    english, chinese = "It's Al's -- and Bo's.", "小明有十五个苹果他给了小红七个请问他还剩下多少个苹果"
    train = [Task("t1", "It\u2019s Al\u2019s \u2013\u2013 and Bo\u2019s."), Task("t2", f"{chinese}请解释")]
    assert reasons(train, [Task("h1", english), Task("h2", chinese)]) == ["held-out prompt", "near a held-out prompt"]


def test_a_generators_task_is_templated_but_a_file_named_like_a_generator_is_not():
    ids = ("word-problems-train-gain-0", "tla-generated-counter-1-18-count", "word-problems-1", "word-problems-train-1")
    train = [Task(name, f"{FERRY} Explain.") for name in ids]
    assert reasons(train, [Task("h1", FERRY)]) == [None, None, *["near a held-out prompt"] * 2]


def test_every_benchmark_module_is_found_in_disguise(shared_data):
    benchmark = load("tla-prove-benchmark", "tla", path=str(shared_data / "tla_prove"))
    for disguise in (
        lambda i, text: Task(f"t{i}", "Model it.", solution=text),
        lambda i, text: Task(f"t{i}", "Model it.", broken=text),
        lambda i, text: Task(f"t{i}", f"Mend this:\n{text}"),
    ):
        bodies = [re.sub(r"\bTypeOK\b", "Types", program_text(task.solution)) + "\nExtra == TRUE" for task in benchmark]
        train = [disguise(i, f"---- MODULE Other ----\n{body}\n====") for i, body in enumerate(bodies)]
        assert reasons(train, benchmark) == ["near a held-out solution"] * 30


def test_a_shared_instruction_or_module_name_is_no_overlap():
    def task(number, topic):
        rules = "You are a careful engineer. Read the description below and then write one complete module for it:"
        return Task(f"t{number}", f"{rules} {topic}", solution=f"---- MODULE System ----\nTopic == {number}\n====")

    held_out = [task(n, topic) for n, topic in enumerate(["a lift", "a lock", "a queue", "a clock", "a pump"])]
    assert reasons([task(8, "a bank"), task(9, "a lock")], held_out) == [None, "held-out prompt"]


def test_losing_every_task_is_an_error_that_names_the_fix(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"question": FERRY.replace("40", "41"), "answer": 1}])
    with pytest.raises(UserError, match=r"Every task .* overlaps.*templated: true"):
        load_training(path, held_out=[Task("h1", FERRY)])
    assert len(load_training(path, held_out=[Task("h1", FERRY)], templated=True)[0]) == 1


def test_real_variants_of_test_problems_are_found(shared_data):
    lines = (shared_data / "gsm8k" / "train.jsonl").read_text().splitlines()
    train = [Task(f"t{n}", json.loads(line)["question"]) for n, line in enumerate(lines, 1)]
    _, report = without_overlap(train, load("gsm8k:test", path=str(shared_data / "gsm8k")))
    assert [example["id"] for example in report.examples] == ["t21", "t1315", "t5163"]


def test_a_query_meets_a_bounded_number_of_alike_texts():
    text = shingles(FERRY)
    assert 0 < len(list(NearIndex([text] * 2000, 0.7).within(text))) <= MAX_CANDIDATES


def test_test_tasks_that_a_model_was_trained_on_are_all_found():
    prompts = [FERRY, "Two and two?", FERRY.replace("40", "41"), "Three and three?", "TWO and two?"]
    tested = [Task(f"h{n}", prompt) for n, prompt in enumerate(prompts)]
    trained = [Task("t1", FERRY), Task("t2", "Two and two?")]
    assert [task.id for task in without_trained(tested, trained, templated=False)] == ["h3"]
    assert [task.id for task in without_trained(tested, trained, templated=True)] == ["h2", "h3"]
