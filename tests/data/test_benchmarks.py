"""A benchmark stays out of training even where its file is not at hand."""

import json
import shutil
from dataclasses import replace

import pytest

from tests.data.helpers import load, load_training, write_jsonl
from verigrad.data import sketches
from verigrad.data.catalog import BUILT_IN
from verigrad.data.overlap import HeldOut, without_overlap
from verigrad.errors import UserError

FOLDERS = {"gsm8k": "gsm8k", "svamp": "svamp", "tla-prove-benchmark": "tla_prove"}


def problems(shared_data, name):
    return load(name, BUILT_IN[name].languages[0], "test", path=str(shared_data / FOLDERS[name]))


@pytest.mark.parametrize("name", sorted({source.benchmark for source in BUILT_IN.values() if source.benchmark}))
def test_a_sketch_is_up_to_date_and_finds_every_problem(shared_data, name):
    tasks = problems(shared_data, name)
    assert sketches.path_of(name).read_text() == HeldOut(tasks).sketch(with_programs="tla" in name)
    copies = [replace(task, id="1", prompt=f"Solve: {task.prompt.upper()}", fields={}, solution=None) for task in tasks]
    assert not without_overlap(copies, [], benchmark=name)[0]


def test_a_renamed_benchmark_module_is_found(shared_data, tmp_path):
    rows = [
        {"topic_desc": "Model it.", "spec": task.solution.replace(f"MODULE {task.id}", "MODULE Mine")}
        for task in problems(shared_data, "tla-prove-benchmark")
    ]
    with pytest.raises(UserError, match=r"dropped 30 \(near a benchmark problem\)"):
        load_training(write_jsonl(tmp_path / "a.jsonl", rows), "tla")


def test_a_copy_of_gsm8k_without_its_test_file_loses_what_the_whole_one_does(shared_data, tmp_path):
    shutil.copy(shared_data / "gsm8k" / "train.jsonl", tmp_path)
    _, report = load_training("gsm8k", path=str(tmp_path))
    assert [example["id"] for example in report.examples] == [f"gsm8k-train-{n}" for n in (21, 1315, 5163)]


def test_a_file_in_gsm8ks_form_loses_its_test_problems_but_none_of_the_file_beside_it(shared_data, tmp_path):
    leak = json.loads((shared_data / "gsm8k" / "test.jsonl").read_text().splitlines()[7])
    own = {"question": "What is 2 more than 3?", "answer": "#### 5"}
    write_jsonl(tmp_path / "test.jsonl", [own])
    tasks, _ = load_training(write_jsonl(tmp_path / "mine.jsonl", [leak, own]))
    assert [task.prompt for task in tasks] == [own["question"]]
