"""TRL's side of the step benchmark: `python -m benchmarks.step_trl WORKLOAD TASKS MICRO_BATCH`.

It prints a JSON line for each step. Its engine gets the options that Verigrad gives vLLM on a CPU.
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from pathlib import Path
from typing import Any

from benchmarks.step_workloads import GROUP_SIZE, GROUPS, LEARNING_RATE, MODEL, WORKLOADS, chat, noise
from benchmarks.verify_cases import Case
from benchmarks.verify_stock import stock_runs
from cluster.local import LOOPBACK, LOOPBACK_ENVIRONMENT
from verigrad.model_settings import LoraSettings, ModelSettings
from verigrad.models import model_folder
from verigrad.records import Task

CORES = len(os.sched_getaffinity(0))
seconds: Counter[str] = Counter()


def timed(phase: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments, **options)
        seconds[phase] += time.perf_counter() - started
        return result

    return call


def reward_function(tasks: list[Task], runs_tlc: bool, folder: Path) -> Callable[..., list[float]]:
    cases = [Case(task, task.fields["reference"], ["diamond"]) for task in tasks for _ in range(GROUP_SIZE)]
    runs = stock_runs("tla", cases, folder) if runs_tlc else []

    def reward(completions: list[Any], number: list[int], **_: Any) -> list[float]:
        if runs:
            own = [runs[task * GROUP_SIZE + index % GROUP_SIZE] for index, task in enumerate(number)]
            with ThreadPoolExecutor(CORES) as threads:
                if not all(threads.map(lambda run: run(), own)):
                    raise RuntimeError("stock TLC rejected a reference")
        return [noise(completion[0]["content"]) for completion in completions]

    return timed("verify", reward)


def main(name: str, tasks_file: str, micro_batch: str) -> None:
    os.environ.update(LOOPBACK_ENVIRONMENT, VLLM_NO_USAGE_STATS="1", HF_HUB_DISABLE_TELEMETRY="1", MASTER_ADDR=LOOPBACK)
    os.environ.update(VLLM_CPU_OMP_THREADS_BIND="nobind", OMP_NUM_THREADS=str(CORES), VLLM_LOGGING_LEVEL="ERROR")
    import datasets
    import torch
    import transformers
    import trl
    from trl.generation import vllm_generation

    from learners.policy import lora_config, resolve_dtype

    workload, on_cpu = WORKLOADS[name], not torch.cuda.is_available()
    dtype = resolve_dtype("auto", torch.device("cpu" if on_cpu else "cuda"))
    tasks = [Task(row["id"], row["prompt"], row) for row in map(json.loads, Path(tasks_file).read_text().splitlines())]
    if on_cpu:
        options = {"enforce_eager": True, "kv_cache_memory_bytes": 2**30, "block_size": 32, "dtype": dtype}
        vllm_generation.LLM = partial(vllm_generation.LLM, **options)

    class Report(transformers.TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            print(json.dumps({"seconds": seconds}), flush=True)
            seconds.clear()

    with tempfile.TemporaryDirectory() as folder:
        settings = trl.GRPOConfig(
            output_dir=folder,
            use_cpu=on_cpu,
            bf16=dtype == torch.bfloat16,
            model_init_kwargs={"dtype": dtype},
            use_vllm=True,
            vllm_mode="colocate",
            vllm_max_model_length=workload.prompt_tokens + workload.completion_tokens + 16,
            gradient_checkpointing=False,
            num_generations=GROUP_SIZE,
            per_device_train_batch_size=int(micro_batch),
            gradient_accumulation_steps=GROUPS * GROUP_SIZE // int(micro_batch),
            max_completion_length=workload.completion_tokens,
            generation_kwargs={"ignore_eos": True, "stop_token_ids": []},
            max_steps=len(tasks) // GROUPS,
            learning_rate=LEARNING_RATE,
            save_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        trainer = trl.GRPOTrainer(
            str(model_folder(ModelSettings(name=MODEL))),
            reward_function(tasks, workload.runs_tlc, Path(folder)),
            settings,
            datasets.Dataset.from_list([{"prompt": chat(task.prompt), "number": n} for n, task in enumerate(tasks)]),
            peft_config=lora_config(LoraSettings()),
            callbacks=[Report()],
        )
        engine = trainer.vllm_generation
        engine.generate, engine.sync_weights = timed("rollout", engine.generate), timed("sync", engine.sync_weights)
        trainer.train()


if __name__ == "__main__":
    main(*sys.argv[1:])
