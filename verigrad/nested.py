"""Nested mappings, such as settings, and their dotted keys."""

from collections.abc import Container
from itertools import accumulate
from typing import Any


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn {"a": {"b": 1}} into {"a.b": 1}."""
    flat = {}
    for key, value in values.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat


def nested(key: str, value: Any) -> dict[str, Any]:
    """Turn "a.b" and 1 into {"a": {"b": 1}}."""
    first, dot, rest = key.partition(".")
    return {first: nested(rest, value) if dot else value}


def covers(keys: Container[str], key: str) -> bool:
    """Whether the dotted key, or one above it, is among the keys."""
    return any(each in keys for each in accumulate(key.split("."), "{}.{}".format))


def overlaid(under: Any, over: Any) -> Any:
    """Mappings merge key by key. Any other value, and a task source that names its `source`, replaces."""
    if isinstance(under, str) and isinstance(over, dict):
        under = {"source": under}  # the long form of a task source
    if not (isinstance(under, dict) and isinstance(over, dict)) or "source" in over:
        return over
    return under | {key: overlaid(under.get(key), value) for key, value in over.items()}
