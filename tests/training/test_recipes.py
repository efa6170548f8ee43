import sys

import pytest
import yaml

from jobs.cli import main, run_job
from jobs.recipe import SHIPPED, load_recipe, resolved, shipped_recipes
from scripts import settings_page
from verigrad.errors import UserError
from verigrad.settings import Settings


@pytest.fixture
def dry_run(monkeypatch, capsys, tmp_path):
    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setattr(sys, "argv", ["verigrad", "train", *arguments, "--dry-run"])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr()

    monkeypatch.setattr("ray.is_initialized", lambda: False)
    return run


@pytest.mark.parametrize("recipe", shipped_recipes())
def test_every_shipped_recipe_passes_a_dry_run(dry_run, recipe, tmp_path):
    code, printed = dry_run(recipe)
    assert code == 0
    assert resolved(Settings(**yaml.safe_load(printed.out.partition("Stages:")[0]))) == resolved(load_recipe(recipe))
    assert "Placement:" in printed.out
    assert not (tmp_path / "runs").exists()


def test_a_dry_run_shows_a_shortfall_of_hardware(dry_run):
    code, printed = dry_run("prolog-7b", "placement.learners=999")
    assert code == 0
    assert "Shortfall: The run needs 1000 GPUs" in printed.out


def test_a_bad_setting_ends_the_command_with_its_message(dry_run):
    code, printed = dry_run("demo", "train.step=3")
    assert (code, printed.err) == (2, "error: train.step: no such setting. Did you mean steps?\n")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.lora.rnk=4", r"model\.lora\.rnk.*Did you mean rank"),
        ("language.options.timout=4", r"language\.options\.timout.*Did you mean timeout"),
        ("train.group_size=1", r"train\.group_size"),
        ("train.steps=true", r"train\.steps"),
        ("rollout.temperature=0", r"rollout\.temperature"),
        ("train.learning_rate=.nan", r"train\.learning_rate"),
        ("train.start=dpo", r"train\.start: no dpo stage"),
        ("train.validate_every=5", r"needs data\.validation"),
        ("data.train=tla-prove-benchmark", r"data\.train:.*evaluation only"),
        ("data.train=gsm8k", r"data\.train:.*not tla"),
        ("data.train=missing.jsonl", r"data\.train: missing\.jsonl"),
        ("language.name=coq", "Unknown language"),
        ("train.steps", "key=value"),
    ],
)
def test_a_misspelt_or_impossible_setting_is_refused_by_name(override, message):
    with pytest.raises(UserError, match=message):
        load_recipe("demo", [override])


def test_overrides_are_typed_and_leave_their_neighbours():
    settings = load_recipe("smoke", ["train.learning_rate=1e-4", "model.lora=null", "run.dir=007", "data.test.limit=9"])
    assert (settings.train.learning_rate, settings.model.lora, settings.run.dir) == (1e-4, None, "007")
    assert (settings.data.test.limit, settings.data.test.families) == (9, load_recipe("demo").data.test.families)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: demo\ntrain: {steps: 1}\ntrain: {steps: 2}", "line 3.*set twice"),
        ("extends: mine.yaml", "circle"),
        ("a: &a [1]\nb: *a", "not aliases"),
        ("extends: demo\ntrain:\n\tsteps: 1", "line 3"),
        ("", "must hold settings"),
        pytest.param("[" * 5000, "not valid YAML", id="deep"),
        pytest.param("#" * 2**21, "too large", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"))


def test_a_choice_may_be_in_any_letter_case():
    assert load_recipe("demo", ["train.loss.variant=GSPO"]).train.loss.variant == "gspo"


def test_a_file_saved_on_windows_gives_the_same_settings(tmp_path):
    (tmp_path / "demo.yaml").write_text((SHIPPED / "demo.yaml").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(str(tmp_path / "demo.yaml")) == load_recipe("demo")


def test_the_settings_page_is_current():
    assert (SHIPPED.parents[1] / "docs" / "settings.md").read_text() == settings_page.page()


def test_a_job_script_refuses_a_recipe_for_another_language(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["grpo_lisp.py", "demo", "--dry-run"])
    with pytest.raises(SystemExit):
        run_job("lisp-laptop", "lisp")
    assert "trains lisp, but demo is for tla" in capsys.readouterr().err
