"""Trained weights go onto the base model that they were trained on, and onto no other."""

import json
import shutil
from pathlib import Path

import pytest

from jobs.inheritance import settings_to_train
from jobs.recipe import read_recipe
from jobs.training.foundations import with_pinned_model
from jobs.training.starting_model import starting_folder
from tests.commands.helpers import in_new_process
from tests.storage import released
from tests.tiny import tiny_model
from verigrad.errors import UserError
from verigrad.storage.run import Run, RunReader

COMMAND = [*released.COMMANDS["smoke"], "sft.steps=1", "train.steps=0", "data.test=null"]
QUICK = ("--max-tokens=2", "--set=rollout.engine=transformers")


def swap_weights(folder):
    tiny_model(seed=1).save_pretrained(folder)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    released.save_inputs(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        done = in_new_process("train", *COMMAND, XDG_CACHE_HOME=str(folder / "cache"), RAY_ADDRESS="")
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture
def run(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    return "runs/smoke"


def test_a_run_records_its_model_and_its_tools(run):
    facts = RunReader(run).facts
    assert facts["base_model"] == json.loads(Path(run, "models/sft/verigrad-base-model.json").read_text())
    assert len(facts["base_model"]["weights_sha256"]) == 64 and {"tlc", "torch", "engine"} <= facts.keys()


def test_every_command_refuses_other_weights_and_leaves_the_run_as_it_was(run, verigrad):
    verigrad("export", run, "--out=adapter")
    shutil.copytree(f"{run}/models/sft", "taken-out")
    before = Path(run, "run.json").read_bytes()
    swap_weights("model")
    for command in (
        ["train", *COMMAND],
        ["train", *COMMAND, "run.dir=next", f"sft.start={run}"],
        ["train", *COMMAND, "run.dir=next", "sft.start=adapter"],
        ["eval", run, "tasks.jsonl", *QUICK],
        ["eval", "adapter", "tasks.jsonl", "--language=tla", *QUICK],
        ["generate", run, "Model a dial.", *QUICK],
        ["generate", "taken-out", "Model a dial.", "--language=tla", *QUICK],
        ["export", run, "--out=again"],
        ["export", run, "--out=again", "--merged"],
    ):
        assert "is not the base model that" in verigrad(*command, status=2).err, command
    assert Path(run, "run.json").read_bytes() == before and not {*Path().iterdir()} & {Path("next"), Path("again")}


def test_a_base_model_that_has_moved_is_still_the_same(run, verigrad):
    shutil.copytree("model", "moved")
    swap_weights("model")
    verigrad("export", run, "--out=merged", "--merged", "--set=model.name=moved")
    assert Path("merged/config.json").exists()


def test_a_released_run_is_no_start_for_another_model(tmp_path):
    released.save_inputs(tmp_path)
    shutil.copytree(Path(released.__file__).with_name("format-1-real"), "runs")
    shutil.copytree("model", "copy")

    def start_on_the_copy():
        settings = settings_to_train(read_recipe(COMMAND[0], [*COMMAND[1:], "run.dir=next", "model.name=copy"]))
        return starting_folder("runs/smoke", "", with_pinned_model(settings, "next").model)

    assert start_on_the_copy().name == "sft"
    swap_weights("copy")
    with pytest.raises(UserError, match="is not the base model"):
        start_on_the_copy()


def test_a_tool_that_changes_in_mid_run_leaves_both_versions_on_record():
    for version in ("9.0", "9.2", "9.2", "10.0"):
        with Run.take_over("run", {}, bool) as run:
            run.record({"swipl": version})
    assert RunReader("run").facts == {"swipl": "10.0", "earlier": {"swipl": ["9.0", "9.2"]}}
