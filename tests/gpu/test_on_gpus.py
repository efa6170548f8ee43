"""Each GPU layout, with vLLM and a tiny model. A failed weight sync shows as a gap between engine and learner."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks.chaos.testbed import write_recipe
from verigrad.storage.run import RunReader

FULL = "model.lora=null"
LAYOUTS = {
    "shared, adapter": (1, "one GPU, used in turn", []),
    "shared, full weights": (1, "one GPU, used in turn", [FULL]),
    "separate, adapter": (2, "weight sync: object store", []),
    "separate, NCCL": (2, "weight sync: NCCL", [FULL]),
    "two engines, NCCL": (3, "weight sync: NCCL", [FULL, "placement.engines=2"]),
    "tensor parallel, NCCL": (3, "weight sync: NCCL", [FULL, "placement.tensor_parallel=2"]),
    "ZeRO-3, NCCL": (3, "weight sync: NCCL", [FULL, "placement.learners=2", "learner.zero_stage=3"]),
}


@pytest.mark.parametrize(("gpus", "placement", "overrides"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_engines_follow_the_learner(gpus, placement, overrides, tmp_path):
    if torch.cuda.device_count() < gpus:
        pytest.skip(f"needs {gpus} GPU(s)")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")[:gpus]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ",".join(visible), "XDG_CACHE_HOME": str(tmp_path)}
    environment.pop("RAY_ADDRESS", None)
    settings = ["placement.device=gpu", "rollout.engine=vllm", "model.dtype=bfloat16", "train.max_staleness=0"]
    settings += ["train.steps=6", "train.learning_rate=0.01", f"run.dir={tmp_path / 'run'}"]
    command = [Path(sys.executable).parent / "verigrad", "train", write_recipe(tmp_path), *settings, *overrides]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)

    assert done.returncode == 0, done.stdout + done.stderr
    assert placement in done.stdout and "NCCL failed" not in done.stdout
    metrics = RunReader(tmp_path / "run").metrics()
    gaps = [row["logprob_gap"] for row in metrics if row["logprob_gap"] is not None]
    assert len(gaps) > 3 and max(gaps) < 0.1
    assert not any(metrics[-1]["restarts"].values())
