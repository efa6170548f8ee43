"""What a run's folder holds, and the version of that format."""

import json
from typing import Any

from verigrad.errors import UserError
from verigrad.storage.store import Store

FORMAT = 1

RUN_FILE = "run.json"
METRICS = "metrics.jsonl"
EVALS = "eval.jsonl"
EXAMPLES = "examples.json"
SAMPLES = "samples"
TASKS = "tasks"
CHECKPOINTS = "checkpoints"
MODELS = "models"


def require_known_format(version: int, where: str) -> None:
    if version > FORMAT:
        raise UserError(
            f"{where} has format version {version}, and this Verigrad reads up to {FORMAT}. Upgrade Verigrad."
        )


def read_run_file(store: Store) -> dict[str, Any] | None:
    """The run's `settings` and `facts`, or None where there is no run."""
    try:
        content = json.loads(store.read(RUN_FILE))
        require_known_format(content["format"], store.url)
        return {"settings": dict(content["settings"]), "facts": dict(content["facts"])}
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{store.url}/{RUN_FILE} is damaged, or is not Verigrad's ({error!r}). Restore it, or use another folder."
        ) from error


def numbered(store: Store, folder: str) -> list[tuple[int, str]]:
    """The number and key of each entry named NUMBER-..., lowest first."""
    names = ((name.partition("-")[0], name) for name in store.children(folder))
    return sorted((int(number), f"{folder}/{name}") for number, name in names if number.isdecimal())


def flatten(nested: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn {"a": {"b": 1}} into {"a.b": 1}."""
    flat = {}
    for key, value in nested.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat
