"""What a run's folder holds, and the version of that format."""

import json
from typing import Any

from verigrad.errors import UserError
from verigrad.storage.migrations import migrated
from verigrad.storage.store import Store

FORMAT = 2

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
    """The run's `settings`, their `origin` and its `facts` in today's format, or None where there is no run."""
    try:
        content = json.loads(store.read(RUN_FILE))
        require_known_format(content["format"], store.url)
        content = migrated(content)
        origin = {"recipe": content["origin"]["recipe"], "given": list(content["origin"]["given"])}
        return {"settings": dict(content["settings"]), "origin": origin, "facts": dict(content["facts"])}
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{store.url}/{RUN_FILE} is damaged, or is not Verigrad's ({error!r}). Restore it, or use another folder."
        ) from error


def numbered(store: Store, folder: str) -> list[tuple[int, str]]:
    """The number and key of each entry named NUMBER-..., lowest first."""
    names = ((name.partition("-")[0], name) for name in store.children(folder))
    return sorted((int(number), f"{folder}/{name}") for number, name in names if number.isdecimal())
