"""The three ways to train. Each is a generator that makes one step, and yields what it did."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any

from jobs.training.curriculum import Curriculum, Draw
from jobs.training.guards import FaultGuard
from jobs.training.rollouts import LONG_PROMPT, Batch, Rollouts, require_usable_tasks
from jobs.training.session import Session
from learners.objectives import Dpo, Grpo, Sft, dpo_units, grpo_units, has_signal, sft_units
from verigrad.errors import UserError
from verigrad.records import Group
from verigrad.settings import SamplingSettings, section_of

MASKED = "cut off, under train.mask_cut_off"


@dataclass(frozen=True)
class Step:
    statistics: dict[str, Any]
    outcomes: list[tuple[Draw, str | None]]
    """Each task that the step drew, with the reason if it was not trained on."""
    groups: list[Group] = field(default_factory=list)


def grpo(session: Session, curriculum: Curriculum) -> Iterator[Step]:
    settings, rollout = session.settings.train, session.settings.rollout
    rollouts = Rollouts(session, curriculum, settings, session.plan.max_staleness)
    objective, faults = Grpo(settings.loss, rollout.temperature), FaultGuard("grpo", settings)
    while True:
        started = perf_counter()
        batch = rollouts.next_batch()
        faults.admit(batch.groups)
        for draw, group in zip(batch.draws, batch.groups, strict=True):
            curriculum.offer_repair(draw, group)
        sampled = perf_counter()

        trained = list(map(partial(_as_trained, session), batch.draws, batch.groups))
        units = grpo_units(trained, settings.loss, rollout.max_tokens)
        statistics = session.update(units, objective, settings.updates_per_batch)
        _require_synced(session, settings, statistics.get("logprob_gap", 0.0))
        learnt = perf_counter()

        session.sync()
        seconds = {"rollout": sampled - started, "learn": learnt - sampled, "sync": session.fleet.sync_seconds}
        yield _sampled_step(statistics | {"seconds": seconds}, batch, trained)


def dpo(session: Session, curriculum: Curriculum) -> Iterator[Step]:
    settings = session.settings.dpo
    rollouts = Rollouts(session, curriculum, settings, session.plan.max_staleness)
    objective = Dpo(settings.beta, session.settings.rollout.temperature)
    faults = FaultGuard("dpo", settings)
    while True:
        batch = rollouts.next_batch()
        faults.admit(batch.groups)
        statistics = session.update(dpo_units(batch.groups), objective)
        _require_synced(session, settings, statistics.get("logprob_gap", 0.0))
        session.sync()
        yield _sampled_step(statistics, batch, batch.groups)


def sft(session: Session, curriculum: Curriculum) -> Iterator[Step]:
    while True:
        draws: list[Draw] = []
        solved: list[tuple[list[int], list[int]]] = []
        dropped: list[tuple[Draw, str]] = []
        while len(solved) < session.settings.sft.batch_size:
            draw = curriculum.draw()
            prompt_ids = session.prompt_ids(draw.task)
            solution_ids = session.codec.solution_ids(session.chat(draw.task), draw.task.solution or "")
            if len(prompt_ids) > session.settings.data.max_prompt_tokens:
                dropped.append((draw, LONG_PROMPT))
            elif len(prompt_ids) + len(solution_ids) > session.settings.max_sequence_tokens:
                dropped.append((draw, "prompt and solution over data.max_prompt_tokens + rollout.max_tokens"))
            else:
                draws.append(draw)
                solved.append((prompt_ids, solution_ids))
            require_usable_tasks(dropped)
        yield Step(session.update(sft_units(solved), Sft()), [*dropped, *((draw, None) for draw in draws)])


def _as_trained(session: Session, draw: Draw, group: Group) -> Group:
    """The group as the loss sees it. The logs keep the true rewards."""
    settings = session.settings.train
    samples = [sample for sample in group.samples if sample.finish_reason == "stop" or not settings.mask_cut_off]
    if settings.shuffle_rewards:
        rewards = [sample.reward for sample in samples]
        random.Random(f"{session.settings.run.seed}/{draw.number}").shuffle(rewards)
        samples = [replace(sample, reward=reward) for sample, reward in zip(samples, rewards, strict=True)]
    return replace(group, samples=samples)


def _sampled_step(statistics: dict[str, Any], batch: Batch, trained: list[Group]) -> Step:
    reasons = list(map(_why_untrained, batch.groups, trained))
    counts = {"skipped_groups": len(reasons) - reasons.count(None), "masked_groups": reasons.count(MASKED)}
    return Step(statistics | counts, [*batch.dropped, *zip(batch.draws, reasons, strict=True)], batch.groups)


def _why_untrained(sampled: Group, trained: Group) -> str | None:
    if has_signal(trained):
        return None
    if sum(sample.reward is not None for sample in sampled.samples) < 2:
        return "checker faults"
    return MASKED if has_signal(sampled) or len(trained.samples) < 2 else "equal rewards"


def _require_synced(session: Session, stage: SamplingSettings, gap: float) -> None:
    limit = stage.max_logprob_gap * (1 + session.plan.max_staleness)
    if gap > limit:
        raise UserError(
            f"At step {session.progress.step} the engine's log-probs differ from the learner's by {gap:.3g} on "
            f"average, and {section_of(session.progress.stage)}.max_logprob_gap allows {limit:.3g}. The engines do not "
            "hold the learner's weights, so the run stopped without keeping this step. Run it again to resume with new "
            "engines. If it recurs, try rollout.lora_sync=adapter or rollout.engine=transformers."
        )
