"""Runs of format 1 whose files give other tasks today."""

import json
import shutil
from pathlib import Path

import pytest

from jobs.recipe import language_of, resolved, validated
from jobs.training.datasets import Datasets
from jobs.training.resuming import datasets_of_run, require_continuable
from tests.commands.helpers import ROOT
from tests.data.helpers import load, write_jsonl
from verigrad.data.sources import TaskSource
from verigrad.errors import UserError
from verigrad.settings import Settings, is_fixed
from verigrad.storage.run import Run, RunReader

WORKED = [{"question": f"What is {n} more than 3?", "answer": f"<<{n}+3={n + 3}>>\n#### {n + 3}"} for n in (2, 4)]


def released_run_on(rows):
    """Writes `run`, as if format 1 had trained on all of these, and derived a solution for the first alone."""
    run = shutil.copytree(ROOT / "tests/storage/format-1-real/prolog-laptop", Path("run"))
    tasks = list(load(write_jsonl(Path("own.jsonl"), rows)))
    stored = json.loads((run / "run.json").read_text())
    stored["settings"]["data"] |= {"train": TaskSource(source="own.jsonl").model_dump(), "sft": None}
    stored["facts"] |= Datasets(tasks, tasks[:1], (), {}).digests()
    (run / "run.json").write_text(json.dumps(stored))
    return validated(Settings, RunReader(run).settings)


def resume(settings):
    data = datasets_of_run("run", settings, language_of(settings))
    require_continuable("run", settings, data.digests())
    with Run.take_over("run", resolved(settings), is_fixed) as run:
        run.record(data.digests())
    return data


def test_a_released_run_keeps_the_benchmarks_problems_that_it_began_with(shared_data):
    leak = json.loads((shared_data / "gsm8k" / "test.jsonl").read_text().splitlines()[7])
    settings = released_run_on([*WORKED, leak])
    assert len(datasets_of_run("new-run", settings, language_of(settings)).train) == 2
    assert [len(resume(settings).train) for _ in ("in format 1", "once it is migrated")] == [3, 3]
    write_jsonl(Path("own.jsonl"), [WORKED[0], leak])
    with pytest.raises(UserError, match=r"data\.train has changed"):
        resume(settings)


def test_a_released_run_that_stopped_in_sft_goes_on_though_more_solutions_are_derived(monkeypatch):
    monkeypatch.setattr("jobs.training.resuming.stages_left", lambda *_: ["sft", "grpo"])
    assert len(resume(released_run_on(WORKED)).solved) == 2
