"""The built-in sources whose published rows are rewritten: tla-exact, svamp and mawps."""

import csv
import json
import re
from fractions import Fraction

import pytest

from tests.data.helpers import COUNTER, load, load_training, write_jsonl
from verigrad.data import catalog, tla_exact
from verigrad.errors import UserError


def test_an_exact_task_has_our_prompt_and_their_reference(tmp_path, monkeypatch):
    described = {"Counter": {"description": "x counts to K.", "constants": "K = 3"}, "Arp": {"description": "Asks."}}
    monkeypatch.setattr(tla_exact, "_descriptions", lambda: described)
    rows = [{"module": name, "topic_desc": "Vague.", "spec": COUNTER} for name in ("Arp", "Counter", "Undescribed")]
    path = str(write_jsonl(tmp_path / "modules.jsonl", rows))
    (task,) = load("tla-exact:train", "tla", path=path)
    assert (task.id, task.prompt, task.fields) == (
        "Counter",
        "x counts to K.",
        {"reference": COUNTER + "CONSTANTS K = 3"},
    )
    assert task.solution == (
        "---- MODULE Counter ----\nEXTENDS Naturals\nVARIABLES x,\n          laps\n"
        + COUNTER[COUNTER.index("Init") :]
        + "CONSTANTS K = 3"
    )
    assert [task.id for task in load("tla-exact:test", "tla", path=path)] == ["Arp"]


@pytest.mark.parametrize("source", ["tla-exact:test", "svamp"])
def test_the_test_sets_cannot_be_trained_on(source):
    with pytest.raises(UserError, match="evaluation only"):
        load_training(source, "tla" if "tla" in source else "lisp")


def test_the_exact_splits_are_whole_and_apart(shared_data):
    path = str(shared_data / "tla_prove")
    test = load("tla-exact", "tla", "test", path=path)
    validation = load("tla-exact", "tla", "validation", path=path)
    train, report = load_training("tla-exact", "tla", [*validation, *test], path=path)
    assert validation
    assert not report.examples
    assert sorted(task.id for task in test) == catalog.TLA_BENCHMARK_MODULES.split()
    assert len(train) >= 150
    for task in (*train, *validation, *test):
        assert task.fields.keys() == {"reference"}
        module, _, after = task.solution.partition("\n====")
        assert ("CONSTANT" in module) == ("CONSTANTS" in after), task.id


def test_svamp_has_the_whole_text_of_its_problems(shared_data):
    rows = json.loads((shared_data / "svamp" / "SVAMP.json").read_text())
    tasks = load("svamp", "lisp", path=str(shared_data / "svamp"))
    assert [task.prompt.split() for task in tasks] == [f"{row['Body']} {row['Question']}".split() for row in rows]
    assert [Fraction(task.fields["answer"]) for task in tasks] == [row["Answer"] for row in rows]
    assert tasks[0].fields["formula"] == "76 - 25"
    assert [task.id for task in tasks if "formula" not in task.fields] == ["svamp-chal-680"]


def mawps(tmp_path, *rows):
    with (tmp_path / "train.csv").open("w") as file:
        csv.writer(file).writerows([("Question", "Numbers", "Equation", "Answer"), *rows])
    return load("mawps:train", path=str(tmp_path / "train.csv"))


def test_mawps_is_written_out(tmp_path):
    question = "Al 's t - shirts cost $ number0 , or number1 % . He did n't eat number2 of a pie . How much ?"
    (task,) = mawps(tmp_path, (question, "9.0 2.5 0.3333333333333333", "* - number0 - number1 1.0 number2", "2.5"))
    assert task.prompt == "Al's t-shirts cost $9, or 2.5%. He didn't eat 1/3 of a pie. How much?"
    assert (task.fields["formula"], task.fields["answer"]) == ("(9 - (2.5 - 1)) * (1/3)", "2.5")


def test_mawps_loses_wrong_answers_and_has_exact_ones_for_rounded_ones(tmp_path):
    asked = [("Share", "3.33"), ("Share", "3.4"), ("Share", "7.0"), ("Round", "3.3")]
    tasks = mawps(
        tmp_path, *((f"{verb} number0 by number1 .", "10.0 3.0", "/ number0 number1", a) for verb, a in asked)
    )
    assert [(task.id, task.fields["answer"]) for task in tasks] == [("mawps-train-1", "10/3")]


def test_mawps_loses_svamp(shared_data):
    path = str(shared_data / "svamp")
    tasks, report = load_training("mawps", path=path)
    assert len(tasks) > 1500
    assert {example["detail"].partition("-")[0] for example in report.examples} == {"svamp"}
    assert not any(re.search(r"number\d| [.,?']", task.prompt) for task in tasks)
    assert sum(bool(task.solution) for task in tasks) > 1400
    assert len(load("mawps", purpose="validation", path=path)) == 383


def test_another_file_is_no_copy(tmp_path):
    path = write_jsonl(tmp_path / catalog.TLA_DIAMOND.name, [{"question": "How many?"}])
    with pytest.raises(UserError, match="line 1: this is no row of tla-exact"):
        load("tla-exact:train", "tla", path=str(path))


def test_placeholders_never_reach_a_model(tmp_path):
    mawps(tmp_path, ("Share number0 by number1 .", "9.0 3.0", "/ number0 number1", "3.0"))
    with pytest.raises(UserError, match=r"placeholders.*`mawps`"):
        load(tmp_path / "train.csv")
