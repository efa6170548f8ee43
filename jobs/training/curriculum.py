"""Which task comes next. Every draw has a number, and ends as trained or as dropped exactly once."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from verigrad.records import Group, Task


@dataclass(frozen=True)
class Draw:
    number: int
    task: Task


class Curriculum:
    """Fresh tasks in a new seeded order each epoch, mixed with repairs of the model's own failures."""

    def __init__(
        self,
        tasks: Sequence[Task],
        seed: int,
        state: dict[str, Any] | None = None,
        repair_share: float = 0.0,
        repair_buffer: int = 1,
    ) -> None:
        state = state or {}
        self.size = len(tasks)
        self._tasks, self._seed, self._repair_share = tasks, seed, repair_share
        self._draws: int = state.get("draws", 0)
        self._cursor: int = state.get("cursor", 0)
        self._repairs = deque((Task(**task) for task in state.get("repairs", ())), maxlen=repair_buffer)
        self._unfinished = {number: Task(**task) for number, task in state.get("unfinished", ())}
        self._to_reissue = deque(self._unfinished)
        self._epoch, self._order = -1, np.arange(0)

    def draw(self) -> Draw:
        if self._to_reissue:
            number = self._to_reissue.popleft()
        else:
            number, self._draws = self._draws, self._draws + 1
            repair_is_due = int(self._draws * self._repair_share) > int(number * self._repair_share)
            self._unfinished[number] = self._repairs.pop() if repair_is_due and self._repairs else self._next_fresh()
        return Draw(number, self._unfinished[number])

    def finish(self, draw: Draw) -> None:
        del self._unfinished[draw.number]

    def offer_repair(self, draw: Draw, group: Group) -> None:
        """Keep one failed sample of a fresh task, with the checker's message."""
        if self._repair_share and group.task.broken is None:
            for sample in group.samples:
                if sample.verdict and sample.verdict.reward is not None and not sample.verdict.passed:
                    name, message = f"{group.task.id}#repair-{draw.number}", sample.verdict.message
                    self._repairs.append(replace(group.task, id=name, broken=sample.text, feedback=message))
                    return

    def state(self) -> dict[str, Any]:
        return {
            "draws": self._draws,
            "cursor": self._cursor,
            "repairs": [asdict(task) for task in self._repairs],
            "unfinished": [(number, asdict(task)) for number, task in self._unfinished.items()],
        }

    def _next_fresh(self) -> Task:
        epoch, position = divmod(self._cursor, self.size)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, np.random.default_rng([self._seed, epoch]).permutation(self.size)
        self._cursor += 1
        return self._tasks[int(self._order[position])]
