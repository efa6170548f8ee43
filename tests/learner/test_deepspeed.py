"""The real DeepSpeed engine, at each ZeRO stage, on one rank and on two."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import peft
import pytest
import torch
import transformers

from cluster.local import free_port
from tests.learner.ranks import BATCHES, CASES, OBJECTIVE, tensors
from tests.tiny import plain_logprobs, tiny_model

FP32_CASES = [case for case in CASES if "bf16" not in case]
FIRST_MOMENT_DECAY = 0.9


def run_ranks(device, count, output, *arguments):
    common = {"WORLD_SIZE": str(count), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "LOCAL_RANK": "0"}
    common |= {"DS_ACCELERATOR": device, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tests.learner.ranks", output, *arguments]
    ranks = [
        subprocess.Popen(
            command,
            cwd=Path(__file__).parents[2],
            env=os.environ | common | {"RANK": str(rank), "CUDA_VISIBLE_DEVICES": str(rank)},
        )
        for rank in range(count)
    ]
    try:
        assert [rank.wait(600) for rank in ranks] == [0] * count
    finally:
        for rank in ranks:
            rank.kill()
    return pickle.loads(output.read_bytes())


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def results(request, tmp_path_factory):
    """By world size. With one GPU, both runs have one rank."""
    most = 2 if request.param == "cpu" else min(2, torch.cuda.device_count())
    if not most:
        pytest.skip("needs a GPU")
    folder = tmp_path_factory.mktemp("ranks")
    two = run_ranks(request.param, most, folder / "two")
    return {2: two, 1: run_ranks(request.param, 1, folder / "one", folder / "two")}


def opened(files, folder):
    """The exported files, as plain PEFT or transformers loads them."""
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    if "adapter_config.json" in files:
        return peft.PeftModel.from_pretrained(tiny_model(), folder, is_trainable=True)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def plain_gradient(model, reference, units):
    for (example,) in units:
        ids = example.prompt_ids, example.completion_ids, OBJECTIVE.temperature
        own, before = plain_logprobs(model, *ids), plain_logprobs(reference, *ids).detach()
        kl = (before - own).exp() - (before - own) - 1
        (example.token_weight * (OBJECTIVE.loss.kl_weight * kl - example.advantage * own).sum()).backward()
    return {name.replace(".default", ""): p.grad for name, p in model.named_parameters() if p.requires_grad}


def flat(named, row=...):
    return torch.cat([named[name][row].flatten().float() for name in sorted(named)])


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_any_split_and_world_size_gives_the_plain_gradient(results, case, ranks, tmp_path):
    seen, tolerance = results[ranks][case], 0.15 if "bf16" in case else 1e-4
    reference, moment_before = opened(seen["weights"][0], tmp_path / "reference"), 0
    for index, units in enumerate(BATCHES):
        expected = flat(plain_gradient(opened(seen["weights"][index], tmp_path / str(index)), reference, units))
        moment = flat(tensors(seen["states"][index]), 1)
        found = (moment - FIRST_MOMENT_DECAY * moment_before) / (1 - FIRST_MOMENT_DECAY)
        assert (found - expected).norm() < tolerance * expected.norm()
        assert seen["statistics"][index]["grad_norm"] == pytest.approx(expected.norm().item(), rel=tolerance)
        moment_before = moment


@pytest.mark.parametrize("case", FP32_CASES)
def test_exports_are_equal_across_zero_stages_and_world_sizes(results, case):
    weights = results[1]["full zero1" if "full" in case else "zero1"]["weights"]
    start, expected = flat(tensors(weights[0])), flat(tensors(weights[-1]))
    assert (flat(tensors(results[2][case]["weights"][-1])) - expected).norm() < 1e-2 * (expected - start).norm()


@pytest.mark.parametrize("case", CASES)
def test_a_checkpoint_from_two_ranks_resumes_on_one_with_the_same_next_update(results, case):
    before, expected = (flat(tensors(state), 0) for state in results[2][case]["states"][1:])
    found = flat(tensors(results[1][case]["resumed"]), 0)
    assert (found - expected).norm() < (0.05 if "bf16" in case else 1e-3) * (expected - before).norm()
