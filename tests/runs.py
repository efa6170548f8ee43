"""Made-up runs with the shape of real ones, for the report and the dashboard."""

import random

from verigrad.evaluation.statistics import rate
from verigrad.storage.run import Run

MODULE = r"""---- MODULE Counter ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = {}
TypeOK == x \in 0..3
===="""
MESSAGES = {
    "bronze": 'Encountered "{name}" at line {line}, column 7',
    "silver": "Invariant TypeOK is violated after {line} steps",
    "gold": "No mutant of the behaviour violates an invariant",
    "diamond": "",
}


def metrics_row(step, skill=0.5):
    noise = random.Random(step).random
    shares = {"bronze": 0.5 * (1 - skill), "silver": 0.4 * (1 - skill), "gold": 0.1 * (1 - skill), "diamond": skill}
    sizes = {
        "logprob_gap": 0.03,
        "samples_per_s": 2,
        "tokens_per_s": 200,
        "entropy": 1 - skill,
        "clip_fraction": 0.01,
        "cut_off_share": 0.05,
        "kl": 0.02,
        "loss": -0.01,
        "grad_norm": 0.3,
        "learning_rate": 1e-5,
        "staleness": 1,
        "reasoning_words": 40,
        "completion_tokens": 90,
        "repair_share": 0.2,
        "skipped_groups": 1,
        "rollout_queue": 3,
        "verifier_queue": 5,
    }
    return {name: size * (0.8 + 0.4 * noise()) for name, size in sizes.items()} | {
        "step": step,
        "reward": skill + 0.2 * noise(),
        "pass_rate": skill,
        "status_shares": shares,
        "restarts": {"engine": 1, "verifier": 0, "learner": 0},
        "seconds": {"rollout": 8 + noise(), "learn": 5 + noise(), "sync": 0.6, "checkpoint": 0.2},
    }


def eval_row(stage, step, skill):
    passes = round(64 * skill)
    scores = [1.0] * passes + [0.0] * (64 - passes)
    return {"stage": stage, "step": step, "split": "test", "tasks": 64} | rate("pass_at_1", scores)


def sample_row(step, status="bronze", **changes):
    return {
        "stage": "grpo",
        "step": step,
        "task_id": f"counter-{step}",
        "prompt": "Write a counter that wraps after 3.",
        "completion": MODULE.format("(x + 1) % 4"),
        "broken": None,
        "status": status,
        "reward": float(status == "diamond"),
        "passed": status == "diamond",
        "message": MESSAGES[status].format(name=f"name{step}", line=step),
        "details": {"distinct_states": 4},
        "finish_reason": "stop",
        "tokens": 60,
        "weight_version": step - 1,
    } | changes


def make_run(url, steps, gain=0.6, extra_samples=()):
    """Each step has 8 samples: 4 bronze, 2 silver, a gold, and a diamond that is a repair."""
    with Run.take_over(url, {"model": {"name": "tiny"}, "train": {"gain": gain}}, lambda key: True) as run:
        run.log_eval(eval_row("base", 0, 0))
        run.log_eval(eval_row("sft", 0, 0.125))
        for step in range(1, steps + 1):
            run.log_metrics(metrics_row(step, 0.125 + gain * step / steps))
            fresh = [sample_row(step, status) for status in ["bronze"] * 4 + ["silver"] * 2 + ["gold"]]
            run.log_samples([*fresh, sample_row(step, "diamond", broken=MODULE.format("x + 1"))])
        run.log_samples(extra_samples)
        run.log_eval(eval_row("grpo", steps, 0.125 + gain))
    return str(url)
