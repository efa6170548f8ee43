"""The real engines against plain transformers with the same weights."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.engines.scenario import CASES, PROMPT, STOP_IDS, TEMPERATURES, model_at
from tests.tiny import plain_logprobs, tiny_tokenizer


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    output = tmp_path_factory.mktemp("engines") / "seen"
    command = [sys.executable, "-m", "tests.engines.scenario", output]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=900)
    return pickle.loads(output.read_bytes())


def gap(model, samples, temperature=1.0):
    with torch.no_grad():
        expected = torch.cat([plain_logprobs(model, PROMPT, sample.token_ids, temperature) for sample in samples])
    return (expected - torch.tensor([value for sample in samples for value in sample.logprobs])).abs().mean()


def tolerance(case):
    return 0.05 if "model.dtype=bfloat16" in CASES[case] else 1e-3


@pytest.mark.parametrize("case", CASES)
def test_the_engine_that_was_asked_for_runs(results, case):
    assert results[case]["description"].startswith(case.split()[0])


@pytest.mark.parametrize("case", CASES)
def test_with_equal_weights_the_ratio_is_one_at_each_temperature(results, case):
    for temperature in TEMPERATURES:
        assert gap(model_at(case, 0), results[case]["at"][temperature], temperature) < tolerance(case)
    assert gap(model_at(case, 0), results[case]["at"][0.5], 1.0) > 0.2


@pytest.mark.parametrize("case", CASES)
def test_with_a_warm_cache_the_engine_matches_the_new_weights_and_not_the_old(results, case):
    for version, samples in results[case]["versions"].items():
        assert {sample.weight_version for sample in samples} == {version}
        assert gap(model_at(case, version), samples) < tolerance(case)
        assert gap(model_at(case, version - 1), samples) > 0.3


@pytest.mark.parametrize("case", CASES)
def test_samples_keep_their_own_token_ids_and_any_stop_token(results, case):
    samples = [sample for group in results[case]["at"].values() for sample in group]
    assert {sample.finish_reason for sample in samples} == {"stop", "length"}
    for sample in samples:
        assert not set(sample.token_ids[:-1]) & set(STOP_IDS)
        assert sample.token_ids[-1] in STOP_IDS if sample.finish_reason == "stop" else len(sample.token_ids) == 12
    tokenizer = tiny_tokenizer()
    assert any(tokenizer.encode(tokenizer.decode(sample.token_ids)) != sample.token_ids for sample in samples)


@pytest.mark.parametrize("case", CASES)
def test_samples_differ_within_a_group_and_between_seeds(results, case):
    samples = results[case]["at"][1.0] + results[case]["other seed"]
    assert len({tuple(sample.token_ids) for sample in samples}) >= 14


@pytest.mark.parametrize("case", ["transformers", "vllm merged"])
def test_temperature_zero_is_greedy(results, case):
    (sample,) = results[case]["greedy"]
    logits = model_at(case, 0)(torch.tensor([PROMPT + sample.token_ids])).logits[0, len(PROMPT) - 1 : -1]
    assert logits.argmax(-1).tolist() == sample.token_ids


@pytest.mark.parametrize("case", [case for case in CASES if "vllm" in case])
def test_a_request_in_flight_outlives_an_update_and_keeps_its_oldest_version(results, case):
    assert [(len(sample.token_ids), sample.weight_version) for sample in results[case]["in flight"]] == [(12, 2)] * 2
