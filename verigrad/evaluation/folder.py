"""An evaluation's folder: it is written as the evaluation goes, so that the same command can go on with it."""

import hashlib
import inspect
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, Protocol

import filelock

from verigrad.data.files import blob_id, replacing
from verigrad.errors import UserError
from verigrad.evaluation.attempts import NOT_CHECKED, Attempt
from verigrad.evaluation.chat import build_chat
from verigrad.languages.base import Language
from verigrad.nested import flatten
from verigrad.records import Task

FORMAT = 1
SETUP, SAMPLES, SUMMARY, LOCK = "setup.json", "samples.jsonl", "summary.json", ".lock"
SYNC_SECONDS = 5.0


def tasks_digest(language: Language, tasks: Sequence[Task], shown: Sequence[Task]) -> str:
    """Of all that the model and the checker get to see."""
    digest = hashlib.sha256()
    for task in tasks:
        digest.update(json.dumps([asdict(task), build_chat(language, task, shown)], sort_keys=True).encode())
    return f"{len(tasks):,} with the digest {digest.hexdigest()[:16]}"


def code_digest(language: Language) -> str:
    return blob_id(Path(inspect.getfile(type(language))))[:12]


class Results(Protocol):
    """Where an evaluation saves each result, and finds those of its earlier sittings."""

    earlier: dict[tuple[int, str, int], Attempt]
    earlier_seconds: float

    def add(self, attempt: Attempt, seconds: float) -> None: ...


class EvaluationFolder:
    """`identity` is JSON that says what is measured. Rows are only ever added to those of an equal one.

    The `judge` and the digest of the language's `code` may change, so that mending either costs no samples. What the
    earlier one said is then dropped.
    While the evaluation is unfinished, a later row of `samples.jsonl` replaces an earlier one for the same attempt.
    """

    def __init__(self, path: Path, identity: dict[str, Any], judge: str | None, code: str) -> None:
        self.path, self._judge, self._code = path, judge, code
        self.identity = json.loads(json.dumps(identity))
        self.earlier: dict[tuple[int, str, int], Attempt] = {}
        self.earlier_seconds = 0.0
        self.rows = 0
        self._file: IO[bytes]
        self._next_sync = 0.0

    def is_finished(self) -> bool:
        return (self.path / SUMMARY).exists()

    def is_unfinished(self) -> bool:
        """Whether it holds a part of this very evaluation."""
        with suppress(UserError):
            return not self.is_finished() and self._stored_identity() == self.identity
        return False

    def summary(self) -> dict[str, Any] | None:
        """That of a finished evaluation. Call it inside `opened`."""
        if not self.is_finished():
            return None
        summary = self._read(SUMMARY)
        setup = summary.get("setup", {})
        if (setup.get("judge"), setup.get("language_code")) != (self._judge, self._code):
            raise UserError(f"{self.path} was finished with another judge or checker. Choose another --out.")
        return summary

    @contextmanager
    def opened(self) -> Iterator[None]:
        """A folder in which nothing was saved is removed again."""
        existed = self.path.exists()
        if (self.path / SETUP).exists():
            self._stored_identity()  # refuses someone else's folder, or a later format, before touching it
        with ExitStack() as stack:
            with self._explained():
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(filelock.FileLock(self.path / LOCK, blocking=False))
                except filelock.Timeout:
                    raise UserError(
                        f"Another evaluation is writing {self.path}. Wait, or give another --out."
                    ) from None
                stack.callback(self._tidy, existed)
                self._file = stack.enter_context((self.path / SAMPLES).open("a+b", buffering=0))
                self._load()
            if self.rows or self.is_finished():
                self._require_same()
            else:
                self._write(SETUP, json.dumps({"format": FORMAT, "identity": self.identity}, indent=1) + "\n")
            yield

    def add(self, attempt: Attempt, seconds: float) -> None:
        """`seconds` is the evaluation's time so far, over all its sittings."""
        line = self._line(attempt.row(), seconds).encode()
        with self._explained():
            while line:
                line = line[self._file.write(line) :]
            self.rows += 1
            if time.monotonic() >= self._next_sync:
                os.fsync(self._file.fileno())
                self._next_sync = time.monotonic() + SYNC_SECONDS

    def finish(self, summary: dict[str, Any], rows: list[dict[str, Any]]) -> None:
        """Puts the rows in order, each once. The summary comes last, and marks the evaluation as finished."""
        self._write(SAMPLES, "".join(self._line(row, summary["seconds"]) for row in rows))
        self._write(SUMMARY, json.dumps(summary, indent=1) + "\n")

    def _line(self, row: dict[str, Any], seconds: float) -> str:
        stamps = {"judge": self._judge, "language_code": self._code, "elapsed": round(seconds, 3)}
        return json.dumps(row | stamps, default=str) + "\n"

    def _load(self) -> None:
        whole = 0
        with (self.path / SAMPLES).open("rb") as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    self._file.truncate(whole)  # the process died in this write
                    break
                self.rows, whole = self.rows + 1, whole + len(line)
                try:
                    attempt = Attempt.from_row(row := json.loads(line))
                    if row["language_code"] != self._code:
                        attempt.verdict = NOT_CHECKED
                    if row["judge"] != self._judge:
                        attempt.approved, attempt.judge_tokens = None, 0
                    self.earlier[attempt.key], self.earlier_seconds = attempt, float(row["elapsed"])
                except (ValueError, KeyError, TypeError) as error:
                    place = f"Line {self.rows} of {self.path / SAMPLES}"
                    raise UserError(f"{place} is damaged. Delete that line to draw its sample again.") from error

    def _require_same(self) -> None:
        old, new = flatten(self._stored_identity()), flatten(self.identity)
        conflicts = [
            f"  {key}: it has {json.dumps(old.get(key))[:100]}, and you gave {json.dumps(new.get(key))[:100]}"
            for key in sorted(old | new)
            if old.get(key) != new.get(key)
        ]
        if conflicts:
            raise UserError(
                f"{self.path} holds another evaluation:\n" + "\n".join(conflicts) + "\n"
                "Go on with its own values, or choose another --out."
            )

    def _stored_identity(self) -> dict[str, Any]:
        stored = self._read(SETUP)
        if not (isinstance(stored.get("format"), int) and isinstance(stored.get("identity"), dict)):
            raise UserError(f"{self.path / SETUP} is not Verigrad's. Choose another --out.")
        if stored["format"] > FORMAT:
            raise UserError(f"{self.path} has format version {stored['format']}. Upgrade Verigrad to go on with it.")
        return dict(stored["identity"])

    def _tidy(self, existed: bool) -> None:
        with suppress(OSError):
            (self.path / LOCK).unlink(missing_ok=True)
            if not ((self.path / SAMPLES).stat().st_size or self.is_finished()):
                (self.path / SAMPLES).unlink()
                (self.path / SETUP).unlink(missing_ok=True)
                if not existed:
                    self.path.rmdir()

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"Cannot read {self.path / name} ({error}). Choose another --out.") from error

    def _write(self, name: str, text: str) -> None:
        with replacing(self.path / name) as draft, draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot write in {self.path}: {error.strerror}.") from error
