"""An evaluation's results, stored in its run as they come, so that a resumed run does not make them again."""

import hashlib
import json
import logging
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from verigrad.evaluation.attempts import Attempt
from verigrad.storage.run import Run

log = logging.getLogger(__name__)
SAVE_SECONDS = 30.0


class SavedResults:
    """They are found again only by an equal `setup` and the very same weights: a step that is made twice may differ."""

    def __init__(self, run: Run, setup: dict[str, Any], weights: Iterable[tuple[str, bytes]]) -> None:
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in weights}
        self._digest = hashlib.sha256(json.dumps([setup, checksums], sort_keys=True).encode()).hexdigest()[:32]
        self._run, self._due = run, time.monotonic() + SAVE_SECONDS
        self._unsaved: deque[str] = deque()
        self.earlier: dict[tuple[int, str, int], Attempt] = {}
        self.earlier_seconds = 0.0
        for part in run.saved_results(self._digest):
            try:
                for row in map(json.loads, part.splitlines()):
                    attempt = Attempt.from_row(row)
                    self.earlier[attempt.key], self.earlier_seconds = attempt, float(row["elapsed"])
            except (ValueError, KeyError, TypeError):
                log.warning("Some saved results of this evaluation are DAMAGED, and are made again.")

    def add(self, attempt: Attempt, seconds: float) -> None:
        """For the evaluation's thread, which may not write to the run."""
        self._unsaved.append(json.dumps(attempt.row() | {"elapsed": seconds}, default=str) + "\n")

    def save(self) -> None:
        self._due = time.monotonic() + SAVE_SECONDS
        if lines := [self._unsaved.popleft() for _ in range(len(self._unsaved))]:
            self._run.save_results(self._digest, "".join(lines).encode())

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()
