"""The file of an SFT corpus, written so that a stop loses no task and replaces no whole corpus."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from verigrad.data.files import writing
from verigrad.data.overlap import DropReport
from verigrad.errors import UserError
from verigrad.records import Task

log = logging.getLogger(__name__)


@contextmanager
def corpus_file(path: Path, report: DropReport) -> Iterator[Callable[[Task], None]]:
    """Writes each task at once, as JSONL that loads to the same task. Only a whole corpus replaces an existing one."""

    def keep(task: Task) -> None:
        parts = {name: getattr(task, name) for name in ("id", "prompt", "solution", "broken", "feedback")}
        row = {name: value for name, value in parts.items() if value is not None}
        with writing(draft), draft.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row | {name: v for name, v in task.fields.items() if name not in row}) + "\n")
        report.kept += 1

    report.kept = 0
    draft = next(name for number in count(1) if not (name := path.with_suffix(f".part-{number}.jsonl")).exists())
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    try:
        yield keep
        if not report.kept:
            raise UserError(f"No task is left, so {path} was not written. {report}")
    except BaseException as error:
        if not draft.stat().st_size:
            draft.unlink()
            raise
        saved = f"Stopped early, with {report.kept:,} tasks saved in {draft if path.exists() else draft.replace(path)}."
        if isinstance(error, UserError):
            raise UserError(f"{saved} {error}") from error
        log.warning("%s", saved)
        raise
    with writing(path):
        draft.replace(path)
