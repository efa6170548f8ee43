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


def stretched(behaviour: Behaviour) -> Iterator[dict[str, Term]]:
    """Each is a reachable state in which one variable's least number is one less, or its greatest one more."""
    for column, variable in enumerate(behaviour.variables.values()):
        holders = {number: index for index, value in enumerate(variable.values) for number in _numbers(value)}
        for number, step in ((min(holders), -1), (max(holders), 1)) if holders else ():
            state = next(n for n, cells in enumerate(behaviour.states) if cells[column] == holders[number])
            yield behaviour.state(state) | {variable.name: _moved(variable.values[holders[number]], number, step)}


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


def _numbers(value: Term) -> Iterator[int]:
    """Those that it holds. A function's domain is left alone."""
    if isinstance(value, int):
        yield value
    elif not isinstance(value, str):
        for part in (item for _, item in value.pairs) if isinstance(value, Function) else value:
            yield from _numbers(part)


def _moved(value: Term, number: int, step: int) -> Term:
    if isinstance(value, Function):
        return Function(frozenset((key, _moved(item, number, step)) for key, item in value.pairs))
    if isinstance(value, frozenset):
        return frozenset(_moved(element, number, step) for element in value)
    return number + step if value == number else value
