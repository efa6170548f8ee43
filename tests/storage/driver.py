"""A small driver whose every record says which step and which driver wrote it."""

from verigrad.storage.run import Run, RunReader, fetch_model

SETTINGS = {"model": {"name": "tiny", "lora": {"rank": 8}}, "train": {"steps": 5}}


def take_over(url, settings=SETTINGS, **options):
    return Run.take_over(url, settings, lambda key: key != "train.steps", **options)


def files(step, who="a"):
    yield "adapter_model.safetensors", f"weights {step} {who}".encode()
    yield "optimizer/moments.safetensors", f"moments {step} {who}".encode()


def log_step(run, step, who="a"):
    run.log_samples([{"stage": "grpo", "step": step, "completion": who, "details": {"n": step}}])
    run.log_tasks([{"step": step, "draw": step, "task_id": who, "outcome": "trained"}])
    run.log_metrics({"step": step, "who": who})
    run.log_eval({"stage": "grpo", "step": step, "who": who})


def train(run, until, who="a"):
    """Resume, and go on to the given step with a checkpoint after each."""
    checkpoint = run.restore()
    history = checkpoint.state["history"] if checkpoint else ""
    for step in range(len(history) + 1, until + 1):
        history += who
        log_step(run, step, who)
        run.save_checkpoint(f"grpo-{step:06}", {"history": history}, files(step, who), keep_as="best")
    run.wait()
    return history


def assert_logs_tell(url, history):
    """`history` has a letter for each step: the driver that trained it."""
    reader, expected = RunReader(url), list(enumerate(history, 1))
    assert [(row["step"], row["who"]) for row in reader.metrics()] == expected
    assert [(row["step"], row["who"]) for row in reader.evals()] == expected
    assert [(row["step"], row["completion"]) for row in reader.samples()] == expected
    assert [(row["step"], row["task_id"]) for row in reader.tasks()] == expected


def assert_run_tells(url, history):
    assert_logs_tell(url, history)
    assert RunReader(url).checkpoints()[-1].state == {"history": history}
    weights = (fetch_model(url) / "adapter_model.safetensors").read_text()
    assert weights == f"weights {len(history)} {history[-1]}"
