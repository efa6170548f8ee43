"""The weights that a stage starts from."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from jobs.saved_model import find_model
from verigrad.errors import UserError
from verigrad.model_settings import ModelSettings, PinnedModel
from verigrad.models import ADAPTER_CONFIG, trained_weight_paths
from verigrad.settings import STAGES, Settings, section_of


def starting_folder(start: str, run_url: str, model: ModelSettings) -> Path:
    named = find_model(f"{run_url}/models/{start}" if start in STAGES else start)
    folder = named.weights or Path(named.location)
    if not trained_weight_paths(folder):
        raise UserError(
            f"There are no safetensors weights at {start}. Give a run, one of its models, or a local folder."
        )
    saved = json.loads((folder / ADAPTER_CONFIG).read_text()) if (folder / ADAPTER_CONFIG).exists() else None
    found = (saved["r"], saved["lora_alpha"], sorted(saved["target_modules"])) if saved else None
    if found != (model.lora and (model.lora.rank, model.lora.alpha, sorted(model.lora.targets))):
        fix = "model.lora={{rank: {}, alpha: {}, targets: {}}}".format(*found) if found else "model.lora=null"
        raise UserError(f"The model at {start} does not fit model.lora. To start from it, set {fix}.")
    if isinstance(model, PinnedModel):
        named.require_base(model)
    return folder


def starting_files(start: str, run_url: str, model: ModelSettings) -> Iterator[tuple[str, bytes]]:
    folder = starting_folder(start, run_url, model)
    for path in [*trained_weight_paths(folder), *folder.glob(ADAPTER_CONFIG)]:
        yield path.name, path.read_bytes()


def starting_digests(settings: Settings) -> dict[str, str]:
    """Refuses an unusable model from outside the run. One that a loss refers to is read again at every resume."""
    digests = {}
    for stage in settings.stages:
        if (start := settings.start_of(stage)) not in ("base", *STAGES):
            starting_folder(start, "", settings.model)
            if settings.has_reference(stage):
                digest = hashlib.sha256()
                for name, content in starting_files(start, "", settings.model):
                    digest.update(content if name != ADAPTER_CONFIG else b"")
                digests[f"{section_of(stage)}.start"] = f"weights with the digest {digest.hexdigest()[:12]}"
    return digests
