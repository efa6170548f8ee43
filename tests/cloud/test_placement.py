import pytest
from hypothesis import given
from hypothesis import strategies as st

from cluster.placement import GIB, Node, grown_plan, least_memory_bytes, parameter_count, plan_placement
from jobs.recipe import load_recipe
from tests.tiny import tiny_model

HEAD = Node(0)
DEFAULTS = load_recipe("smoke")


@pytest.fixture(autouse=True)
def no_cluster_configuration(monkeypatch):
    monkeypatch.delenv("VERIGRAD_AUTOSCALER_GPUS", raising=False)
    monkeypatch.delenv("VERIGRAD_NCCL_SYNC", raising=False)


def plan(nodes, *overrides, **options):
    return plan_placement(load_recipe("smoke", overrides), nodes, **options)


def counts(plan):
    assert not plan.shortfalls
    return plan.engine.count, plan.learner.count, plan.verifier.count


def test_on_a_laptop_the_phases_take_turns_with_all_cores_unless_they_overlap():
    in_turn, overlapped = plan([Node(8)]), plan([Node(8)], "train.max_staleness=1")
    assert (counts(in_turn), in_turn.on_gpus, in_turn.max_staleness) == ((1, 1, 4), False, 0)
    assert [(each.engine.threads, each.learner.threads) for each in (in_turn, overlapped)] == [(8, 8), (4, 4)]
    assert "CPU only" in in_turn.describe() and "shared CPUs" in in_turn.describe()


def test_each_cpu_node_gets_an_engine_and_a_head_without_cpus_gets_nothing():
    cluster = plan([HEAD, Node(4), Node(4), Node(4)])
    assert counts(cluster) == (3, 1, 6)
    assert min(cluster.engine.cpus, cluster.learner.cpus, cluster.verifier.cpus) > 0


def test_one_gpu_is_shared_on_policy():
    shared = plan([Node(16, 1)], "model.lora=null")
    assert counts(shared) == (1, 1, 8)
    assert (shared.shares_gpu, shared.max_staleness, shared.broadcasts) == (True, 0, False)
    assert shared.engine.gpus + shared.learner.gpus == 1


def test_separate_gpus_overlap_generation_with_learning():
    separate = plan([Node(16, 2)])
    assert (counts(separate)[:2], separate.shares_gpu, separate.max_staleness) == ((1, 1), False, 1)
    assert plan([Node(16, 2)], "train.max_staleness=0").max_staleness == 0
    assert not plan([Node(16, 2)], "placement.device=cpu").on_gpus


def test_several_nodes_hold_wide_engines_several_ranks_and_a_verifier_for_each_free_cpu():
    large = plan([HEAD, Node(64, 8), Node(64, 8), Node(32)], "placement.tensor_parallel=4")
    assert (counts(large), large.engine.gpus) == ((3, 4, 160 - 4 * 7), 4)


def test_a_run_is_placed_for_the_gpus_that_the_autoscaler_can_add(monkeypatch):
    monkeypatch.setenv("VERIGRAD_AUTOSCALER_GPUS", "4")
    assert counts(plan([HEAD])) == (3, 1, 8)
    assert "needs 5 GPUs" in plan([HEAD], "placement.engines=4").shortfalls[0]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([Node(4)], [Node(4), Node(4, 8)], (2, 1, 4)),
        ([Node(32, 4)], [Node(32, 4), Node(32, 4), Node(16)], (6, 2, 48)),
        ([Node(32, 4)] * 2, [Node(32, 4)], (6, 2, 32)),
        ([Node(16, 1)], [Node(16, 1)] * 4, (1, 1, 48)),
        ([Node(4)], [], (1, 1, 2)),
    ],
)
def test_a_plan_grows_with_its_cluster_and_keeps_its_layout(before, after, expected):
    first = plan(before)
    grown = grown_plan(first, DEFAULTS, after)
    assert counts(grown) == expected
    assert (grown.engine.gpus, grown.max_staleness) == (first.engine.gpus, first.max_staleness)


def test_the_autoscalers_own_nodes_call_for_no_more_actors(monkeypatch):
    monkeypatch.setenv("VERIGRAD_AUTOSCALER_GPUS", "4")
    assert grown_plan(plan([HEAD]), DEFAULTS, [HEAD, *[Node(32, 1)] * 4]) == plan([HEAD])


def test_without_training_all_gpus_serve():
    assert counts(plan([Node(16, 4)], trains=False))[:2] == (4, 0)


def test_only_full_weights_for_vllm_on_separate_gpus_go_over_nccl(monkeypatch):
    pytest.importorskip("vllm")
    assert "weight sync: NCCL" in plan([Node(16, 2)], "model.lora=null").describe()
    assert not plan([Node(16, 2)]).broadcasts
    assert not plan([Node(16)], "model.lora=null").broadcasts
    assert not plan([Node(16, 2)], "model.lora=null", "rollout.engine=transformers").broadcasts
    monkeypatch.setenv("VERIGRAD_NCCL_SYNC", "0")
    assert not plan([Node(16, 2)], "model.lora=null").broadcasts


@pytest.mark.parametrize(
    ("nodes", "overrides", "reason"),
    [
        ([Node(8)], ["placement.device=gpu"], "needs a GPU, and the cluster has none"),
        ([Node(8, 2)], ["placement.learners=2"], "needs 3 GPUs"),
        ([Node(8, 1)], ["train.max_staleness=1"], "needs separate GPUs"),
        ([Node(8, 1)] * 4, ["placement.tensor_parallel=2"], "needs a node with 2 GPUs"),
        ([Node(8, 3), *[Node(8, 1)] * 3], ["placement.tensor_parallel=2", "placement.engines=2"], "only 1 of the 2"),
        ([Node(8)], ["placement.resources.learner={big: 1}"], "1 big, which no node has"),
        ([HEAD], [], "No node offers a CPU"),
    ],
)
def test_a_run_that_can_never_fit_has_a_shortfall_with_the_reason(nodes, overrides, reason):
    assert reason in " ".join(plan(nodes, *overrides).shortfalls)


@given(st.lists(st.integers(1, 8), min_size=1, max_size=5), st.sampled_from([1, 2, 4]))
def test_a_plan_without_shortfalls_can_be_laid_on_the_nodes(gpus, width):
    placement = DEFAULTS.placement.model_copy(update={"tensor_parallel": width})
    fitted = plan_placement(DEFAULTS.model_copy(update={"placement": placement}), [Node(8, count) for count in gpus])
    if not fitted.shortfalls:
        for role in [fitted.engine] * fitted.engine.count + [fitted.learner] * fitted.learner.count:
            gpus[gpus.index(max(gpus))] -= role.gpus
        assert min(gpus) >= 0
    else:
        assert width > max(gpus) or width + fitted.learner.count > sum(gpus)


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt_oss"])
def test_the_estimate_of_a_models_size_is_a_close_lower_bound(architecture):
    model = tiny_model(architecture)
    assert 0.97 < parameter_count(model.config.to_dict()) / model.num_parameters() <= 1


def test_full_training_needs_room_for_the_optimiser():
    seven_billion = {"hidden_size": 4096, "num_attention_heads": 32, "intermediate_size": 11008}
    seven_billion |= {"num_hidden_layers": 32, "vocab_size": 32000}
    models = (DEFAULTS.model, DEFAULTS.model.model_copy(update={"lora": None}))
    assert [least_memory_bytes(seven_billion, model, plan([Node(8)])) // GIB for model in models] == [25, 125]
