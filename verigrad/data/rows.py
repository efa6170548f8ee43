"""Streams the rows of a JSONL, JSON, CSV, TSV or Parquet file, as people save them."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from verigrad.errors import UserError

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
MAX_ROW_CHARS = 16 * 2**20
TOO_LONG = f"the row is longer than {MAX_ROW_CHARS // 2**20} MiB; split it or remove it"
NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8"
SAME_NAME = "two columns have the same name, or differ only in letter case or spaces; rename one"
TASK_COLUMNS = frozenset({"prompt", "question", "messages", "answer", "completion", "solution", "reference", "config"})
"""Unlike `id` or `description`, these do not turn up in a title row, or in an object that wraps the tasks."""
LIST_NAMES = ("data", "tasks", "rows", "items", "records", "problems", "questions")
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
BETWEEN_VALUES = re.compile(r"[\s,]*")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    """The line on which the row starts, from 1. In Parquet, the row's number."""
    values: dict[str, Any]
    """By `column_name`."""
    separator: str = ""
    """In CSV. A semicolon suggests a spreadsheet that groups digits with points."""


@dataclass(frozen=True, slots=True)
class BadRow:
    line: int
    problem: str


def column_name(text: str) -> str:
    return "_".join(text.lower().split())


def read_rows(path: str | Path, expected: Collection[str] = ()) -> Iterator[Row | BadRow]:
    """Every row but the blank ones. Raises UserError where the rest of the file cannot be read.

    `expected` names columns beyond the usual ones, which helps to find a CSV header or a wrapped list.
    """
    path = Path(path)
    suffix, expected = path.suffix.lower() or ".jsonl", TASK_COLUMNS.union(expected)
    if suffix not in SUFFIXES:
        raise UserError(f"{path}: cannot read {suffix} files. Save it as one of {', '.join(SUFFIXES)}.")
    try:
        if suffix == ".parquet":
            yield from _parquet_rows(path)
            return
        with _open(path) as file:
            if suffix == ".json":
                yield from _json_rows(path, file, expected)
            elif suffix in (".csv", ".tsv"):
                yield from _csv_rows(path, _lines(path, file), expected | {"id"})
            else:
                yield from _jsonl_rows(_lines(path, file))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error


def read_text(path: Path) -> str:
    """Without white space at the ends of its lines, or around it."""
    try:
        with _open(path) as file:
            return "\n".join(map(str.rstrip, _lines(path, file))).strip()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARS:
            raise UserError(f"{path}, line {number}: {TOO_LONG}.")
        _require_utf8(path, number, line)
        yield line


def _require_utf8(path: Path, first_line: int, text: str) -> None:
    if not text.isascii() and (found := UNDECODED_BYTE.search(text)):
        line = first_line + text.count("\n", 0, found.start())
        raise UserError(f"{path}, line {line}: {NOT_UTF8}.")


def row_of(line: int, record: Any) -> Row | BadRow:
    if not isinstance(record, dict):
        return BadRow(line, 'the row is not a JSON object such as {"id": ...}')
    values = {column_name(str(key)): value for key, value in record.items()}
    if len(values) < len(record) or isinstance(record, _RepeatedKey):
        return BadRow(line, SAME_NAME)
    return Row(line, values)


class _RepeatedKey(dict[str, Any]):
    """An object that gives a key twice, of which plain JSON would keep the last."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return values if len(values := dict(pairs)) == len(pairs) else _RepeatedKey(values)


DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _jsonl_rows(lines: Iterable[str]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        if text := line.lstrip("\ufeff").strip():
            try:
                yield row_of(number, DECODER.decode(text))
            except (ValueError, RecursionError) as error:
                yield BadRow(
                    number, f"{_not_json(error)}; JSONL holds one object a line, and a list belongs in a .json file"
                )


def _not_json(error: Exception) -> str:
    return f"not valid JSON ({getattr(error, 'msg', 'a number is too long, or the nesting too deep')})"


def _json_rows(path: Path, file: TextIO, expected: frozenset[str]) -> Iterator[Row | BadRow]:
    """A list of objects, a run of objects, or one object that wraps such a list, as in {"data": [...]}."""
    text, at, line, opened, closed = "", 0, 1, False, False
    is_first = True
    while True:
        start = BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, start), start
        if text.startswith("]" if opened else "[", at) and not closed:
            opened, closed, at = True, opened, at + 1
            continue
        try:
            record, end = DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            rest = text[at:]
            if len(rest) <= MAX_ROW_CHARS and (more := file.read(max(len(rest), 2**16))):
                text, at = rest + more, 0
                _require_utf8(path, line, text)
                continue
            if not rest and opened == closed:
                return
            line += text.count("\n", at, getattr(error, "pos", at))
            problem = f"{_not_json(error)}, or {TOO_LONG}" if len(rest) > MAX_ROW_CHARS else _not_json(error)
            raise UserError(f"{path}, line {line}: {problem}.") from error
        is_alone = is_first and not text[end : end + 80].strip()
        for item in [record] if opened else _unwrapped(path, record, expected, is_alone):
            yield row_of(line, item)
        is_first = False
        line, at = line + text.count("\n", at, end), end


def _unwrapped(path: Path, record: Any, expected: frozenset[str], is_alone: bool) -> list[Any]:
    def has(names: frozenset[str], value: dict[str, Any]) -> bool:
        return not names.isdisjoint(map(column_name, value))

    if not isinstance(record, dict) or isinstance(record, _RepeatedKey) or has(TASK_COLUMNS, record):
        return [record]
    could_be_task = has(expected - {"id"}, record)
    lists = {
        name: value
        for name, value in record.items()
        if value and isinstance(value, list) and isinstance(value[0], dict)
        if has(expected, value[0]) or not could_be_task
    }
    if not lists or (not is_alone and (could_be_task or len(lists) > 1)):
        return [record]
    (name, items), *others = lists.items()
    if others or (could_be_task and column_name(name) not in LIST_NAMES and not has(TASK_COLUMNS, items[0])):
        raise UserError(
            f"{path}: cannot tell whether the tasks are in {' or in '.join(map(repr, lists))}, or the whole is one. "
            "Save one list alone, or put [ ] around a single task."
        )
    return items


def _find_header(head: list[str], expected: Collection[str]) -> tuple[int, str]:
    """The first line and the separator that give the most expected names; with none, the first line of text."""
    best, found, quotes = (-1, 0, 0), (len(head), ","), 0
    for index, line in enumerate(head):
        is_in_cell, quotes = quotes % 2, quotes + line.count('"')
        if not line.strip(f' "\n{SEPARATORS}') or line.lower().startswith("sep="):
            continue
        has_header, separators = best[0] > 0, SEPARATORS
        # Below a possible header, names in a quoted cell or between other separators are a task's text.
        if has_header and is_in_cell:
            continue
        if has_header and best[2] > 1 and found[1] in line:
            separators = found[1]
        for separator in separators:
            cells = next(csv.reader([line[:4096]], delimiter=separator, skipinitialspace=True))
            names = list(filter(None, map(column_name, cells)))
            points = sum(2 * (name in expected) + (name in TASK_COLUMNS) for name in names)
            if (score := (points, -index, len(names))) > best:
                best, found = score, (index, separator)
    return found


def _holds_rows(cell: str, column: int, width: int) -> bool:
    """Few programs quote a TSV cell, so a quote that begins a task's text may run on to one in a later row."""
    if "\n" not in cell or width < 2:
        return False
    tabs = [line.count("\t") for line in cell.split("\n")]
    return tabs == [width - 1 - column, *[width - 1] * (len(tabs) - 2), column]


def _csv_rows(path: Path, lines: Iterator[str], expected: Collection[str]) -> Iterator[Row | BadRow]:
    head = list(islice(lines, HEADER_WITHIN_LINES))
    skipped, separator = _find_header(head, expected)
    csv.field_size_limit(MAX_ROW_CHARS)
    reader = csv.reader(chain(head[skipped:], lines), delimiter=separator, strict=True, skipinitialspace=True)
    line = skipped + 1
    try:
        header = [column_name(cell) for cell in next(reader, [])]
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise UserError(f"{path}, line {line}: two columns are named {twice[0]!r}. Rename one.")
        width = max((index for index, name in enumerate(header, 1) if name), default=0)
        line = skipped + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                yield BadRow(line, f"more cells than the header's {width}; put quotes around cells with {separator!r}")
            elif separator == "\t" and any(_holds_rows(cell, column, width) for column, cell in enumerate(cells)):
                yield BadRow(line, "a quote opens here and closes in a later row; save the file as CSV or JSONL")
            elif any(map(str.strip, cells)) and not all(map(str.__eq__, map(column_name, cells), header)):
                yield Row(line, {name: cell for name, cell in zip(header, cells, strict=False) if name}, separator)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: not valid CSV ({error}). Check the quotes in this row.") from error


def _with_doubles(batch: Any) -> Any:
    """Through its digits, since a single float's 0.1 would otherwise become 0.10000000149."""
    for index, column in enumerate(batch.schema):
        if column.type == "float":
            batch = batch.set_column(index, column.name, batch[index].cast("string").cast("double"))
    return batch


def _parquet_rows(path: Path) -> Iterator[Row | BadRow]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            if len(set(names := table.schema_arrow.names)) < len(names):
                raise UserError(f"{path}: {SAME_NAME}.")
            batches = map(_with_doubles, table.iter_batches(batch_size=1024))
            records = chain.from_iterable(batch.to_pylist(maps_as_pydicts="strict") for batch in batches)
            for number, record in enumerate(records, 1):
                if any(value is not None for value in record.values()):
                    yield row_of(number, record)
    except (pa.ArrowException, ValueError, KeyError, OverflowError) as error:
        raise UserError(f"{path} is not a readable Parquet file: {error}") from error
