"""Weights that a user keeps in a model's folder are no part of that model."""

import json
import shutil
from pathlib import Path

import pytest

from jobs.recipe import load_recipe
from jobs.training.starting_model import starting_files
from verigrad.model_files import whole_weight_paths
from verigrad.models import ADAPTER_CONFIG, ADAPTER_WEIGHTS


def test_a_stage_starts_from_the_adapter_alone(tmp_path):
    run = shutil.copytree(Path(__file__).with_name("format-1-real") / "smoke", tmp_path / "run")
    (run / "models/sft/adapter_model_old.safetensors").write_bytes(b"mine")
    model = load_recipe("smoke", ["model.lora={rank: 1, alpha: 2, targets: [o_proj]}"]).model
    assert list(dict(starting_files("sft", str(run), model))) == [ADAPTER_WEIGHTS, ADAPTER_CONFIG]


@pytest.mark.parametrize(
    ("own", "indexed", "strays"),
    [
        (["model.safetensors"], False, ["model_old.safetensors"]),
        (["model-00000.safetensors", "model-00001.safetensors"], True, ["consolidated.safetensors"]),
        (["model-00000.safetensors", "model-00001.safetensors"], False, []),
    ],
)
def test_a_whole_model_is_the_files_that_transformers_would_load(tmp_path, own, indexed, strays):
    for name in (*own, *strays):
        (tmp_path / name).touch()
    if indexed:
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": dict(enumerate(own))}))
    assert [path.name for path in whole_weight_paths(tmp_path)] == own
