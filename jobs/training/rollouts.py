"""Keeps groups moving from the curriculum through the engines to the verifiers, and hands out finished ones."""

import asyncio
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, field

from actors.engines.base import Request
from jobs.fleet_sampler import seed_of
from jobs.training.curriculum import Curriculum, Draw
from jobs.training.session import Session
from learners.objectives import has_signal
from verigrad.errors import UserError
from verigrad.records import Group, Task, Verdict
from verigrad.scoring import (
    MAX_DROPS_IN_A_STEP,
    Dropped,
    as_it_fails_now,
    checks_before_repair,
    dropping_a_bad_task,
    explain_cut_off,
    score,
)
from verigrad.settings import SamplingSettings

LONG_PROMPT = "prompt over data.max_prompt_tokens"


@dataclass(frozen=True)
class Flight:
    draw: Draw
    version: int
    """The learner's version at launch. Its samples' weights are no older."""
    result: Future[Group]


@dataclass
class Batch:
    draws: list[Draw] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    dropped: list[tuple[Draw, str]] = field(default_factory=list)


class Rollouts:
    def __init__(self, session: Session, curriculum: Curriculum, stage: SamplingSettings, max_staleness: int) -> None:
        self._session, self._curriculum, self._stage = session, curriculum, stage
        self._max_staleness = max_staleness
        self._flights: list[Flight] = []

    def next_batch(self) -> Batch:
        """At staleness s, the groups of s further steps are in flight while the learner works on this batch."""
        progress, stage = self._session.progress, self._stage
        steps_in_flight = min(self._max_staleness + 1, stage.steps - progress.step)
        while len(self._flights) < stage.groups * steps_in_flight:
            self._launch()
        batch, wanted, refills = Batch(), stage.groups, stage.refill_groups
        while wanted:
            arrived = self._collect(wanted, batch)
            wanted = min(refills, sum(not has_signal(group) for group in arrived))
            refills -= wanted
            for _ in range(wanted):
                self._launch()
        return batch

    def _collect(self, count: int, batch: Batch) -> list[Group]:
        """Takes whichever groups finish first, and always those that one more step would make too stale."""
        oldest_allowed = self._session.progress.version - self._max_staleness
        taken: list[tuple[Draw, Group]] = []
        while len(taken) < count or any(flight.version <= oldest_allowed for flight in self._flights):
            due = [flight for flight in self._flights if flight.version <= oldest_allowed]
            if due:
                flight = due[0]
            else:
                self._session.wait_for_any([flight.result for flight in self._flights])
                flight = next(flight for flight in self._flights if flight.result.done())
            self._flights.remove(flight)
            try:
                taken.append((flight.draw, self._session.wait(flight.result)))
            except Dropped as reason:
                batch.dropped.append((flight.draw, str(reason)))
                require_usable_tasks(batch.dropped)
                self._launch()
        groups = [group for _, group in taken]
        self._score(groups)
        batch.draws += [draw for draw, _ in taken]
        batch.groups += groups
        return groups

    def _score(self, groups: list[Group]) -> None:
        language, memory = self._session.language, self._session.progress.review_memory
        checked = [(group.task, each.text, each.verdict) for group in groups for each in group.samples if each.verdict]
        samples = [sample for group in groups for sample in group.samples]
        for sample, scored in zip(samples, score(language, checked, memory), strict=True):
            sample.verdict, sample.reward = scored

    def _launch(self) -> None:
        session, draw = self._session, self._curriculum.draw()
        seed = seed_of(session.settings.run.seed, session.progress.stage, draw.number)
        self._flights.append(Flight(draw, session.progress.version, session.fleet.run(self._fly(draw.task, seed))))

    async def _fly(self, task: Task, seed: int) -> Group:
        session, rollout = self._session, self._session.settings.rollout
        if task.broken is not None:
            task = as_it_fails_now(session.language, task, await self._check(*checks_before_repair(task)))
        prompt_ids = session.prompt_ids(task)
        if len(prompt_ids) > session.settings.data.max_prompt_tokens:
            raise Dropped(LONG_PROMPT)
        stop_ids = () if rollout.ignore_stop else session.codec.stop_ids
        request = Request(prompt_ids, self._stage.group_size, rollout.temperature, rollout.max_tokens, stop_ids, seed)
        samples = await session.fleet.generate(request)
        for sample in samples:
            sample.text = session.codec.text(sample.token_ids)
        verdicts = await self._check(task, [sample.text for sample in samples])
        for sample, verdict in zip(samples, verdicts, strict=True):
            sample.verdict = explain_cut_off(verdict, session.language, sample.finish_reason, rollout.max_tokens)
        return Group(task, prompt_ids, samples)

    async def _check(self, task: Task, completions: list[str]) -> list[Verdict]:
        pool = self._session.verifiers
        pending = await asyncio.to_thread(lambda: [pool.submit(task, completion) for completion in completions])
        with dropping_a_bad_task():
            return await asyncio.gather(*(asyncio.shield(asyncio.wrap_future(future)) for future in pending))


def require_usable_tasks(dropped: list[tuple[Draw, str]]) -> None:
    """Stops a step that draws nothing but tasks that it must drop."""
    if len(dropped) >= MAX_DROPS_IN_A_STEP:
        reason, count = Counter(reason for _, reason in dropped).most_common(1)[0]
        raise UserError(f"One step had to drop {len(dropped)} tasks. The reason for {count} of them: {reason}.")
