"""The shortest trace that one behaviour has and the other lacks, up to stuttering."""

from collections import defaultdict
from dataclasses import dataclass

from verigrad.languages.tla.meaning.behaviour import Behaviour, Budget
from verigrad.languages.tla.meaning.mapping import Alignment, Mapping
from verigrad.languages.tla.meaning.terms import Term

Possible = frozenset[int] | None
"""The states that a behaviour may be in after a trace. None before the first state."""


@dataclass(frozen=True)
class Difference:
    trace: list[dict[str, Term]]
    """In the answer's names. Both behaviours allow all but its last state."""
    in_answer: bool
    """Whether the answer is the one that allows the last."""


def shortest_difference(reference: Behaviour, answer: Behaviour, mapping: Mapping, budget: Budget) -> Difference | None:
    """Follows both at once, breadth first. Equal graphs can differ here, since hidden variables remember the past."""
    aligned = Alignment(reference, answer, mapping, budget)
    own, other = aligned.through(list(mapping.variables))
    reached: list[tuple[Possible, Possible, int, int]] = [(None, None, 0, 0)]
    seen = set()

    def difference(position: int, last: int, *, in_answer: bool) -> Difference:
        states = [last]
        while position:
            _, _, position, state = reached[position]
            states.append(state)
        columns = aligned.values.items()
        trace = [{name: values[n] for (name, values), n in zip(columns, own.states[s], strict=True)} for s in states]
        return Difference(trace[::-1], in_answer)

    for position, (mine, theirs, _, _) in enumerate(reached):
        allowed, _ = _following(reference, own.of_state, mine, budget)
        taken, are_all = _following(answer, other.of_state, theirs, budget)
        if extra := taken.keys() - allowed.keys():
            return difference(position, min(extra), in_answer=True)
        if are_all and (lacked := allowed.keys() - taken.keys()):
            return difference(position, min(lacked), in_answer=False)
        for state in sorted(taken) if are_all else ():
            if (pair := (frozenset(allowed[state]), frozenset(taken[state]))) not in seen:
                seen.add(pair)
                reached.append((*pair, position, state))
    return None


def _following(
    behaviour: Behaviour, shown: list[int], possible: Possible, budget: Budget
) -> tuple[dict[int, set[int]], bool]:
    """The states after any hidden steps and one that shows, by what they show; and whether no search cut them short."""
    following: dict[int, set[int]] = defaultdict(set)
    if possible is None:
        for state in behaviour.initial:
            following[shown[state]].add(state)
        return following, bool(behaviour.steps) or behaviour.is_whole
    waiting, met, are_all = list(possible), set(possible), True
    for state in waiting:
        if state >= len(behaviour.steps):
            are_all = False
            continue
        budget.spend(5 + len(behaviour.steps[state]))
        for target in behaviour.steps[state]:
            if shown[target] != shown[state]:
                following[shown[target]].add(target)
            elif target not in met:
                met.add(target)
                waiting.append(target)
    return following, are_all
