"""A recipe's tasks, with the held-out ones kept out of training."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from verigrad.data.similarity import fingerprint
from verigrad.data.sources import TaskSource, load_tasks, load_training_tasks
from verigrad.data.table import Selection
from verigrad.errors import UserError
from verigrad.evaluation.chat import pick_examples
from verigrad.languages.base import Language
from verigrad.records import Task
from verigrad.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Datasets:
    train: Sequence[Task]
    solved: Sequence[Task]
    examples: Sequence[Task]
    held_out: dict[str, Sequence[Task]]
    """By split: `validation` and `test`, where the recipe names them."""

    def digests(self) -> dict[str, str]:
        """Of each set's problems and their order, on which a checkpoint's cursor and the scores depend.

        Answers and configurations are left out, so that a wrong one can be mended in mid-run.
        """
        sets = {**self.held_out, "train": self.train, "sft": self.solved}
        return {f"data.{name}": _digest(tasks) for name, tasks in sets.items() if tasks}


def _digest(tasks: Sequence[Task]) -> str:
    digest = hashlib.sha256()
    for task in tasks:
        digest.update(fingerprint(task.prompt + (task.broken or "")))
    return f"{len(tasks):,} tasks with the digest {digest.hexdigest()[:12]}"


def load_datasets(settings: Settings, language: Language) -> Datasets:
    data = settings.data
    held_out: dict[str, Sequence[Task]] = {}
    if data.validation:
        held_out["validation"] = load_tasks(data.validation, language, "validation")
    if data.test:
        held_out["test"] = load_tasks(data.test, language, "test")

    def for_training(source: TaskSource) -> Sequence[Task]:
        tasks, report = load_training_tasks(source, language, [task for each in held_out.values() for task in each])
        log.info("%s: %s", source, report)
        return tasks

    train = for_training(data.train)
    solved: Sequence[Task] = ()
    shots = max(data.shots, settings.eval.shots)
    if settings.sft.steps or shots:
        candidates = for_training(data.sft) if data.sft else train
        solved = Selection(candidates, [index for index, task in enumerate(candidates) if task.solution])
        if not solved:
            raise UserError(f"No task of {data.sft or data.train} has a solution. Name some that do, in data.sft.")
    return Datasets(train, solved, pick_examples(solved, shots), held_out)
