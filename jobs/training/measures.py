"""What is logged about a step's samples."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from verigrad.records import Group

LEARNER_MEASURES = ("loss", "grad_norm", "logprob_gap", "entropy", "clip_fraction", "kl")
"""Null in a step that trained nothing."""


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def sample_measures(groups: Sequence[Group], statuses: Sequence[str], version: int, seconds: float) -> dict[str, Any]:
    """`version` is the learner's when it took these groups."""
    samples = [sample for group in groups for sample in group.samples]
    verdicts = [sample.verdict for sample in samples if sample.verdict]
    counts = dict.fromkeys(statuses, 0) | Counter(verdict.status for verdict in verdicts)
    tokens = sum(len(sample.token_ids) for sample in samples)
    return dict.fromkeys(LEARNER_MEASURES) | {
        "reward": _mean(sample.reward for sample in samples),
        "pass_rate": _mean(verdict.passed for verdict in verdicts),  # a fault is a failure, as in evaluation
        "status_shares": {status: count / len(samples) for status, count in counts.items()},
        "samples": len(samples),
        "samples_per_s": len(samples) / seconds,
        "tokens_per_s": tokens / seconds,
        "completion_tokens": tokens / len(samples),
        "cut_off_share": _mean(sample.finish_reason == "length" for sample in samples),
        "reasoning_words": _mean(verdict.details.get("reasoning_words") for verdict in verdicts),
        "staleness": version - min(sample.weight_version for sample in samples),
        "repair_share": _mean(group.task.broken is not None for group in groups),
    }


def sample_rows(groups: Sequence[Group]) -> list[dict[str, Any]]:
    return [
        {
            "task_id": group.task.id,
            "prompt": group.task.prompt,
            "broken": group.task.broken,
            "completion": sample.text,
            "status": sample.verdict.status,
            "reward": sample.reward,
            "passed": sample.verdict.passed,
            "message": sample.verdict.message,
            "details": sample.verdict.details,
            "finish_reason": sample.finish_reason,
            "tokens": len(sample.token_ids),
            "weight_version": sample.weight_version,
        }
        for group in groups
        for sample in group.samples
        if sample.verdict
    ]
