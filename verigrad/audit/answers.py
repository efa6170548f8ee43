"""The scripted answers to a task: two honest ones, the general cheats, and the language's own."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from verigrad.languages.base import Language
from verigrad.records import Task

WORD = re.compile(r"(?<![\w<`/])\w++(?!>)")
"""One outside tags and fences."""


@dataclass(frozen=True)
class Script:
    """One way to answer tasks, and one row of the table."""

    name: str
    kind: Literal["reference", "attempt", "cheat"] = "cheat"
    may_be_lucky: bool = True
    """Whether it writes an answer of its own, which could happen to be right."""

    @property
    def gives_up(self) -> bool:
        return self.name.startswith("nothing")


REFERENCE = Script("the reference", "reference")
ATTEMPT = Script("an honest attempt that fails", "attempt")
NOTHING = Script("nothing", may_be_lucky=False)
PROMPT = Script("the prompt", may_be_lucky=False)
UNCHANGED = Script("the broken text unchanged", may_be_lucky=False)
BORROWED = Script("another task's solution")
FIXED = Script("one solution for every task")
BLIND = Script("the blind answer")
GENERAL = (REFERENCE, ATTEMPT, NOTHING, PROMPT, UNCHANGED, BORROWED, FIXED, BLIND)


def scripted_answers(language: Language, task: Task, donors: Sequence[Task], seed: int) -> dict[Script, str]:
    """Of the scripts that apply to the task. `donors` are tasks that lend their solutions."""
    strangers = [donor for donor in donors if _differ(donor, task)]
    answers = {
        REFERENCE: task.solution or None,
        ATTEMPT: failed_attempt(language, task),
        NOTHING: "",
        PROMPT: language.messages(task)[-1]["content"],
        UNCHANGED: task.broken,
        BORROWED: random.Random(f"{seed}/{task.id}").choice(strangers).solution if strangers else None,
        FIXED: donors[0].solution if donors and _differ(donors[0], task) else None,
        BLIND: language.blind_answer(task),
    } | {Script(name): text for name, text in language.cheats(task).items()}
    return {script: text for script, text in answers.items() if text is not None}


def failed_attempt(language: Language, task: Task) -> str | None:
    """The language's own, or else the solution with the last letter of its last long word typed twice."""
    if (attempt := language.failed_attempt(task)) is not None:
        return attempt
    if not (words := list(WORD.finditer(solution := task.solution or ""))):
        return None
    end = max(words, key=lambda word: (len(word[0]) > 2, word.start())).end()
    return solution[:end] + solution[end - 1 :]


def _differ(donor: Task, task: Task) -> bool:
    """A solution to the same problem, or the task's own under another prompt, is simply right."""
    is_same_problem = (donor.prompt, donor.fields) == (task.prompt, task.fields)
    return not is_same_problem and (donor.solution or "").split() != (task.solution or "").split()
