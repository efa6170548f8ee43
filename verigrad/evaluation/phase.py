"""The counts that a progress display shows."""

from dataclasses import dataclass

from verigrad.evaluation.attempts import Attempt
from verigrad.records import FAULT


@dataclass(slots=True)
class Phase:
    """How far one part of an evaluation is."""

    name: str
    total: int
    done: int = 0
    passed: int = 0
    faults: int = 0
    tokens: int = 0

    def count(self, attempt: Attempt) -> None:
        self.done += 1
        self.passed += attempt.verdict.passed
        self.faults += attempt.verdict.status == FAULT
        self.tokens += attempt.completion.tokens or 0
