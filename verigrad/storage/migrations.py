"""Brings what an older format stored up to date as it is read. Checkpoints have not changed.

The values here describe past releases, so they never follow the product's defaults.
"""

from typing import Any

from verigrad.nested import flatten, overlaid

_COMMON_1 = {"system_prompt": None, "prompt_template": "{request}"}
_TLA_1 = _COMMON_1 | {
    "rule": "tiers",
    "timeout": 10.0,
    "rewards": {"silver": 0.1, "gold": 0.4, "diamond": 1.0},
    "jar": None,
    "max_mutants": 20,
    "all_mutants": False,
    "heap_mb": 1024,
}
_PROLOG_1 = _COMMON_1 | {
    "rule": "paper",
    "timeout": 5.0,
    "memory_mb": 512,
    "interpreter": None,
    "tolerance": 1e-6,
    "rewards": {"hardcoded": -1.0, "wrong": -1.0, "error": -0.5, "timeout": -0.1, "no_output": -0.1, "correct": 1.0},
    "uncomputed_reward": 0.0,
    "guess_reward": 0.0,
    "tag_reward": 0.125,
    "template_reward": 0.5,
    "query_in_code_reward": -0.5,
    "length_reward": 0.0,
    "reasoning_words": [90, 130],
}
_LISP_1 = _PROLOG_1 | {"tolerance": 1e-5}
OPTIONS_1: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("tla", "verigrad.languages.tla:tla"), _TLA_1),
    **dict.fromkeys(("prolog", "verigrad.languages.prolog:prolog"), _PROLOG_1),
    **dict.fromkeys(("lisp", "verigrad.languages.lisp:lisp"), _LISP_1),
}
"""The options under which each built-in language pays as it did by default in format 1."""


def _from_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held only the language options that were given, and did not say where any setting came from."""
    settings = content["settings"]
    origin = {"recipe": None, "given": list(flatten(settings))}
    if defaults := OPTIONS_1.get(settings.get("language", {}).get("name", "").lower()):
        settings = overlaid(settings, {"language": {"options": overlaid(defaults, settings["language"]["options"])}})
    facts = content["facts"]
    if defaults in (_PROLOG_1, _LISP_1) and "data.sft" in facts and _may_derive_solutions(settings["data"]):
        # Format 1 derived programs for fewer worked answers, so the same files now give SFT more tasks.
        facts["earlier"] = {"data.sft": [facts.pop("data.sft")]}
    return content | {"format": 2, "settings": settings, "origin": origin}


def _may_derive_solutions(data: dict[str, Any]) -> bool:
    """Without a source of its own, SFT takes the training tasks, whose digest still guards their files."""
    return not data.get("sft") or data["sft"]["source"] == "gsm8k"


_STEPS = {1: _from_1}


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    while step := _STEPS.get(content["format"]):
        content = step(content)
    return content


def migrated_evaluation(row: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1's rows, which have no `plan`, called the first model `base` even if it came from another run."""
    stages = [stage for name in ("sft", "dpo", "train") if (stage := settings.get(name, {})).get("steps")]
    is_fine_tuned = stages and stages[0].get("start") not in (None, "base")
    return row | {"stage": "start"} if is_fine_tuned and "plan" not in row and row.get("stage") == "base" else row
