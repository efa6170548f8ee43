"""The README of an exported model: where it came from, how to prompt it, and what it scored."""

import copy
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
from verigrad.languages.base import LanguageOptions
from verigrad.model_settings import ModelSettings
from verigrad.models import local_folder
from verigrad.records import Task
from verigrad.settings import STAGES
from verigrad.storage.layout import label_of
from verigrad.storage.reader import RunReader

USES = {"sft": "SFT", "train": "Training", "validation": "Validation", "test": "Test"}
SECTIONS = {"sft": "SFT", "dpo": "DPO", "train": "GRPO"}
PRIVATE = "private"


def model_card(saved: SavedModel, base: ModelSettings, whole: bool, name_files: bool) -> str:
    """Unless `name_files`, it names nothing that is the user's own: no data source, file or folder."""
    base_name = Path(base.name).name if local_folder(base) and not name_files else base.name
    header: dict[str, Any] = {"library_name": "transformers" if whole else "peft", "pipeline_tag": "text-generation"}
    if not local_folder(base):  # The hub refuses a card whose base model is a folder.
        header["base_model"] = base.name
    loader = "transformers.AutoModelForCausalLM" if whole else "peft.AutoPeftModelForCausalLM"
    parts = [
        f"---\n{yaml.safe_dump(header | {'tags': ['verigrad']})}---",
        f"# {Path(base.name).name}, fine-tuned",
        f"{'The whole weights of' if whole else 'A LoRA adapter for'} `{base_name}`, "
        + (f"trained to checkpoint `{saved.label}` and " if saved.label else "")
        + f"exported with Verigrad {version('verigrad')}. The base model's licence applies.",
        f"Load it with `{loader}.from_pretrained(FOLDER)`.",
    ]
    if run := saved.run:
        settings = run.settings | {"run": {"seed": run.settings["run"]["seed"]}}  # not where it was stored and logged
        facts = run.facts
        if not name_files:
            settings, facts = _public_settings(settings, base_name), _without_paths(facts)
        parts += [*_lineage(settings), *_prompt(run.settings), *_scores(run, saved.label), *_data(settings)]
        parts += ["## Recipe", _yaml_block(settings), "## Tools and tasks", _yaml_block(facts)]
    else:
        parts.append("Its run was not at hand, so the recipe, the data and the scores are unknown.")
    return "\n\n".join(parts) + "\n"


def _public_settings(settings: dict[str, Any], base_name: str) -> dict[str, Any]:
    public = copy.deepcopy(settings)
    public["model"]["name"] = base_name
    del public["placement"]
    for source in filter(None, map(public["data"].get, USES)):
        source["path"] = source["path"] and PRIVATE
        if source["source"] not in BUILT_IN:
            source |= {"source": PRIVATE, "split": source["split"] and PRIVATE, "columns": {}}
    for stage in _started_elsewhere(public):
        public[stage]["start"] = PRIVATE
    name, options = public["language"]["name"], public["language"]["options"]
    # Any text among the options of the user's own language may be a file's name.
    hidden = (
        ("jar", "interpreter") if name.lower() in BUILT_IN_LANGUAGES else options.keys() - LanguageOptions.model_fields
    )
    options |= {key: PRIVATE for key in hidden if options.get(key) and not isinstance(options[key], int | float)}
    return public


def _without_paths(facts: dict[str, Any]) -> dict[str, Any]:
    return {key: PRIVATE if re.search(r"/|\.jar\b", str(value)) else value for key, value in facts.items()}


def _started_elsewhere(settings: dict[str, Any]) -> list[str]:
    return [stage for stage in SECTIONS if settings[stage]["start"] not in (None, "base", *STAGES)]


def _lineage(settings: dict[str, Any]) -> list[str]:
    return [
        f"{SECTIONS[stage]} did not start from the base model, but from one that was fine-tuned in another run "
        f"(`{settings[stage]['start']}`). That run's data is not listed here."
        for stage in _started_elsewhere(settings)
        if settings[stage]["steps"]
    ]


def _prompt(settings: dict[str, Any]) -> list[str]:
    name, shots = settings["language"]["name"], settings["data"]["shots"]
    parts = ["## Prompt", f"It was trained to write `{name}`, with {shots} worked examples in each prompt."]
    if name.lower() in BUILT_IN_LANGUAGES:
        chat = load_language(name, **settings["language"]["options"]).messages(Task("example", "YOUR TASK"))
        parts.append(_yaml_block([dict(message) for message in chat]))
    return parts


def _scores(run: RunReader, label: str | None) -> list[str]:
    """The test results that compare with this checkpoint's, and the validation result of this checkpoint alone."""
    own = [row for row in run.evals() if label_of(row["stage"], row["step"]) == label]
    columns = {}
    for row in run.comparable_evals(own[-1] if own else None):
        is_this = row in own
        if is_this or row["split"] == "test":
            name = f"{row['stage']} step {row['step']}" if row["stage"] in STAGES else row["stage"]
            columns[f"**this model** ({name}), {row['split']}" if is_this else f"{name}, {row['split']}"] = row
    parts = ["## Scores"]
    if not any(name.startswith("**") for name in columns):
        parts.append("This checkpoint was not evaluated in its run. `verigrad eval` measures it.")
    if columns:
        rows = [[cell.plain.strip() for cell in row] for row in summary_rows(list(columns.values()))]
        plan = next(iter(columns.values())).get("plan")
        sampling = f", at temperature {plan['temperature']:g} and up to {plan['max_tokens']} tokens" if plan else ""
        parts += [f"As the run measured them, before export{sampling}: {CAPTION}.", _table(["measure", *columns], rows)]
    return parts


def _data(settings: dict[str, Any]) -> list[str]:
    rows = []
    for key, use in USES.items():
        if source := settings["data"][key]:
            chosen = [f"{name} {source[name]}" for name in ("split", "limit") if source[name]]
            known = BUILT_IN.get(source["source"])
            rows.append([use, ", ".join([f"`{source['source']}`", *chosen]), known.credit if known else "-"])
    return ["## Data", _table(["Use", "Source", "Credit and licence"], rows)]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _yaml_block(value: Any) -> str:
    text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml\n{text}{fence}"
