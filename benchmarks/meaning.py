"""How well the comparison with a reference tells right TLA+ from wrong, on `tla-exact`. The last line is JSON.

Each reference is checked as it is, in rewritten forms, and with seeded mutations. A mutant counts if its graph of
states is not the reference's to the letter, so one that only swaps two labels counts against the checker.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.tla_rewrites import REWRITES
from benchmarks.verify_cases import DEFAULT_DATA, exact_tasks
from verigrad.languages.tla import Tla, behaviour, config, jar
from verigrad.languages.tla.extract import extract
from verigrad.languages.tla.model import Model
from verigrad.languages.tla.mutants import of_behaviour
from verigrad.languages.tla.session import Session
from verigrad.languages.tla.syntax import Syntax

MUTANT_SECONDS = 2
MAX_STEPS = 1_000_000


def mutants(source: str, count: int) -> Iterator[str]:
    answer = extract(source)
    assert answer
    syntax = Syntax(answer.root, answer.modules)
    every = of_behaviour(syntax, config.Config(behaviour.choose(syntax, config.Config())))
    for mutant in random.Random(answer.root).sample(every, min(count, len(every))):
        yield mutant.apply(answer.text) + answer.after


def steps_of(session: Session, source: str) -> set[tuple[str, str]]:
    """As text, with nothing renamed or hidden."""
    answer = extract(source)
    assert answer
    model = Model(answer.root, answer.modules, written=answer.around)
    model = replace(model, config=session.ask("check", model, 60, seconds=60)["config"])
    graph = session.ask("graph", model, MAX_STEPS, seconds=60)
    states = [
        json.dumps([each[n] for each, n in zip(graph["values"].values(), s, strict=True)]) for s in graph["states"]
    ]
    steps = {(states[source], states[target]) for source, each in enumerate(graph["steps"]) for target in each}
    return steps | {("", states[number]) for number in graph["initial"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every nth reference")
    parser.add_argument("--mutants", type=int, default=8, help="for each reference")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    args = parser.parse_args()
    tried: Counter[str] = Counter()
    paid: Counter[str] = Counter()
    with (
        closing(Tla().start_checker()) as checker,
        closing(Tla(timeout=MUTANT_SECONDS).start_checker()) as impatient,  # Many mutants are endless.
        closing(Session(jar.choose(None), 1024)) as session,
    ):
        for task in exact_tasks(args.data)[:: args.every]:
            source = task.solution or ""
            for name, rewrite in {"unchanged": str, **REWRITES}.items():
                verdict = checker.check(task, rewrite(source))
                tried[name] += 1
                paid[name] += verdict.passed
                if not verdict.passed:
                    print(f"{task.id}, {name}: not paid. {verdict.message}", flush=True)
            steps = steps_of(session, source)
            for mutant in mutants(source, args.mutants):
                verdict = impatient.check(task, mutant)
                ran = verdict.details["outcome"] == "success"
                if verdict.status != "bronze":
                    name = "harmless mutants" if ran and steps_of(session, mutant) == steps else "mutants"
                    tried[name] += 1
                    paid[name] += verdict.passed
                    tried["mutants that pass TLC"] += ran and name == "mutants"
                    paid["mutants that pass TLC"] += verdict.passed and name == "mutants"
                    if verdict.passed != (name != "mutants"):
                        print(
                            f"{task.id}, one of the {name}: {verdict.details.get('mapping')} {verdict.message}",
                            flush=True,
                        )
    for name, count in tried.items():
        print(f"{name:<26} {paid[name]:5} of {count:5} paid in full")
    print(json.dumps({name: [paid[name], count] for name, count in tried.items()}))


if __name__ == "__main__":
    main()
