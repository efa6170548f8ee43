"""States that a behaviour does not reach, on which to try an answer's invariants."""

import random
from collections.abc import Iterator

from verigrad.languages.tla.meaning.behaviour import Behaviour
from verigrad.languages.tla.meaning.terms import Function, Term, entries, order


def recombined(behaviour: Behaviour, tries: int) -> Iterator[dict[str, Term]]:
    """Each is a reachable state in which one or two variables take their value, or a part of it, from another."""
    chance, variables = random.Random(0), list(behaviour.variables.values())
    reachable = [tuple(v.values[n] for v, n in zip(variables, state, strict=True)) for state in behaviour.states]
    seen = set(reachable)
    for _ in range(min(tries, 30 * len(reachable) * len(variables))):
        state = list(chance.choice(reachable))
        for column in chance.choices(range(len(variables)), k=chance.choice((1, 1, 2))):
            state[column] = _mixed(state[column], chance.choice(variables[column].values), chance)
        if tuple(state) not in seen:
            seen.add(tuple(state))
            yield dict(zip(behaviour.variables, state, strict=True))


def keeps_domains(value: Term, reachable: list[Term]) -> bool:
    """Whether a function has the domain that it always has. Invariants that go entry by entry need not say so."""
    functions = [dict(each.pairs) for each in reachable if isinstance(each, Function)]
    if len(functions) < len(reachable) or any(each.keys() != functions[0].keys() for each in functions):
        return True
    own = dict(value.pairs) if isinstance(value, Function) else None
    if own is None or own.keys() != functions[0].keys():
        return False
    return all(keeps_domains(item, [each[key] for each in functions]) for key, item in own.items())


def _mixed(value: Term, donor: Term, chance: random.Random) -> Term:
    if isinstance(value, Function) and isinstance(donor, Function) and chance.random() < 0.8:
        own = dict(value.pairs)
        if differing := [(key, item) for key, item in entries(donor) if own.get(key, item) != item]:
            key, item = chance.choice(differing)
            return Function(frozenset((own | {key: _mixed(own[key], item, chance)}).items()))
    if isinstance(value, frozenset) and isinstance(donor, frozenset) and value != donor and chance.random() < 0.8:
        return value ^ {chance.choice(sorted(value ^ donor, key=order))}
    return donor
