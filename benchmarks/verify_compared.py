"""The part of the verifier benchmark in which TLA+ modules are compared with their references."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.meaning import mutants
from benchmarks.tla_rewrites import REWRITES
from benchmarks.verify_cases import exact_tasks
from verigrad.data.tla_families import generate
from verigrad.languages.tla import Tla

MOST_MEDIAN_MS = 100
ROWS = (500, 2000)
MOST_GROWTH = 1.2
"""A row's time in the larger file, over that in the smaller."""


def median_ms(data: Path) -> dict[str, float]:
    """Of one checker's verdicts on the benchmark's 30 tasks, each after a first one that caches its reference."""
    times: dict[str, list[float]] = {}
    with closing(Tla(timeout=2).start_checker()) as checker:
        for task in exact_tasks(data, "test"):
            source = task.solution or ""
            checker.check(task, source)
            answers = [(name, rewrite(source)) for name, rewrite in {"unchanged": str, **REWRITES}.items()]
            for name, completion in [*answers, *(("mutants", mutant) for mutant in mutants(source, 3))]:
                started = time.perf_counter()
                checker.check(task, completion)
                times.setdefault(name, []).append(1000 * (time.perf_counter() - started))
    times["all"] = [ms for each in times.values() for ms in each]
    return {name: round(statistics.median(each), 1) for name, each in times.items()}


def seconds_for_rows(count: int, workers: int) -> float:
    """Of `verigrad verify`, on rows that all differ, eight to a reference."""
    tasks = generate("train", count=count // 8 + 1)
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for number in range(count):
            task = tasks[number // 8]
            completion = (task.solution or "").replace("Spec", f"Row{number}", 1)
            print(json.dumps({"prompt": task.prompt, "completion": completion, **task.fields}), file=file, flush=True)
        command = [Path(sys.executable).with_name("verigrad"), "verify", file.name, "--language", "tla"]
        started = time.perf_counter()
        subprocess.run([*command, "--workers", str(workers)], stdout=subprocess.DEVNULL, check=True)
        return round(time.perf_counter() - started, 1)


def measure(data: Path, workers: int) -> tuple[dict[str, object], list[str]]:
    """The figures, and the targets that they miss."""
    medians = median_ms(data)
    print("A compared verdict, median ms: " + ", ".join(f"{name} {ms:g}" for name, ms in medians.items()), flush=True)
    seconds = {count: seconds_for_rows(count, workers) for count in ROWS}
    print("verigrad verify: " + ", ".join(f"{count:,} rows in {each:g} s" for count, each in seconds.items()))
    small, large = (each / count for count, each in seconds.items())
    missed = {"median": medians["all"] > MOST_MEDIAN_MS, "growth with rows": large > MOST_GROWTH * small}
    return {"compared_ms": medians, "rows_s": seconds}, [f"tla_compared: {name}" for name in missed if missed[name]]
