"""Checkpoints and published models: folders that count only once their manifest of checksums is in place."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from verigrad.errors import UserError
from verigrad.storage.fence import Fence
from verigrad.storage.layout import (
    BEST,
    CHECKPOINTS,
    DRIVERS,
    EVALS,
    FORMAT,
    METRICS,
    MODELS,
    SAMPLES,
    STAGING,
    TASKS,
    numbered,
    require_known_format,
)
from verigrad.storage.store import FolderStore, Store, Unreachable

log = logging.getLogger(__name__)

MANIFEST = "verigrad-manifest.json"
DRIVER_FILE = "verigrad-driver.json"
WITNESS = ".checkpointed"
"""Present once a checkpoint has been completed, which tells a run that lost them all from one that never had any."""


class Damaged(UserError):
    """A stored file is missing or differs from what was written."""


def require_plain_name(name: str) -> str:
    """Names come from manifests too, so none may lead out of its folder."""
    if not all(re.fullmatch(r"\w[\w.+=@-]*", part) for part in name.split("/")):
        raise ValueError(f"{name!r} is not a plain relative name")
    return name


class Bundle:
    """A folder with a manifest. Opening one that has none raises FileNotFoundError."""

    def __init__(self, store: Store, folder: str) -> None:
        self.store, self.folder = store, folder
        self.url = f"{store.url}/{folder}".removesuffix("/")
        try:
            manifest = json.loads(store.read(self._key(MANIFEST)))
            require_known_format(manifest["format"], self.url)
            self.label: str = manifest["label"]
            self.checksums = {require_plain_name(name): digest for name, digest in manifest["sha256"].items()}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Damaged(f"{self.url}/{MANIFEST} is unreadable") from error

    @property
    def names(self) -> list[str]:
        return [name for name in self.checksums if name != DRIVER_FILE]

    @property
    def model_checksums(self) -> dict[str, str]:
        return {name: self.checksums[name] for name in self.names if not name.startswith("optimizer/")}

    def read(self, name: str) -> bytes:
        try:
            data = self.store.read(self._key(name))
        except FileNotFoundError:
            raise Damaged(f"{self.url}/{name} is missing") from None
        if hashlib.sha256(data).hexdigest() != self.checksums.get(name):
            raise Damaged(f"{self.url}/{name} does not match its checksum")
        return data

    def _key(self, name: str) -> str:
        return f"{self.folder}/{name}".removeprefix("/")


class Checkpoint(Bundle):
    @cached_property
    def driver(self) -> dict[str, Any]:
        """The driver's `state`, the positions of the `logs`, and the name to `keep_as`."""
        return json.loads(self.read(DRIVER_FILE))

    @property
    def state(self) -> dict[str, Any]:
        return self.driver["state"]


def _own_folders(store: Store) -> list[str]:
    """Oldest first. A copy with a word put into its name no longer has its manifest's label there."""
    own = []
    for _, folder in numbered(store, CHECKPOINTS):
        with suppress(FileNotFoundError, Damaged):
            if Bundle(store, folder).label != folder.partition("-")[2].rpartition("-")[0]:
                continue
        own.append(folder)
    return own


def complete_checkpoints(store: Store) -> list[Checkpoint]:
    """Oldest first. Their files are checked only as they are read."""
    found = []
    for folder in _own_folders(store):
        with suppress(FileNotFoundError, Damaged):
            found.append(Checkpoint(store, folder))
    return found


def newest_intact(store: Store) -> Checkpoint | None:
    faults = []
    for folder in reversed(_own_folders(store)):
        try:
            checkpoint = Checkpoint(store, folder)
            for name in {DRIVER_FILE, *checkpoint.checksums}:
                checkpoint.read(name)
        except FileNotFoundError:
            log.warning("Skipping %s/%s, which is incomplete.", store.url, folder)
        except Damaged as error:
            log.warning("Skipping a DAMAGED checkpoint: %s.", error)
            faults.append(str(error))
        else:
            return checkpoint
    if faults or WITNESS in store.children():
        raise _none_intact(store, "; ".join(faults) or "they were removed")
    return None


def require_checkpoints_kept(store: Store) -> None:
    """Only a run that died before its first checkpoint may start its logs again. A partial copy looks like one."""
    if complete_checkpoints(store):
        return
    names = store.children()
    lacks_bookkeeping = DRIVERS not in names or (isinstance(store, FolderStore) and STAGING not in names)
    has_logs = not {METRICS, EVALS, SAMPLES, TASKS}.isdisjoint(names)
    if WITNESS in names or store.children(MODELS) or (lacks_bookkeeping and has_logs):
        raise _none_intact(store, "they were removed, damaged or not copied with it")


def _none_intact(store: Store, cause: str) -> UserError:
    return UserError(
        f"{store.url} has no intact checkpoint: {cause}. "
        "Restore one from a backup, or start again with another run.dir."
    )


def write_checkpoint(fence: Fence, label: str, driver: bytes, files: Iterable[tuple[str, bytes]]) -> Checkpoint:
    store = fence.store
    number = max((number for number, _ in numbered(store, CHECKPOINTS)), default=0) + 1
    folder = f"{CHECKPOINTS}/{number:06}-{label}-{fence.token}"
    checksums = {}
    try:
        for name, data in chain(files, [(DRIVER_FILE, driver)]):
            fence.check()
            store.write(f"{folder}/{require_plain_name(name)}", data)
            checksums[name] = hashlib.sha256(data).hexdigest()
    except Unreachable:
        raise
    except Exception:
        store.delete(store.keys(folder))  # A full disk needs the room back.
        raise
    fence.put_all([(f"{folder}/{MANIFEST}", _manifest(label, checksums)), (WITNESS, b"")])
    return Checkpoint(store, folder)


def publish(fence: Fence, checkpoint: Checkpoint) -> None:
    """Copy the model to models/, if the checkpoint asks for that and it is not there yet.

    The model of a stage that has since been lengthened is set aside, under its label.
    """
    if not checkpoint.driver["keep_as"]:
        return
    folder = f"{MODELS}/{checkpoint.driver['keep_as']}"
    checksums = checkpoint.model_checksums
    before: dict[str, str] = {}
    with suppress(FileNotFoundError, Damaged):  # Half replaced, it has been set aside already.
        published = Bundle(fence.store, folder)
        before = published.checksums
        if (published.label, before) == (checkpoint.label, checksums):
            return
        if checkpoint.driver["keep_as"] != BEST:
            _copy_model(fence, published, f"{MODELS}/{require_plain_name(published.label)}")
    _copy_model(fence, checkpoint, folder)
    fence.delete([f"{folder}/{name}" for name in before if name not in checksums])


def _copy_model(fence: Fence, model: Bundle, folder: str) -> None:
    files = ((f"{folder}/{name}", model.read(name)) for name in model.model_checksums)
    fence.put_all(chain(files, [(f"{folder}/{MANIFEST}", _manifest(model.label, model.model_checksums))]))


def prune(fence: Fence, keep: int) -> None:
    """Leave the newest `keep` complete checkpoints, and nothing incomplete."""
    kept = {checkpoint.folder for checkpoint in complete_checkpoints(fence.store)[-keep:]}
    _remove(fence, [folder for folder in _own_folders(fence.store) if folder not in kept])


def discard_after(fence: Fence, checkpoint: Checkpoint | None) -> None:
    folders = _own_folders(fence.store)
    _remove(fence, folders[folders.index(checkpoint.folder) + 1 :] if checkpoint else folders)


def _remove(fence: Fence, folders: list[str]) -> None:
    """Spares a checkpoint that holds a file of the user's."""
    for folder in folders:
        keys = fence.store.keys(folder)
        with suppress(FileNotFoundError, Damaged):
            written = {MANIFEST, ".DS_Store", *Bundle(fence.store, folder).checksums}
            if any(key.removeprefix(f"{folder}/") not in written for key in keys):
                continue
        # The manifest goes first, so that a half-removed checkpoint is incomplete rather than damaged.
        fence.delete([f"{folder}/{MANIFEST}", *keys])


def _manifest(label: str, checksums: dict[str, str]) -> bytes:
    return json.dumps({"format": FORMAT, "label": label, "sha256": checksums}, indent=1).encode()
