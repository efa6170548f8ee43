import shutil
import subprocess
import sys

import pytest

from tests.data.helpers import load, load_training, write_jsonl
from tests.data.servers import serving
from verigrad.data import catalog
from verigrad.data.files import blob_id, find_copy
from verigrad.data.sources import TaskSource
from verigrad.errors import UserError
from verigrad.languages import load_language


def test_a_recipe_can_be_read_without_the_heavy_readers():
    code = "import sys, verigrad.data.sources, verigrad.data.rows; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_bare_string_is_a_source():
    assert TaskSource.model_validate("gsm-symbolic:p2") == TaskSource(source="gsm-symbolic", split="p2")
    assert TaskSource.model_validate("s3://bucket/a.csv").split is None


@pytest.mark.parametrize(
    ("source", "purpose", "message"),
    [
        ("gsm8", "train", "Did you mean gsm8k"),
        ("missing.jsonl", "train", "neither a file"),
        ("gsm8k:dev", "test", "no split 'dev'.* train, validation, test"),
        ("gsm-symbolic", "test", "several splits.* main, p1, p2"),
        ("tla-prove-sft", "train", "for tla, not prolog"),
        ("hf://sums", "train", "OWNER/NAME"),
        ({"source": "word-problems", "families": ["calculus"]}, "train", "no family 'calculus'"),
        ({"source": "gsm8k", "path": "nowhere"}, "train", "no copy of gsm8k at nowhere"),
        ("gsm8k:test", "train", "evaluation only"),
        ("gsm8k:test", "validation", "evaluation only"),
        ("gsm-symbolic", "train", "evaluation only"),
        ("rosetta", "train", "evaluation only"),
    ],
)
def test_a_dry_run_refuses_what_cannot_work(source, purpose, message):
    with pytest.raises(UserError, match=message):
        TaskSource.model_validate(source).check(load_language("prolog"), purpose)


def test_a_dry_run_downloads_nothing(tmp_path):
    TaskSource(source="gsm8k").check(load_language("lisp"), "train")
    assert not (tmp_path / "cache").exists()


def test_the_pins_match_the_published_files(shared_data):
    origins = {split.origin for source in catalog.BUILT_IN.values() for split in source.splits.values() if split.origin}
    folders = {"openai": "gsm8k", "apple": "gsm_symbolic", "LUC-AI4FM": "tla_prove", "yxc-cyber": "none"}
    folders["arkilpatel"] = "svamp"
    copies = {origin: find_copy(origin, shared_data / folders[origin.commit.split("/")[0]]) for origin in origins}
    unchanged = {o: path for o, path in copies.items() if path and not path.stem.endswith((".rebuilt", ".filtered"))}
    assert len(unchanged) == 10
    assert all(blob_id(path) == origin.blob for origin, path in unchanged.items())


def test_a_download_is_checked_and_then_kept(shared_data, monkeypatch, tmp_path):
    origin, asked = catalog.TLA_BENCHMARK, []
    whole = (shared_data / "tla_prove" / origin.name).read_bytes()
    replies = iter([(404, b""), (200, whole[:-1]), (200, whole)])
    with serving(lambda request: (asked.append(request.path), next(replies))[1]) as url:
        monkeypatch.setenv("VERIGRAD_DATA_MIRROR", url)
        for message in ("404.*set `path` to a local copy", "checksum differs"):
            with pytest.raises(UserError, match=message):
                load("tla-prove-benchmark", "tla")
        assert list(load("tla-prove-benchmark", "tla")) == list(load("tla-prove-benchmark", "tla"))
    assert asked == [f"/{origin.commit}/{origin.path}"] * 3


def test_training_from_the_origin_fetches_the_benchmark_to_exclude_it(shared_data, monkeypatch):
    def mirror(request):
        return 200, (shared_data / "tla_prove" / request.path.rpartition("/")[2]).read_bytes()

    with serving(mirror) as url:
        monkeypatch.setenv("VERIGRAD_DATA_MIRROR", url)
        tasks, report = load_training("tla-prove-diamond", "tla")
    assert (len(tasks), report.dropped) == (170, {"held-out prompt": 30})


def test_a_lone_copy_still_loses_the_benchmark(shared_data, tmp_path):
    copy = shutil.copy(shared_data / "tla_prove" / "diamond_generated.jsonl", tmp_path / "mine.jsonl")
    tasks, report = load_training(copy, "tla")
    assert (len(tasks), report.dropped) == (170, {"held-out name": 30})


@pytest.mark.parametrize(
    ("name", "split", "count"),
    [
        ("tla-prove-sft", "train", 1053),
        ("tla-prove-ralph", "train", 500),
        ("tla-prove-ralph", "validation", 50),
        ("tla-prove-repair", "train", 495),
        ("tla-prove-benchmark", "test", 30),
    ],
)
def test_the_tla_prover_sets(shared_data, name, split, count):
    tasks = load(name, "tla", split=split, path=str(shared_data / "tla_prove"))
    assert len({task.id for task in tasks}) == len(tasks) == count
    assert all(task.prompt and "MODULE" in task.solution for task in tasks)
    assert all("MODULE" in task.fields["reference"] for task in tasks)
    assert {task.broken is not None for task in tasks} == {name == "tla-prove-repair"}


def test_gsm8k_has_three_disjoint_splits(shared_data):
    path = str(shared_data / "gsm8k")
    train, validation, test = (load("gsm8k", purpose=name, path=path) for name in ("train", "validation", "test"))
    assert (len(train), len(validation), len(test)) == (7173, 300, 1319)
    assert len({task.id for tasks in (train, validation, test) for task in tasks}) == 7473 + 1319
    assert all(task.fields["answer"].lstrip("-").isdigit() for task in test)


def test_a_sample_of_gsm_symbolic_spans_its_templates(shared_data):
    tasks = load("gsm-symbolic:p2", path=str(shared_data / "gsm_symbolic"), limit=50)
    assert [task.id for task in tasks] == [f"gsm-symbolic-{template}-0" for template in range(50)]


def test_a_test_set_is_refused_for_training_under_any_name(shared_data, tmp_path):
    copy = shutil.copy(shared_data / "gsm8k" / "test.jsonl", tmp_path / "mine.jsonl")
    part = tmp_path / "part.jsonl"
    part.write_text((shared_data / "gsm_symbolic" / "GSM_p2.jsonl").read_text().partition("\n")[0])
    for source, path in [(copy, None), (part, None), ("gsm8k", str(copy))]:
        with pytest.raises(UserError, match="evaluation only"):
            load_training(source, path=path)


def test_the_prolog_corpus_gets_its_answers_and_reasoning_from_gsm8k(tmp_path):
    question, program = "What is 2 more than 3?", "solve(Sum) :- Sum is 2 + 3."
    row = {"instruction": catalog.GSM8K_PROLOG_INSTRUCTION, "input": question, "output": program}
    corpus = write_jsonl(tmp_path / "gsm_prolog_train.jsonl", [row])
    assert "answer" not in load(corpus)[0].fields
    write_jsonl(tmp_path / "train.jsonl", [{"question": question, "answer": "2+3=<<2+3=5>>5\n#### 5"}])
    (task,) = load("gsm8k-prolog", path=str(tmp_path))
    assert task.fields == {"question": question, "answer": "5", "formula": "2 + 3"}
    assert (
        task.solution.split()
        == f"<reasoning> 2+3=5 </reasoning> <code> {program} </code> <query> solve(X). </query>".split()
    )
