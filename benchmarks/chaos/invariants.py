"""What must be true of a finished run, whatever happened to it."""

from collections import Counter

from verigrad.records import FAULT
from verigrad.storage.layout import CHECKPOINTS
from verigrad.storage.run import RunReader


def require_sound(url: str, tasks: int) -> None:
    """`tasks` is the size of the training set."""
    run = RunReader(url)
    _require_each_step_once(run)
    _require_each_task_once(run, tasks)
    begun = {key.split("/")[1] for key in run.store.keys(CHECKPOINTS)}
    assert len(begun) == len(run.checkpoints()), "an incomplete checkpoint is left"
    assert run.models()["grpo"].label == f"grpo-{run.settings['train']['steps']:06}", "the last model is missing"


def _require_each_step_once(run: RunReader) -> None:
    train, metrics = run.settings["train"], run.metrics()
    steps = [row["step"] for row in metrics]
    assert steps == list(range(1, train["steps"] + 1)), f"metrics.jsonl has the steps {steps}"
    validated = [row["step"] for row in run.evals() if row["split"] == "validation"]
    every = train["validate_every"]
    due = [step for step in steps if every and (step % every == 0 or step == steps[-1])]
    assert validated == due, f"eval.jsonl has the steps {validated}"

    gaps = [row["logprob_gap"] for row in metrics if row["logprob_gap"] is not None and not row["staleness"]]
    assert gaps and max(gaps) < 1e-3, f"an engine held the wrong weights, or nothing was trained: {gaps}"
    assert max(row["staleness"] for row in metrics) <= (train["max_staleness"] or 0), "samples were too stale"


def _require_each_task_once(run: RunReader, tasks: int) -> None:
    rows = sorted((row for row in run.tasks() if row["stage"] == "grpo"), key=lambda row: row["draw"])
    draws = [row["draw"] for row in rows]
    assert draws == list(range(len(draws))), f"a draw is missing or doubled: {draws}"
    assert all((row["outcome"], bool(row["reason"])) in {("trained", False), ("dropped", True)} for row in rows)
    fresh = [row["task_id"] for row in rows if "#repair" not in row["task_id"]]
    for start in range(0, len(fresh), tasks):
        epoch = fresh[start : start + tasks]
        assert len(set(epoch)) == len(epoch), f"an epoch has a task twice: {epoch}"

    samples = [sample for sample in run.samples() if sample["stage"] == "grpo"]
    assert all(sample["status"] != FAULT for sample in samples), "a sample was left without a verdict"
    sampled = [(row["step"], row["task_id"]) for row in rows if row["reason"] in (None, "equal rewards")]
    expected = Counter(sampled * run.settings["train"]["group_size"])
    assert Counter((sample["step"], sample["task_id"]) for sample in samples) == expected, "samples and tasks differ"
    assert len(sampled) == run.settings["train"]["steps"] * run.settings["train"]["groups"], "groups are missing"


def require_same_outcome(url: str, unbroken_url: str) -> None:
    run, unbroken = RunReader(url), RunReader(unbroken_url)
    assert run.tasks() == unbroken.tasks(), "the tasks differ from the unbroken run's"
    for name, model in unbroken.models().items():
        assert run.models()[name].checksums == model.checksums, f"the {name} weights differ from the unbroken run's"
