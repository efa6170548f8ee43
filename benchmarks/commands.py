"""Start-up, SFT, DPO, checkpoints and evaluation through the command line, at two sizes. The last line is JSON."""

import json
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.processes import run_watched
from verigrad.model_settings import ModelSettings
from verigrad.models import model_folder
from verigrad.storage.run import RunReader

VERIGRAD = str(Path(sys.executable).with_name("verigrad"))


class Size(NamedTuple):
    model: str
    rank: int
    solutions: int
    groups: int
    tasks: int


SIZES = {
    "small": Size("HuggingFaceTB/SmolLM2-135M-Instruct", 8, 4, 1, 16),
    "large": Size("HuggingFaceTB/SmolLM2-360M-Instruct", 64, 16, 3, 96),
}


def measure(size: Size, folder: Path) -> dict[str, float]:
    """The rewards differ in every group, so each DPO step trains on all 28 pairs of each."""
    model_folder(ModelSettings(name=size.model))
    settings = [f"run.dir={folder / 'run'}", f"model.name={size.model}", f"model.lora.rank={size.rank}"]
    settings += ["language.name=benchmarks.step_workloads:CheckedByTlc", "data.test=null", "run.checkpoint_every=1"]
    settings += ["sft.steps=3", f"sft.batch_size={size.solutions}", "sft.learning_rate=1e-5", "rollout.max_tokens=64"]
    settings += ["dpo.steps=3", f"dpo.groups={size.groups}", "train.steps=2", "train.groups=1", "train.group_size=2"]
    lines = run_watched([VERIGRAD, "train", "demo", *settings]).lines
    checkpoint = RunReader(str(folder / "run")).metrics()[-1]["seconds"]["checkpoint"]

    def step_seconds(stage: str) -> float:
        ends = [at for at, line in lines if line.startswith(f"{stage} step")]
        return median(end - start for start, end in pairwise(ends))

    started = time.perf_counter()
    evaluation = [size.model, "tla-generated", f"--limit={size.tasks}", "--max-tokens=64", f"--out={folder / 'eval'}"]
    run_watched([VERIGRAD, "eval", *evaluation])
    seconds = {
        "start-up": next(at for at, line in lines if line.startswith("Rollout engine")),
        "SFT step": step_seconds("sft"),
        "DPO step": step_seconds("dpo"),
        "checkpoint": checkpoint,
        "eval": time.perf_counter() - started,
    }
    return {name: round(value, 1) for name, value in seconds.items()}


def main() -> None:
    results = {}
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(size, Path(folder))
        print(f"{size}: {results[name]}", flush=True)
    print(json.dumps({"seconds": results}))


if __name__ == "__main__":
    main()
