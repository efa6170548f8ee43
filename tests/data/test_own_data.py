import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.data.helpers import COUNTER, load, load_training, write_jsonl
from tests.data.servers import serving
from tests.s3 import BUCKET, S3Server
from verigrad.data import loading
from verigrad.errors import UserError
from verigrad.records import Task

CLEAN = [{"question": "Cost; in all?", "answer": "1250"}, {"question": "Two\nlines?", "answer": "18"}]


def test_files_as_people_save_them_give_the_clean_files_tasks(tmp_path):
    clean = list(load(write_jsonl(tmp_path / "sums.jsonl", CLEAN)))
    assert clean[0] == Task("sums-1", "Cost; in all?", {"question": "Cost; in all?", "answer": "1250"})
    (tmp_path / "sums.csv").write_bytes(
        b'\xef\xbb\xbfSums;\r\n\r\nQUESTION;Answer\r\n"Cost; in all?";1,250\r\n;\r\n"Two\r\nlines?";$18.00\r\n'
    )
    (tmp_path / "sums.tsv").write_text('Asked\tRight Result\nCost; in all?\t1250\n"Two\nlines?"\t18\n')
    (tmp_path / "sums.json").write_text(json.dumps(CLEAN, indent=2))
    pq.write_table(
        pa.Table.from_pylist([row | {"answer": float(row["answer"])} for row in CLEAN]), tmp_path / "sums.parquet"
    )
    for suffix in ("csv", "json", "parquet"):
        assert list(load(tmp_path / f"sums.{suffix}")) == clean
    assert list(load(tmp_path / "sums.tsv", columns={"question": "Asked", "answer": "Right Result"})) == clean


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("question;answer\na;1\n\nb;2,5\n", {}, r"bad.csv, line 4: The answer '2,5' is not a number"),
        ("question;answer\na;1\nb;1.250\n", {}, r"bad.csv, line 3: the answer '1.250' is ambiguous"),
        ("question,answer\na,1\nb,\n", {}, r"bad.csv, line 3: .* no `answer`"),
        ("problem,solution\na,18\n", {}, r"bad.csv, line 2: .* no `answer`"),
        ("text,answer\na,1\n", {}, r"line 2: the prompt is missing.* text, answer.*columns.prompt"),
        ("question,answer\na,1\n", {"columns": {"answer": "Result"}}, r"no column 'result'"),
        ("question,answer\na,1\n", {"columns": {"Result": "answer"}}, r"maps 'Result', which is no part"),
        ("question,answer\na,1\n", {"columns": {"solution": "Proggram"}}, r"bad.csv has no column 'proggram'"),
        ('question\tanswer\n"Big Al\t1\nb\t2\nin inches, 12"\t3\n', {}, r"line 2: a quote opens here"),
        ("question,answer\n", {}, r"holds no tasks"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, content, settings, message):
    (tmp_path / "bad.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        load(tmp_path / "bad.csv", **settings)


@pytest.mark.parametrize(
    ("content", "prompt"),
    [
        ('prompt,notes\n"Has a size, id, name, description, and so on",x\n', "Has a size, id, name, description, and"),
        ("description;notes\nHas a size, id, name, input, output;x\n", "Has a size, id, name, input, output"),
        ('prompt;notes\nA lock;"It has\npc, id, input, output\nand more"\n', "A lock"),
        ('prompt,variables\nA lock,"input, output, id"\n', "A lock"),
        ('prompt,"source (book, page)",type\nA lock,x,question\n', "A lock"),
        ("prompt;Preis, netto;kind\nA lock;1;problem\n", "A lock"),
        ("Description,My tasks\nprompt,notes\nA lock,x\n", "A lock"),
    ],
)
def test_column_names_in_a_title_or_a_task_are_no_header(tmp_path, content, prompt):
    (tmp_path / "a.csv").write_text(content)
    (task,) = load(tmp_path / "a.csv", "tla")
    assert task.prompt.startswith(prompt)


def test_a_json_object_is_a_wrapper_or_a_task_or_is_refused(tmp_path):
    def prompts(*objects):
        (tmp_path / "a.json").write_text("\n".join(map(json.dumps, objects)))
        return [task.prompt for task in load(tmp_path / "a.json", "tla")]

    tasks, with_examples = (
        [{"description": "a"}, {"description": "b"}],
        {"description": "c", "examples": [{"input": 1}]},
    )
    assert prompts({"id": "v1", "description": "My set", "tasks": tasks}) == ["a", "b"]
    assert prompts({"description": "My set", "mine": [{"prompt": "a"}]}) == ["a"]
    assert prompts({"description": "c", "authors": [{"born": 1}]}) == prompts([with_examples]) == ["c"]
    assert prompts(with_examples, with_examples) == ["c", "c"]
    assert prompts({"data": tasks}, {"data": tasks}) == ["a", "b"] * 2
    for ambiguous in ({"description": "My set", "train": tasks, "test": tasks}, with_examples):
        with pytest.raises(UserError, match="cannot tell whether the tasks are in"):
            prompts(ambiguous)


def test_chats_instructions_and_spreadsheet_lists(tmp_path):
    chat = [{"role": role, "content": role.upper()} for role in ("system", "user")]
    chat.append({"role": "assistant", "content": COUNTER})
    rows = [{"messages": chat}, {"instruction": "Model it.", "input": "N = 3", "variables": "x, y"}]
    rows.append({"prompt": chat[:2], "completion": chat[2:]})
    first, second, third = load(write_jsonl(tmp_path / "a.jsonl", rows), "tla")
    assert (first.prompt, first.solution) == (third.prompt, third.solution) == ("USER", COUNTER.strip())
    assert (second.prompt, second.fields) == ("Model it.\n\nN = 3", {"variables": ["x", "y"]})


def test_a_users_language_gets_every_column(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"Ask": "Count them.", "Schema": "t(a)", "rows": [[1]]}])
    (task,) = load(path, "tests.evaluation.test_evaluate:Tiers", columns={"prompt": "Ask", "expected": "rows"})
    assert (task.prompt, task.fields["schema"], task.fields["expected"]) == ("Count them.", "t(a)", [[1]])


def test_repeated_ids_become_unique(tmp_path):
    rows = [{"id": name, "question": "q", "answer": 1} for name in ("a", "a#3", "a", None)]
    assert [task.id for task in load(write_jsonl(tmp_path / "f.jsonl", rows))] == ["a", "a#3", "a#3#3", "f-4"]


def test_the_cache_is_used_until_the_file_changes(tmp_path, monkeypatch):
    path = write_jsonl(tmp_path / "a.jsonl", CLEAN)
    first = list(load(path))
    with monkeypatch.context() as patch:
        patch.delattr(loading, "write_table")
        assert list(load(path)) == first
    load(path).path.write_bytes(b"cut short")
    assert list(load(path)) == first
    assert load(write_jsonl(path, CLEAN[::-1]))[0].prompt == first[1].prompt


def test_a_long_file_is_read_in_little_memory_and_in_any_order(tmp_path):
    def peak(count):
        rows = ({"question": f"{n} " + "word " * 100, "answer": n} for n in range(count))
        path = write_jsonl(tmp_path / f"{count}.jsonl", rows)
        tracemalloc.start()
        tasks = load(path)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return tasks, used

    load(write_jsonl(tmp_path / "warm.jsonl", CLEAN))
    (_, few), (tasks, many) = peak(1500), peak(6000)
    assert many < 1.3 * few
    assert [tasks[i].fields["answer"] for i in (5999, 0, 512, 511, -2)] == ["5999", "0", "512", "511", "5998"]
    assert [task.id for task in pickle.loads(pickle.dumps(tasks[510:514]))[1:3]] == ["6000-512", "6000-513"]


def test_objects_and_prefixes_on_s3(tmp_path, monkeypatch):
    body = write_jsonl(tmp_path / "train.jsonl", CLEAN).read_bytes()
    with S3Server(tmp_path / "s3") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        for key, content in {"sums/train.jsonl": body, "sums/test.jsonl": b"\n{", "specs/Counter.tla": COUNTER}.items():
            server.client.put_object(Bucket=BUCKET, Key=key, Body=content)
        url = f"s3://{BUCKET}/sums"
        assert list(load(f"{url}/train.jsonl")) == list(load_training(url)[0]) == list(load(tmp_path / "train.jsonl"))
        server.client.put_object(Bucket=BUCKET, Key="sums/training2.jsonl", Body=body)
        assert len(load_training(url)[0]) == 2 * len(CLEAN)
        assert load(f"s3://{BUCKET}/specs/", "tla")[0].id == "Counter"
        with pytest.raises(UserError, match=f"^{url}/test.jsonl, line 2: not valid JSON"):
            load(url, split="test")
        with pytest.raises(UserError, match=f"There is no {url}/gone.csv"):
            load(f"{url}/gone.csv")


def test_a_hugging_face_data_set_is_fetched_by_split_and_then_works_offline(tmp_path):
    commit, asked = "c" * 40, set()
    pq.write_table(pa.Table.from_pylist(CLEAN), tmp_path / "rows.parquet")
    body = (tmp_path / "rows.parquet").read_bytes()
    names = ["README.md", "main/train-0.parquet", "main/test-0.parquet", "other/test-0.parquet"]

    def hub(request):
        path = request.path.partition("?")[0]
        if "/tree/" in path:
            return 200, [
                {"type": "file", "path": name, "size": len(body), "oid": f"{i:040}"} for i, name in enumerate(names)
            ]
        if path.startswith("/api/datasets/me/sums"):
            return 200, {"id": "me/sums", "sha": commit}
        if (name := path.partition(f"{commit}/")[2]) not in names:
            return 404, b""
        asked.add(name)
        return 200, body, {"ETag": f'"{names.index(name):040}"', "X-Repo-Commit": commit}

    def show(source, **variables):
        own = {
            "HF_ENDPOINT": url,
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | own | variables
        command = [
            Path(sys.executable).with_name("verigrad"),
            "data",
            "show",
            source,
            "--split=test",
            "--language=lisp",
        ]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    with serving(hub) as url:
        assert "several parts: main, other" in show("hf://me/sums").stderr
        assert show("hf://datasets/me/sums/main").stdout.startswith("2 tasks")
        assert asked == {"README.md", "main/test-0.parquet"}
        asked.clear()
        assert show("hf://me/sums/main", HF_HUB_OFFLINE="1").stdout.startswith("2 tasks")
        assert show("hf://me/sums/other", HF_HUB_OFFLINE="1").stderr.startswith("error: Cannot get hf://me/sums/other")
        assert not asked
