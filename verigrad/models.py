"""Finds a model's files, pins which they are, and refuses a model that training would get wrong."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verigrad.errors import UserError
from verigrad.model_files import checksums, configuration_digest, digest, weight_names, whole_weight_paths
from verigrad.model_settings import ModelPin, ModelSettings, PinnedModel

if TYPE_CHECKING:
    from verigrad.model_hub import HubModel

ARCHITECTURES = ("gpt_oss", "llama", "mistral", "qwen2", "qwen3")
"""Those on which packed log-probabilities are tested to equal plain ones."""
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
PIN_FACT = "base_model"
PIN_FILE = "verigrad-base-model.json"
"""Lies beside trained weights, so that they name their base model also outside their run."""


def local_folder(model: ModelSettings) -> Path | None:
    places = [model.name]
    if isinstance(model, PinnedModel):
        places = [model.folder, model.name] if model.folder else []
    return next((folder for place in places if (folder := Path(place).expanduser()).is_dir()), None)


def model_folder(model: ModelSettings, *, weights: bool = True, in_mid_run: bool = False) -> Path:
    """The model's folder on this machine. That of a pinned model holds exactly what the driver found.

    A node `in_mid_run` waits much longer for the hub, since its failure would end the run.
    """
    if folder := local_folder(model):
        if weights and isinstance(model, PinnedModel):
            require_same(model.pin, _folder_pin(folder), f"{folder} on {socket.gethostname()}", "the run")
        return folder
    if isinstance(model, PinnedModel) and model.folder:
        raise UserError(f"model.name: {socket.gethostname()} has no folder {model.folder}. Copy it to every node.")
    found = _on_hub(model, model.exact_revision, in_mid_run)
    if weights:
        found.fetch_weights()
    return found.folder


def trained_weight_paths(folder: Path) -> list[Path]:
    """The safetensors files of an adapter or of a whole model."""
    return list(folder.glob(ADAPTER_WEIGHTS)) if (folder / ADAPTER_CONFIG).exists() else whole_weight_paths(folder)


def pinned(model: ModelSettings, recorded: ModelPin | None = None, user: str = "the run") -> PinnedModel:
    """Resolves the model, once for all nodes. With the `recorded` pin of some `user` of it, any other is refused."""
    if folder := local_folder(model):
        read_config(folder)  # refuses a folder that holds no model
        pin = _folder_pin(folder)
    else:
        pin = _hub_pin(model, recorded)
    if recorded:
        require_same(recorded, pin, model.name, user)
    return PinnedModel(**dict(model) | {"pin": pin, "folder": folder and str(folder.absolute())})


def require_same(recorded: ModelPin, found: ModelPin, name: str, user: str) -> None:
    for part, field in (("weights", "weights_sha256"), ("configuration or tokenizer", "configuration_sha256")):
        if (before := getattr(recorded, field)) != (now := getattr(found, field)):
            origin = f" (commit {recorded.commit})" if recorded.commit else ""
            raise UserError(
                f"{name} is not the base model that {user} stands on{origin}: the digest of its {part} is {now[:12]}, "
                f"and was {before[:12]}. Use the original, since trained weights mean nothing on another."
            )


def stored_pin(stored: Any, place: str) -> ModelPin | None:
    try:
        return ModelPin.model_validate_json(stored) if isinstance(stored, bytes) else stored and ModelPin(**stored)
    except (TypeError, ValueError) as error:
        raise UserError(f"The record of the base model in {place} is damaged. Copy it again.") from error


def _folder_pin(folder: Path) -> ModelPin:
    weights = digest(checksums(folder, weight_names(folder)))
    return ModelPin(weights_sha256=weights, configuration_sha256=configuration_digest(folder))


def _hub_pin(model: ModelSettings, recorded: ModelPin | None) -> ModelPin:
    from verigrad.model_hub import NoSuchRevision

    if recorded and recorded.commit:
        with suppress(NoSuchRevision):  # A history may be rewritten, and the same files stay under another commit.
            _on_hub(model, recorded.commit)
            return recorded
    found = _on_hub(model, model.revision)
    return ModelPin(
        commit=found.commit,
        weights_sha256=digest(found.weight_checksums()),
        configuration_sha256=configuration_digest(found.folder),
    )


def _on_hub(model: ModelSettings, revision: str | None, in_mid_run: bool = False) -> "HubModel":
    from verigrad.model_hub import HubModel

    if model.name.count("/") > 1 or not model.name[0].isalnum():
        raise UserError(f"model.name: there is no folder {model.name}. Give a model's folder, or its name on the hub.")
    return HubModel(model.name, revision, in_mid_run)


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
