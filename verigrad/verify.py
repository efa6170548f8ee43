"""Verdicts without training: the Python side of `verigrad verify`. Imports neither Ray nor PyTorch."""

import logging
import os
import pickle
import tempfile
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

from pydantic import ValidationError

from verigrad.allowance import usable_cpus
from verigrad.data.chats import reply_in
from verigrad.data.columns import Columns, TaskBuilder
from verigrad.data.rows import BadRow, Row, read_rows, row_of
from verigrad.errors import UserError
from verigrad.languages import load_language
from verigrad.languages.base import Language
from verigrad.pool import CannotCheck, VerifierPool
from verigrad.records import Task, Verdict

log = logging.getLogger(__name__)

BAD_ROW = "bad_row"
MAX_WORKERS = 256
READ_AHEAD_ROWS = 8192
READ_AHEAD_CHARS = 64 * 2**20


@dataclass(frozen=True, slots=True)
class Result:
    """The verdict on one input. A row that could not be checked has the status BAD_ROW, no reward and no task."""

    id: str | int
    verdict: Verdict
    task: Task | None = None

    def as_dict(self) -> dict[str, Any]:
        shown = ("status", "reward", "message", "details")
        return {"id": self.id} | {name: getattr(self.verdict, name) for name in shown}


@dataclass(frozen=True, slots=True)
class _Pending:
    id: str | int
    line: int
    future: Future[Verdict]
    task: Task | None = None
    chars: int = 0

    def result(self) -> Result:
        try:
            return Result(self.id, self.future.result(), self.task)
        except CannotCheck:
            raise
        except UserError as error:
            message = f"line {self.line}: {error}"
            return Result(self.id, Verdict(BAD_ROW, None, message=message, details={"line": self.line}))


class Verifier:
    """Warm checkers for one language. Use it in a `with` block, or call `close`.

    `language` is `tla`, `prolog`, `lisp` or `module:Class`, and `options` are that language's, such as `timeout`.
    """

    def __init__(self, language: str, *, workers: int | None = None, **options: Any) -> None:
        workers = default_workers() if workers is None else workers
        if not 1 <= workers <= MAX_WORKERS:
            raise UserError(f"The number of workers must be from 1 to {MAX_WORKERS}, not {workers}.")
        try:
            self.language = load_language(language, **options)
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise UserError(f"Bad option for {language}: {problems}.") from error
        self.language.prepare()
        self._builder = TaskBuilder(self.language.name, {}, checking=True)
        self.pool = VerifierPool(self.language, workers, queue_size=READ_AHEAD_ROWS)

    def check(self, completion: str, **columns: Any) -> Verdict:
        """One completion, with its task's columns as keywords. Raises UserError if the task is bad."""
        return self.pool.submit(self.task(columns), completion).result()

    def rows(self, rows: Iterable[Mapping[str, Any]], columns: Columns | None = None) -> Iterator[Result]:
        """One result for each row of `id`, `completion` and the task's columns, in order."""
        builder = TaskBuilder(self.language.name, columns or {}, checking=True)
        return self._reviewed(self._checked(builder, (row_of(n, dict(row)) for n, row in enumerate(rows, 1))))

    def file(self, path: str | Path, columns: Columns | None = None) -> Iterator[Result]:
        """The same for the rows of a JSONL, JSON, CSV or Parquet file."""
        builder = TaskBuilder(self.language.name, columns or {}, checking=True)
        return self._reviewed(self._checked(builder, read_rows(path, builder.expected)))

    def module(self, path: str | Path, config: str | Path | None = None, against: str | Path | None = None) -> Result:
        """A TLA+ module of your own, with its sibling modules. It is compared with the module `against`."""
        if not hasattr(self.language, "task_for_file"):
            raise UserError(f"{path} is a TLA+ module, and the language is {self.language.name}. Use tla.")
        task, text = self.language.task_for_file(Path(path), Path(config) if config else None, against)
        return Result(task.id, self.pool.submit(task, text).result(), task)

    def task(self, columns: Mapping[str, Any], task_id: str = "task") -> Task:
        """The task in these columns, under their usual names. Raises UserError if it is bad."""
        if isinstance(row := row_of(1, dict(columns)), BadRow):
            raise UserError(row.problem)
        return self._task(self._builder, row, task_id)

    def close(self) -> None:
        self.pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _task(self, builder: TaskBuilder, row: Row, default_id: str) -> Task:
        task = builder.read(row, default_id)
        self.language.validate(task)
        return task

    def _submit(self, builder: TaskBuilder, row: Row | BadRow) -> _Pending:
        row_id: str | int = f"line-{row.line}"
        try:
            if isinstance(row, BadRow):
                raise UserError(row.problem)
            if (given := builder.first(row.values, "id")) is not None:
                row_id = given if isinstance(given, int) else str(given)
            completion = builder.completion(row.values)
            task = self._task(builder, row, str(row_id))
        except UserError as error:
            refused: Future[Verdict] = Future()
            refused.set_exception(error.with_traceback(None))
            return _Pending(row_id, row.line, refused)
        return _Pending(row_id, row.line, self.pool.submit(task, completion), task, len(completion) + len(repr(task)))

    def _checked(self, builder: TaskBuilder, rows: Iterable[Row | BadRow]) -> Iterator[Result]:
        window: deque[_Pending] = deque()
        try:
            yield from self._in_order(builder, rows, window)
        except KeyboardInterrupt:  # verdicts that wait behind a slow row are finished work
            yield from [pending.result() for pending in window if pending.future.done()]
            raise

    def _in_order(
        self, builder: TaskBuilder, rows: Iterable[Row | BadRow], window: deque[_Pending]
    ) -> Iterator[Result]:
        chars = 0
        try:
            for row in rows:
                window.append(self._submit(builder, row))
                chars += window[-1].chars
                while window and (
                    window[0].future.done() or len(window) >= READ_AHEAD_ROWS or chars > READ_AHEAD_CHARS
                ):
                    chars -= window[0].chars
                    yield window.popleft().result()
        except CannotCheck:
            raise
        except UserError:  # the rest of the file is unreadable, but the rows before it count
            yield from _drained(window)
            raise
        yield from _drained(window)
        builder.require_mapped_columns()

    def _reviewed(self, results: Iterator[Result]) -> Iterator[Result]:
        """A language that compares tasks gets all rows with a prompt at once, so that their order cannot matter.

        From the first such row on, results wait on disk for the last one.
        """
        if type(self.language).review is Language.review:
            yield from results
            return
        with tempfile.TemporaryFile() as file:
            held, prompted = _Spool(file), _Spool(file)
            stopped = None
            try:
                for result in results:
                    if result.task and result.task.prompt:
                        prompted.append((result.task, result.verdict))
                    if not prompted:
                        yield result
                        continue
                    held.append(result)
                    if len(held) % 1000 == 0:
                        log.warning("%d rows are checked. Their verdicts wait for a review across tasks.", len(held))
            except (UserError, KeyboardInterrupt) as error:
                stopped = error
            revised = iter(self.language.review(prompted, {}))
            for result in held:
                yield replace(result, verdict=next(revised)) if result.task and result.task.prompt else result
            if stopped:
                raise stopped


def _drained(window: deque[_Pending]) -> Iterator[Result]:
    while window:
        yield window.popleft().result()


class _Spool(Sequence[Any]):
    """A list whose items live in a private file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = array("q")

    def append(self, item: Any) -> None:
        self._offsets.append(self._file.seek(0, os.SEEK_END))
        pickle.dump(item, self._file)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        self._file.seek(self._offsets[index])
        return pickle.load(self._file)


def completion_text(completion: Any) -> str:
    """Text as it is, or the assistant's last turn in a chat."""
    text = completion if isinstance(completion, str) else reply_in(completion)
    if not isinstance(text, str):
        raise UserError("the `completion` is missing or is not text")
    return text


def default_workers() -> int:
    """One for each core that this process may use, up to 8, since each TLA+ worker holds a JVM."""
    return min(usable_cpus(), 8)
