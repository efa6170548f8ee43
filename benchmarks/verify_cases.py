"""The verifier cases that the benchmark and the soak test read."""

import os
from pathlib import Path
from typing import NamedTuple

from verigrad.data.rows import Row, read_rows
from verigrad.data.sources import TaskSource, load_tasks
from verigrad.languages.tla import Tla
from verigrad.records import Task

DEFAULT_DATA = Path(os.environ.get("VERIGRAD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
TASK_FIELDS = ("question", "answer", "config", "variables", "reference")


class Case(NamedTuple):
    task: Task
    completion: str
    expect: list[str]


def cases_file(data: Path, name: str) -> Path:
    path = data / "cases" / f"{name}.jsonl"
    if not path.is_file():
        raise SystemExit(f"There is no {path}. Give the test data's folder with --data or VERIGRAD_TEST_DATA.")
    return path


def exact_tasks(data: Path, *splits: str) -> list[Task]:
    sources = (
        TaskSource(source="tla-exact", path=str(data / "tla_prove"), split=s)
        for s in splits or ("test", "validation", "train")
    )
    return [task for source in sources for task in load_tasks(source, Tla())]


def read_cases(data: Path, name: str) -> list[Case]:
    rows = [row.values for row in read_rows(cases_file(data, name)) if isinstance(row, Row)]
    return [
        Case(Task(row["id"], fields={k: row[k] for k in TASK_FIELDS if k in row}), row["completion"], row["expect"])
        for row in rows
    ]
