"""Tasks kept in a Parquet file and read on demand, so that memory does not grow with their number."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from verigrad.data.files import replacing
from verigrad.records import Task

FORMAT_VERSION = 1
GROUP_ROWS = 512
UNREAD = b"verigrad.unread"
SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("id", "prompt", "fields", "solution", "broken", "feedback")],
    metadata={"verigrad.tasks.version": str(FORMAT_VERSION)},
)


def write_table(path: Path, tasks: Iterable[Task], unread: Mapping[str, str]) -> None:
    """`unread` may fill while the tasks are made."""
    tasks = iter(tasks)
    with replacing(path) as draft, pq.ParquetWriter(draft, SCHEMA, write_statistics=False) as writer:
        while group := list(islice(tasks, GROUP_ROWS)):
            rows = [(t.id, t.prompt, json.dumps(t.fields), t.solution, t.broken, t.feedback) for t in group]
            writer.write_batch(pa.record_batch(list(zip(*rows, strict=True)), schema=SCHEMA))
        writer.add_key_value_metadata({UNREAD: json.dumps(unread)})


def with_unique_ids(tasks: Iterable[Task]) -> Iterator[Task]:
    """A repeated id gets the task's position, as in `Queue#17`. The ids seen so far wait on disk."""
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE ids (id TEXT PRIMARY KEY) WITHOUT ROWID")
        for position, task in enumerate(tasks, 1):
            while not seen.execute("INSERT OR IGNORE INTO ids VALUES (?)", (task.id,)).rowcount:
                task = replace(task, id=f"{task.id}#{position}")
            yield task


def _task(row: dict[str, Any]) -> Task:
    return Task(**row | {"fields": json.loads(row["fields"])})


class TaskTable(Sequence[Task]):
    def __init__(self, path: Path) -> None:
        self.path = path
        file = pq.ParquetFile(path, pre_buffer=False)
        self._length: int = file.metadata.num_rows
        self.unread: dict[str, str] = json.loads(file.metadata.metadata[UNREAD])
        """What the files held beside the tasks, and why it was left out."""
        self._group = lru_cache(maxsize=16)(lambda number: file.read_row_group(number, use_threads=False))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        position = range(self._length)[index]
        if isinstance(position, range):
            return Selection(self, position)
        group, row = divmod(position, GROUP_ROWS)
        return _task(self._group(group).slice(row, 1).to_pylist()[0])

    def __iter__(self) -> Iterator[Task]:
        for number in range(-(-self._length // GROUP_ROWS)):
            yield from map(_task, self._group(number).to_pylist())

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return TaskTable, (self.path,)


class Selection(Sequence[Task]):
    """Some of a sequence's tasks, by position, without copying them."""

    def __init__(self, tasks: Sequence[Task], positions: Sequence[int]) -> None:
        self._tasks, self._positions = tasks, positions

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Selection(self._tasks, self._positions[index])
        return self._tasks[self._positions[index]]
