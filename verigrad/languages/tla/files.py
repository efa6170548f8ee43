"""Reads a user's own `.tla` and `.cfg` files, for `verify` and for training alike."""

from pathlib import Path
from typing import Any

from verigrad.errors import UserError
from verigrad.languages.tla.extract import extract, imports, without_comments
from verigrad.languages.tla.options import MAX_CHARACTERS


def with_its_files(path: Path, config_path: str | Path | None) -> tuple[str, dict[str, Any]]:
    """A module, with the siblings that it imports and, by default, its .cfg."""
    text = read_source(path)
    modules, waiting = {}, sorted(imports(text))
    for name in waiting:
        if name not in modules and (sibling := _beside(path, f"{name[:200]}.tla")):
            modules[name] = read_source(sibling)
            waiting += sorted(imports(modules[name]))
    config = config_path or _beside(path, f"{path.stem}.cfg", any_case=True)
    return text, {"config": read_config(Path(config)) if config else None, "modules": modules}


def _beside(path: Path, name: str, any_case: bool = False) -> Path | None:
    """A module's name is exact, but Windows may have saved its ending, or a configuration's name, in other letters."""
    if (exact := path.with_name(name)).is_file():
        return exact
    alike = sorted(other for other in path.parent.glob("*") if other.name.lower() == name.lower())
    return next((other for other in alike if other.is_file() and (any_case or other.stem == exact.stem)), None)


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
