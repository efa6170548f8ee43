"""The comparison of graphs, against a decision that tries every mapping and lists every trace."""

import random
from itertools import permutations

import pytest

from verigrad.languages.tla.meaning import comparison
from verigrad.languages.tla.meaning.behaviour import Behaviour, Variable
from verigrad.languages.tla.meaning.terms import BOOLEANS, Function, atoms, from_json, renamed, to_json

A, B, C = LABELS = ('"a"', '"b"', "c")
DOMAINS = [
    [0, 1, 2],
    [A, B],
    [A, B, C],
    [B, 0],
    list(BOOLEANS),
    [frozenset(), frozenset({A}), frozenset({B}), frozenset({A, C})],
    [Function(frozenset({(A, x), (B, y)})) for x in (0, C) for y in (0, C)],
]


def behaviour(names, initial, steps):
    """Of the states that can be reached. `steps` is a set of pairs of states, and a state a tuple of values."""
    states = sorted(initial, key=repr)
    for state in states:
        states += sorted({after for before, after in steps if before == state} - set(states), key=repr)
    variables = [Variable(name, list(dict.fromkeys(s[n] for s in states))) for n, name in enumerate(names)]
    cells = [[variable.numbers[value] for variable, value in zip(variables, s, strict=True)] for s in states]
    following = [sorted({states.index(b) for a, b in steps if a == s and b != s}) for s in states]
    return Behaviour(variables, cells, sorted(map(states.index, initial)), following)


def random_graph(chance, domains):
    states = [tuple(map(chance.choice, domains)) for _ in range(chance.randint(2, 5))]
    steps = {(before, chance.choice(states)) for before in states for _ in range(chance.randint(1, 2))}
    return set(states[: chance.choice((1, 1, 2))]), steps


def disguised(chance, initial, steps):
    """Under other names and in another order, often with a variable that remembers, and sometimes with a fault."""
    names = dict(zip(LABELS, chance.sample([*LABELS, '"d"', "e"], 3), strict=True))
    if chance.random() < 0.3:
        names |= dict(zip((A, B), chance.sample(BOOLEANS, 2), strict=True))
    if chance.random() < 0.15:
        names |= dict(zip(BOOLEANS, chance.sample([*BOOLEANS, '"y"', '"n"'], 2), strict=True))
    order = chance.sample(range(len(min(initial, key=repr))), len(min(initial, key=repr)))
    memories = range(chance.choice((0, 2, 2)))

    def shown(state, *memory):
        return (*memory, *(renamed(state[column], names) for column in order))

    steps = sorted(steps, key=repr)
    if memories:
        initial = {shown(state, 0) for state in initial}
        steps = [(shown(a, m), shown(b, chance.choice(memories))) for a, b in steps for m in memories]
        steps += [(a, (1 - a[0], *a[1:])) for a, _ in steps if chance.random() < 0.1]
    else:
        initial, steps = set(map(shown, initial)), [(shown(a), shown(b)) for a, b in steps]
    if (fault := chance.random()) < 0.65:
        steps.pop(chance.randrange(len(steps)))
    elif fault < 0.85:
        steps.append((chance.choice(steps)[0], chance.choice(steps)[1]))
    return initial, set(steps)


def traces(graph, names, renamings, length):
    """Every sequence of up to `length` states that shows through the named variables, without stuttering."""
    columns = [list(graph.variables).index(name) for name in names]
    shown = [
        tuple(
            renamed(graph.variables[n].values[state[c]], r) for n, c, r in zip(names, columns, renamings, strict=True)
        )
        for state in graph.states
    ]
    found = {((shown[state],), state) for state in graph.initial}
    waiting = list(found)
    for trace, state in waiting:
        for after in graph.steps[state]:
            longer = trace if shown[after] == trace[-1] else (*trace, shown[after])
            if len(longer) <= length and (longer, after) not in found:
                found.add((longer, after))
                waiting.append((longer, after))
    return {trace for trace, _ in found}


def every_renaming(own, other):
    """For each variable a one-to-one renaming of atoms. Booleans that both have stay, and labels agree across all."""
    if not own:
        yield []
        return
    mine, theirs = sorted(own[0].atoms), sorted(other[0].atoms)
    for image in permutations(theirs) if len(mine) == len(theirs) else ():
        names = dict(zip(mine, image, strict=True))
        shared = {*BOOLEANS} & {*mine} & {*theirs}
        if all(names[b] == b for b in shared) and all(names[b] not in BOOLEANS for b in {*BOOLEANS} & {*mine} - shared):
            for rest in every_renaming(own[1:], other[1:]):
                pairs = {pair for each in (names, *rest) for pair in each.items() if not {*pair} & {*BOOLEANS}}
                if len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs}):
                    yield [names, *rest]


def is_equivalent(reference, answer):
    own = list(reference.variables.values())
    return any(
        all(
            traces(reference, [v.name for v in own], renamings, length)
            == traces(answer, [v.name for v in other], [{}] * len(own), length)
            for length in (2, 11)
        )
        for other in permutations(answer.variables.values(), len(own))
        for renamings in every_renaming(own, other)
    )


def random_pair(seed):
    chance = random.Random(seed)
    domains = chance.choices(DOMAINS, k=chance.randint(1, 3))
    initial, steps = random_graph(chance, domains)
    other = disguised(chance, initial, steps) if chance.random() < 0.9 else random_graph(chance, domains)
    names = chance.sample("wxyz", len(min(other[0], key=repr)))
    return behaviour("xyz"[: len(domains)], initial, steps), behaviour(names, *other)


def test_it_decides_as_brute_force_does():
    pairs = [random_pair(seed) for seed in range(1000)]
    expected = [is_equivalent(*pair) for pair in pairs]
    assert [seed for seed, pair in enumerate(pairs) if comparison.compare(*pair).faithful is not expected[seed]] == []
    assert 250 < sum(expected) < 750


def test_its_trace_is_the_shortest_that_only_one_side_has():
    told = 0
    for seed in range(500):
        reference, answer = random_pair(seed)
        found = comparison.compare(reference, answer)
        assert (found.difference is None) == found.faithful, seed
        if difference := found.difference:
            mapping, length = found.mapping, len(difference.trace)
            renamings = [mapping.names(name, reference.variables[name].atoms) for name in mapping.variables]
            own = traces(reference, [*mapping.variables], renamings, length)
            other = traces(answer, [*mapping.variables.values()], [{}] * len(renamings), length)
            trace = tuple(tuple(state[name] for name in mapping.variables.values()) for state in difference.trace)
            assert trace in (other - own if difference.in_answer else own - other), seed
            assert min(map(len, own ^ other)) == length, seed
            told += 1
    assert told > 100


def ring(labels):
    return behaviour("x", {(labels[0],)}, {((a,), (b,)) for a, b in zip(labels, [*labels[1:], labels[0]], strict=True)})


def test_many_labels_are_told_apart_without_trying_every_order():
    own, other = [f'"{n}"' for n in range(60)], random.Random(0).sample([f"m{n}" for n in range(60)], 60)
    assert comparison.compare(ring(own), ring(other)).mapping.labels == dict(zip(own, other, strict=True))


def test_labels_that_refinement_cannot_tell_apart_are_still_told_right():
    def rings(*sizes):
        labels = [[f"r{number}n{place}" for place in range(size)] for number, size in enumerate(sizes)]
        steps = {((each[place - 1],), (label,)) for each in labels for place, label in enumerate(each)}
        return behaviour("x", {state for state, _ in steps}, steps)

    assert comparison.compare(rings(3, 6, 3), rings(6, 3, 3)).faithful
    assert comparison.compare(rings(3, 6, 3), rings(6, 6)).faithful is False


def test_a_search_past_its_limit_is_undecided(monkeypatch):
    monkeypatch.setattr(comparison, "MAX_UNITS", 20)
    assert comparison.compare(ring([A, B, C]), ring(["d", "e", "f"])).faithful is None


@pytest.mark.parametrize("term", [value for domain in DOMAINS for value in domain], ids=lambda _: "")
def test_terms_survive_json_and_renaming_there_and_back(term):
    there = {atom: f"other_{number}" for number, atom in enumerate(set(atoms(term)))}
    assert renamed(renamed(from_json(to_json(term)), there), {new: old for old, new in there.items()}) == term
