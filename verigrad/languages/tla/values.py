"""Carries values between TLC and the terms of meaning/terms.py, which are the same whatever run made them."""

import json
from collections.abc import Iterable
from typing import Any

from verigrad.languages.tla.java import java
from verigrad.languages.tla.meaning.terms import BOOLEANS, Function, Term, entries, is_sequence


def read(value: Any) -> Term:
    if isinstance(value, _class("IntValue")):
        return int(value.val)
    if isinstance(value, _class("StringValue")):
        return json.dumps(str(value.val))
    if isinstance(value, _class("BoolValue")):
        return BOOLEANS[bool(value.val)]
    if isinstance(value, _class("ModelValue")):
        return str(value.val)
    if (function := value.toFcnRcd()) is not None:
        keys, items = map(read, function.getDomainAsValues()), map(read, function.values)
        return Function(frozenset(zip(keys, items, strict=True)))
    elements = value.toSetEnum().normalize().elems
    return frozenset(read(elements.elementAt(i)) for i in range(elements.size()))


def rebuild(term: Term) -> Any:
    if isinstance(term, int):
        return _class("IntValue").gen(term)
    if term in BOOLEANS:
        return _class("BoolValue").ValTrue if term == "TRUE" else _class("BoolValue").ValFalse
    if isinstance(term, str):
        return _class("StringValue")(json.loads(term)) if term.startswith('"') else _class("ModelValue").make(term)
    if isinstance(term, frozenset):
        return _class("SetEnumValue")(_array(term), False).normalize()
    keys, items = ([pair[side] for pair in entries(term)] for side in (0, 1))
    if is_sequence(keys):
        return _class("TupleValue")(_array(items))
    function = _class("FcnRcdValue")(_array(keys), _array(items), False).normalize()
    return function.toRcd() if all(isinstance(key, str) and key.startswith('"') for key in keys) else function


def _array(terms: Iterable[Term]) -> Any:
    return _class("Value")[:]([rebuild(term) for term in terms])


def _class(name: str) -> Any:
    return java(f"tlc2.value.impl.{name}")
