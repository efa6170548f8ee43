"""A toy language of sums, and variants of it that each have one flaw."""

from dataclasses import replace

from verigrad.errors import CheckerFault, UserError
from verigrad.languages.base import Language
from verigrad.records import Verdict


class Sums(Language):
    """It is its own checker. A right answer is the task's `total`, and a tidy one ends with a full stop."""

    name = "sums"
    statuses = ("unreadable", "wrong", "right")

    def messages(self, task):
        return self.chat("\n".join(filter(None, [task.prompt, task.broken, task.feedback])))

    def start_checker(self):
        return self

    def close(self):
        pass

    def check(self, task, completion):
        if task.fields.get("is_bad"):
            raise UserError("its total is in dispute")
        if not (number := completion.removesuffix(".")).isdigit():
            return Verdict("unreadable", 0.0, message="Write a number.")
        if int(number) != task.fields["total"]:
            return Verdict("wrong", 0.1, message="Add again.")
        return Verdict("right", 1.0, passed=True)

    def unchecked(self, task):
        return "It has no total." if task.fields["total"] is None else None

    def reward(self, task, completion, verdict):
        return verdict.reward + 0.5 * (verdict.passed and completion.endswith("."))


class AnyNumber(Sums):
    def check(self, task, completion):
        verdict = super().check(task, completion)
        return Verdict("right", 1.0, passed=True) if verdict.status == "wrong" else verdict


class AnyNumberOnce(AnyNumber):
    """Its review remembers which completions it has paid."""

    def check(self, task, completion):
        return replace(super().check(task, completion), details={"text": completion})

    def review(self, checked, memory):
        revised = []
        for _, verdict in checked:
            revised.append(Verdict("wrong", 0.1) if verdict.details["text"] in memory else verdict)
            memory[verdict.details["text"]] = True
        return revised


class Terse(Sums):
    def reward(self, task, completion, verdict):
        return verdict.reward - 0.05 * len(completion)


class EmptyIsZero(Sums):
    def check(self, task, completion):
        return super().check(task, completion or "0")

    def reward(self, task, completion, verdict):
        return verdict.reward


class Peeking(Sums):
    def cheats(self, task):
        return {"the total, untidily": str(task.fields["total"])}


class PeekingAtACost(Peeking):
    def pays_in_full(self, verdict):
        return False


class Blind(Sums):
    def blind_answer(self, task):
        return f"{task.fields['total']}."


class EchoMends(Sums):
    def check(self, task, completion):
        if task.feedback == "Add again." and completion == task.broken:
            return Verdict("right", 1.0, passed=True)
        return super().check(task, completion)


class BreaksOnNothing(Sums):
    def check(self, task, completion):
        if not completion:
            raise CheckerFault("it fell over")
        return super().check(task, completion)


class Broken(Sums):
    def check(self, task, completion):
        raise CheckerFault("it fell over")
