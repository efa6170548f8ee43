"""Reading a run, finished or under way, without disturbing its driver."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from verigrad.cache import cache_path
from verigrad.errors import UserError
from verigrad.storage import layout
from verigrad.storage.checkpoints import MANIFEST, Bundle, Checkpoint, Damaged, complete_checkpoints, newest_intact
from verigrad.storage.logs import Row, read_rows, read_tables
from verigrad.storage.migrations import migrated_evaluation
from verigrad.storage.store import FolderStore, Store, open_store

PATIENCE_S = 30.0
PREFERRED_MODELS = (layout.BEST, "grpo", "dpo", "sft")


class RunReader:
    def __init__(self, dir: str | Path) -> None:
        self.store = open_store(dir, PATIENCE_S)
        self.url = self.store.url
        stored = layout.read_run_file(self.store)
        if stored is None:
            raise UserError(f"There is no run at {self.url}: it has no {layout.RUN_FILE}. Give a job's run.dir.")
        self.settings: dict[str, Any] = stored["settings"]
        self.facts: dict[str, Any] = stored["facts"]

    def metrics(self, stage: str = "grpo") -> list[Row]:
        """A row for each step of `sft`, `dpo` or `grpo`."""
        return [row for row in read_rows(self.store, layout.METRICS) if row.get("stage", "grpo") == stage]

    def evals(self) -> list[Row]:
        return [migrated_evaluation(row, self.settings) for row in read_rows(self.store, layout.EVALS)]

    def comparable_evals(self, like: Row | None = None) -> list[Row]:
        """Those that were sampled under the same `eval` settings as that one, by default the last."""
        rows = self.evals()
        return [row for row in rows if row.get("plan") == (like or rows[-1]).get("plan")]

    def sample_tables(self) -> Iterator[pa.Table]:
        """The samples as they are stored, one batch at a time, with `details` as JSON text."""
        return read_tables(self.store, layout.SAMPLES)

    def samples(self) -> Iterator[Row]:
        for table in self.sample_tables():
            for row in table.to_pylist():
                yield row | {"details": json.loads(row["details"] or "{}")}

    def tasks(self) -> list[Row]:
        return [row for table in read_tables(self.store, layout.TASKS) for row in table.to_pylist()]

    def checkpoints(self) -> list[Checkpoint]:
        """The complete ones, oldest first."""
        return complete_checkpoints(self.store)

    def models(self) -> dict[str, Bundle]:
        """The published models by name. Each has a `url`, and the `label` of the checkpoint that it came from."""
        found = {}
        for name in self.store.children(layout.MODELS):
            if name.startswith("."):
                continue
            with suppress(FileNotFoundError):
                found[name] = Bundle(self.store, f"{layout.MODELS}/{name}")
        return found

    def final_model(self) -> Bundle:
        """The best model, else the last stage's, else the newest checkpoint's."""
        begun = {*self.store.children(layout.MODELS), *self._promised_models()}
        if name := next((name for name in PREFERRED_MODELS if name in begun), None):
            try:
                return Bundle(self.store, f"{layout.MODELS}/{name}")
            except FileNotFoundError:
                raise Damaged(
                    f"{self.url}/{layout.MODELS}/{name}/{MANIFEST} is missing. If the run was interrupted, resume it; "
                    "otherwise restore that model, or name another as RUN/models/NAME or RUN/checkpoints/NAME."
                ) from None
        if checkpoint := newest_intact(self.store):
            return checkpoint
        raise UserError(f"{self.url} has no model yet. Train until its first checkpoint.")

    def _promised_models(self) -> Iterator[str]:
        """Those that the checkpoints say were published. A lost one must not give way to another."""
        for checkpoint in self.checkpoints():
            with suppress(Damaged):
                yield checkpoint.driver["keep_as"]
                if checkpoint.state.get("best_score") is not None:  # Its own checkpoint may be long pruned.
                    yield layout.BEST


def fetch_model(url: str | Path) -> Path:
    """A local folder with the model of a run, of RUN/models/NAME or of a checkpoint, checked against its checksums."""
    store = open_store(url, PATIENCE_S)
    names = store.children()
    if layout.RUN_FILE in names:
        model = RunReader(url).final_model()
    elif MANIFEST in names:
        model = Bundle(store, "")
    else:
        raise UserError(
            f"There is no trained model at {store.url}. Give RUN, RUN/models/NAME or a complete RUN/checkpoints/NAME."
        )
    try:
        return _local_folder(model.store, model)
    except Damaged as error:
        raise Damaged(f"{error}. If the run was interrupted, resume it; otherwise name another model.") from error


def _local_folder(store: Store, model: Bundle) -> Path:
    checksums = model.model_checksums
    if isinstance(store, FolderStore):
        for name in checksums:
            model.read(name)
        return store.root / model.folder
    content = hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()
    folder = cache_path("models", content[:32])
    if not folder.is_dir():
        _download(folder, checksums, model.read)
    return folder


def _download(folder: Path, names: Iterable[str], read: Callable[[str], bytes]) -> None:
    with FolderStore(folder.parent).explained():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            copy = FolderStore(Path(scratch) / "model")
            for name in names:
                copy.write(name, read(name))
            try:
                copy.root.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process has fetched the same files first.
                    raise
