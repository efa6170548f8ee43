"""Sends each step's and each evaluation's figures to the run, to Ray's metrics and to the trackers."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cluster.metrics import RayMetrics
from jobs.trackers import Trackers
from jobs.training.curriculum import Draw
from jobs.training.measures import sample_rows
from verigrad.evaluation.plan import EvalPlan
from verigrad.evaluation.run import Evaluation
from verigrad.evaluation.table import headline
from verigrad.records import Group
from verigrad.settings import RunSettings
from verigrad.storage.layout import SAMPLES
from verigrad.storage.logs import SCHEMAS
from verigrad.storage.run import Run

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, run: Run, name: str, settings: RunSettings) -> None:
        self._run = run
        self._trackers = Trackers(run, name, settings.tensorboard, settings.wandb_project)
        self._ray = RayMetrics(name)
        self._drops: Counter[str] = Counter()

    def step(self, row: dict[str, Any], groups: Sequence[Group], outcomes: Sequence[tuple[Draw, str | None]]) -> None:
        place = {"stage": row["stage"], "step": row["step"]}
        self._run.log_tasks(
            [
                place
                | {
                    "draw": draw.number,
                    "task_id": draw.task.id,
                    "outcome": "dropped" if why else "trained",
                    "reason": why,
                }
                for draw, why in outcomes
            ]
        )
        self._drops.update(why.partition(":")[0] for _, why in outcomes if why)
        if groups:
            self._run.log_samples([sample | place for sample in sample_rows(groups)])
        self._run.log_metrics(row)
        self._publish(row)

    def evaluation(self, stage: str, split: str, step: int, version: int, plan: EvalPlan, result: Evaluation) -> None:
        row = {"stage": stage, "split": split, "step": step, **result.summary}
        place = {"stage": f"eval-{stage}-{split}", "step": step, "weight_version": version}
        self._run.log_samples([_as_logged(sample) | place for sample in result.samples])
        self._run.log_eval(row | {"plan": plan.model_dump(mode="json")})
        self._publish(row)
        log.info("%s on the %s tasks: %s", stage, split, headline(result.summary))

    def report_drops(self) -> None:
        if self._drops:
            log.info("Draws not trained on: %s.", "; ".join(f"{count} ({why})" for why, count in self._drops.items()))
            self._drops.clear()

    def close(self) -> None:
        self._trackers.close()

    def _publish(self, row: dict[str, Any]) -> None:
        self._trackers.log(row)
        self._ray.publish(row)


def _as_logged(sample: dict[str, Any]) -> dict[str, Any]:
    """An evaluation's sample, in the columns of the sample log."""
    logged = {name: value for name, value in sample.items() if name in SCHEMAS[SAMPLES].names}
    return logged | {"task_id": sample["id"], "details": sample["details"] | {"attempt": sample["kind"]}}
