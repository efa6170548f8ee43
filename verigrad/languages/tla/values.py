"""TLC's values as plain JSON, which is the same whatever module or run made them.

Numbers, Booleans and strings are themselves. The rest are `["model", name]`, `["set", *elements]` and
`["function", *[key, value]]`, sorted. Records and sequences are functions, as they are in TLA+.
"""

import json
import re
from typing import Any

from verigrad.languages.tla.java import java


def plain(value: Any) -> Any:
    if isinstance(value, _class("BoolValue")):
        return bool(value.val)
    if isinstance(value, _class("IntValue")):
        return int(value.val)
    if isinstance(value, _class("StringValue")):
        return str(value.val)
    if isinstance(value, _class("ModelValue")):
        return ["model", str(value.val)]
    if (function := value.toFcnRcd()) is not None:
        pairs = zip(function.getDomainAsValues(), function.values, strict=True)
        return ["function", *sorted(([plain(key), plain(item)] for key, item in pairs), key=lambda p: _order(p[0]))]
    elements = value.toSetEnum().normalize().elems
    return ["set", *sorted((plain(elements.elementAt(i)) for i in range(elements.size())), key=_order)]


def rebuild(value: Any) -> Any:
    match value:
        case bool():
            return _class("BoolValue").ValTrue if value else _class("BoolValue").ValFalse
        case int():
            return _class("IntValue").gen(value)
        case str():
            return _class("StringValue")(value)
        case ["model", name]:
            return _class("ModelValue").make(name)
        case ["set", *elements]:
            return _class("SetEnumValue")(_array(elements), False).normalize()
    keys, items = ([pair[side] for pair in value[1:]] for side in (0, 1))
    if _is_sequence(keys):
        return _class("TupleValue")(_array(items))
    function = _class("FcnRcdValue")(_array(keys), _array(items), False).normalize()
    return function.toRcd() if all(isinstance(key, str) for key in keys) else function


def show(value: Any) -> str:
    """As TLA+ writes it."""
    match value:
        case bool():
            return str(value).upper()
        case int() | str():
            return json.dumps(value)
        case ["model", name]:
            return str(name)
        case ["set", *elements]:
            return f"{{{', '.join(map(show, elements))}}}"
    pairs = value[1:]
    if _is_sequence([key for key, _ in pairs]):
        return f"<<{', '.join(show(item) for _, item in pairs)}>>"
    if all(isinstance(key, str) and re.fullmatch(r"\w+", key) for key, _ in pairs):
        return f"[{', '.join(f'{key} |-> {show(item)}' for key, item in pairs)}]"
    return f"({' @@ '.join(f'{show(key)} :> {show(item)}' for key, item in pairs)})"


def _is_sequence(keys: list[Any]) -> bool:
    return all(type(key) is int and key == place for place, key in enumerate(keys, 1))


def _order(value: Any) -> tuple[int, str]:
    return (value, "") if type(value) is int else (0, show(value))


def _array(values: list[Any]) -> Any:
    return _class("Value")[:]([rebuild(value) for value in values])


def _class(name: str) -> Any:
    return java(f"tlc2.value.impl.{name}")
