"""The folder in which Verigrad keeps what it can fetch or work out again."""

import tempfile
from pathlib import Path

import platformdirs

from verigrad.errors import UserError

CACHE_FIX = "Make room, or set XDG_CACHE_HOME to a folder that you may write in."


def cache_path(*parts: str) -> Path:
    return platformdirs.user_cache_path("verigrad").joinpath(*parts)


def require_writable(folder: Path) -> None:
    """Makes a folder under the user's cache, for a step that would fail late or obscurely without it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror}. {CACHE_FIX}") from error
