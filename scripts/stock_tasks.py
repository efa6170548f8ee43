"""Rewrites the list of published TLA+ tasks that one fixed answer would solve. Takes a few minutes.

A behaviour is stock if, in its set, three tasks or more have it, and over 1% of those that are kept.
Give the folder of a local copy of TLA-Prove's files, or none to download them.
"""

import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress

from verigrad.data.sources import TaskSource, load_tasks
from verigrad.errors import UserError
from verigrad.languages.tla import Tla, jar, stock
from verigrad.languages.tla.extract import extract
from verigrad.languages.tla.meaning.behaviour import Behaviour
from verigrad.languages.tla.meaning.comparison import compare
from verigrad.languages.tla.model import Model
from verigrad.languages.tla.reference import Reference
from verigrad.languages.tla.session import Session
from verigrad.records import Task

SETS = {"sft": ["train"], "diamond": ["train"], "ralph": ["train", "validation"], "repair": ["train"]}
LEAST_TASKS, MOST_SHARE = 3, 0.01
SECONDS = 2


class Behaviours:
    """Gives the same object for references that behave alike, and None for one that cannot be compared with."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._by_text: dict[str, Behaviour | None] = {}
        self._by_size: dict[tuple[int, int], list[Behaviour]] = defaultdict(list)

    def of(self, task: Task) -> Behaviour | None:
        text = task.fields.get("reference", "")
        if text not in self._by_text:
            self._by_text[text] = None
            with suppress(UserError):
                if answer := extract(text):
                    model = Model(answer.root, task.fields.get("modules", {}) | answer.modules, written=answer.around)
                    self._by_text[text] = self._first_like(Reference(self._session, model, None, SECONDS))
        return self._by_text[text]

    def _first_like(self, reference: Reference) -> Behaviour:
        found = Behaviour.of(reference.graph)
        known = self._by_size[len(found.variables), found.size]
        known.append(found)
        return next(other for other in known if other is found or compare(other, found).faithful)


def stock_in(behaviours: list[Behaviour]) -> set[Behaviour]:
    counts, found = Counter(behaviours), set()
    for behaviour, count in counts.most_common():
        if count >= LEAST_TASKS and count > MOST_SHARE * counts.total():
            found.add(behaviour)
            del counts[behaviour]
    return found


def main(path: str | None = None) -> None:
    def tasks_of(name: str, split: str) -> Sequence[Task]:
        return load_tasks(TaskSource(source=f"tla-prove-{name}", split=split, path=path), Tla())

    keys = set()
    with closing(Session(jar.choose(None), 1024)) as session:
        behaviours = Behaviours(session)
        for name, splits in SETS.items():
            tasks = (task for split in splits for task in tasks_of(name, split))
            rows = [(task, behaviour) for task in tasks if (behaviour := behaviours.of(task))]
            common = stock_in([behaviour for _, behaviour in rows])
            found = [stock.key(task) for task, behaviour in rows if behaviour in common]
            print(f"{name}: {len(rows)} can be compared with, of which {len(found)} are stock", flush=True)
            keys.update(found)
    keys -= set(map(stock.key, tasks_of("benchmark", "test")))
    stock.LIST.write_text(textwrap.fill(" ".join(sorted(keys)), 120) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
