"""Puts mixed checks, with loops and memory hogs among them, through the pools, and fails if anything leaks.

It then repeats the checks in another order on another number of workers, and fails if any verdict differs.
The last line is JSON.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.verify_cases import DEFAULT_DATA, read_cases
from verigrad.languages import load_language
from verigrad.languages.programs.template import render
from verigrad.pool import VerifierPool
from verigrad.records import FAULT, Task

SETS = {
    "prolog": ("prolog_programs", "prolog_edges"),
    "lisp": ("lisp_programs", "lisp_edges"),
    "tla": ("tla_model_outputs", "tla_references", "tla_probes"),
}
OPTIONS = {
    "prolog": {"timeout": 1.0, "memory_mb": 256},
    "lisp": {"timeout": 1.0, "memory_mb": 256},
    "tla": {"timeout": 2.0, "heap_mb": 256},
}
"""A hog must fill its memory well before its time is up, or the two limits race for its verdict."""
MODULE = (
    "---- MODULE Hog ----\nEXTENDS Naturals, Sequences\nVARIABLE x\nInit == x = {}\nNext == x' = {}\nTypeOK == {}\n===="
)
LOOPS_AND_HOGS = {
    "prolog": [
        render("", "f(_) :- repeat, fail.", "f(X)."),
        render("", "f(X) :- f(Y), X is Y + 1.", "f(X)."),
        render("", "f(_) :- format(string(S), '~`xt~1000000|', []), repeat, assertz(hog(S)), fail.", "f(X)."),
    ],
    "lisp": [
        render("", "(defun f () (loop))", "(f)"),
        render("", "(defun f () (1+ (f)))", "(f)"),
        render("", "(defun f () (loop collect (make-array 1000000 :initial-element 1)))", "(f)"),
    ],
    "tla": [MODULE.format("0", "x + 1", "x \\in Nat"), MODULE.format("<<1>>", "x \\o x", "Len(x) > 0")],
}
ROUNDS = 10
SLACK = {"own_mb": 16, "children_mb": 128, "threads": 4, "open_files": 16, "temporary_files": 4, "children": 2}
"""How far the last rounds may lie above the earlier ones. Checkers restart and JVMs resize, so levels do wander."""


class Check(NamedTuple):
    language: str
    task: Task
    completion: str


def mixed_checks(data: Path, count: int, languages: list[str], hostile_share: float, seed: int) -> list[Check]:
    usual = [
        Check(language, case.task, case.completion)
        for language in languages
        for name in SETS[language]
        for case in read_cases(data, name)
    ]
    hostile = [
        Check(language, Task(f"hostile-{number}", fields={"answer": "18"}), text)
        for language in languages
        for number, text in enumerate(LOOPS_AND_HOGS[language])
    ]
    chance = random.Random(seed)
    checks = hostile * max(1, round(count * hostile_share / len(hostile)))
    checks += chance.choices(usual, k=count - len(checks))
    return chance.sample(checks, len(checks))


def levels(scratch: Path) -> dict[str, float]:
    own = psutil.Process()
    found = Counter(own_mb=own.memory_info().rss >> 20, threads=own.num_threads(), open_files=own.num_fds())
    found.update(children=0, children_mb=0, temporary_files=sum(len(a) + len(b) for _, a, b in os.walk(scratch)))
    for child in own.children(recursive=True):
        with suppress(psutil.Error):
            rss, threads, files = child.memory_info().rss >> 20, child.num_threads(), child.num_fds()
            found.update(children=1, children_mb=rss, threads=threads, open_files=files)
    return dict(found)


def run(checks: list[Check], workers: int, scratch: Path) -> tuple[dict[tuple, set[tuple]], list[dict[str, float]]]:
    """The verdicts that each distinct check got, and the levels after each round."""
    verdicts: dict[tuple, set[tuple]] = {}
    history = []
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(VerifierPool(load_language(name, **OPTIONS[name]), workers, cache_size=0))
            for name in {check.language for check in checks}
        }
        for number in range(ROUNDS):
            part = checks[number::ROUNDS]
            futures = [pools[check.language].submit(check.task, check.completion) for check in part]
            for check, future in zip(part, futures, strict=True):
                verdict = future.result()
                states = verdict.details.get("distinct_states") if verdict.details.get("outcome") == "success" else None
                key = (check.language, check.task.id, hash(check.completion))
                verdicts.setdefault(key, set()).add((verdict.status, verdict.reward, states))
            history.append(levels(scratch))
            print(f"{workers} workers, round {number + 1}: {history[-1]}", flush=True)
    return verdicts, history


def growth(history: list[dict[str, float]]) -> dict[str, float]:
    """The median of the last three rounds over the highest of rounds two to five. A steady leak shows in it."""
    return {
        name: statistics.median(row[name] for row in history[-3:]) - max(row[name] for row in history[1:5])
        for name in SLACK
    }


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=10_000)
    parser.add_argument("--workers", type=int, nargs=2, default=[2, 3], help="for each language, in the two runs")
    parser.add_argument("--languages", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--hostile-share", type=float, default=0.01, help="the share of loops and memory hogs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    return parser.parse_args()


def main() -> None:
    args = arguments()
    checks = mixed_checks(args.data, args.checks, args.languages, args.hostile_share, args.seed)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir, scratch = folder, Path(folder)
        files_before = psutil.Process().num_fds()
        first, history = run(checks, args.workers[0], scratch)
        second, _ = run(random.Random(args.seed + 1).sample(checks, len(checks)), args.workers[1], scratch)
        after = levels(scratch)
    left = {name: after[name] for name in ("children", "temporary_files")}
    left |= {"open_files": after["open_files"] - files_before, "threads": threading.active_count() - 1}
    grown = growth(history)
    seen = {key: first[key] | second[key] for key in first}
    failures = [f"{name} grew by {grown[name]}" for name in SLACK if grown[name] > SLACK[name]]
    failures += [f"{count} {name} left" for name, count in left.items() if count > 0]
    failures += [
        f"{language} {name}: {sorted(map(str, found))}"
        for (language, name, _), found in seen.items()
        if len(found) > 1 or any(status == FAULT for status, *_ in found)
    ]
    seconds = round(time.perf_counter() - started, 1)
    print(
        json.dumps(
            {"checks": len(checks), "distinct": len(seen), "growth": grown, "failures": failures, "seconds": seconds}
        )
    )
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
