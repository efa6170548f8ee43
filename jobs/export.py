"""Writes a trained model as a folder that PEFT, transformers and vLLM load without Verigrad."""

import json
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from safetensors import SafetensorError

from jobs.model_card import model_card
from jobs.saved_model import SavedModel
from learners.weight_files import is_adapter, model_files, read_tensors, whole_weights
from verigrad.data.files import replacing
from verigrad.errors import UserError
from verigrad.model_settings import PinnedModel
from verigrad.models import ADAPTER_CONFIG, ADAPTER_WEIGHTS, PIN_FILE, local_folder, model_folder, read_config


def write_export(
    saved: SavedModel, weights: Path, base: PinnedModel, out: Path, whole: bool, dtype: str | None, name_files: bool
) -> float:
    """Returns the size of the rounding error in merged weights, as a share of the size of the adapter's update."""
    base_folder = model_folder(base, weights=whole and is_adapter(weights))
    rounding = 0.0
    with replacing(out.resolve()) as draft:
        draft.mkdir()
        try:
            if whole:
                rounding = _write_whole(base_folder, weights, draft, dtype)
            else:
                _write_adapter(base, weights, draft)
                if saved.base_pin:
                    (draft / PIN_FILE).write_text(base.pin.model_dump_json())
            transformers.AutoTokenizer.from_pretrained(base_folder, trust_remote_code=False).save_pretrained(draft)
        except (ValueError, RuntimeError, SafetensorError) as error:
            raise UserError(
                f"Cannot export {saved.location} with {base.name}: {str(error).strip().splitlines()[0]}. "
                "Check that this is the base model that it was trained from, with all its files."
            ) from error
        (draft / "README.md").write_text(model_card(saved, base, whole, name_files), encoding="utf-8")
    return rounding


def _write_adapter(base: PinnedModel, weights: Path, out: Path) -> None:
    config = json.loads((weights / ADAPTER_CONFIG).read_text())
    name = str(folder.resolve()) if (folder := local_folder(base)) else base.name
    config |= {"base_model_name_or_path": name, "revision": base.exact_revision, "inference_mode": True}
    (out / ADAPTER_CONFIG).write_text(json.dumps(config, indent=2))
    shutil.copyfile(weights / ADAPTER_WEIGHTS, out / ADAPTER_WEIGHTS)


def _exact_dtype(weights: Path) -> str:
    """A small update is mostly below the precision of bfloat16, so only weights that were trained in it stay in it."""
    in_bfloat16 = not is_adapter(weights) and all(each.dtype == torch.bfloat16 for _, each in read_tensors(weights))
    return "bfloat16" if in_bfloat16 else "float32"


def _write_whole(base: Path, weights: Path, out: Path, dtype: str | None) -> float:
    """One shard at a time, so that the model need not fit in memory. Quantised weights are copied as they are."""
    original = base if is_adapter(weights) else weights
    config = read_config(original)
    config.pop("torch_dtype", None)
    config["dtype"] = dtype or _exact_dtype(weights)
    updates: list[float] = []
    errors: list[float] = []

    def tensors() -> Iterator[tuple[str, torch.Tensor]]:
        for (name, exact), (_, before) in zip(whole_weights(base, weights), read_tensors(original), strict=True):
            stored = exact.to(getattr(torch, config["dtype"])) if exact.is_floating_point() else exact
            if not torch.equal(exact, before):
                updates.append(torch.dist(exact, before).item())
                errors.append(torch.dist(stored, exact).item())
            yield name, stored

    for name, content in model_files(tensors()):
        (out / name).write_bytes(content)
    (out / "config.json").write_text(json.dumps(config, indent=2))
    if (generation := base / "generation_config.json").exists():
        shutil.copyfile(generation, out / generation.name)
    return math.hypot(*errors) / (math.hypot(*updates) or 1)
