"""Gives TLA-Prove's references prompts that determine them. The descriptions are model-written."""

import re
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from verigrad.data.catalog import TLA_BENCHMARK_MODULES
from verigrad.languages.tla.extract import without_comments

ONE_TO_VALIDATE_IN = 14


def adapt(row: dict[str, Any], split: str) -> dict[str, Any] | None:
    name = row["module"]
    if _split_of(name) != split or not (entry := _descriptions().get(name)):
        return None
    # The values go where an answer would write them. As the task's `config`, they would fix an answer's own names.
    reference = row["spec"].strip() + (f"\nCONSTANTS {entry['constants']}" if entry.get("constants") else "")
    return {"id": name, "prompt": entry["description"], "reference": reference, "solution": _bare(reference)}


def _split_of(module: str) -> str:
    if module in TLA_BENCHMARK_MODULES.split():
        return "test"
    return "train" if zlib.crc32(module.encode()) % ONE_TO_VALIDATE_IN else "validation"


@cache
def _descriptions() -> dict[str, dict[str, str]]:
    """By module: the `description`, and the values of its `constants` if it declares some."""
    batches = Path(__file__).with_name("descriptions").glob("*.yaml")
    return {name: entry for path in batches for name, entry in yaml.safe_load(path.read_text("utf-8")).items()}


def _bare(module: str) -> str:
    """Without comments, or the lines that held nothing else."""
    code = re.sub(r"^ +\n", "", without_comments(module), flags=re.M)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, code.splitlines())))
