"""Finds a language by its name in a recipe."""

import pkgutil
import sys
import traceback
from pathlib import Path
from typing import Any

from verigrad.errors import UserError
from verigrad.languages.base import Language

BUILT_IN = {
    "tla": "verigrad.languages.tla:Tla",
    "prolog": "verigrad.languages.prolog:Prolog",
    "lisp": "verigrad.languages.lisp:Lisp",
}


def language_class(name: str) -> type[Language]:
    """A built-in language, or a user's own named as `module:Class`, which may be in the working folder."""
    target = BUILT_IN.get(name.lower(), name)
    if ":" not in target:
        raise UserError(f"Unknown language {name!r}. Use {', '.join(BUILT_IN)}, or module:Class for your own.")
    if target == name and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(target)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise UserError(f"Cannot load the language {name!r}: {type(error).__name__}: {error}{place}") from error
    if not (isinstance(found, type) and issubclass(found, Language)):
        raise UserError(f"{name} is not a subclass of verigrad.languages.base.Language.")
    _require_none_lacking(name, sorted(found.__abstractmethods__))
    return found


def load_language(name: str, /, **options: Any) -> Language:
    language = language_class(name)(**options)
    _require_none_lacking(name, [member for member in ("name", "statuses") if not getattr(language, member, None)])
    return language


def _require_none_lacking(name: str, members: list[str]) -> None:
    if members:
        raise UserError(f"{name} lacks `{'` and `'.join(members)}`, which every language needs.")
