"""Reads a user's own `.tla` and `.cfg` files, for `verify` and for training alike."""

from pathlib import Path

from verigrad.errors import UserError
from verigrad.languages.tla.extract import extract, without_comments
from verigrad.languages.tla.options import MAX_CHARACTERS


def read_source(path: Path) -> str:
    """Comments may be in any encoding, as they may for TLC. Elsewhere, two unknown letters would read as one."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(text) == MAX_CHARACTERS:
        raise UserError(f"{path} is longer than the limit of {MAX_CHARACTERS:,} characters.")
    if "\0" in text:
        raise UserError(f"{path} holds a null character, as UTF-16 text does. Save it as UTF-8.")
    if "\ufffd" in text and "\ufffd" in without_comments(module.text if (module := extract(text)) else text):
        raise UserError(f"{path} holds text that is not UTF-8, outside its comments. Save it as UTF-8.")
    return text


def read_config(path: Path) -> str:
    """A comment keeps an empty file, which checks only assumptions, from reading as no configuration."""
    return text if (text := read_source(path)).strip() else "\\*"
