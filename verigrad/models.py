"""Finds a model's files, and refuses a model that training would get wrong."""

import json
from pathlib import Path
from typing import Any

from verigrad.errors import UserError
from verigrad.model_settings import ModelSettings

ARCHITECTURES = ("gpt_oss", "llama", "mistral", "qwen2", "qwen3")
"""Those on which packed log-probabilities are tested to equal plain ones."""
SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model")
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"


def local_folder(model: ModelSettings) -> Path | None:
    folder = Path(model.name).expanduser()
    return folder if folder.is_dir() else None


def model_folder(model: ModelSettings, *, weights: bool = True) -> Path:
    """The model's local folder. The hub is asked only for what the cache lacks."""
    if folder := local_folder(model):
        return folder
    if not _is_hub_name(model):
        raise UserError(f"model.name: there is no folder {model.name}. Give a model's folder, or its name on the hub.")
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model.name, "config.json", revision=model.revision)
    if isinstance(cached, str) and _is_whole(Path(cached).parent, weights):
        return Path(cached).parent
    patterns = [*SMALL_FILES, *(["*.safetensors"] if weights else [])]
    try:
        return Path(
            hub.snapshot_download(model.name, revision=model.revision, allow_patterns=patterns, ignore_patterns="*/*")
        )
    except Exception as error:
        raise UserError(
            f"model.name: {model.name!r} is no folder here, and the hub did not provide it "
            f"({str(error).strip().splitlines()[0]}). Check the name and the network; for a gated model, set HF_TOKEN."
        ) from error


def _is_hub_name(model: ModelSettings) -> bool:
    return model.name.count("/") <= 1 and model.name[0].isalnum()


def _is_whole(folder: Path, weights: bool) -> bool:
    needed = {"tokenizer.json", "tokenizer_config.json"}
    if weights:
        index = folder / "model.safetensors.index.json"
        needed |= set(json.loads(index.read_text())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return all((folder / name).exists() for name in needed)


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config: dict[str, Any] = json.loads((folder / "config.json").read_text())
    except FileNotFoundError as error:
        raise UserError(f"model.name: {folder} has no config.json, so it is no transformers model.") from error
    except ValueError as error:
        raise UserError(f"model.name: {folder}/config.json is damaged ({error}). Copy the model again.") from error
    return config


def require_trainable(config: dict[str, Any]) -> None:
    if config.get("model_type") not in ARCHITECTURES:
        raise UserError(
            f"model.name: the {config.get('model_type')} architecture cannot be trained. "
            f"These can: {', '.join(ARCHITECTURES)}."
        )
