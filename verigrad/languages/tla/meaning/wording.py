"""Tells a comparison in words, for a model that is to repair its answer, or for a person."""

from itertools import pairwise

from verigrad.languages.tla.explain import shorten
from verigrad.languages.tla.meaning.behaviour import Behaviour
from verigrad.languages.tla.meaning.comparison import Comparison
from verigrad.languages.tla.meaning.mapping import Mapping
from verigrad.languages.tla.meaning.terms import Term, show

UNDECIDED = (
    "Undecided: comparing the module with {other} would pass the limit of work. "
    "Use fewer variables of your own, and keep them small."
)
BRIEF_STATES = 5
BRIEF_WIDTH = 300
FIRST_STEPS = 5


def state_text(state: dict[str, Term]) -> str:
    return " /\\ ".join(f"{name} = {show(value)}" for name, value in sorted(state.items()))


def message(found: Comparison, reference: Behaviour, *, for_person: bool) -> str:
    """A person gets the whole trace and the mapping. A model's prompt has room for the two ends of the trace."""
    other = "the reference" if for_person else "the task"
    if found.faithful is None:
        return UNDECIDED.format(other=other)
    lines = [f"The module behaves as {other} does."] if found.faithful else []
    if found.mapping and (lacked := len(reference.variables) - len(found.mapping.variables)):
        lines.append(f"The module has {lacked} variable{'s' * (lacked > 1)} fewer than {other}.")
    if difference := found.difference:
        trace = _numbered(difference.trace)
        what = "this initial state" if len(trace) == 1 else "the last step of this trace"
        allows, lacks = ("The module", other) if difference.in_answer else (other.capitalize(), "the module")
        if not for_person:
            trace = [shorten(line, BRIEF_WIDTH) for line in trace]
            if len(trace) > BRIEF_STATES:
                trace[1:] = ["...", *(shorten(line, BRIEF_WIDTH) for line in _numbered(difference.trace, -2))]
        lines += [f"{allows} allows {what}, and {lacks} does not:", *trace]
    lines = lines or [f"The module reaches other states than {other} does."]
    if for_person and found.mapping:
        lines.append(f"{'Mapping' if found.faithful else 'Nearest mapping'}: {_mapping_text(found.mapping)}.")
    return "\n".join(lines)


def first_steps(behaviour: Behaviour) -> list[str]:
    """Enough for a person to see what a module is about."""
    state = behaviour.state
    lines = [f"State {number + 1}, initial: {state_text(state(number))}" for number in behaviour.initial[:2]]
    known = set(behaviour.initial[:2])
    for source, following in enumerate(behaviour.steps):
        for target in following[:2] if source in known else ():
            lines.append(f"State {source + 1} to {target + 1}: {_change(state(source), state(target))}")
            known.add(target)
    return [shorten(line, BRIEF_WIDTH) for line in lines[: FIRST_STEPS + 2]]


def _numbered(trace: list[dict[str, Term]], start: int = 0) -> list[str]:
    """The first state in full, and then what each step changes."""
    lines = [state_text(trace[start]), *(_change(*step) for step in pairwise(trace[start:]))]
    return [f"{number}. {line}" for number, line in enumerate(lines, start % len(trace) + 1)]


def _change(before: dict[str, Term], after: dict[str, Term]) -> str:
    return state_text({f"{name}'": value for name, value in after.items() if value != before[name]})


def _mapping_text(mapping: Mapping) -> str:
    shown = mapping.as_json()
    pairs = [f"{own} is {other}" for own, other in (*shown["variables"].items(), *shown["labels"].items())]
    pairs += [f"{own} in {name} is {other}" for name, each in shown["booleans"].items() for own, other in each.items()]
    return "the reference's " + ", ".join(pairs)
