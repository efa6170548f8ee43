"""Named blobs under one root: a folder, or a prefix in an S3 bucket."""

import errno
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from verigrad.errors import UserError

PATIENCE_S = 600.0


class Unreachable(UserError):
    """The store did not answer for as long as we were willing to wait."""


class Store(ABC):
    """Keys are relative paths with `/`. A missing key raises FileNotFoundError; other failures raise UserError."""

    url: str
    patience: float = 0
    """For how many seconds a request is retried through an outage."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    @abstractmethod
    def write(self, key: str, data: bytes) -> None:
        """Durable once it returns, but not atomic: write elsewhere and `move` for that."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Replace `target` atomically."""

    @abstractmethod
    def delete(self, keys: list[str]) -> None:
        """Remove those of the keys that exist."""

    @abstractmethod
    def keys(self, folder: str = "") -> list[str]:
        """Every key under the folder, at any depth, sorted."""

    @abstractmethod
    def children(self, folder: str = "") -> list[str]:
        """The names of the files and folders directly in the folder, sorted."""

    @abstractmethod
    def abort_uploads(self, folder: str) -> None:
        """Free whatever interrupted writes under the folder hold that `keys` does not show."""


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root
        self.url = str(root)

    def read(self, key: str) -> bytes:
        with self.explained():
            return (self.root / key).read_bytes()

    def write(self, key: str, data: bytes) -> None:
        with self.explained():
            with self._prepared(key).open("wb") as file:
                file.write(data)
            self.sync(key)

    def move(self, source: str, target: str) -> None:
        with self.explained():
            _fsync((self.root / source).replace(self._prepared(target)).parent)

    def sync(self, key: str) -> None:
        """Make a file and its name survive a power cut."""
        with self.explained():
            _fsync(self.root / key)
            for folder in Path(key).parents:
                _fsync(self.root / folder)

    def delete(self, keys: list[str]) -> None:
        with self.explained():
            for key in keys:
                (self.root / key).unlink(missing_ok=True)
                with suppress(OSError):  # Top-level folders stay, since other threads may be writing into them.
                    for folder in Path(key).parents[:-2]:
                        (self.root / folder).rmdir()

    def keys(self, folder: str = "") -> list[str]:
        found = []
        for parent, _, names in os.walk(self.root / folder):
            prefix = Path(parent).relative_to(self.root)
            found += [(prefix / name).as_posix() for name in names]
        return sorted(found)

    def children(self, folder: str = "") -> list[str]:
        with suppress(FileNotFoundError), self.explained():
            return sorted(path.name for path in (self.root / folder).iterdir())
        return []

    def abort_uploads(self, folder: str) -> None:
        """A half-written file shows in `keys` like any other."""

    def _prepared(self, key: str) -> Path:
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                free = shutil.disk_usage(next(path for path in (self.root, *self.root.parents) if path.exists())).free
                raise UserError(
                    f"There is no room to write in {self.url} ({error.strerror}; {free / 2**20:,.0f} MiB free). "
                    "Complete checkpoints are intact: free some space, then run the same command again."
                ) from error
            raise UserError(
                f"Cannot use {error.filename or self.url}: {error.strerror}. Name a folder that you may use."
            ) from error


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_store(url: str | Path, patience: float = PATIENCE_S) -> Store:
    url = str(url)
    if url.lower().startswith("s3://"):
        from verigrad.storage.s3 import S3Store

        return S3Store(url, patience)
    if "://" in url or not url.strip():
        raise UserError(f"Cannot use {url!r} for storage. Give a folder or s3://BUCKET/PREFIX.")
    return FolderStore(Path(url).expanduser().resolve())
