"""Verifier throughput against a new stock process for each sample, at equal worker counts.

Our side runs with the sandbox on and the cache off, over whole passes of each set, from the moment its checkers have
started. The baseline runs an evenly spaced subsample. The last line is JSON.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import verify_compared
from benchmarks.verify_cases import DEFAULT_DATA, Case, cases_file, read_cases
from benchmarks.verify_stock import stock_runs
from cluster.local import local_cluster
from verigrad.languages import load_language
from verigrad.languages.base import Language
from verigrad.pool import VerifierPool
from verigrad.verify import default_workers

SUCCESSES = {"correct", "hardcoded", "gold", "diamond"}
LEAST_RAY_SHARE = 0.8
MOST_FIRST_VERDICT_SECONDS = 3.0


class Suite(NamedTuple):
    language: str
    target: float
    stock_samples: int


SUITES = {
    "tla_references": Suite("tla", 10, 30),
    "tla_model_outputs": Suite("tla", 25, 50),
    "prolog_programs": Suite("prolog", 15, 300),
    "lisp_programs": Suite("lisp", 3, 369),
}
COMPARED = "tla_compared"
ALL = [*SUITES, COMPARED]


class Rate(NamedTuple):
    samples: int
    per_second: float
    agreement: float
    """The share of results that the cases expect."""


def stock_rate(language: str, cases: list[Case], samples: int, workers: int) -> Rate:
    chosen = [cases[index * len(cases) // samples] for index in range(samples)]
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(workers) as threads:
        runs = stock_runs(language, chosen, Path(root))
        started = time.perf_counter()
        results = list(threads.map(lambda run: run(), runs))
        seconds = time.perf_counter() - started
    agreed = sum(ok == bool(SUCCESSES.intersection(case.expect)) for case, ok in zip(chosen, results, strict=True))
    return Rate(samples, samples / seconds, agreed / samples)


def pool_rate(pool: VerifierPool, cases: list[Case], least_samples: int, least_seconds: float) -> Rate:
    batch = cases * math.ceil(least_samples / len(cases))
    samples = agreed = 0
    with pool:
        pool.submit(cases[0].task, "").result()
        while pool.stats().ready_workers < pool.workers:
            time.sleep(0.01)
        started = time.perf_counter()
        while not samples or time.perf_counter() - started < least_seconds:
            verdicts = pool.map((case.task, case.completion) for case in batch)
            agreed += sum(verdict.status in case.expect for case, verdict in zip(batch, verdicts, strict=True))
            samples += len(batch)
        return Rate(samples, samples / (time.perf_counter() - started), agreed / samples)


def first_verdict_seconds(path: Path, language: str, workers: int) -> float:
    """From starting the installed command to its first line."""
    program = Path(sys.executable).with_name("verigrad")
    command = [str(program), "verify", str(path), "--language", language, "--workers", str(workers), "--json"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        json.loads(process.stdout.readline())
        seconds = time.perf_counter() - started
        process.terminate()
    return seconds


def prepared(name: str) -> Language:
    language = load_language(name)
    language.prepare()
    return language


def show(name: str, side: str, rate: Rate) -> Rate:
    figures = f"{rate.per_second:9.1f}/s over {rate.samples:6,} samples, {rate.agreement:6.1%} as expected"
    print(f"{name:<18} {side:<6} {figures}", flush=True)
    return rate


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ALL, default=ALL, help="the sets to run")
    parser.add_argument("--workers", type=int, default=default_workers())
    parser.add_argument("--samples", type=int, default=1000, help="the fewest samples on our side")
    parser.add_argument("--seconds", type=float, default=8.0, help="the shortest timing on our side")
    parser.add_argument("--stock-samples", type=int, help="the baseline's subsample; by default 30 to 369")
    parser.add_argument("--no-ray", action="store_true")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    return parser.parse_args()


def main() -> None:
    args = arguments()
    cases = {name: read_cases(args.data, name) for name in args.only if name in SUITES}
    stock, local, remote, first = {}, {}, {}, {}
    for name in cases:
        language, _, stock_samples = SUITES[name]
        rate = stock_rate(language, cases[name], args.stock_samples or stock_samples, args.workers)
        stock[name] = show(name, "stock", rate)
        pool = VerifierPool(prepared(language), args.workers, cache_size=0)
        local[name] = show(name, "local", pool_rate(pool, cases[name], args.samples, args.seconds))
        path = cases_file(args.data, name)
        first[name] = statistics.median(first_verdict_seconds(path, language, args.workers) for _ in range(3))
    compared = verify_compared.measure(args.data, args.workers) if COMPARED in args.only else ({}, [])
    if cases and not args.no_ray:  # last, so that Ray's background processes count against Ray alone
        with local_cluster(f"--num-cpus={args.workers}"):
            from actors.verifiers import RayVerifierPool

            for name in cases:
                pool = RayVerifierPool(prepared(SUITES[name].language), args.workers, f"{name}-", cache_size=0)
                remote[name] = show(name, "ray", pool_rate(pool, cases[name], args.samples, args.seconds))
    report(args.workers, stock, local, remote, first, compared)


def report(
    workers: int,
    stock: dict[str, Rate],
    local: dict[str, Rate],
    remote: dict[str, Rate],
    first: dict[str, float],
    compared: tuple[dict[str, object], list[str]],
) -> None:
    ratios = {name: rate.per_second / stock[name].per_second for name, rate in local.items()}
    ray_ratios = {name: rate.per_second / stock[name].per_second for name, rate in remote.items()}
    shares = {name: rate.per_second / local[name].per_second for name, rate in remote.items()}
    missed = [f"{name}: ratio" for name in ratios if ratios[name] < SUITES[name].target]
    missed += [f"{name}: through Ray" for name in shares if shares[name] < LEAST_RAY_SHARE]
    missed += [f"{name}: first verdict" for name in first if first[name] > MOST_FIRST_VERDICT_SECONDS]
    missed += compared[1]
    print(f"\n{workers} workers{'':9} ratio  target  through Ray  first verdict")
    for name, ratio in ratios.items():
        share = f"{shares[name]:.0%}" if shares else "-"
        print(f"{name:<18} {ratio:4.1f}x {SUITES[name].target:6}x {share:>12} {first[name]:12.2f} s")
    print(f"Missed: {', '.join(missed)}" if missed else "Every target is met.")
    figures = {"ratios": ratios, "ray_ratios": ray_ratios, "ray_share": shares, "first_verdict_s": first}
    rounded = {key: {name: round(value, 2) for name, value in values.items()} for key, values in figures.items()}
    sides = {"stock": stock, "local": local, "ray": remote}
    rates = {side: {name: rate._asdict() for name, rate in values.items()} for side, values in sides.items()}
    print(json.dumps(rounded | compared[0] | {"workers": workers, "missed": missed, "rates": rates}))


if __name__ == "__main__":
    main()
