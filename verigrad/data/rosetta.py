"""Twenty classic programming tasks for Prolog, after Rosetta Code's list, each judged by hidden queries."""

from importlib.resources import files

import yaml

from verigrad.languages.programs.template import render
from verigrad.records import Task


def rosetta_tasks() -> list[Task]:
    tasks = []
    for name, entry in yaml.safe_load(files(__package__).joinpath("rosetta.yaml").read_text("utf-8")).items():
        queries = [{"query": query, "answer": answer} for query, answer in entry.get("answers", {}).items()]
        queries += [
            {"query": query, "property": f"holds(X) :- {goal}.\n{entry['checks']}"}
            for query, goal in entry.get("properties", {}).items()
        ]
        solution = render(entry["idea"], entry["code"].strip(), f"{queries[0]['query']}.")
        tasks.append(Task(f"rosetta-{name}", entry["task"], {"question": entry["task"], "queries": queries}, solution))
    return tasks
