"""The weights that a stage starts from."""

import json
from collections.abc import Iterator
from pathlib import Path

from verigrad.errors import UserError
from verigrad.model_settings import ModelSettings
from verigrad.models import ADAPTER_CONFIG
from verigrad.settings import STAGES
from verigrad.storage.checkpoints import MANIFEST
from verigrad.storage.run import fetch_model


def trained_folder(location: str) -> Path:
    """A run's model or checkpoint, local or on S3, or a folder that PEFT or transformers saved."""
    folder = Path(location).expanduser()
    is_plain = not (folder / MANIFEST).exists() and any(folder.glob("*.safetensors"))
    return folder if is_plain else fetch_model(location)


def starting_folder(start: str, run_url: str, model: ModelSettings) -> Path:
    folder = trained_folder(f"{run_url}/models/{start}" if start in STAGES else start)
    saved = json.loads((folder / ADAPTER_CONFIG).read_text()) if (folder / ADAPTER_CONFIG).exists() else None
    found = (saved["r"], saved["lora_alpha"], sorted(saved["target_modules"])) if saved else None
    if found != (model.lora and (model.lora.rank, model.lora.alpha, sorted(model.lora.targets))):
        fix = "model.lora={{rank: {}, alpha: {}, targets: {}}}".format(*found) if found else "model.lora=null"
        raise UserError(f"The model at {start} does not fit model.lora. To start from it, set {fix}.")
    return folder


def starting_files(start: str, run_url: str, model: ModelSettings) -> Iterator[tuple[str, bytes]]:
    for path in sorted(starting_folder(start, run_url, model).glob("*.safetensors")):
        yield path.name, path.read_bytes()
