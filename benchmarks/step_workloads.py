"""The work that both trainers get: the same prompts, token counts and rewards."""

import random
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from verigrad.data import tla_families
from verigrad.languages.base import Checker, Language
from verigrad.languages.tla import Tla
from verigrad.records import Message, Task, Verdict

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GROUPS, GROUP_SIZE = 4, 8
LEARNING_RATE = 1e-5
WORDS = ("lock", "queue", "state", "node", "step", "token", "ring", "clock", "value", "message", "leader", "buffer")


class Workload(NamedTuple):
    prompt_tokens: int
    completion_tokens: int
    runs_tlc: bool
    target: float


WORKLOADS = {
    "reference": Workload(200, 96, False, 3.0),
    "repair": Workload(512, 96, True, 4.0),
    "short_prompt": Workload(40, 256, False, 1.5),
}


def chat(prompt: str) -> list[Message]:
    return [Message(role="system", content="Answer."), Message(role="user", content=prompt)]


def noise(completion: str) -> float:
    """Differs within every group, so that neither side can skip one."""
    return zlib.crc32(completion.encode()) / 2**32


def make_tasks(workload: Workload, count: int, count_tokens: Callable[[list[Message]], int]) -> list[Task]:
    """Prompts of exactly the workload's length. They open with random words, so two share nothing but the template."""
    rng, tasks = random.Random(0), []
    for task in tla_families.generate("train", count=count):
        broken = replace(task, broken=task.fields["reference"].replace("'", "", 1), feedback="TLC rejects it.")
        body = Tla().messages(broken)[-1]["content"] if workload.runs_tlc else "Go on."
        words = [rng.choice(WORDS)]
        while count_tokens(chat(prompt := f"{' '.join(words)}\n{body}")) < workload.prompt_tokens:
            words.append(rng.choice(WORDS))
        tasks.append(Task(task.id, prompt, task.fields))
    return tasks


class Trivial(Language):
    name = "trivial"
    statuses = ("scored",)

    def messages(self, task: Task) -> list[Message]:
        return chat(task.prompt)

    def start_checker(self) -> Checker:
        return self

    def check(self, task: Task, completion: str) -> Verdict:
        return Verdict("scored", noise(completion))

    def close(self) -> None:
        """It has no child."""


@dataclass
class _ReferenceChecker:
    tlc: Checker

    def check(self, task: Task, completion: str) -> Verdict:
        """An untrained model writes no module, which would cost TLC nothing. So the task's reference is checked."""
        module = task.fields["reference"].replace("====", f"Sample == {zlib.crc32(completion.encode()) // 2}\n====")
        verdict = self.tlc.check(task, module)
        return replace(verdict, reward=verdict.reward + noise(completion))

    def close(self) -> None:
        self.tlc.close()


class CheckedByTlc(Tla):
    messages = Trivial.messages

    def start_checker(self) -> Checker:
        return _ReferenceChecker(super().start_checker())
