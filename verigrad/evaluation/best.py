"""The best answer to one task: sample, check, and send the best failure back with the checker's message."""

import logging
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from verigrad.data.catalog import ARITHMETIC
from verigrad.errors import UserError
from verigrad.evaluation.attempts import Attempt, check_in, review
from verigrad.evaluation.chat import Completion, Sampler, build_chat
from verigrad.evaluation.flow import Ask, Flow
from verigrad.evaluation.plan import EvalPlan
from verigrad.languages.base import Language
from verigrad.languages.programs import template
from verigrad.languages.programs.numbers import parse_number
from verigrad.languages.tla.extract import extract
from verigrad.pool import VerifierPool
from verigrad.records import Task, Verdict

log = logging.getLogger(__name__)

RAN = "ran"
"""The status of a program that computes a result, where nobody knows the right one."""


def lacks_answer(language: Language, task: Task) -> bool:
    return language.name in ARITHMETIC and task.fields.keys().isdisjoint(("answer", "queries"))


def program_in(language: Language, completion: str) -> str:
    """What a user would put in a file. Empty if the completion holds no program."""
    if language.name == "tla":
        return "\n\n".join(answer.modules.values()) if (answer := extract(completion)) else ""
    if language.name in ARITHMETIC:
        parts = template.parse(completion)
        query = textwrap.indent(parts.query, "% ") if language.name == "prolog" else parts.query
        return f"{parts.code}\n\n{query}".strip() if parts.code else ""
    return completion.strip()


class Search:
    """Each of up to `plan.corrections` rounds draws `plan.samples` repairs, until the checker accepts one."""

    def __init__(self, pool: VerifierPool, language: Language, task: Task, plan: EvalPlan) -> None:
        self._pool, self._language, self._task, self._plan = pool, language, task, plan
        self.attempts: list[Attempt] = []
        """Those that are scored, best first. It is whole after an interrupt, too."""

    def run(self, sampler: Sampler, examples: Sequence[Task] = ()) -> None:
        for number in range(self._plan.corrections + 1):
            try:
                self._round(sampler, examples, number)
            except UserError as error:
                if not self.attempts:
                    raise
                log.warning("The search ended early. %s", error)
                return
            if self._language.accepts(self.attempts[0].verdict):
                return

    def _round(self, sampler: Sampler, examples: Sequence[Task], number: int) -> None:
        plan, language = self._plan, self._language
        asked = self.attempts[0].repair_task() if number else self._task
        finished: dict[int, Attempt] = {}

        def arrived(index: int, completion: Completion) -> None:
            attempt = Attempt(0, asked, completion, "correction" if number else "sample", number)
            check = _check_without_answer if lacks_answer(language, self._task) else check_in
            check(flow, self._pool, attempt, plan.max_tokens, lambda: finished.update({index: attempt}))

        chat = build_chat(language, asked, examples)
        try:
            with Flow(sampler) as flow:
                ask = Ask(chat, plan.samples, plan.temperature, plan.max_tokens, (number + 1, 0), any_temperature=True)
                flow.draw(ask, arrived)
        finally:
            drawn = [finished[index] for index in sorted(finished)]
            review(language, drawn, {})
            self.attempts = _ranked(language, [*(attempt for attempt in drawn if attempt.scored), *self.attempts])
        if not any(attempt.scored for attempt in drawn):
            raise UserError(f"No {'repair' if number else 'sample'} could be checked. {drawn[0].verdict.message}")


def agreeing(attempts: Sequence[Attempt]) -> Counter[object]:
    """How many programs gave each result."""
    return Counter(_result(attempt) for attempt in attempts if attempt.verdict.status == RAN)


def _result(attempt: Attempt) -> object:
    text = attempt.verdict.details.get("result")
    number = parse_number(text) if isinstance(text, str) else None
    return str(text) if number is None else round(number, 6)


def _ranked(language: Language, attempts: list[Attempt]) -> list[Attempt]:
    """Not by reward: a repair is paid for its step alone, and giving up may pay more than a wrong result."""
    votes, order = agreeing(attempts), (*language.statuses, RAN)

    def merit(attempt: Attempt) -> tuple[float, ...]:
        verdict, details = attempt.verdict, attempt.verdict.details
        return (
            language.accepts(verdict),
            verdict.passed and details.get("computed") is not False,
            votes[_result(attempt)],
            bool(program_in(language, attempt.completion.text)),
            details.get("result") is not None,
            order.index(details.get("paid_as", verdict.status)),
            details.get("agreement") or 0.0,
            order.index(verdict.status),
        )

    return sorted(attempts, key=merit, reverse=True)


def _check_without_answer(
    flow: Flow, pool: VerifierPool, attempt: Attempt, max_tokens: int, checked: Callable[[], None]
) -> None:
    """Runs the program, and then takes its own result as the answer, which shows whether it is hard-coded."""

    def expect(answer: object, then: Callable[[], None]) -> None:
        attempt.task = replace(attempt.task, fields=attempt.task.fields | {"answer": str(answer)})
        check_in(flow, pool, attempt, max_tokens, then)

    def ran() -> None:
        expect(parse_number(attempt.verdict.details.get("result") or "") or 0, ran_again)

    def ran_again() -> None:
        details = attempt.verdict.details
        if attempt.verdict.status in ("correct", "wrong"):
            attempt.verdict = Verdict(RAN, None, True, f"The result is {details['result']}.", details)
        checked()

    expect(0, ran)
