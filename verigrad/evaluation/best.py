"""The best answer to one task: sample, check, and send the best failure back with the checker's message."""

import logging
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from verigrad.data.catalog import ARITHMETIC
from verigrad.errors import UserError
from verigrad.evaluation.attempts import Attempt, check
from verigrad.evaluation.chat import Sampler, build_chat, sample_or_fault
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


def best_first(
    sampler: Sampler, pool: VerifierPool, language: Language, task: Task, plan: EvalPlan, examples: Sequence[Task] = ()
) -> list[Attempt]:
    """Every scored attempt. Each of up to `plan.corrections` rounds draws `plan.samples` repairs, until one passes."""
    attempts: list[Attempt] = []
    for round_number in range(plan.corrections + 1):
        asked = attempts[0].repair_task() if attempts else task
        sample = partial(sample_or_fault, sampler) if attempts else sampler.sample
        (group,) = sample([build_chat(language, asked, examples)], plan.samples, plan.temperature, plan.max_tokens)
        drawn = [Attempt(0, asked, each, "correction" if attempts else "sample", round_number) for each in group]
        if lacks_answer(language, task):
            _check_without_answer(pool, language, drawn)
        else:
            check(pool, language, drawn, {})
        if not (scored := [attempt for attempt in drawn if attempt.scored]):
            if not attempts:
                raise UserError(f"No sample could be checked. {drawn[0].verdict.message}")
            log.warning("No repair could be checked. %s", drawn[0].verdict.message)
            break
        attempts = _ranked(language, [*scored, *attempts])
        if attempts[0].verdict.passed:
            break
    return attempts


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

    def merit(attempt: Attempt) -> tuple[int, ...]:
        verdict = attempt.verdict
        has_program = bool(program_in(language, attempt.completion.text))
        has_result = verdict.details.get("result") is not None
        paid_as = order.index(verdict.details.get("paid_as", verdict.status))
        return verdict.passed, votes[_result(attempt)], has_program, has_result, paid_as, order.index(verdict.status)

    return sorted(attempts, key=merit, reverse=True)


def _check_without_answer(pool: VerifierPool, language: Language, attempts: list[Attempt]) -> None:
    """Runs each program, and then takes its own result as the answer, which shows whether it is hard-coded."""

    def expect(attempt: Attempt, answer: object) -> None:
        attempt.task = replace(attempt.task, fields=attempt.task.fields | {"answer": str(answer)})

    for attempt in attempts:
        expect(attempt, 0)
    check(pool, language, attempts, {})
    for attempt in attempts:
        expect(attempt, parse_number(attempt.verdict.details.get("result") or "") or 0)
    check(pool, language, attempts, {})
    for attempt in attempts:
        details = attempt.verdict.details
        if attempt.verdict.status in ("correct", "wrong"):
            attempt.verdict = Verdict(RAN, None, True, f"The result is {details['result']}.", details)
