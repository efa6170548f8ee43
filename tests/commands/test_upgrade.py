"""Runs that an earlier release wrote, and runs under which the defaults and the shipped recipes change."""

import json
import logging
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from jobs import recipe as recipes
from jobs.inheritance import settings_to_train
from jobs.recipe import language_of, read_recipe, resolved
from jobs.training.datasets import load_datasets
from jobs.training.resuming import require_continuable
from tests.commands.helpers import in_new_process
from tests.storage import released
from verigrad.errors import UserError
from verigrad.nested import flatten
from verigrad.settings import is_fixed
from verigrad.storage.run import Run, RunReader


@pytest.fixture
def old_runs(tmp_path):
    released.save_inputs(tmp_path)
    return shutil.copytree(Path(released.__file__).with_name("format-1-real"), tmp_path / "runs")


def start(recipe, *overrides):
    """What `verigrad train` does to the settings and to run.json."""
    asked = read_recipe(recipe, overrides)
    settings = settings_to_train(asked)
    with Run.take_over(settings.run.dir, resolved(settings), is_fixed, origin=asked.origin):
        return settings


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Replaces text in the shipped recipes, as a later release might."""
    monkeypatch.setattr(recipes, "SHIPPED", shutil.copytree(recipes.SHIPPED, tmp_path / "shipped"))

    def ship(**values):
        (recipes.SHIPPED / "sample.yaml").write_text(json.dumps({"extends": "prolog-laptop"} | values))

    ship()
    return ship


def test_a_released_run_is_used_and_then_resumes_by_its_own_command(old_runs, verigrad):
    run = old_runs / "smoke"
    before = RunReader(run).metrics()
    verigrad("report", run, old_runs / "prolog-laptop")
    assert "four floors" in Path("report.html").read_text()
    verigrad("export", RunReader(run).checkpoints()[-1].url, "--out", "adapter")
    assert "grpo-000002" in Path("adapter/README.md").read_text()
    quick = ("--max-tokens", 4, "--set", "rollout.engine=transformers")
    assert "pass@1" in verigrad("eval", run, "tasks.jsonl", *quick).out
    assert "MODULE M" in verigrad("generate", run, "Model a dial.", "--samples", 32, *quick).out

    resumed = in_new_process("train", *released.COMMANDS["smoke"])
    assert "Resuming grpo after step 2." in resumed.stdout and resumed.returncode == 0, resumed.stdout + resumed.stderr
    reader = RunReader(run)
    steps = reader.metrics()
    assert steps[:2] == before and [row["step"] for row in steps] == [1, 2, 3, 4, 5]
    draws = sorted(row["draw"] for row in reader.tasks() if row["stage"] == "grpo")
    assert draws == list(range(10))  # those that were in flight too, once each
    later = [sample for sample in reader.samples() if sample["stage"] == "grpo" and sample["step"] > 2]
    assert any(sample["broken"] for sample in later)
    assert any(sample["status"] == "diamond" and sample["reward"] > 0 for sample in later)
    assert [row["stage"] for row in reader.comparable_evals()] == ["base", "sft", "grpo"]
    assert reader.settings["language"]["options"]["rule"] == "tiers"
    assert json.loads((run / "run.json").read_text())["format"] == 2


@pytest.mark.parametrize("name", released.COMMANDS)
def test_a_released_run_keeps_every_setting_and_its_tasks(old_runs, name):
    written = json.loads((old_runs / name / "run.json").read_text())
    recipe, *overrides = released.COMMANDS[name]
    settings = settings_to_train(read_recipe(recipe, overrides))
    now = flatten(resolved(settings))
    assert flatten(written["settings"]).items() <= now.items()
    assert flatten(RunReader(old_runs / name).settings).items() <= now.items()
    digests = load_datasets(settings, language_of(settings)).digests()
    assert digests.items() <= written["facts"].items() and "data.train" in digests
    require_continuable(str(old_runs / name), settings, digests)


def test_format_1_is_read_with_the_defaults_of_its_release(old_runs):
    options = RunReader(old_runs / "prolog-laptop").settings["language"]["options"]
    assert (options["rewards"]["wrong"], options["rewards"]["correct"], options["tag_reward"]) == (-0.5, 1.0, 0.125)
    assert (options["rule"], options["uncomputed_reward"], options["guess_reward"]) == ("paper", 0, 0)


def test_a_released_runs_samples_still_earn_what_they_did(old_runs):
    recipe, *overrides = released.COMMANDS["prolog-laptop"]
    settings = settings_to_train(read_recipe(recipe, overrides))
    language = language_of(settings)
    tasks = {task.id: task for task in load_datasets(settings, language).train}
    samples = [sample for sample in RunReader(old_runs / recipe).samples() if sample["stage"] == "grpo"]
    answers = [(tasks[sample["task_id"]], sample["completion"]) for sample in samples]
    with closing(language.start_checker()) as checker:
        rewards = [language.reward(*answer, checker.check(*answer)) for answer in answers]
    assert rewards == [sample["reward"] for sample in samples] and len(set(rewards)) > 1


def test_a_kept_rule_does_not_bring_its_own_defaults(upgrade):
    tag_reward = language_of(read_recipe("sample").settings()).options.tag_reward
    first = start("sample", f"language.options={{rule: paper, tag_reward: {tag_reward}}}")
    assert resolved(start("sample")) == resolved(first)


def test_a_fine_tuned_start_of_format_1_gets_its_name(old_runs):
    path = old_runs / "smoke" / "run.json"
    stored = json.loads(path.read_text())
    assert [row["stage"] for row in RunReader(path.parent).evals()] == ["base", "sft"]
    stored["settings"]["sft"]["start"] = "runs/earlier"
    path.write_text(json.dumps(stored))
    assert [row["stage"] for row in RunReader(path.parent).evals()] == ["start", "sft"]


def test_a_cloud_cluster_gets_no_run_in_the_default_folder(monkeypatch):
    monkeypatch.setenv("VERIGRAD_AUTOSCALER_GPUS", "4")
    with pytest.raises(UserError, match="lost with the head"):
        start("prolog-laptop")
    assert start("prolog-laptop", "run.dir=mounted").run.dir == "mounted"


def test_another_model_is_not_taken_for_a_changed_recipe_of_format_1(old_runs):
    with pytest.raises(UserError, match=r'model\.name: the run has "model"'):
        start("prolog-7b", "run.dir=runs/prolog-laptop")


def test_a_changed_default_or_shipped_recipe_leaves_a_run_as_it_was(upgrade, monkeypatch, caplog):
    upgrade(language={"options": {"tag_reward": 0.3}})
    first = resolved(start("sample", "train.groups=3"))
    assert first["language"]["options"]["memory_mb"] == 512
    upgrade(data={"train": "gsm8k"}, train={"steps": 2}, eval={"temperature": 0.2}, rollout={"max_tokens": 9})
    options = language_of(read_recipe("sample").settings()).Options
    monkeypatch.setattr(options.model_fields["memory_mb"], "default", 999)
    options.model_rebuild(force=True)
    try:
        with caplog.at_level(logging.INFO):
            assert resolved(start("sample", "train.groups=3")) == first
    finally:
        monkeypatch.undo()
        options.model_rebuild(force=True)
    assert "keeps its language.options.memory_mb of 512, in place of 999." in caplog.text


def test_only_what_the_user_gives_can_contradict_a_run(upgrade):
    start("sample", "train.groups=3", "model.lora=null")
    settings = start("sample")
    assert (settings.train.groups, settings.model.lora) == (3, None)
    Path("mine.yaml").write_text("extends: sample\nrun: {dir: runs/sample}\nlanguage: {options: {tag_reward: 0}}")
    for command, key in [
        (["sample", "train.groups=4"], "train.groups"),
        (["sample", "data.train=gsm8k"], "data.train.source"),
        (["mine.yaml"], "language.options.tag_reward"),
        (["prolog-laptop", "run.dir=runs/sample"], "train.groups"),
    ]:
        with pytest.raises(UserError, match=f"{key}: the run has"):
            start(*command)


def test_an_override_of_a_free_setting_can_be_dropped(upgrade):
    start("sample", "train.steps=3", "placement.engines=4")
    settings = start("sample")
    assert (settings.train.steps, settings.placement.engines) == (read_recipe("sample").settings().train.steps, None)


def test_a_program_that_a_run_names_is_never_inherited(upgrade):
    start("sample", "language.options.interpreter=/theirs/swipl")
    with pytest.raises(UserError, match=r"interpreter: the run has \"/theirs/swipl\""):
        start("sample")


def test_a_setting_that_the_run_lacks_is_no_contradiction_but_a_column_is():
    def resume(**settings):
        with Run.take_over("run", settings, bool):
            pass

    resume(loss={"old": 1}, test=None, train={"columns": {}})
    resume(loss={"new": 2}, test=None, train={"columns": {}})
    with pytest.raises(UserError, match=r"test\.source: .*\n.*train\.columns\.answer"):
        resume(loss={"new": 2}, test={"source": "x"}, train={"columns": {"answer": "other"}})
