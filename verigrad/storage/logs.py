"""A run's logs. Each has a position, which a checkpoint records and to which a resumed run rewinds it."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from verigrad.errors import UserError
from verigrad.storage.fence import Fence
from verigrad.storage.layout import SAMPLES, TASKS, numbered
from verigrad.storage.store import FolderStore, Store

log = logging.getLogger(__name__)
Row = dict[str, Any]
Submit = Callable[[Callable[[], None]], object]

_TEXT, _INT = pa.string(), pa.int64()
SCHEMAS = {
    SAMPLES: pa.schema(
        {
            "stage": _TEXT,
            "step": _INT,
            "task_id": _TEXT,
            "prompt": _TEXT,
            "completion": _TEXT,
            "broken": _TEXT,
            "status": _TEXT,
            "reward": pa.float64(),
            "passed": pa.bool_(),
            "message": _TEXT,
            "details": _TEXT,
            "finish_reason": _TEXT,
            "tokens": _INT,
            "weight_version": _INT,
        }
    ),
    TASKS: pa.schema({"stage": _TEXT, "step": _INT, "draw": _INT, "task_id": _TEXT, "outcome": _TEXT, "reason": _TEXT}),
}
READS_AT_ONCE = 8
REWRITE_BYTES_PER_S = 100_000
"""S3 cannot append, so a growing file is rewritten: less often as it grows, to stay under this rate."""


class LineLog:
    """One JSONL file. Its position is its number of lines."""

    def __init__(self, fence: Fence, key: str, submit: Submit) -> None:
        self._fence, self._key, self._submit = fence, key, submit
        self._lines: list[bytes] = []
        self._written = 0
        self._next_rewrite = 0.0

    @property
    def position(self) -> int:
        return len(self._lines)

    def append(self, row: Row) -> None:
        line = to_json(row, inf_nan_mode="null", fallback=lambda scalar: scalar.item()) + b"\n"
        if isinstance(self._fence.store, FolderStore):
            self._fence.append(self._key, line)
            self._lines.append(line)
        else:
            self._lines.append(line)
            self._submit(self._rewrite_if_due)

    def flush(self) -> None:
        if isinstance(self._fence.store, FolderStore):
            self._fence.store.sync(self._key)
        elif self._written != len(self._lines):
            self._rewrite()

    def rewind(self, position: int) -> None:
        self._lines = read_lines(self._fence.store, self._key)[:position]
        if len(self._lines) < position:
            log.warning("%s has lost %d of its rows since the checkpoint.", self._key, position - len(self._lines))
        self._rewrite()

    def _rewrite_if_due(self) -> None:
        if time.monotonic() >= self._next_rewrite:
            self.flush()

    def _rewrite(self) -> None:
        lines = self._lines.copy()
        data = b"".join(lines)
        self._fence.put(self._key, data)
        self._written = len(lines)
        self._next_rewrite = time.monotonic() + len(data) / REWRITE_BYTES_PER_S


class TableLog:
    """A folder of Parquet files, one for each batch of rows. Its position is its number of files."""

    def __init__(self, fence: Fence, folder: str, submit: Submit) -> None:
        self._fence, self._folder, self._submit = fence, folder, submit
        self.position = 0

    def append(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        schema = SCHEMAS[self._folder]
        if unknown := {name for row in rows for name in row} - set(schema.names):
            raise ValueError(f"{self._folder} has no columns {sorted(unknown)}")
        table = pa.Table.from_pylist([{name: _cell(value) for name, value in row.items()} for row in rows], schema)
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
        data = sink.getvalue().to_pybytes()
        self.position += 1
        key = f"{self._folder}/{self.position:08}-{self._fence.token}.parquet"
        self._submit(lambda: self._fence.put(key, data))

    def flush(self) -> None:
        """Every part is queued as it is appended."""

    def rewind(self, position: int) -> None:
        self._fence.delete([key for number, key in numbered(self._fence.store, self._folder) if number > position])
        self.position = position


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    # Parquet refuses the lone surrogates that a checker's output can hold.
    return value.encode(errors="replace") if isinstance(value, str) else value


def read_lines(store: Store, key: str) -> list[bytes]:
    """The whole lines: a crash may have torn the last."""
    try:
        return [line + b"\n" for line in store.read(key).split(b"\n")[:-1] if line.strip()]
    except FileNotFoundError:
        return []


def read_rows(store: Store, key: str) -> list[Row]:
    rows = []
    for number, line in enumerate(read_lines(store, key), 1):
        try:
            rows.append(dict(json.loads(line)))
        except (ValueError, TypeError) as error:
            raise UserError(f"Row {number} of {store.url}/{key} is not a JSON object. Mend or remove it.") from error
    return rows


def read_tables(store: Store, folder: str) -> Iterator[pa.Table]:
    keys = [key for _, key in numbered(store, folder)]
    at_once = 1 if isinstance(store, FolderStore) else READS_AT_ONCE
    with ThreadPoolExecutor(at_once) as pool:
        for start in range(0, len(keys), READS_AT_ONCE):
            yield from filter(None, pool.map(partial(_read_table, store), keys[start : start + READS_AT_ONCE]))


def _read_table(store: Store, key: str) -> pa.Table | None:
    try:
        file = pq.ParquetFile(pa.BufferReader(store.read(key)), page_checksum_verification=True)
        return file.read(use_threads=False)
    except FileNotFoundError:  # A resuming driver rewound it meanwhile.
        return None
    except (pa.ArrowException, OSError) as error:
        log.warning("Skipping %s/%s, which is DAMAGED: %s", store.url, key, error)
        return None
