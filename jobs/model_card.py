"""The README of an exported model: where it came from, how to prompt it, and what it scored."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from jobs.saved_model import SavedModel
from verigrad.data.catalog import BUILT_IN
from verigrad.evaluation.table import CAPTION, summary_rows
from verigrad.languages import BUILT_IN as BUILT_IN_LANGUAGES
from verigrad.languages import load_language
from verigrad.model_settings import ModelSettings
from verigrad.models import local_folder
from verigrad.records import Task
from verigrad.storage.reader import RunReader

USES = {"sft": "SFT", "train": "Training", "validation": "Validation", "test": "Test"}


def model_card(saved: SavedModel, base: ModelSettings, whole: bool) -> str:
    header: dict[str, Any] = {"library_name": "transformers" if whole else "peft", "pipeline_tag": "text-generation"}
    if not local_folder(base):  # The hub refuses a card whose base model is a folder.
        header["base_model"] = base.name
    loader = "transformers.AutoModelForCausalLM" if whole else "peft.AutoPeftModelForCausalLM"
    parts = [
        f"---\n{yaml.safe_dump(header | {'tags': ['verigrad']})}---",
        f"# {Path(base.name).name}, fine-tuned",
        f"{'The whole weights of' if whole else 'A LoRA adapter for'} `{base.name}`, "
        + (f"trained to checkpoint `{saved.label}` and " if saved.label else "")
        + f"exported with Verigrad {version('verigrad')}. The base model's licence applies.",
        f"Load it with `{loader}.from_pretrained(FOLDER)`.",
    ]
    if run := saved.run:
        parts += [*_prompt(run.settings), *_scores(run, saved.label), *_data(run.settings), *_recipe(run)]
    else:
        parts.append("Its run was not at hand, so the recipe, the data and the scores are unknown.")
    return "\n\n".join(parts) + "\n"


def _prompt(settings: dict[str, Any]) -> list[str]:
    name, shots = settings["language"]["name"], settings["data"]["shots"]
    parts = ["## Prompt", f"It was trained to write `{name}`, with {shots} worked examples in each prompt."]
    if name.lower() in BUILT_IN_LANGUAGES:
        chat = load_language(name, **settings["language"]["options"]).messages(Task("example", "YOUR TASK"))
        parts.append(_yaml_block([dict(message) for message in chat]))
    return parts


def _scores(run: RunReader, label: str | None) -> list[str]:
    """The test results of every stage, and the validation result of this checkpoint alone."""
    columns = {}
    for row in run.evals():
        is_this = f"{row['stage']}-{row['step']:06}" == label
        if is_this or row["split"] == "test":
            name = "base" if row["stage"] == "base" else f"{row['stage']} step {row['step']}"
            columns[f"**this model** ({name}), {row['split']}" if is_this else f"{name}, {row['split']}"] = row
    parts = ["## Scores"]
    if not any(name.startswith("**") for name in columns):
        parts.append("This checkpoint was not evaluated in its run. `verigrad eval` measures it.")
    if columns:
        rows = [[cell.plain.strip() for cell in row] for row in summary_rows(list(columns.values()))]
        parts += [f"As the run measured them, before export: {CAPTION}.", _table(["measure", *columns], rows)]
    return parts


def _data(settings: dict[str, Any]) -> list[str]:
    rows = []
    for key, use in USES.items():
        if source := settings["data"][key]:
            chosen = [f"{name} {source[name]}" for name in ("split", "limit") if source[name]]
            known = BUILT_IN.get(source["source"])
            rows.append([use, ", ".join([f"`{source['source']}`", *chosen]), known.credit if known else "-"])
    return ["## Data", _table(["Use", "Source", "Credit and licence"], rows)]


def _recipe(run: RunReader) -> list[str]:
    """Without where the run was stored and logged, which is nobody else's business."""
    settings = run.settings | {"run": {"seed": run.settings["run"]["seed"]}}
    return ["## Recipe", _yaml_block(settings), "## Tools and tasks", _yaml_block(run.facts)]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _yaml_block(value: Any) -> str:
    text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml\n{text}{fence}"
