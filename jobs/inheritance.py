"""Which settings a resumed run keeps, so that the command that started it still means the same after an upgrade."""

import inspect
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from cluster.placement import autoscaler_gpus
from jobs.recipe import Recipe, resolved, validated
from jobs.trust import untrusted_options
from verigrad.errors import UserError
from verigrad.languages import BUILT_IN, language_class
from verigrad.nested import covers, flatten, nested, overlaid
from verigrad.settings import Settings, is_fixed
from verigrad.storage.layout import read_run_file
from verigrad.storage.migrations import OPTIONS_1
from verigrad.storage.reader import PATIENCE_S
from verigrad.storage.store import open_store

log = logging.getLogger(__name__)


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
    location = run_location(validated(Settings, recipe.values()).run.dir)
    stored = None if offline and "://" in location else read_run_file(open_store(location, PATIENCE_S))
    if stored is None:
        if autoscaler_gpus() and not (offline or "run.dir" in recipe.given):
            raise UserError(
                "This is a cloud cluster, where a folder is lost with the head. Add run.dir=s3://BUCKET/PREFIX, "
                "or name a folder on a disk that outlives it."
            )
        return recipe.settings()
    return recipe.settings(_kept(recipe, stored, location))


def _kept(recipe: Recipe, stored: dict[str, Any], location: str) -> dict[str, Any]:
    def resolved_with(kept: dict[str, Any]) -> dict[str, Any]:
        return resolved(validated(Settings, recipe.values(kept)))

    fresh, language = resolved_with({}), stored["settings"].get("language", {})
    if language.get("name") != fresh["language"]["name"]:
        return {}  # which the takeover refuses
    if stored["origin"]["recipe"] is None:
        implied = _implied_by_format_1(language["name"], fresh["language"]["options"])
        language["options"] = overlaid(implied, language["options"])
    # Not kept: where the run was, and what may name code to execute, since the run may be someone else's.
    untrusted = untrusted_options(location, language["name"], language["options"])
    closed = {*recipe.given, "run.dir", *(f"language.options.{name}" for name in untrusted)}
    if not _is_same_recipe(recipe, fresh, stored):
        closed |= set(flatten(recipe.shipped_values))

    def is_open(key: str) -> bool:
        is_dropped_override = covers(stored["origin"]["given"], key) and not is_fixed(key)
        return not (covers(closed, key) or is_dropped_override)

    kept: dict[str, Any] = {}
    # More than one round, since a kept setting may change the defaults of others.
    while differing := [each for each in _differences(stored["settings"], resolved_with(kept)) if is_open(each[0])]:
        for key, before, default in differing:
            log.info("The run keeps its %s of %s, in place of %s.", key, json.dumps(before), json.dumps(default))
            kept = overlaid(kept, nested(key, before))
            closed.add(key)
    return kept


def _implied_by_format_1(name: str, now: dict[str, Any]) -> dict[str, Any]:
    """The old defaults of a user's subclass of a built-in language, which a migration cannot tell by its name.

    An option that the subclass declares itself has its value of `now`.
    """
    own = language_class(name)
    parent = next((each for each in BUILT_IN if issubclass(own, language_class(each))), None)
    if parent is None:
        return {}
    classes = set(own.Options.__mro__) - set(language_class(parent).Options.__mro__)
    declared = {key for each in classes for key in inspect.get_annotations(each)}
    return {key: now[key] if key in declared else value for key, value in OPTIONS_1[parent].items() if key in now}


def _is_same_recipe(recipe: Recipe, now: dict[str, Any], stored: dict[str, Any]) -> bool:
    """A shipped recipe may change between releases. To name another one is to give its values."""
    if (name := stored["origin"]["recipe"]) is not None:
        return bool(name == recipe.shipped)
    return bool(stored["settings"]["model"]["name"] == now["model"]["name"])


def _differences(before: Any, now: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Among the settings that both have. Two task sources with different names differ as wholes."""
    if isinstance(before, dict) and isinstance(now, dict) and before.get("source") == now.get("source"):
        for name in now:
            if name in before:
                yield from _differences(before[name], now[name], f"{key}.{name}" if key else name)
    elif before != now:
        yield key, before, now
