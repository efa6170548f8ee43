"""A GRPO step through `verigrad train`, against TRL with colocated vLLM, in turn. The last line is JSON."""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks import step_workloads
from benchmarks.processes import run_watched
from benchmarks.step_workloads import GROUP_SIZE, GROUPS, LEARNING_RATE, MODEL, WORKLOADS
from jobs.codec import Codec
from verigrad.model_settings import ModelSettings
from verigrad.models import model_folder

SAMPLES = GROUPS * GROUP_SIZE


class Side(NamedTuple):
    step_seconds: float
    phases: dict[str, float]
    peak_gib: float

    def __str__(self) -> str:
        phases = ", ".join(f"{name} {seconds:.1f}" for name, seconds in self.phases.items())
        return (
            f"{SAMPLES / self.step_seconds:5.2f} samples/s  {self.peak_gib:4.1f} GiB  "
            f"{self.step_seconds:5.1f} s a step ({phases})"
        )


def _side(step_ends: Sequence[float], rows: Sequence[dict[str, Any]], peak_gib: float) -> Side:
    """Steps are timed from outside, between their lines of output. So the first is the warm-up."""
    phases = {name: median(row["seconds"][name] for row in rows[1:]) for name in rows[-1]["seconds"]}
    return Side(median(end - start for start, end in pairwise(step_ends)), phases, peak_gib)


def write_tasks(name: str, steps: int, folder: Path) -> Path:
    codec = Codec(model_folder(ModelSettings(name=MODEL)))
    tasks = step_workloads.make_tasks(WORKLOADS[name], steps * GROUPS, lambda chat: len(codec.prompt_ids(chat)))
    path = folder / "tasks.jsonl"
    path.write_text("".join(json.dumps({"id": task.id, "prompt": task.prompt, **task.fields}) + "\n" for task in tasks))
    return path


def time_verigrad(name: str, tasks: Path, steps: int, *overrides: str, timed: slice = slice(None)) -> Side:
    workload, run = WORKLOADS[name], Path(tempfile.mkdtemp(dir=tasks.parent)) / "run"
    recipe = {
        "run": {"dir": str(run)},
        "model": {"name": MODEL},
        "language": {"name": f"{step_workloads.__name__}:{'CheckedByTlc' if workload.runs_tlc else 'Trivial'}"},
        "data": {"train": str(tasks), "max_prompt_tokens": workload.prompt_tokens + 16},
        "rollout": {"engine": "vllm", "max_tokens": workload.completion_tokens, "ignore_stop": True},
        "train": {"steps": steps, "groups": GROUPS, "group_size": GROUP_SIZE, "learning_rate": LEARNING_RATE},
    }
    run.with_suffix(".yaml").write_text(json.dumps(recipe))
    command = [str(Path(sys.executable).with_name("verigrad")), "train", str(run.with_suffix(".yaml")), *overrides]
    finished = run_watched(command)
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    if any(row["skipped_groups"] or row["completion_tokens"] != workload.completion_tokens for row in rows):
        raise SystemExit("Verigrad skipped a group or cut a completion short, so the work was not the same.")
    if workload.runs_tlc and any(row["status_shares"]["diamond"] < 1 for row in rows):
        raise SystemExit("A reference did not reach Diamond, so not all four tiers were timed.")
    ends = [at for at, line in finished.lines if line.startswith("grpo step")]
    side = _side(ends[timed], rows[timed], finished.peak_gib)
    del side.phases["checkpoint"]
    return side


def time_trl(name: str, tasks: Path, micro_batch: int) -> Side:
    finished = run_watched([sys.executable, "-m", "benchmarks.step_trl", name, str(tasks), str(micro_batch)])
    steps = [(at, json.loads(line)) for at, line in finished.lines if line.startswith('{"seconds"')]
    side = _side([at for at, _ in steps], [row for _, row in steps], finished.peak_gib)
    side.phases["learn"] = side.step_seconds - sum(side.phases.values())
    return side


def compare(names: Sequence[str], steps: int, trl_micro_batch: int) -> dict[str, Any]:
    ratios, memory = {}, {}
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            tasks = write_tasks(name, steps + 1, Path(folder))
            ours = time_verigrad(name, tasks, steps + 1)
            print(f"{name}\n  Verigrad {ours}", flush=True)
            theirs = time_trl(name, tasks, trl_micro_batch)
        ratios[name] = round(theirs.step_seconds / ours.step_seconds, 2)
        memory[name] = round(ours.peak_gib / theirs.peak_gib, 2)
        print(f"  TRL      {theirs}\n  {ratios[name]}x, for a target of {WORKLOADS[name].target}x", flush=True)
    return {"ratios": ratios, "memory_ratios": memory}


def overlap(steps: int) -> dict[str, Any]:
    """With one thread each for engine and learner: the stages in turn, then at once."""
    with tempfile.TemporaryDirectory() as folder:
        tasks = write_tasks("reference", steps + 3, Path(folder))
        in_turn = time_verigrad("reference", tasks, steps + 1, "placement.threads=1", "train.max_staleness=0")
        # The first steps fill the pipeline, and the last one generates nothing.
        at_once = time_verigrad(
            "reference", tasks, steps + 3, "placement.threads=1", "train.max_staleness=1", timed=slice(1, -1)
        )
    print(f"in turn {in_turn}\nat once {at_once}")
    slower = max(in_turn.phases["rollout"], in_turn.phases["learn"])
    return {"overlap_over_slower_stage": round(at_once.step_seconds / slower, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="by default, all")
    parser.add_argument("--steps", type=int, default=3, help="timed steps, after one to warm up")
    parser.add_argument("--trl-micro-batch", type=int, default=4, help="rows in one of TRL's forward passes")
    parser.add_argument("--overlap", action="store_true", help="instead, time max_staleness 1 against 0")
    given = parser.parse_args()
    names = given.workload or list(WORKLOADS)
    print(json.dumps(overlap(given.steps) if given.overlap else compare(names, given.steps, given.trl_micro_batch)))


if __name__ == "__main__":
    main()
