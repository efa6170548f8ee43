"""Reads one cell of a row, which may lie inside another, or hold JSON as text."""

import json
import re
from contextlib import suppress
from typing import Any

from verigrad.data.rows import column_name
from verigrad.errors import UserError

MISSING: Any = object()


def cell(values: dict[str, Any], name: str) -> Any:
    """The column of that name, else what a path such as `reward_model.ground_truth` or `answers.0` leads to."""
    if name in values or "." not in name:
        return values.get(name, MISSING)
    first, *steps = name.split(".")
    value = values.get(first, MISSING)
    for step in steps:
        if isinstance(value := unpacked(value), list):
            value = {str(index): item for index, item in enumerate(value)}
        if not isinstance(value, dict):
            return MISSING
        value = next((item for key, item in value.items() if column_name(str(key)) == step), MISSING)
    return value


def unpacked(value: Any) -> Any:
    """The list or mapping that a spreadsheet holds as JSON. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is MISSING or value is None or value != value or value in ({}, [])


def text_of(part: str, value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, list | dict | bytes):
        raise UserError(f"the {part} is not text. Map `columns.{part}` to a column of text")
    text = str(value).replace("\r\n", "\n").strip()
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise UserError(f"the {part} holds half of a Unicode surrogate pair. Remove it")
    return text


def structure_of(name: str, value: Any) -> Any:
    """A list or a mapping. Parquet gives every row the keys of all rows, so those without a value are dropped."""
    if name == "variables" and isinstance(value, str) and not re.search(r"[^\w\s,;'\"\[\]]", value):
        return re.findall(r"\w+", value)
    if isinstance(value := unpacked(value), str):
        raise UserError(f"the {name} column does not hold a JSON list or object")
    return list(map(_filled, value)) if isinstance(value, list) else _filled(value)


def _filled(value: Any) -> Any:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value
