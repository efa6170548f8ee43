"""Keeps held-out problems out of training."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from itertools import chain

from verigrad.data import sketches
from verigrad.data.catalog import BUILT_IN
from verigrad.data.similarity import NearIndex, fingerprint, problem_shingles, program_text, shingles
from verigrad.data.table import Selection
from verigrad.languages.tla.extract import HEADER
from verigrad.records import Task

NEAR = 0.7
"""A text that holds this share of a held-out text's shingles is its near-duplicate."""
FEWEST_PROMPT_SHINGLES = 6
FEWEST_PROGRAM_SHINGLES = 30
"""Shorter programs look alike whatever they answer."""
MEANINGLESS_NAMES = {"spec", "mc", "main", "model", "module", "test", "example", "solution", "modulename"}
MAX_EXAMPLES = 100


@dataclass
class DropReport:
    """What was left out of a set of tasks, and why. `dataclasses.asdict` makes it JSON."""

    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    """Counts by reason."""
    examples: list[dict[str, str]] = field(default_factory=list)
    """The `id`, `reason` and `detail` of the first hundred for each reason."""
    unchecked: int = 0
    """Of those kept in a corpus, the solutions whose meaning nothing has checked."""

    def drop(self, task: Task, reason: str, detail: str = "") -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + 1
        if self.dropped[reason] <= MAX_EXAMPLES:
            self.examples.append({"id": task.id, "reason": reason, "detail": detail})

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} ({reason})" for reason, count in self.dropped.items())
        return f"Kept {self.kept:,} tasks; dropped {reasons or 'none'}."


@cache
def _generated_ids() -> re.Pattern[str]:
    """With their families, since a user's own tasks get ids from their file's name, which may be a generator's."""
    generators = {name: import_module(source.generator) for name, source in BUILT_IN.items() if source.generator}
    return re.compile("|".join(rf"{name}-(\w+-)?({'|'.join(each.FAMILIES)})-" for name, each in generators.items()))


def _programs(task: Task) -> list[str]:
    """A prompt counts too where it quotes a module. A short sum does not, since it answers many problems."""
    if "formula" in task.fields and len(shingles(task.solution or "")) < FEWEST_PROGRAM_SHINGLES:
        return [task.broken] if task.broken else []
    texts = [task.solution, task.broken, task.fields.get("reference"), task.prompt if "MODULE" in task.prompt else None]
    return list(dict.fromkeys(text for text in texts if text and isinstance(text, str)))


def _names(task: Task, programs: list[str]) -> set[str]:
    """Its modules' names, and its id. An id with a digit may be a row number, which two files share by chance."""
    names = {header[1] for text in programs if (header := HEADER.search(text))}
    if len(stem := task.id.partition("#")[0]) > 2 and not re.search(r"\d", stem):
        names.add(stem)
    return {name.casefold() for name in names} - MEANINGLESS_NAMES


class HeldOut:
    def __init__(self, tasks: Sequence[Task]) -> None:
        tasks = list(tasks)
        self._ids = [task.id for task in tasks]
        self._prompts = {fingerprint(task.prompt): task.id for task in tasks if task.prompt}
        self._near_prompts = NearIndex(
            (problem_shingles(task.prompt) for task in tasks), NEAR, FEWEST_PROMPT_SHINGLES, ignore_common=True
        )
        programs = [(task.id, program_text(text)) for task in tasks for text in _programs(task)]
        self._program_ids = [owner for owner, _ in programs]
        self._programs = {fingerprint(text): owner for owner, text in programs}
        self._near_programs = NearIndex(
            (shingles(text) for _, text in programs), NEAR, FEWEST_PROGRAM_SHINGLES, ignore_common=True
        )
        # A name that several different problems share, such as a template's, names none of them.
        named = {(name, task.prompt): task.id for task in tasks for name in _names(task, _programs(task))}
        uses = Counter(name for name, prompt in named if prompt)
        self._names = {name: owner for (name, _), owner in named.items() if uses[name] < 2}

    def matches(self, task: Task, templated: bool) -> Iterator[tuple[str, str]]:
        """How the task overlaps, and with which held-out tasks."""
        if owner := self._prompts.get(fingerprint(task.prompt)):
            yield "held-out prompt", owner
        programs = _programs(task)
        texts = list(map(program_text, programs))
        for text in texts:
            if owner := self._programs.get(fingerprint(text)):
                yield "held-out solution", owner
        if templated or _generated_ids().match(task.id):
            return
        for name in sorted(self._names.keys() & _names(task, programs)):
            yield "held-out name", self._names[name]
        for position in self._near_prompts.within(problem_shingles(task.prompt)):
            yield "near a held-out prompt", self._ids[position]
        for text in texts:
            for position in self._near_programs.within(shingles(text)):
                yield "near a held-out solution", self._program_ids[position]

    def sketch(self, with_programs: bool) -> str:
        prompts = [text for text in self._near_prompts.texts if len(text) >= FEWEST_PROMPT_SHINGLES]
        programs = [text for text in self._near_programs.texts if len(text) >= FEWEST_PROGRAM_SHINGLES]
        return sketches.encoded(prompts + programs * with_programs)


class Sketched:
    """Those of a benchmark's problems that are not among the held-out tasks in full."""

    def __init__(self, benchmark: str, held_out: Sequence[Task], templated: bool) -> None:
        self._benchmark = benchmark
        whole = NearIndex(sketches.read(benchmark), 1)
        known = {position for task in held_out for position in self._within(whole, task)}
        unknown = (set(text) for position, text in enumerate(whole.texts) if position not in known)
        self._index = NearIndex(unknown, 1 if templated else NEAR)

    def matches(self, task: Task) -> Iterator[tuple[str, str]]:
        if self._index.texts:
            yield from (("near a benchmark problem", self._benchmark) for _ in self._within(self._index, task))

    @staticmethod
    def _within(index: NearIndex, task: Task) -> Iterator[int]:
        yield from index.within(sketches.narrowed(problem_shingles(task.prompt)))
        for text in filter(HEADER.search, _programs(task)):
            yield from index.within(sketches.narrowed(shingles(program_text(text))))


def without_overlap(
    train: Sequence[Task], held_out: Sequence[Task], templated: bool = False, benchmark: str | None = None
) -> tuple[Sequence[Task], DropReport]:
    """The tasks that share no name, prompt, solution or near-duplicate text with a held-out one, or the benchmark.

    Templated tasks are alike on purpose, so for them only an equal prompt or solution counts.
    The built-in generators' tasks are known by their ids.
    """
    report = DropReport(kept=len(train))
    if not (held_out or benchmark):
        return train, report
    index, kept = HeldOut(held_out), array("q")
    sketched = Sketched(benchmark, held_out, templated) if benchmark else None
    for position, task in enumerate(train):
        if match := next(chain(index.matches(task, templated), sketched.matches(task) if sketched else ()), None):
            report.drop(task, *match)
        else:
            kept.append(position)
    report.kept = len(kept)
    return Selection(train, kept) if report.dropped else train, report


def without_trained(tested: Sequence[Task], trained: Sequence[Task], templated: bool) -> Sequence[Task]:
    """The same rules after the fact: the test tasks that none of a model's training tasks overlaps."""
    index = HeldOut(tested)
    seen = {owner for task in trained for _, owner in index.matches(task, templated)}
    prompts = {fingerprint(task.prompt) for task in tested if task.id in seen and task.prompt}
    return Selection(
        tested, [n for n, task in enumerate(tested) if task.id not in seen and fingerprint(task.prompt) not in prompts]
    )
