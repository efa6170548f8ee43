"""Which settings a resumed run keeps, so that the command that started it still means the same after an upgrade."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from cluster.placement import autoscaler_gpus
from jobs.recipe import Recipe, resolved, validated
from verigrad.errors import UserError
from verigrad.nested import covers, flatten
from verigrad.settings import Settings, is_fixed
from verigrad.storage.layout import read_run_file
from verigrad.storage.reader import PATIENCE_S
from verigrad.storage.store import open_store

log = logging.getLogger(__name__)

_NEVER_KEPT = re.compile(r"run\.dir|language\.(name|options\.(interpreter|jar))$")
"""Where the run is now, and what names code to execute: a run may be someone else's."""


def run_location(given: str) -> str:
    """Ray deletes a job's working folder, so a relative path must not land in it."""
    if "://" in given:
        return given
    in_ray_job_folder = "working_dir_files" in Path.cwd().parts
    return str(
        (platformdirs.user_data_path("verigrad") if in_ray_job_folder else Path.cwd()) / Path(given).expanduser()
    )


def settings_to_train(recipe: Recipe, offline: bool = False) -> Settings:
    """The recipe's settings. Where its run exists, those that the user does not give have the run's values."""
    fresh: Settings = validated(Settings, recipe.values())
    location = run_location(fresh.run.dir)
    stored = None if offline and "://" in location else read_run_file(open_store(location, PATIENCE_S))
    if stored is None:
        if autoscaler_gpus() and not (offline or "run.dir" in recipe.given):
            raise UserError(
                "This is a cloud cluster, where a folder is lost with the head. Add run.dir=s3://BUCKET/PREFIX, "
                "or name a folder on a disk that outlives it."
            )
        return recipe.settings()
    now, origin = resolved(fresh), stored["origin"]
    given = recipe.given if _is_same_recipe(recipe, now, stored) else {*recipe.given, *flatten(recipe.shipped_values)}
    kept: dict[str, Any] = {}
    for path, before, default in _differences(stored["settings"], now):
        key = ".".join(path)
        is_dropped_override = covers(origin["given"], key) and not is_fixed(key)
        if not (covers(given, key) or is_dropped_override or _NEVER_KEPT.match(key)):
            log.info("The run keeps its %s of %s. A new run would have %s.", key, *map(json.dumps, (before, default)))
            place = kept
            for part in path[:-1]:
                place = place.setdefault(part, {})
            place[path[-1]] = before
    return recipe.settings(kept)


def _is_same_recipe(recipe: Recipe, now: dict[str, Any], stored: dict[str, Any]) -> bool:
    """A shipped recipe may change between releases. To name another one is to give its values."""
    if (name := stored["origin"]["recipe"]) is not None:
        return bool(name == recipe.shipped)
    return all(stored["settings"].get(part, {}).get("name") == now[part]["name"] for part in ("model", "language"))


def _differences(before: Any, now: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Among the settings that both have. Two task sources with different names differ as wholes."""
    if isinstance(before, dict) and isinstance(now, dict) and before.get("source") == now.get("source"):
        for key in now:
            if key in before:
                yield from _differences(before[key], now[key], (*path, key))
    elif before != now:
        yield path, before, now
