"""A run, as the driver that owns it writes it.

A checkpoint is completed only after everything logged before it is durable, and restoring it drops everything
logged after it. So the logs always tell the history of the weights, with each step once.
"""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from verigrad.errors import UserError
from verigrad.nested import covers, flatten
from verigrad.storage import checkpoints, layout
from verigrad.storage.checkpoints import Checkpoint
from verigrad.storage.fence import Fence, Fenced
from verigrad.storage.logs import LineLog, Row, TableLog
from verigrad.storage.reader import RunReader, fetch_model
from verigrad.storage.store import PATIENCE_S, Store, open_store

__all__ = ["Checkpoint", "Fenced", "Run", "RunReader", "fetch_model"]

log = logging.getLogger(__name__)

PATIENCE_AFTER_ERROR_S = 10.0
_NOT_CONTENT = {layout.DRIVERS, layout.STAGING, "lost+found", ".DS_Store"}


class Run:
    """Call it from one thread. Logging never waits for the network; `save_checkpoint` waits for the save before it."""

    @classmethod
    def take_over(
        cls,
        dir: str | Path,
        settings: dict[str, Any],
        fixed: Callable[[str], bool],
        keep: int = 2,
        patience: float = PATIENCE_S,
        origin: dict[str, Any] | None = None,
    ) -> Self:
        """Create or resume the run. `fixed` says which dotted settings must not change; `keep` counts checkpoints.

        `origin` names the shipped `recipe` under the settings, and the dotted keys `given` on top of it.
        """
        if keep < 1:
            raise UserError(f"A run must keep at least one checkpoint, not {keep}.")
        store = open_store(dir, patience)
        settings = json.loads(json.dumps(settings))
        require_resumable(store, settings, fixed)
        fence = Fence(store)
        facts = require_resumable(store, settings, fixed)  # Again: the last owner could write until now.
        store.abort_uploads(layout.CHECKPOINTS)
        run = cls(fence, settings, origin or {"recipe": None, "given": []}, facts, keep)
        run.record({})
        return run

    def __init__(
        self, fence: Fence, settings: dict[str, Any], origin: dict[str, Any], facts: dict[str, Any], keep: int
    ) -> None:
        self.url = fence.store.url
        self.token = fence.token
        """Names this driver among all that have owned the run."""
        self.id = fence.run_id
        """Names the run, the same for each of its drivers."""
        self.settings = settings
        self._fence, self._origin, self._facts, self._keep = fence, origin, facts, keep
        self._log_thread = ThreadPoolExecutor(1, "run-logs")
        self._checkpoint_thread = ThreadPoolExecutor(1, "run-checkpoints")
        self._logging: Future[None] = self._log_thread.submit(lambda: None)
        self._saving: Future[None] | None = None
        self._lines = {key: LineLog(fence, key, self._submit) for key in (layout.METRICS, layout.EVALS)}
        self._tables = {key: TableLog(fence, key, self._submit) for key in (layout.SAMPLES, layout.TASKS)}
        self._logs: dict[str, LineLog | TableLog] = {**self._lines, **self._tables}
        self._results: list[tuple[int, str]] = []
        self._restored = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self._fence.store.patience = min(self._fence.store.patience, PATIENCE_AFTER_ERROR_S)
        try:
            self.wait()
        except Exception as error:
            if not kind:
                raise
            if not issubclass(kind, type(error)):
                log.warning("The last writes to the run failed too: %s", error)
        finally:
            self._checkpoint_thread.shutdown()
            self._log_thread.shutdown()

    def record(self, facts: dict[str, Any]) -> None:
        """Store what the settings do not say, such as the engine's and the checker's versions.

        A value that is replaced stays under `earlier`, since some of the run's steps stand on it.
        """
        for name, value in json.loads(json.dumps(facts)).items():
            if self._facts.get(name, value) != value:
                log.warning("The run's %s was %s, and is now %s.", name, self._facts[name], value)
                self._facts.setdefault("earlier", {}).setdefault(name, []).append(self._facts[name])
            self._facts[name] = value
        content = {"format": layout.FORMAT, "settings": self.settings, "origin": self._origin, "facts": self._facts}
        self._fence.put(layout.RUN_FILE, json.dumps(content, indent=1).encode())

    def restore(self) -> Checkpoint | None:
        """The newest intact checkpoint, with the logs rewound to it. It may be called again in mid-run."""
        wait([self._logging, self._saving or self._logging])
        if self._saving and (error := self._saving.exception()):
            log.warning("The last checkpoint was not completed: %s", error)
        self._saving, self._restored = None, False
        self._logging = self._log_thread.submit(lambda: None)
        with self._fence.explaining():
            checkpoint = checkpoints.newest_intact(self._fence.store)
            checkpoints.discard_after(self._fence, checkpoint)
            for key, each in self._logs.items():
                each.rewind(checkpoint.driver["logs"][key] if checkpoint else 0)
            self._results = layout.numbered(self._fence.store, layout.RESULTS)
            if checkpoint:
                checkpoints.publish(self._fence, checkpoint)  # Its driver may have died before it could.
        self._restored = True
        return checkpoint

    def log_metrics(self, row: Row) -> None:
        self._require_writable()
        self._lines[layout.METRICS].append(row)

    def log_eval(self, row: Row) -> None:
        self._require_writable()
        self._lines[layout.EVALS].append(row)

    def log_samples(self, rows: Sequence[Row]) -> None:
        """Each call makes one Parquet file, so pass a whole step's rows."""
        self._require_writable()
        self._tables[layout.SAMPLES].append(rows)

    def log_tasks(self, rows: Sequence[Row]) -> None:
        self._require_writable()
        self._tables[layout.TASKS].append(rows)

    def attach(self, key: str, data: bytes) -> None:
        """Store a file of the caller's own in the run, in the background. It is never rewound."""
        self._require_writable()
        self._submit(lambda: self._fence.put(checkpoints.require_plain_name(key), data))

    def save_results(self, digest: str, data: bytes) -> None:
        """Store a part of the evaluation that `digest` names. It is never rewound."""
        self._require_writable()
        number = self._results[-1][0] + 1 if self._results else 1
        self.attach(key := f"{layout.RESULTS}/{number:08}-{digest}-{self.token}.jsonl", data)
        self._results.append((number, key))

    def saved_results(self, digest: str) -> Iterator[bytes]:
        """The parts, oldest first, of an evaluation that was begun before the last `restore`."""
        for _, key in self._results:
            if f"-{digest}-" in key:
                with suppress(FileNotFoundError):
                    yield self._fence.store.read(key)

    def drop_results(self) -> None:
        """For when a checkpoint covers every evaluation so far."""
        self.wait()
        if self._results:
            self._fence.delete([key for _, key in self._results])
            self._results = []

    def save_checkpoint(
        self, label: str, state: dict[str, Any], files: Iterable[tuple[str, bytes]], keep_as: str | None = None
    ) -> None:
        """`state` is copied now. `files` is consumed on another thread, so it must not see later updates."""
        if any("/" in checkpoints.require_plain_name(name) for name in filter(None, (label, keep_as))):
            raise ValueError("a checkpoint's label and model name cannot hold a slash")
        self._finish_saving()
        self._require_writable()
        positions = {key: each.position for key, each in self._logs.items()}
        driver = json.dumps({"state": state, "logs": positions, "keep_as": keep_as}).encode()
        logs_durable = self._flush_logs()

        def save() -> None:
            logs_durable.result()
            with self._fence.explaining():
                checkpoint = checkpoints.write_checkpoint(self._fence, label, driver, files)
                checkpoints.publish(self._fence, checkpoint)
                checkpoints.prune(self._fence, self._keep)

        self._saving = self._checkpoint_thread.submit(save)

    @property
    def saving(self) -> bool:
        """Whether `save_checkpoint` would have to wait for the one before."""
        return self._saving is not None and not self._saving.done()

    def wait(self) -> None:
        """Block until everything is stored, and raise what failed."""
        logs_durable = self._flush_logs() if self._restored else self._logging
        self._finish_saving()
        logs_durable.result()

    def _finish_saving(self) -> None:
        if saving := self._saving:
            wait([saving])
            self._saving = None
            saving.result()

    def _flush_logs(self) -> Future[None]:
        for each in self._logs.values():
            self._submit(each.flush)
        return self._logging

    def _submit(self, write: Callable[[], None]) -> None:
        before = self._logging

        def write_unless_broken() -> None:
            before.result()  # After one lost write all later ones fail, so that no checkpoint covers a hole.
            write()

        self._logging = self._log_thread.submit(write_unless_broken)

    def _require_writable(self) -> None:
        if not self._restored:
            self.restore()
        if self._saving and self._saving.done() and isinstance(self._saving.exception(), UserError):
            self._finish_saving()
        if self._logging.done():  # Otherwise the write under way checks the claim, and there may be an outage.
            self._logging.result()
            self._fence.check_if_reachable()


def require_resumable(store: Store, settings: dict[str, Any], fixed: Callable[[str], bool]) -> dict[str, Any]:
    """Refuse a place that this driver must not write to. Returns the facts recorded there."""
    strangers = [name for name in store.children() if name not in _NOT_CONTENT]
    stored = layout.read_run_file(store)
    if stored is None:
        if strangers:
            raise UserError(
                f"{store.url} is not empty (it holds {strangers[0]}) and is not a run. "
                "Set run.dir to a new or empty folder."
            )
        return {}
    _require_no_contradiction(store.url, stored["settings"], settings, fixed)
    checkpoints.require_checkpoints_kept(store)
    return stored["facts"]


def _require_no_contradiction(
    url: str, stored: dict[str, Any], settings: dict[str, Any], fixed: Callable[[str], bool]
) -> None:
    """A setting that only one side has came or went with a release. A source's `columns` are data, not settings."""
    old, new = flatten(stored), flatten(settings)
    conflicts = [
        f"  {key}: the run has {json.dumps(old.get(key))}, and you gave {json.dumps(new.get(key))}"
        for key in sorted(old | new)
        if old.get(key) != new.get(key)
        and fixed(key)
        and (".columns." in key or (covers(old, key) and covers(new, key)))
    ]
    if conflicts:
        raise UserError(
            f"These settings contradict the run in {url}:\n" + "\n".join(conflicts) + "\n"
            "Resume it with its own values, or set run.dir to a new folder."
        )
