"""What is left of a run, and whether this job may go on with it."""

import logging
from contextlib import suppress

from jobs.recipe import resolved
from jobs.training.datasets import Datasets, load_datasets
from jobs.training.session import Progress
from verigrad.errors import UserError
from verigrad.languages.base import Language
from verigrad.settings import Settings, is_fixed
from verigrad.storage.checkpoints import Checkpoint, Damaged, complete_checkpoints
from verigrad.storage.layout import read_run_file
from verigrad.storage.reader import PATIENCE_S
from verigrad.storage.run import require_resumable
from verigrad.storage.store import open_store

log = logging.getLogger(__name__)


def datasets_of_run(location: str, settings: Settings, language: Language) -> Datasets:
    """A run of format 1 may have begun on a few problems of a benchmark. It keeps them: its cursor counts them."""
    data = load_datasets(settings, language)
    store = open_store(location, PATIENCE_S)
    facts = stored["facts"] if (stored := read_run_file(store)) and complete_checkpoints(store) else {}

    def changed(datasets: Datasets) -> int:
        return sum(facts.get(key, digest) != digest for key, digest in datasets.digests().items())

    differing = changed(data) if facts else 0
    if differing and changed(earlier := load_datasets(settings, language, as_in_format_1=True)) < differing:
        log.warning("The run began on some tasks that overlap their source's benchmark, and keeps them.")
        return earlier
    return data


def stages_left(settings: Settings, checkpoint: Checkpoint | None) -> list[str]:
    names = list(settings.stages)
    if checkpoint is None:
        return names
    progress = Progress(**checkpoint.state)
    if progress.stage not in names or progress.step > settings.stages[progress.stage].steps:
        raise UserError(f"train.steps: the run has already made {progress.step} steps. Ask for at least as many.")
    finished = progress.closed and progress.step == settings.stages[progress.stage].steps
    return names[names.index(progress.stage) + finished :]


def require_continuable(location: str, settings: Settings, problems: dict[str, str]) -> None:
    """Refuses contradicting settings, too few steps and changed data, before a running driver is fenced off."""
    store = open_store(location, PATIENCE_S)
    facts = require_resumable(store, resolved(settings), is_fixed)
    if not (checkpoints := complete_checkpoints(store)):
        return
    with suppress(Damaged):
        if "sft" not in stages_left(settings, checkpoints[-1]):  # a mended answer may give one more task a solution
            problems = {key: digest for key, digest in problems.items() if key != "data.sft"}
    for key, now in problems.items():
        if (before := facts.get(key, now)) != now:
            raise UserError(
                f"{key} has changed since the run in {location} began: it had {before}, and has {now}. "
                f"Restore it, or go on from this model in a new run.dir, with train.start={location}."
            )
