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
USUAL_COLUMNS = frozenset({"id", "prompt", "question", "answer", "completion", "solution", "reference", "config"})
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

    `expected` names columns beyond the usual ones, which helps to find a CSV header under title rows.
    """
    path = Path(path)
    suffix = path.suffix.lower() or ".jsonl"
    if suffix not in SUFFIXES:
        raise UserError(f"{path}: cannot read {suffix} files. Save it as one of {', '.join(SUFFIXES)}.")
    try:
        if suffix == ".parquet":
            yield from _parquet_rows(path)
            return
        with _open(path) as file:
            if suffix == ".json":
                yield from _json_rows(path, file)
            elif suffix in (".csv", ".tsv"):
                yield from _csv_rows(path, _lines(path, file), USUAL_COLUMNS.union(expected))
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


def _row(line: int, record: Any) -> Row | BadRow:
    if not isinstance(record, dict):
        return BadRow(line, 'the row is not a JSON object such as {"id": ...}')
    values = {column_name(key): value for key, value in record.items()}
    if len(values) < len(record):
        return BadRow(line, "two columns have the same name but for letter case or spaces; rename one")
    return Row(line, values)


def _jsonl_rows(lines: Iterable[str]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        if text := line.lstrip("\ufeff").strip():
            try:
                yield _row(number, json.loads(text))
            except (ValueError, RecursionError) as error:
                yield BadRow(
                    number, f"{_not_json(error)}; JSONL holds one object a line, and a list belongs in a .json file"
                )


def _not_json(error: Exception) -> str:
    return f"not valid JSON ({getattr(error, 'msg', 'a number is too long, or the nesting too deep')})"


def _json_rows(path: Path, file: TextIO) -> Iterator[Row | BadRow]:
    """A list of objects, a run of objects, or one object that wraps such a list, as in {"data": [...]}."""
    decoder, text, at, line, opened, closed = json.JSONDecoder(), "", 0, 1, False, False
    while True:
        start = BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, start), start
        if text.startswith("]" if opened else "[", at) and not closed:
            opened, closed, at = True, opened, at + 1
            continue
        try:
            record, end = decoder.raw_decode(text, at)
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
        for item in [record] if opened else _unwrapped(record):
            yield _row(line, item)
        line, at = line + text.count("\n", at, end), end


def _unwrapped(record: Any) -> list[Any]:
    if isinstance(record, dict) and not USUAL_COLUMNS.union({"messages"}).intersection(map(column_name, record)):
        lists = [value for value in record.values() if value and isinstance(value, list) and isinstance(value[0], dict)]
        if len(lists) == 1:
            return lists[0]
    return [record]


def _find_header(head: list[str], expected: Collection[str]) -> tuple[int, str]:
    """The first line and the separator that give the most expected names; with none, the first line of text."""
    candidates = [
        (sum(name in expected for name in names), -index, len(names), separator)
        for index, line in enumerate(head)
        for separator in "|\t;,"
        if (names := [name for cell in line[:4096].split(separator) if (name := column_name(cell.strip(' "\n')))])
        and line.strip(' ",;|\t\n')
        and not line.lower().startswith("sep=")
    ]
    _, index, _, separator = max(candidates, default=(0, -len(head), 0, ","), key=lambda c: (*c[:3], c[3] == ","))
    return -index, separator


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
            elif any(map(str.strip, cells)) and not all(map(str.__eq__, map(column_name, cells), header)):
                yield Row(line, {name: cell for name, cell in zip(header, cells, strict=False) if name}, separator)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: not valid CSV ({error}). Check the quotes in this row.") from error


def _parquet_rows(path: Path) -> Iterator[Row | BadRow]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            batches = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(batch_size=1024)
            records = chain.from_iterable(batch.to_pylist(maps_as_pydicts="strict") for batch in batches)
            for number, record in enumerate(records, 1):
                if any(value is not None for value in record.values()):
                    yield _row(number, record)
    except pa.ArrowException as error:
        raise UserError(f"{path} is not a readable Parquet file: {error}") from error
