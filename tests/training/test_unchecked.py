"""Tasks whose meaning cannot be checked earn no reward."""

import json

import pytest

from benchmarks.chaos.language import Letters
from jobs.recipe import language_of, load_recipe
from jobs.training.datasets import check_data_at_hand, load_datasets
from verigrad.errors import UserError
from verigrad.trl import RewardFunction

LANGUAGE = f"{__name__}:Keyed"


class Keyed(Letters):
    def unchecked(self, task):
        return None if task.fields.get("key") else "Give it a key."


def recipe(folder, keys, *overrides):
    rows = [{"prompt": f"Say {word}.", "solution": word, "key": key} for word, key in keys.items()]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    settings = load_recipe(
        "smoke", [f"language.name={LANGUAGE}", f"data.train={folder / 'tasks.jsonl'}", "data.test=null", *overrides]
    )
    return settings, language_of(settings)


def test_they_are_counted_and_left_to_sft(tmp_path, caplog):
    data = load_datasets(*recipe(tmp_path, {"apple": "", "river": "r", "stone": ""}))
    assert ([task.solution for task in data.train], len(data.solved)) == (["river"], 3)
    assert "2 of 3 tasks are left out" in caplog.text


@pytest.mark.parametrize("check", [load_datasets, check_data_at_hand])
def test_with_no_other_task_only_sft_runs(tmp_path, check):
    for overrides in ([], ["train.steps=0", "dpo.steps=1"]):
        with pytest.raises(UserError, match=r"data\.train: .* Give it a key\."):
            check(*recipe(tmp_path, {"apple": ""}, *overrides))
    check(*recipe(tmp_path, {"apple": ""}, "train.steps=0"))


def test_they_cannot_pick_the_best_checkpoint(tmp_path):
    (tmp_path / "other.jsonl").write_text('{"prompt": "Count the clouds."}')
    validated = (f"data.validation={tmp_path / 'other.jsonl'}", "train.validate_every=1")
    with pytest.raises(UserError, match=r"data\.validation: .* Give it a key\."):
        load_datasets(*recipe(tmp_path, {"river": "r"}, *validated))


def test_trl_is_not_paid_for_them():
    with RewardFunction(LANGUAGE, workers=1) as reward:
        assert reward(prompts=["p"], completions=["abc"], key=["k"]) == [1.0]
        with pytest.raises(UserError, match="Give it a key"):
            reward(prompts=["p", "q"], completions=["abc", "abc"], key=["k", ""])
