from itertools import combinations

import torch
from hypothesis import given
from hypothesis import strategies as st

from learners.attention import TreeLayout
from learners.batches import Example, split_batch
from learners.packing import pack

CPU = torch.device("cpu")
tokens = st.lists(st.integers(0, 2), min_size=1, max_size=8)
examples = st.lists(st.builds(Example, tokens, tokens), min_size=1, max_size=12)


@given(examples)
def test_each_prediction_sees_exactly_its_own_prefix(batch):
    packed = pack(batch, CPU)
    seen = []
    for prediction in packed.predictions_T:
        node = packed.nodes_E[prediction]
        ancestors = [j for j in range(node + 1) if packed.subtree_ends_N[j] > node]
        assert packed.positions_N[ancestors].tolist() == list(range(len(ancestors)))
        seen.append((packed.token_ids_N[ancestors].tolist(), packed.targets_E[prediction].item()))
    assert seen == [
        (example.prompt_ids + example.completion_ids[:index], target)
        for example in batch
        for index, target in enumerate(example.completion_ids)
    ]


@given(examples)
def test_each_distinct_prefix_is_computed_once(batch):
    prefixes = {tuple(example.input_ids[: end + 1]) for example in batch for end in range(len(example.input_ids))}
    assert len(pack(batch, CPU).token_ids_N) == len(prefixes)


@given(examples, st.integers(1, 40), st.integers(1, 4), st.sampled_from([1, 2]))
def test_a_split_keeps_units_whole_and_stays_within_the_budget(batch, budget, ranks, unit_size):
    units = [batch[start : start + unit_size] for start in range(0, len(batch) - unit_size + 1, unit_size)]
    shares = split_batch(units, budget, ranks)
    assert len(shares) == ranks
    assert len({len(share) for share in shares}) == 1
    micro_batches = [micro for share in shares for micro in share if micro]
    found = [micro[start : start + unit_size] for micro in micro_batches for start in range(0, len(micro), unit_size)]
    assert sorted([list(map(id, unit)) for unit in found]) == sorted([list(map(id, unit)) for unit in units])
    for micro in micro_batches:
        assert len(pack(micro, CPU).token_ids_N) <= max(budget, len(pack(micro[:unit_size], CPU).token_ids_N))


def test_ranks_get_equal_token_counts():
    units = [[Example([group] * 20, [100 + copy] * 30)] for group in range(4) for copy in range(4)]
    sizes = [len(pack(share[0], CPU).token_ids_N) for share in split_batch(units, 4096, 2)]
    assert sizes[0] == sizes[1]


def test_attention_cost_grows_with_a_groups_tokens_and_not_their_square():
    def scores(completions):
        packed = pack([Example([0] * 200, [copy] * 96) for copy in range(completions)], CPU)
        return sum(mask.numel() for mask in TreeLayout(packed).blocks(None, torch.float32).masks)

    assert scores(64) < 8.5 * scores(8)


def test_all_pairs_of_a_group_go_in_one_pass_if_its_samples_fit():
    samples = [Example([0] * 20, [100 + copy] * 30) for copy in range(8)]
    assert len(split_batch(list(combinations(samples, 2)), 20 + 8 * 30, 1)[0]) == 1
