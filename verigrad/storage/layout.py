"""What a run's folder holds, and the version of that format."""

import json
import re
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
RESULTS = "evaluating"
CHECKPOINTS = "checkpoints"
MODELS = "models"
DRIVERS = "drivers"
STAGING = ".staging"
BEST = "best"

TOKEN = r"[0-9]{5,}\.[0-9a-f]{8}"
_OWN_NAMES = {
    CHECKPOINTS: rf"[0-9]{{6,}}-.+-{TOKEN}",
    SAMPLES: rf"[0-9]{{8,}}-{TOKEN}\.parquet",
    TASKS: rf"[0-9]{{8,}}-{TOKEN}\.parquet",
    RESULTS: rf"[0-9]{{8,}}-[0-9a-f]{{32}}-{TOKEN}\.jsonl",
    DRIVERS: TOKEN,
    STAGING: rf"{TOKEN}-[0-9a-f]{{16}}",
}
"""Each holds the random token of the driver that wrote it. Any other name is the user's, and is left alone."""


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


def label_of(stage: str, step: int) -> str:
    """Names the weights after that step, in checkpoints and in models."""
    return f"{stage}-{step:06}"


def own_names(store: Store, folder: str) -> list[str]:
    return [name for name in store.children(folder) if re.fullmatch(_OWN_NAMES[folder], name)]


def numbered(store: Store, folder: str) -> list[tuple[int, str]]:
    """The number and key of each entry that a driver wrote, lowest first."""
    return sorted((int(name.partition("-")[0]), f"{folder}/{name}") for name in own_names(store, folder))
