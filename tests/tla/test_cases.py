"""Real model outputs, references, probes and published models."""

import random

import pytest

from tests.tla.modules import cases, rows
from verigrad.languages.tla import Tla
from verigrad.pool import VerifierPool

SETS = ("model_outputs", "references", "probes", "styles", "false_claims")


@pytest.fixture(scope="module")
def checked(checker, shared_data):
    return {
        name: [(task, row, checker.check(task, row["completion"])) for task, row in cases(shared_data, name)]
        for name in SETS
    }


def is_expected(row, verdict):
    return (
        verdict.status in row["expect"]
        and row.get("expect_states") in (None, verdict.details["distinct_states"])
        and row.get("expect_reward_at_least", 0) <= verdict.reward <= row.get("expect_reward_at_most", 1)
    )


@pytest.mark.parametrize("name", SETS)
def test_cases_meet_their_expectations(checked, name):
    missed = {row["id"]: verdict for _, row, verdict in checked[name] if not is_expected(row, verdict)}
    assert checked[name]
    assert missed == {}


def test_references_are_gold_and_nine_in_ten_diamond(checked):
    statuses = [verdict.status for _, _, verdict in checked["references"]]
    assert set(statuses) <= {"gold", "diamond"}
    assert statuses.count("diamond") >= 0.9 * len(statuses)


def test_messages_are_short_and_hold_no_java(checked):
    for _, _, verdict in checked["model_outputs"]:
        assert 0 < len(verdict.message) < 1600
        assert not any(noise in verdict.message for noise in ("@!@!@", "java.lang", "\tat ", "verigrad-sandbox"))


@pytest.mark.parametrize("workers", [1, 3])
def test_whole_verdicts_are_the_same_in_any_order_on_any_number_of_workers(checked, workers):
    everything = [entry for name in SETS for entry in checked[name]]
    random.Random(workers).shuffle(everything)
    with VerifierPool(Tla(), workers, cache_size=0) as pool:
        again = list(pool.map((task, row["completion"]) for task, row, _ in everything))
    assert again == [verdict for _, _, verdict in everything]


def test_published_models_give_their_outcome_and_state_count(checker, shared_data):
    models, found, expected = rows(shared_data / "tla_examples" / "index.jsonl"), {}, {}
    for row in models:
        folder = shared_data / "tla_examples" / row["id"]
        details = checker.check(*Tla.task_for_file(folder / row["module"], folder / row["config"])).details
        found[row["id"]] = details["outcome"], None if row["expect_states"] is None else details["distinct_states"]
        expected[row["id"]] = row["expect_outcome"], row["expect_states"]
    assert models
    assert found == expected
