"""Which of a folder's files become tasks."""

import pytest

from tests.data.helpers import COUNTER, load, load_training, write_jsonl
from verigrad.data.files import _declared_splits
from verigrad.data.splits import pick_files
from verigrad.errors import UserError
from verigrad.languages.tla.language import Tla
from verigrad.records import Task


def trained_on(folder, *names, **settings):
    for name in names:
        write_jsonl(folder / f"{name}.jsonl", [{"question": name, "answer": 1}])
    return [task.prompt for task in load_training(folder, **settings)[0]]


def write_modules(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def test_a_folder_gives_the_split_that_the_purpose_asks_for(tmp_path):
    for name in ("train-0", "train-1", "dev", "test", ".hidden/train"):
        write_jsonl(tmp_path / "set" / f"{name}.jsonl", [{"question": name, "answer": 1}])
    assert [task.prompt for task in load_training(tmp_path / "set")[0]] == ["train-0", "train-1"]
    assert [task.prompt for task in load(tmp_path / "set", purpose="validation")] == ["dev"]
    with pytest.raises(UserError, match="has the splits test, train, validation"):
        load(tmp_path / "set")


def test_a_folder_of_modules_and_configurations(tmp_path):
    folder = tmp_path / "specs"
    files = {
        "Counter.tla": "\ufeff" + COUNTER.replace("\n", "\r\n"),
        "counter.CFG": "INIT Init\r\nNEXT Next\r\n",
        "deep/Counter.tla": COUNTER,
        "deep/MC.tla": "---- MODULE MC ----\nEXTENDS Counter\n====",
        "deep/Small.cfg": "INIT Init NEXT Next",
        "deep/Small.md": "Check the counter.\n",
    }
    write_modules(folder, files)
    plain, model = load(folder, "tla")
    module = COUNTER.strip()
    fields = {"reference": module, "config": "INIT Init\nNEXT Next", "variables": ["x", "laps"]}
    assert plain == Task("counter", "A counter that wraps around.", fields, module)
    assert (model.id, model.prompt, model.fields["modules"]) == (
        "deep/Small",
        "Check the counter.",
        {"Counter": module},
    )
    assert list(load(folder / "Counter.tla", "tla")) == [plain]
    (folder / "Other.tla").write_text(COUNTER.replace("Counter", "Other"))
    (folder / "Stray.cfg").touch()
    with pytest.raises(UserError, match=r"which module .*Stray.cfg is for"):
        load(folder, "tla")


def test_a_folder_of_modules_gives_only_the_split_that_is_asked_for(tmp_path):
    for split, name in (("train", "Counter"), ("Test", "Other")):
        (tmp_path / split).mkdir()
        (tmp_path / split / f"{name}.tla").write_text(COUNTER.replace("Counter", name))
    assert [task.id for task in load(tmp_path, "tla", "train")] == ["Counter"]
    assert [task.id for task in load(tmp_path, "tla", split="test")] == ["Other"]
    with pytest.raises(UserError, match="has the splits test, train"):
        load(tmp_path, "tla", "validation")
    (tmp_path / "Test/Other.tla").write_text("a broken module in another split")
    assert [task.id for task in load(tmp_path, "tla", "train")] == ["Counter"]


@pytest.mark.parametrize(
    "names",
    [
        ("training_data/train", "training_data/test"),
        ("math_eval/train", "math_eval/test"),
        ("training", "testing"),
        ("trainset", "testset"),
        ("train1", "test1"),
        ("TrainData", "TestData"),
    ],
)
def test_a_split_is_known_by_its_usual_spellings(tmp_path, names):
    assert trained_on(tmp_path, *names) == [names[0]]


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (("problems", "holdout", "eval"), {}, "has the splits eval, holdout"),
        (("train/a", "test/train_speed"), {}, "would mix test and train, as in test/train_speed.jsonl"),
        (("train", "train_holdout"), {}, "would mix holdout and train"),
        (("hard/train", "hard/test"), {"split": "hard"}, "would mix test and train"),
    ],
)
def test_a_folder_that_would_put_held_out_files_into_training_is_refused(tmp_path, names, settings, message):
    with pytest.raises(UserError, match=message):
        trained_on(tmp_path, *names, **settings)


def test_where_nothing_is_held_out_a_loose_spelling_is_a_topic(tmp_path):
    names = ["TrainSpeeds", "algebra", "strength_training"]
    assert trained_on(tmp_path, *names) == names


def test_real_models_of_the_toolbox_take_their_specifications_comment(shared_data):
    for name in ("CarTalkPuzzle__MC_2", "chang_roberts__MCChangRoberts"):
        (task,) = load(shared_data / "tla_examples" / name, "tla")
        assert len(task.prompt) > 200 and "@model" not in task.prompt


def test_modules_with_splits_further_down_are_refused(tmp_path):
    write_modules(tmp_path, {"easy/train/Counter.tla": COUNTER, "easy/test/Counter.tla": COUNTER})
    with pytest.raises(UserError, match="further down, in easy/train"):
        load(tmp_path, "tla", "train")
    assert [task.id for task in load(tmp_path, "tla", "train", split="easy")] == ["Counter"]


def test_what_is_left_unread_is_reported(tmp_path, caplog):
    write_modules(tmp_path, {"data/more.jsonl.gz": "", "specs/Counter.tla": COUNTER, "specs/models/Big.cfg": ""})
    write_jsonl(tmp_path / "specs/tasks.jsonl", [{"prompt": "A lock."}])
    assert trained_on(tmp_path / "data", "train", "train2", "test", "extra") == ["train", "train2"]
    assert [task.id for task in load(tmp_path / "specs", "tla")] == ["Counter"]
    unread = [record.args[1] for record in caplog.records if record.msg.startswith("Not read")]
    assert unread == ["extra.jsonl", "more.jsonl.gz", "tasks.jsonl", "models/Big.cfg"]


def test_a_helpers_comment_is_no_prompt_and_an_error_trace_is_no_task(tmp_path):
    files = {
        "Counter.tla": COUNTER.replace("Naturals", "Naturals, Utils"),
        "Utils.tla": "---- MODULE Utils ----\n\\* Operators that all of our specifications share.\nOne == 1\n====",
        "Counter_TTrace_1700000000.tla": "---- MODULE Counter_TTrace_1700000000 ----\nEXTENDS Counter\n====",
    }
    write_modules(tmp_path, files)
    assert [(task.id, task.prompt) for task in load(tmp_path, "tla")] == [("Counter", "A counter that wraps around.")]


def test_a_linked_folder_is_read_once(tmp_path):
    write_jsonl(tmp_path / "elsewhere/b.jsonl", [{"question": "b", "answer": 1}])
    (tmp_path / "set/own").mkdir(parents=True)
    for link, target in {"set/x": "elsewhere", "set/y": "elsewhere", "set/z": "set/own", "elsewhere/up": ""}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert trained_on(tmp_path / "set", "own/a") == ["own/a", "b"]


def test_a_split_with_a_packed_part_is_refused(tmp_path):
    write_modules(tmp_path, {"train-0.jsonl.gz": "", "train-1.jsonl.gz": "", "test.jsonl.gz": ""})
    with pytest.raises(UserError, match=r"train-1\.jsonl\.gz is a part of the train split"):
        trained_on(tmp_path, "train-0")
    assert trained_on(tmp_path, "train-1") == ["train-0", "train-1"]


def test_each_of_the_hubs_splits_is_a_split(tmp_path):
    sft = ["data/train_sft-00000-of-00002-a3ec", "data/train_sft-00001-of-00002-0f9a"]
    others = ["data/train_gen-00000-of-00001", "data/test_sft-00000-of-00001"]
    for settings in ({}, {"split": "train"}):
        with pytest.raises(UserError, match="has the splits train_gen, train_sft"):
            trained_on(tmp_path, *sft, *others, **settings)
    assert trained_on(tmp_path, split="train_sft") == sft
    assert [task.prompt for task in load(tmp_path, purpose="test")] == others[1:]
    assert trained_on(tmp_path, "data/train-00000-of-00001") == ["data/train-00000-of-00001"]


def test_the_parts_of_one_split_are_merged_unless_one_is_named(tmp_path):
    parts = ["train/algebra-00000-of-00001", "train/geometry-00000-of-00001", "train_more"]
    assert trained_on(tmp_path, *parts, "test") == parts
    assert trained_on(tmp_path, split="train_more") == ["train_more"]


def test_a_cards_splits_come_before_the_names_of_its_files(tmp_path):
    files = "[{split: train_sft, path: 'a/*'}, {split: train_gen, path: [b.csv]}, {split: test, path: train_held.csv}]"
    (tmp_path / "README.md").write_text(f"---\nconfigs:\n- data_files: {files}\n---\n")
    names = ["a/1.csv", "a/2.csv", "b.csv", "raw.csv", "train_held.csv"]
    declared = _declared_splits(tmp_path / "README.md", names)
    assert pick_files(names, "it", "train_sft", "train", declared) == names[:2]
    assert pick_files(names, "it", None, "test", declared) == ["train_held.csv"]
    with pytest.raises(UserError, match="has the splits train_gen, train_sft"):
        pick_files(names, "it", None, "train", declared)


def test_a_module_is_read_as_verify_reads_it(tmp_path):
    def both(text):
        (path := tmp_path / "Counter.tla").write_bytes(text.encode("latin-1"))
        yield lambda: load(path, "tla")[0].fields
        yield lambda: Tla.task_for_file(path)[0].fields

    write_modules(tmp_path, {"counter.CFG": "\r\n", "MC.tla": "---- MODULE MC ----\nEXTENDS Counter\n===="})
    assert [read()["config"].strip() for read in both(COUNTER.replace("the count", "by René"))] == ["\\*"] * 2
    (tmp_path / "counter.CFG").unlink()
    for read in both(COUNTER):
        assert not read().get("config")
    for read in both(COUNTER.replace("laps = 0", 'laps = "é"')):
        with pytest.raises(UserError, match="not UTF-8, outside its comments"):
            read()
