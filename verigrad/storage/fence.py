"""One writer at a time, without locks, leases or conditional writes.

A driver claims a run by adding a token under drivers/ that sorts after all others; the greatest token owns the run.
A write is staged under the writer's token, the claim is checked, and only then is the file moved into place. A new
owner empties the older staging areas before it reads anything. So an older driver, wherever it was paused, either
fails its check or finds nothing to move.

Deletions cannot be staged. They are safe because the names of checkpoints and log parts include their writer's token
and are never reused, and because the claim is checked between choosing the names and deleting them.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from verigrad.errors import UserError
from verigrad.storage.layout import DRIVERS, STAGING, own_names
from verigrad.storage.store import FolderStore, Store, Unreachable, open_store


class Fenced(UserError):
    """A newer driver has taken the run over."""


class Fence:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._impatient = open_store(store.url, patience=0)
        tokens = own_names(store, DRIVERS)
        newest = tokens[-1] if tokens else "0.0"
        self.token = f"{int(newest.partition('.')[0]) + 1:05}.{secrets.token_hex(4)}"
        self.run_id = (tokens[0] if tokens else self.token).partition(".")[2]
        store.write(f"{DRIVERS}/{self.token}", b"")
        self.delete([f"{STAGING}/{name}" for name in own_names(store, STAGING)])

    def check(self, store: Store | None = None) -> None:
        if own_names(store or self.store, DRIVERS)[-1:] != [self.token]:
            raise Fenced(
                f"Another driver has taken over {self.store.url}, or the run was deleted, so this one stops. "
                "To train two runs at once, give each its own run.dir."
            )

    def check_if_reachable(self) -> None:
        with suppress(Unreachable):
            self.check(self._impatient)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """A new owner's clearing up can break an older driver's work in any way. Say so, where that is the cause."""
        try:
            yield
        except (Fenced, Unreachable):
            raise
        except Exception:
            self.check_if_reachable()
            raise

    def put(self, key: str, data: bytes) -> None:
        self.put_all([(key, data)])

    def put_all(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Stage every file, then move them into place in order."""
        staged: dict[str, str] = {}
        try:
            for key, data in files:
                staged[key] = f"{STAGING}/{self.token}-{secrets.token_hex(8)}"
                self.store.write(staged[key], data)
            self.check()
            with self.explaining():
                for key, source in staged.items():
                    self.store.move(source, key)
        except UserError:
            with suppress(UserError):
                self._impatient.delete(list(staged.values()))
            raise

    def append(self, key: str, data: bytes) -> None:
        """In a folder only. A new owner replaces the file, so a late write goes to one that no longer has a name."""
        assert isinstance(self.store, FolderStore)
        with self.store.explained(), (self.store.root / key).open("ab") as file:
            self.check()
            file.write(data)

    def delete(self, keys: list[str]) -> None:
        self.check()
        self.store.delete(keys)
