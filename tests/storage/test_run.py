import json
import math
import shutil
import threading
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.storage.driver import SETTINGS, assert_logs_tell, assert_run_tells, files, log_step, take_over, train
from verigrad.errors import UserError
from verigrad.storage.checkpoints import MANIFEST
from verigrad.storage.run import RunReader, fetch_model
from verigrad.storage.store import open_store


def test_a_resumed_run_has_each_step_once_and_only_the_newest_checkpoints(url):
    with take_over(url) as run:
        run.record({"engine": "vllm 0.32"})
        train(run, 3)
        log_step(run, 4)
    assert_logs_tell(url, "aaaa")
    with take_over(url) as resumed:
        checkpoint = resumed.restore()
        assert (checkpoint.label, checkpoint.names) == ("grpo-000003", list(dict(files(3))))
        assert checkpoint.read("optimizer/moments.safetensors") == b"moments 3 a"
        train(resumed, 4, "b")
    assert_run_tells(url, "aaab")
    reader = RunReader(url)
    assert (reader.settings, reader.facts, resumed.id) == (SETTINGS, {"engine": "vllm 0.32"}, run.id)
    assert len({key.split("/")[1] for key in reader.store.keys("checkpoints")}) == 2
    assert reader.store.keys(".staging") == []


def test_without_a_checkpoint_the_logs_start_again_even_if_restore_is_not_called(url):
    for who in "ab":
        with take_over(url) as run:
            log_step(run, 1, who)
    assert_logs_tell(url, "b")


def test_rows_logged_while_a_checkpoint_uploads_are_not_part_of_it(url):
    release = threading.Event()

    def slow_files():
        assert release.wait(60)
        yield from files(1)

    with take_over(url) as run:
        log_step(run, 1)
        state = {"history": "a"}
        run.save_checkpoint("grpo-000001", state, slow_files())
        state["history"] = "aa"
        log_step(run, 2)
        assert run.saving and RunReader(url).checkpoints() == []
        release.set()
        assert run.restore().state == {"history": "a"}
    assert_logs_tell(url, "a")


def test_a_learner_that_dies_in_mid_save_costs_only_that_checkpoint(tmp_path):
    def dying():
        yield "adapter_model.safetensors", b"half"
        raise ConnectionError("the learner died")

    with take_over(tmp_path) as run:
        train(run, 1)
        log_step(run, 2)
        run.save_checkpoint("grpo-000002", {}, dying())
        with pytest.raises(ConnectionError):
            run.wait()
        assert len(list((tmp_path / "checkpoints").iterdir())) == 1
        train(run, 2, "b")
    assert_run_tells(tmp_path, "ab")


def test_logs_are_plain_files_that_others_can_read_at_once(tmp_path):
    with take_over(tmp_path) as run:
        run.log_metrics({"step": 1, "loss": math.nan, "kl": np.float32(0.5), "seconds": {"learn": math.inf}})
        row = json.loads((tmp_path / "metrics.jsonl").read_text())
        assert row == {"step": 1, "loss": None, "kl": 0.5, "seconds": {"learn": None}}
        run.log_samples([{"step": 1, "completion": "lone \ud800", "reward": None}, {"step": 1, "reward": 1}])
        with pytest.raises(ValueError, match="rewrad"):
            run.log_samples([{"rewrad": 1}])
    table = pq.read_table(tmp_path / "samples")
    assert (table["completion"][0].as_py(), table["reward"].to_pylist()) == ("lone ?", [None, 1.0])


@settings(max_examples=15)
@given(st.lists(st.text(), max_size=4))
def test_any_text_survives_the_logs(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("run")
    with take_over(folder) as run:
        run.log_samples([{"completion": text, "details": {text: text}} for text in texts])
        for text in texts:
            run.log_eval({"note": text})
    reader = RunReader(folder)
    assert [(row["completion"], row["details"]) for row in reader.samples()] == [(t, {t: t}) for t in texts]
    assert [row["note"] for row in reader.evals()] == texts


def test_a_long_log_on_s3_is_not_uploaded_again_at_every_step(s3, monkeypatch):
    url = s3.new_url()
    monkeypatch.setattr("verigrad.storage.logs.REWRITE_BYTES_PER_S", 100)
    with take_over(url) as run:
        run.restore()
        store, sizes = run._fence.store, []
        write = store.write
        monkeypatch.setattr(store, "write", lambda key, data: (sizes.append(len(data)), write(key, data)))
        for step in range(100):
            run.log_metrics({"step": step, "padding": "x" * 10_000})
    assert len(RunReader(url).metrics()) == 100
    assert sum(sizes) < 3 * max(sizes)


def test_contradicting_settings_are_refused_by_name_without_fencing_the_owner(url):
    with take_over(url) as run:
        with pytest.raises(UserError) as refusal:
            take_over(url, {"model": {"name": "large", "lora": None}, "train": {"steps": 9}})
        assert 'model.name: the run has "tiny", and you gave "large"' in str(refusal.value)
        assert "model.lora.rank: the run has 8, and you gave null" in str(refusal.value)
        assert "train.steps" not in str(refusal.value)
        train(run, 1)
    with take_over(url, SETTINGS | {"train": {"steps": 9}}):
        assert RunReader(url).settings["train"]["steps"] == 9


@pytest.mark.parametrize(
    ("key", "content", "complaint"),
    [
        ("thesis.tex", b"mine", "not empty"),
        ("run.json", b'{"format": 99}', "Upgrade Verigrad"),
        ("run.json", b"[]", "not Verigrad's"),
    ],
)
def test_a_place_that_is_not_ours_is_left_untouched(url, key, content, complaint):
    store = open_store(url)
    store.write(key, content)
    with pytest.raises(UserError, match=complaint):
        take_over(url)
    assert (store.keys(), store.read(key)) == ([key], content)


def test_bad_places_are_explained(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(UserError, match="Not a directory"):
        take_over(tmp_path / "file")
    with pytest.raises(UserError, match="s3://BUCKET"):
        take_over("gs://bucket/run")
    with pytest.raises(UserError, match="no run at"):
        RunReader(tmp_path / "missing")
    with pytest.raises(UserError, match="no trained model"):
        fetch_model(tmp_path / "missing")
    assert not (tmp_path / "missing").exists()


def test_fetch_model_prefers_best_then_the_last_stage_then_a_checkpoint(url):
    def weights(place):
        return (fetch_model(place) / "adapter_model.safetensors").read_text()

    with take_over(url, keep=1) as run:
        with pytest.raises(UserError, match="no model yet"):
            fetch_model(url)
        for step, (keep_as, chosen) in enumerate([(None, 0), ("sft", 1), ("grpo", 2), ("best", 3), ("grpo", 3)]):
            run.save_checkpoint(f"step-{step}", {}, files(step), keep_as)
            run.wait()
            assert weights(url) == f"weights {chosen} a"
    assert weights(f"{url}/models/sft/") == "weights 1 a"
    assert weights(RunReader(url).checkpoints()[-1].url) == "weights 4 a"
    assert open_store(url).children("models/sft") == ["adapter_model.safetensors", MANIFEST]


def test_a_model_that_was_tampered_with_is_not_fetched(url, tmp_path):
    with take_over(url) as run:
        train(run, 1)
    store = open_store(url)
    store.write("models/best/adapter_model.safetensors", b"other")
    with pytest.raises(UserError, match="does not match its checksum"):
        fetch_model(url)
    store.write(f"models/best/{MANIFEST}", b'{"format": 1, "label": "x", "sha256": {"../../escape": ""}}')
    with pytest.raises(UserError, match="unreadable"):
        fetch_model(url)


def test_a_lost_model_is_an_error_and_never_an_earlier_stages(url):
    with take_over(url) as run:
        for step, stage in enumerate(("sft", "grpo")):
            run.save_checkpoint(f"{stage}-000001", {}, files(step), stage)
    store = open_store(url)
    for lost in ([f"models/grpo/{MANIFEST}"], store.keys("models/grpo")):
        store.delete(lost)
        with pytest.raises(UserError, match=r"models/grpo/verigrad-manifest\.json is missing"):
            fetch_model(url)
    with take_over(url) as run:
        run.restore()
    assert (fetch_model(url) / "adapter_model.safetensors").read_text() == "weights 1 a"


def test_a_lost_best_model_is_an_error_after_its_checkpoint_is_pruned(tmp_path):
    with take_over(tmp_path, keep=1) as run:
        for step, name in enumerate(("best", "grpo")):
            run.save_checkpoint(f"grpo-{step:06}", {"best_score": 0.0}, files(step), name)
    shutil.rmtree(tmp_path / "models/best")
    with pytest.raises(UserError, match=r"models/best/verigrad-manifest\.json is missing"):
        fetch_model(tmp_path)


def test_a_stage_that_is_made_longer_keeps_its_earlier_model(url):
    with take_over(url, keep=1) as run:
        for step in (2, 4):
            run.save_checkpoint(f"grpo-{step:06}", {}, files(step), "grpo")
    assert list(RunReader(url).models()) == ["grpo", "grpo-000002"]
    assert (fetch_model(f"{url}/models/grpo-000002") / "adapter_model.safetensors").read_text() == "weights 2 a"


def test_the_users_files_in_a_run_are_neither_read_as_its_own_nor_deleted(url):
    with take_over(url) as run:
        train(run, 1)
    store, first = open_store(url), RunReader(url).checkpoints()[0].folder
    copies = ["checkpoints/2027-01-04-backup", f"{first}-KEEP", first.replace("000001-", "000009-old-", 1)]
    theirs = {key.replace(first, copy): store.read(key) for copy in copies for key in store.keys(first)}
    theirs |= dict.fromkeys(
        ["samples/2027-picked.parquet", "tasks/00000009-x.parquet"], store.read(store.keys("samples")[0])
    )
    theirs |= dict.fromkeys(
        [f"{first}/notes.txt", "drivers/2027-notes", ".staging/x", "models/best/README.md"], b"mine"
    )
    for key, data in theirs.items():
        store.write(key, data)
    for until, who in ((3, "b"), (4, "c")):
        with take_over(url, keep=1) as run:
            train(run, until, who)
    assert_run_tells(url, "abbc")
    assert {key: store.read(key) for key in theirs} == theirs
    assert [checkpoint.label for checkpoint in RunReader(url).checkpoints()] == ["grpo-000001", "grpo-000004"]


@pytest.mark.parametrize(
    "left_out", [[".*"], [".*", "models"], [".checkpointed", "models", "drivers"], [".*", "models", "metrics.jsonl"]]
)
def test_a_copy_without_its_checkpoints_is_refused_untouched(tmp_path, left_out):
    with take_over(tmp_path / "run") as run:
        train(run, 2)
    copy = shutil.copytree(tmp_path / "run", tmp_path / "copy", ignore=shutil.ignore_patterns("checkpoints", *left_out))
    before = sorted(copy.rglob("*"))
    with pytest.raises(UserError, match="no intact checkpoint"):
        take_over(copy)
    assert sorted(copy.rglob("*")) == before
    logs = {path.name: path.read_bytes() for path in copy.glob("*.jsonl")}
    assert logs and logs == {name: (tmp_path / "run" / name).read_bytes() for name in logs}


def test_a_run_of_format_1_still_opens_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    assert RunReader(folder).facts == {"engine": "none"}
    assert_logs_tell(folder, "aaa")
    with take_over(folder) as run:
        train(run, 3, "b")
    assert_run_tells(folder, "aab")


def test_saved_results_outlast_a_rewind_and_are_told_from_the_users_files(url):
    digest, store = "a" * 32, open_store(url)
    with take_over(url) as run:
        run.save_results(digest, b"first")
        run.save_results("b" * 32, b"other")
    store.write(mine := f"evaluating/00000003-{digest}-copy.jsonl", b"mine")
    with take_over(url) as run:
        run.save_results(digest, b"second")
        run.restore()
        assert list(run.saved_results(digest)) == [b"first", b"second"]
        run.drop_results()
    assert store.keys("evaluating") == [mine]
