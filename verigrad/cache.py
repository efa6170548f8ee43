"""The folder in which Verigrad keeps what it can fetch or work out again."""

from pathlib import Path

import platformdirs

CACHE_FIX = "Make room, or set XDG_CACHE_HOME to a folder that you may write in."


def cache_path(*parts: str) -> Path:
    return platformdirs.user_cache_path("verigrad").joinpath(*parts)
