"""A language that is cheap to check, and in which even a random model's samples earn different rewards."""

from verigrad.languages.base import Language
from verigrad.records import Message, Task, Verdict
from verigrad.sandbox import SandboxedFunction


def share_of_letters(text: str) -> float:
    return sum(map(str.isalpha, text)) / max(1, len(text))


class LetterChecker:
    """It has a sandboxed child like the real checkers, so that there is one to leave behind."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._measure = SandboxedFunction(share_of_letters)

    def check(self, task: Task, completion: str) -> Verdict:
        share = self._measure(completion, timeout=self._timeout)
        return (
            Verdict("letters", share, passed=True) if share > 0.3 else Verdict("noise", share, message="Use letters.")
        )

    def close(self) -> None:
        self._measure.close()


class Letters(Language):
    name = "letters"
    statuses = ("noise", "letters")

    def messages(self, task: Task) -> list[Message]:
        return [Message(role="user", content=f"{task.prompt}{task.broken or ''}{task.feedback or ''}")]

    def start_checker(self) -> LetterChecker:
        return LetterChecker(self.options.timeout)
