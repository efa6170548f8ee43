"""TLA+ values in a form that can be hashed, renamed and shown without TLC.

A number is an int. Any other atom is its own text: `TRUE`, `"idle"`, or `p1` for a model value. Strings and model
values are *labels*. Records and sequences are functions, as they are in TLA+.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

BOOLEANS = ("FALSE", "TRUE")


class Function(NamedTuple):
    pairs: frozenset[tuple[Any, Any]]


Term: TypeAlias = int | str | frozenset[Any] | Function


def from_json(value: Any) -> Term:
    """From an atom, `["set", *elements]` or `["function", *[key, value]]`."""
    if not isinstance(value, list):
        return value
    if value[0] == "set":
        return frozenset(map(from_json, value[1:]))
    return Function(frozenset((from_json(key), from_json(item)) for key, item in value[1:]))


def to_json(term: Term) -> Any:
    if isinstance(term, Function):
        return ["function", *([to_json(key), to_json(item)] for key, item in entries(term))]
    return ["set", *map(to_json, sorted(term, key=order))] if isinstance(term, frozenset) else term


def entries(function: Function) -> list[tuple[Term, Term]]:
    return sorted(function.pairs, key=lambda pair: order(pair[0]))


def order(term: Term) -> tuple[int, str]:
    return (term, "") if isinstance(term, int) else (0, show(term))


def is_sequence(keys: list[Term]) -> bool:
    return keys == list(range(1, len(keys) + 1))


def show(term: Term) -> str:
    """As TLA+ writes it."""
    if isinstance(term, frozenset):
        return f"{{{', '.join(map(show, sorted(term, key=order)))}}}"
    if not isinstance(term, Function):
        return str(term)
    pairs = entries(term)
    if is_sequence([key for key, _ in pairs]):
        return f"<<{', '.join(show(item) for _, item in pairs)}>>"
    if all(isinstance(key, str) and re.fullmatch(r'"\w+"', key) for key, _ in pairs):
        return f"[{', '.join(f'{show(key)[1:-1]} |-> {show(item)}' for key, item in pairs)}]"
    return f"({' @@ '.join(f'{show(key)} :> {show(item)}' for key, item in pairs)})"


def renamed(term: Term, names: Mapping[str, str]) -> Term:
    if isinstance(term, Function):
        return Function(frozenset((renamed(key, names), renamed(item, names)) for key, item in term.pairs))
    if isinstance(term, frozenset):
        return frozenset(renamed(element, names) for element in term)
    return names.get(term, term) if isinstance(term, str) else term


def shape(term: Term, colours: Mapping[str, int]) -> int:
    """A hash that knows each label only by its colour, so that a renaming which keeps colours does not change it.

    Only numbers are hashed, since the hash of a string differs from one process to the next.
    """
    if isinstance(term, Function):
        return hash((1, sum(hash((shape(key, colours), shape(item, colours))) for key, item in term.pairs)))
    if isinstance(term, frozenset):
        return hash((2, sum(shape(element, colours) for element in term)))
    if isinstance(term, int):
        return hash((3, term, term < 0))  # -1 and -2 have one hash.
    return hash((4, term == "TRUE")) if term in BOOLEANS else hash((5, colours.get(term, 0)))


def places(term: Term, colours: Mapping[str, int], place: int = 0) -> Iterator[tuple[str, int]]:
    """Each label and Boolean in a term, with a hash of the way that leads to it."""
    if isinstance(term, Function):
        for key, item in term.pairs:
            yield from places(key, colours, hash((place, 1, shape(item, colours))))
            yield from places(item, colours, hash((place, 2, shape(key, colours))))
    elif isinstance(term, frozenset):
        for element in term:
            yield from places(element, colours, hash((place, 3, shape(element, colours))))
    elif isinstance(term, str):
        yield term, place


def atoms(term: Term) -> Iterator[str]:
    """Its labels and Booleans."""
    if isinstance(term, str):
        yield term
    elif not isinstance(term, int):
        for part in term:  # A function holds a set of pairs, and a pair is walked as any tuple is.
            yield from atoms(part)
