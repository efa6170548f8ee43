"""Verigrad's checkers as a reward function for TRL's GRPOTrainer. Does not import TRL."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from verigrad.data.rows import column_name
from verigrad.errors import UserError
from verigrad.records import FAULT
from verigrad.scoring import score
from verigrad.verify import Verifier, completion_text

NOT_COLUMNS = ("completion_ids", "trainer_state", "log_extra", "environments")


class RewardFunction(Verifier):
    """Pays what Verigrad's own training pays: the verdict's reward with the language's format and length terms.

    The data set's columns give the task. A checker's fault gives None, which TRL does not score.
    A task whose meaning cannot be checked raises UserError.
    """

    def __init__(self, language: str, *, workers: int | None = None, **options: Any) -> None:
        super().__init__(language, workers=workers, **options)
        self.__name__ = f"verigrad_{self.language.name}"
        self._memory: dict[str, Any] = {}

    def __call__(
        self,
        prompts: Sequence[Any],
        completions: Sequence[Any],
        log_metric: Callable[[str, float], None] | None = None,
        **keywords: Any,
    ) -> list[float | None]:
        columns = {column_name(name): cells for name, cells in keywords.items() if name not in NOT_COLUMNS}
        columns["prompt"] = columns.get("question", prompts)  # TRL's prompts hold the instructions too
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        tasks = [self.task(row, str(row.get("id", "task"))) for row in rows]
        if reason := next(filter(None, map(self.language.unchecked, tasks)), None):
            raise UserError(f"A task cannot be trained on, since its meaning cannot be checked. {reason}")
        texts = [completion_text(completion) for completion in completions]
        verdicts = self.pool.map(zip(tasks, texts, strict=True))
        scores = score(self.language, list(zip(tasks, texts, verdicts, strict=True)), self._memory)
        if log_metric and scores:
            counts = Counter(verdict.status for verdict, _ in scores)
            for status in (*self.language.statuses, FAULT):
                log_metric(f"{self.__name__}/{status}", counts[status] / len(scores))
        return [reward for _, reward in scores]
