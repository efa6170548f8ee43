"""A run of format 1 whose language is the user's subclass of a built-in one."""

import json
import shutil
from pathlib import Path

import pytest

from jobs.inheritance import settings_to_train
from jobs.recipe import read_recipe, resolved
from verigrad.languages.prolog import Prolog
from verigrad.languages.tla import Tla
from verigrad.storage.reader import RunReader


class OwnTla(Tla):
    pass


class OwnProlog(Prolog):
    pass


class PatientProlog(Prolog):
    class Options(Prolog.Options):
        tag_reward: float = 0.3
        patience: int = 2


@pytest.mark.parametrize(
    ("recipe", "language", "own_defaults"),
    [
        ("smoke", OwnTla, {}),
        ("prolog-laptop", OwnProlog, {}),
        ("prolog-laptop", PatientProlog, {"tag_reward": 0.3, "patience": 2}),
    ],
)
def test_it_resumes_on_the_rewards_that_it_began_with(tmp_path, monkeypatch, recipe, language, own_defaults):
    monkeypatch.chdir(tmp_path)
    Path("tasks.jsonl").write_text('{"prompt": "Model a dial."}')
    run = shutil.copytree(Path(__file__).with_name("format-1-real") / recipe, tmp_path / "run")
    of_the_built_in = RunReader(run).settings["language"]["options"]
    stored, name = json.loads((run / "run.json").read_text()), f"{__name__}:{language.__name__}"
    stored["settings"]["language"]["name"] = name
    (run / "run.json").write_text(json.dumps(stored))

    asked = read_recipe(recipe, [f"run.dir={run}", "model.name=model", f"language.name={name}"])
    options = resolved(settings_to_train(asked))["language"]["options"]
    wanted = of_the_built_in | own_defaults
    assert {key: options[key] for key in wanted} == wanted
