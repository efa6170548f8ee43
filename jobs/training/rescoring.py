"""When a run goes on under other `eval` settings, its earlier models are scored again, to compare like with like."""

import logging

from actors.common import Weights
from actors.learner_group import FileReferences, LearnerGroup, put_files
from jobs.training.session import Session
from jobs.training.starting_model import starting_files
from verigrad.storage.checkpoints import Bundle
from verigrad.storage.layout import BEST, label_of
from verigrad.storage.logs import Row
from verigrad.storage.reader import RunReader

log = logging.getLogger(__name__)


class Rescoring:
    def __init__(self, session: Session) -> None:
        self._session, self._reader = session, RunReader(session.run.url)
        plan, rows = session.settings.eval.model_dump(mode="json"), self._reader.evals()
        tests = [row for row in rows if row["split"] == "test"]
        done = {_label(row) for row in tests if row.get("plan") == plan}
        self._tests = {_label(row): row for row in tests if _label(row) not in done}
        self._validations = [row for row in rows if row["split"] == "validation"]
        if self._validations and self._validations[-1].get("plan") == plan:
            self._validations = []
        self._untrained: FileReferences = {}

    def note_untrained(self, learners: LearnerGroup) -> None:
        """Call it with a learner that has loaded nothing yet."""
        if label_of("base", 0) in self._tests:
            self._untrained = learners.weight_files()

    def run(self) -> None:
        if not (self._tests or self._validations):
            return
        log.info("The run's earlier models are scored again, so that all scores have the same eval settings.")
        session, models = self._session, self._reader.models()
        by_label = {model.label: model for model in models.values()}
        for label, row in self._tests.items():
            if row["stage"] == "base":
                self._score(row, self._untrained)
            elif row["stage"] == "start":
                start = session.settings.start_of(next(iter(session.settings.stages)))
                self._score(row, put_files(starting_files(start, session.run.url, session.settings.model)))
            elif label in by_label:
                self._score(row, _files_of(by_label[label]))
        best = models.get(BEST)
        if best and (row := next((row for row in self._validations if _label(row) == best.label), {})):
            session.progress.best_score = self._score(row, _files_of(best))
            session.settle()
        self._tests, self._validations, self._untrained = {}, [], {}
        session.sync()

    def _score(self, row: Row, files: FileReferences) -> float | None:
        self._session.fleet.publish(Weights(self._session.progress.version, files))
        return self._session.evaluate(row["split"], row["stage"], row["step"], files)


def _label(row: Row) -> str:
    return label_of(row["stage"], row["step"])


def _files_of(model: Bundle) -> FileReferences:
    return put_files((name, model.read(name)) for name in model.model_checksums)
