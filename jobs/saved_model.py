"""Finds the model that a command names: its base model, its trained weights, and the run that made them."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs.recipe import validated
from verigrad.errors import UserError
from verigrad.model_settings import ModelPin, ModelSettings, PinnedModel
from verigrad.models import ADAPTER_CONFIG, ADAPTER_WEIGHTS, PIN_FACT, PIN_FILE, pinned, require_same, stored_pin
from verigrad.storage.checkpoints import MANIFEST, Bundle
from verigrad.storage.layout import CHECKPOINTS, MODELS, RUN_FILE, read_run_file
from verigrad.storage.reader import PATIENCE_S, RunReader, fetch_model
from verigrad.storage.store import open_store

BEYOND_PLAIN_LORA = ("use_rslora", "use_dora", "rank_pattern", "alpha_pattern", "modules_to_save", "fan_in_fan_out")
"""Merging would get an adapter with one of these wrong."""
FORMS = "Give a run, RUN/models/NAME, RUN/checkpoints/NAME, a folder that PEFT or transformers saved, or a hub name."


@dataclass(frozen=True)
class SavedModel:
    location: str
    base: dict[str, Any]
    """The `model` section of a recipe. It has no `name` for whole weights that were taken out of their run."""
    weights: Path | None = None
    """An adapter, or weights that replace the base model's."""
    label: str | None = None
    """The stage and step of its checkpoint, as in grpo-000050."""
    run: RunReader | None = None

    @property
    def base_pin(self) -> ModelPin | None:
        """Which base model it was trained on. Other programs and runs of format 1 do not record that."""
        if self.weights and (path := self.weights / PIN_FILE).exists():
            return stored_pin(path.read_bytes(), str(path))
        return stored_pin(self.run.facts.get(PIN_FACT), self.run.url) if self.run else None

    def base_settings(self, changes: dict[str, Any]) -> PinnedModel:
        """`changes` may say where the base model is now, but cannot make it another."""
        if "name" not in (values := self.base | changes):
            raise UserError(f"{self.location} does not name its base model. Add --set model.name=NAME.")
        pin = self.base_pin
        if pin and changes.keys() & {"name", "revision"}:
            pin = pin.model_copy(update={"commit": None})
        return pinned(validated(ModelSettings, values, "model."), pin, self.location)

    def require_base(self, model: PinnedModel) -> None:
        """Refuses to put these weights on another model than the one that they were trained on."""
        pin = self.base_pin
        if not pin and self.run and any(self.base[key] != getattr(model, key) for key in ("name", "revision")):
            with suppress(UserError):  # If what the run names is gone, it may have moved to this very place.
                pin = self.base_settings({}).pin
        if pin:
            require_same(pin, model.pin, model.name, self.location)


def find_model(location: str) -> SavedModel:
    """Downloads trained weights from S3, and nothing from the hub."""
    path = Path(location).expanduser()
    if "://" in location or (path / RUN_FILE).exists() or (path / MANIFEST).exists():
        return _from_run(location)
    if (path / ADAPTER_CONFIG).exists():
        return SavedModel(str(path), _base_of(path), path)
    if (path / "config.json").exists():
        return SavedModel(str(path), {"name": str(path), "lora": None})
    is_among_runs = "/" in location and any(path.parent.glob(f"*/{RUN_FILE}"))
    if path.exists() or is_among_runs or location.count("/") > 1 or not location[:1].isalnum():
        raise UserError(f"There is no model at {location}. {FORMS}")
    return SavedModel(location, {"name": location, "lora": None})


def _from_run(location: str) -> SavedModel:
    store = open_store(location, PATIENCE_S)
    run: RunReader | None = None
    if read_run_file(store):
        run = RunReader(location)
        bundle = run.final_model()
        weights = fetch_model(bundle.url)
    else:
        weights, bundle = fetch_model(location), Bundle(store, "")
        above, _, kind = store.url.rpartition("/")[0].rpartition("/")
        may_be_in_run = kind in (MODELS, CHECKPOINTS) and above not in ("", "s3:/")
        if may_be_in_run and read_run_file(open_store(above, PATIENCE_S)):
            run = RunReader(above)
    base = run.settings["model"] if run else _base_of(weights)
    return SavedModel(bundle.url, base, weights, bundle.label, run)


def _base_of(weights: Path) -> dict[str, Any]:
    path = weights / ADAPTER_CONFIG
    if not path.exists():
        return {"lora": None}
    try:
        config = json.loads(path.read_text())
        unusual = [name for name in BEYOND_PLAIN_LORA if config.get(name)]
        lora = {"rank": config["r"], "alpha": config["lora_alpha"]}
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise UserError(f"{path} does not describe a LoRA adapter ({error!r}). {FORMS}") from error
    if unusual:
        raise UserError(f"{path} sets {unusual[0]}, and only plain LoRA is read. Merge it with PEFT, and give that.")
    if not (weights / ADAPTER_WEIGHTS).exists():
        raise UserError(f"{weights} has no {ADAPTER_WEIGHTS}. Copy the whole adapter, or export it again.")
    named = {"name": config.get("base_model_name_or_path"), "revision": config.get("revision")}
    return {key: value for key, value in named.items() if value} | {"lora": lora}
