"""Which tasks `verigrad eval RUN SOURCE` scores."""

from pathlib import Path

import pytest

from jobs.unseen_tasks import unseen_tasks
from tests.commands.helpers import sums
from tests.data.helpers import load, write_jsonl
from verigrad.data.sources import TaskSource, load_tasks
from verigrad.errors import UserError
from verigrad.languages import load_language

FILES = {"train": (1, 2, 3), "warm": (4,), "test": (3,), "other": (2, 3, 4, 5), "copy": (1, 2)}
RECIPE = {"data": {"train": "train.jsonl", "sft": "warm.jsonl", "validation": None, "test": "test.jsonl"}}


def scored(source, recipe=RECIPE):
    tasks, note = unseen_tasks(load(source), TaskSource(source=source), recipe, load_language("prolog"))
    return [int(task.fields["answer"]) - 10 for task in tasks], note


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, numbers in FILES.items():
        write_jsonl(Path(f"{name}.jsonl"), sums(*((number, 10) for number in numbers)))


def test_tasks_that_were_trained_on_are_left_out_but_not_those_that_the_run_held_out():
    assert scored("other.jsonl") == ([3, 5], "Left out 2 of 4 tasks, which overlap the run's training tasks.")
    assert scored("test.jsonl") == ([3], None)
    assert scored("other.jsonl", {}) == ([2, 3, 4, 5], None)


def test_training_tasks_are_scored_only_under_their_own_name():
    assert scored(str(Path("train.jsonl").resolve())) == ([1, 2, 3], "These are the run's own training tasks.")
    with pytest.raises(UserError, match=r"trained on every task of copy\.jsonl"):
        scored("copy.jsonl")


def test_training_data_that_is_gone_is_named():
    Path("train.jsonl").unlink()
    numbers, note = scored("other.jsonl")
    assert numbers == [2, 3, 5]
    assert "could not be checked: train.jsonl" in note


def test_a_folder_is_the_training_source_only_where_it_has_no_splits():
    for folder, names in {"sums-v1.0": ("train", "other"), "plain": ("copy",)}.items():
        Path(folder).mkdir()
        for name in names:
            Path(f"{name}.jsonl").rename(Path(folder, {"other": "test"}.get(name, name) + ".jsonl"))

    def on(folder):
        tasks = load_tasks(source := TaskSource(source=folder), language := load_language("prolog"), "test")
        unseen, note = unseen_tasks(tasks, source, {"data": {"train": folder}}, language)
        return len(unseen), note

    assert on("sums-v1.0") == (2, "Left out 2 of 4 tasks, which overlap the run's training tasks.")
    assert on("plain") == (2, "These are the run's own training tasks.")
