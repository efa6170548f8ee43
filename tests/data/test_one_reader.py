"""A row is the same task for `data`, `eval` and `verify`, however it was written."""

import csv
import json
from dataclasses import asdict, replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jobs.commands.options import task_source
from tests.data.helpers import COUNTER, load, load_training, write_jsonl
from verigrad.data.columns import TaskBuilder
from verigrad.data.rows import read_rows
from verigrad.errors import UserError
from verigrad.languages.programs.template import render
from verigrad.verify import Verifier

PENS, VAN = "A shelf holds 7 boxes of 6 pens. How many pens?", "A van makes 3 trips of 15 km. How many km?"
SEVEN_SIXES = render("Multiply.", "solve(X) :- X is 7 * 6.", "solve(X).")
OWN_LANGUAGE = "tests.pool.scripted:Scripted"


def chat(*texts, roles=("user", "assistant"), keys=("role", "content")):
    return [dict(zip(keys, (roles[number % 2], text), strict=True)) for number, text in enumerate(texts)]


def read(path, language="prolog", **columns):
    """The tasks of `data` and `eval`, once those of `verify` have been found to be the same."""
    tasks = list(load(path, language, columns=columns))
    builder = TaskBuilder(language, columns, checking=True)
    for task, row in zip(tasks, read_rows(path, builder.expected), strict=True):
        assert replace(builder.read(row, task.id), solution=None) == replace(task, solution=None)
    return tasks


def one(tmp_path, row, language="prolog", **columns):
    return read(write_jsonl(tmp_path / "a.jsonl", [row]), language, **columns)[0]


def unread(caplog):
    return [record.args[1] for record in caplog.records if record.msg.startswith("Not read")]


@pytest.mark.parametrize(
    ("row", "prompt", "solution"),
    [
        ({"prompt": [{"role": "system", "content": "Prolog."}, *chat(PENS, SEVEN_SIXES, VAN)]}, VAN, None),
        ({"messages": chat(VAN, "45", PENS, SEVEN_SIXES)}, PENS, SEVEN_SIXES),
        ({"conversations": chat(PENS, SEVEN_SIXES, roles=("human", "gpt"), keys=("from", "value"))}, PENS, SEVEN_SIXES),
        ({"messages": chat([{"type": "text", "text": PENS}])}, PENS, None),
        ({"messages": chat("7 boxes of 6 pens.") + chat("How many?")}, "7 boxes of 6 pens.\n\nHow many?", None),
        ({"prompt": json.dumps(chat(PENS)), "completion": json.dumps(chat(PENS, SEVEN_SIXES))}, PENS, SEVEN_SIXES),
    ],
)
def test_a_chat_gives_its_last_question_and_the_reply_to_that(tmp_path, row, prompt, solution):
    task = one(tmp_path, row | {"answer": 42})
    assert (task.prompt, task.solution) == (prompt, solution)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": str(chat(PENS))}, "not a JSON list"),
        ({"messages": chat([{"type": "image_url", "image_url": {}}, {"type": "text", "text": PENS}])}, "an image"),
        ({"messages": chat("Hello.", roles=["assistant"])}, "the prompt is missing"),
    ],
)
def test_a_chat_that_cannot_be_read_whole_is_refused(tmp_path, row, message):
    with pytest.raises(UserError, match=f"line 1: .*{message}"):
        one(tmp_path, row | {"answer": 42})


def test_verls_parquet_loads_and_a_mapping_reaches_any_nested_column(tmp_path):
    row = {"prompt": chat(f"{PENS} Use 4 steps."), "reward_model": {"ground_truth": "42"}}
    pq.write_table(pa.Table.from_pylist([row | {"extra_info": {"question": PENS}}]), tmp_path / "a.parquet")
    (task,) = read(tmp_path / "a.parquet")
    assert (task.prompt, task.fields) == (f"{PENS} Use 4 steps.", {"question": PENS, "answer": "42"})
    nested = {"Item": {"Text": PENS}, "gold": json.dumps({"values": [42, 43]})}
    task = one(tmp_path, nested, prompt="Item.Text", answer="gold.values.0")
    assert (task.prompt, task.fields["answer"]) == (PENS, "42")
    with pytest.raises(UserError, match=r"no column 'gold\.value'"):
        one(tmp_path, nested, prompt="Item.Text", answer="gold.value")


def test_a_prompt_is_made_of_several_columns(tmp_path, caplog):
    start, end = PENS.split(" How")
    assert one(tmp_path, {"Body": start, "Question": f"How{end}", "Answer": 42}).prompt == PENS
    assert one(tmp_path, {"Body": start, "Question": PENS, "Answer": 42}).prompt == PENS
    row = {"The story": start, "Ask": f"How{end}", "TLA+ task": VAN, "answer": 42}
    for mapping in (["The story", "Ask"], "The story+Ask", "The story + Ask"):
        assert one(tmp_path, row, prompt=mapping).prompt == PENS
    assert unread(caplog) == ["tla+_task"] * 3
    assert one(tmp_path, row, prompt="TLA+ task").prompt == VAN
    with pytest.raises(UserError, match="Only the prompt can be made of several"):
        one(tmp_path, row, prompt="Ask", answer=["answer", "Ask"])


@pytest.mark.parametrize("lead", ["context", "Passage"])
def test_a_question_comes_after_its_passage(tmp_path, caplog, lead):
    start, end = PENS.split(" How")
    row = {lead: start, "answer": 42}
    for asked in ({"question": f"How{end}"}, {"problem": f"How{end}"}, {"question": PENS}):
        assert one(tmp_path, row | asked).prompt == PENS
    task = one(tmp_path, row | {"question": f"How{end}", "prompt": f"In 1 line: {PENS}"})
    assert (task.prompt, task.fields["question"]) == (f"In 1 line: {PENS}", PENS)
    assert unread(caplog) == []
    listed = row | {lead: [start], "question": f"How{end}"}
    with pytest.raises(UserError, match=r"is not text\. Map `columns\.prompt`"):
        one(tmp_path, listed)
    assert one(tmp_path, listed, prompt=f"{lead}.0+question").prompt == PENS


def test_text_that_is_left_unread_is_reported_from_the_cache_too(tmp_path, caplog):
    row = {"story": "Each box has 6 pens.", "question": "How many pens are in 7 boxes?", "answer": 42, "kind": "a b"}
    one(tmp_path, row)
    one(tmp_path, row)
    one(tmp_path, {"messages": chat(VAN, "45", PENS), "answer": 42})
    assert unread(caplog) == ["story", "story", "the earlier turns of chats"]


@pytest.mark.parametrize("language", ["prolog", "lisp", "tla"])
def test_a_solution_that_is_no_program_is_never_taught(tmp_path, caplog, language):
    row = {"question": PENS, "answer": 42}
    with pytest.raises(UserError, match=r"line 1: the solution '\( 7.0 \* 6.0 \)' is no program"):
        one(tmp_path, row | {"Equation": "( 7.0 * 6.0 )"}, language, solution="Equation")
    assert one(tmp_path, row | {"solution": "Seven sixes are 42."}, language).solution is None
    assert unread(caplog) == ["solutions that are no program"]


def test_a_formula_comes_from_a_column_or_a_worked_answer_and_gives_a_solution(tmp_path):
    for row in ({"answer": 42, "formula": "7 * 6"}, {"answer": "7*6=<<7*6=42>>42\n#### 42"}):
        task = one(tmp_path, row | {"question": PENS})
        assert task.fields["formula"] == "7 * 6"
        assert "X is 7 * 6" in task.solution


def test_svamps_own_file_is_whole_and_is_not_for_training(shared_data):
    path = shared_data / "svamp" / "SVAMP.json"
    assert [task.prompt for task in load(path)] == [task.prompt for task in load("svamp", path=str(path))]
    with pytest.raises(UserError, match="evaluation only"):
        load_training(path)


def test_one_part_takes_one_mapping(tmp_path):
    path = str(write_jsonl(tmp_path / "a.jsonl", [{"a": "b", "c": "d", "answer": 1}]))
    with pytest.raises(UserError, match=r"gives prompt twice.*A\+B"):
        task_source(path, ["prompt=a", "prompt=c"])
    with pytest.raises(UserError, match="both `prompt` and `question`"):
        load(path, columns={"prompt": "a", "question": "c"})


@pytest.mark.parametrize(
    ("source", "language"), [("tla-generated", "tla"), ("word-problems", "lisp"), ("rosetta", "prolog")]
)
def test_written_tasks_load_as_the_same_tasks(tmp_path, source, language):
    tasks = list(load(source, language, "test", limit=20))
    rows = list(map(asdict, tasks))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    with (tmp_path / "a.csv").open("w") as file:
        csv.writer(file).writerows([rows[0], *((row | {"fields": json.dumps(row["fields"])}).values() for row in rows)])
    for path in (write_jsonl(tmp_path / "a.jsonl", rows), tmp_path / "a.parquet", tmp_path / "a.csv"):
        assert read(path, language) == tasks


def test_so_do_those_of_a_users_language_and_those_without_a_solution(tmp_path):
    unsolved = replace(one(tmp_path, {"question": PENS, "answer": 42, "formula": "7 * 6"}), solution=None)
    assert one(tmp_path, asdict(unsolved)) == unsolved
    (task,) = load(write_jsonl(tmp_path / "b.jsonl", [{"question": PENS, "fields": {"a": 1}}]), OWN_LANGUAGE)
    assert task.fields == {"question": PENS, "fields": {"a": 1}}
    assert list(load(write_jsonl(tmp_path / "c.jsonl", [asdict(task)]), OWN_LANGUAGE)) == [task]


def test_a_row_cannot_call_itself_trusted(tmp_path):
    assert one(tmp_path, {"id": "a", "prompt": "Count.", "fields": {"trusted": True}}, "tla").fields == {}


def test_every_name_of_a_column_serves_verify_too(tmp_path):
    row = {"name": "c", "nl": "Count.", "cfg": "INIT Init", "spec": COUNTER, "aux_modules": {"A": "a", "B": None}}
    task = one(tmp_path, row | {"broken_spec": "x"}, "tla")
    assert task.fields == {"config": "INIT Init", "reference": COUNTER.strip(), "modules": {"A": "a"}}
    assert (task.id, task.prompt, task.broken) == ("c", "Count.", "x")


def test_verify_checks_a_solution_only_where_nothing_else_can_be_meant():
    task = {"question": PENS, "answer": 42, "solution": SEVEN_SIXES}
    wrong = SEVEN_SIXES.replace("*", "+")
    rows = [
        task,
        {"messages": chat(PENS, wrong), "answer": 42},
        task | {"completion": None},
        task | {"response": wrong},
    ]
    with Verifier("prolog", workers=1) as verifier:
        assert [result.verdict.status for result in verifier.rows(rows)] == ["correct", "wrong", "bad_row", "bad_row"]
        assert [result.verdict.status for result in verifier.rows(rows[3:], {"completion": "Response"})] == ["wrong"]
        with pytest.raises(UserError, match="no column 'equation'"):
            list(verifier.rows([task], {"formula": "Equation"}))


@pytest.mark.parametrize("text", ["[]", '[{"from": "a", "to": "b", "value": 3}]', '[{"role": "user", "name": "Al"}]'])
def test_an_answer_that_is_a_json_list_is_no_chat(tmp_path, text):
    (task,) = load(write_jsonl(tmp_path / "a.jsonl", [{"question": PENS, "solution": text}]), OWN_LANGUAGE)
    assert task.solution == text
    assert TaskBuilder("scripted", {}, checking=True).completion({"completion": text}) == text


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"messages": chat("Boxes hold 6.", PENS, roles=("system", "user"))}, "the system turns of chats"),
        ({"prompt": PENS, "messages": chat(PENS, SEVEN_SIXES)}, "messages (the row has a prompt too"),
        ({"question": PENS, "equation": "7 * 6"}, "equation (map `formula` to it)"),
    ],
)
def test_what_a_row_leaves_unread_is_named_with_the_way_to_read_it(tmp_path, caplog, row, said):
    assert one(tmp_path, row | {"answer": 42}).prompt == PENS
    assert said in caplog.text and len(unread(caplog)) == 1
