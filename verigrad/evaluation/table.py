"""Summaries side by side, for a terminal."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

LABELS = {
    "unchecked_tasks": "unchecked tasks, in no pass rate",
    "blind_pass_at_1": "pass@1 of a blind script",
    "computed": "right results that are computed",
    "gold_or_better": "gold or better",
    "gold_diamond_gap": "gold-diamond gap",
    "published_diamond": "diamond by the paper's test",
    "unchecked_passes": "passes unchecked for faithfulness",
    "judge_approved": "passes that the judge approves",
    "near_identical": "near-identical across tasks",
    "truncated": "cut off at the token limit",
}
CAPTION = "rate, count/total, [95% interval]"
COUNTS = (
    *("tasks", "unchecked_tasks", "samples_per_task", "faults", "judge_unanswered"),
    *("seconds", "prompt_tokens", "completion_tokens", "judge_tokens"),
)


def _label(key: str) -> str:
    words = re.sub(r"_diamond$", " (diamond tier)", key.removeprefix("share_"))
    return LABELS.get(key) or words.replace("_at_", "@").replace("self_", "self-").replace("_", " ")


def _cell(summary: Mapping[str, Any], key: str) -> Text:
    if summary.get(key) is None:
        return Text("none: every task is unchecked" if key == "pass_at_1" else "-")
    if key in COUNTS:
        return Text(f"{summary[key]:,.0f}")
    count, total, low, high = (summary[f"{key}_{part}"] for part in ("count", "total", "low", "high"))
    return Text.assemble(f"{summary[key]:6.1%} ", (f"{count:,}/{total:,} [{100 * low:.0f}, {100 * high:.0f}]", "dim"))


def _is_shown(summary: Mapping[str, Any], key: str) -> bool:
    if key in COUNTS:
        return bool(summary[key]) if key == "unchecked_tasks" else summary[key] is not None
    return key == "pass_at_1" or f"{key}_low" in summary


def summary_rows(summaries: Sequence[Mapping[str, Any]]) -> list[list[Text]]:
    """For each measure that any summary has, its label and then a cell for each summary."""
    keys = dict.fromkeys(key for summary in summaries for key in summary if _is_shown(summary, key))
    return [[Text(_label(key)), *(_cell(summary, key) for summary in summaries)] for key in keys]


def headline(summary: Mapping[str, Any]) -> str:
    """For a log: pass@1, what it must be read with, and its cost."""
    rate = summary["pass_at_1"]
    parts = ["no pass rate" if rate is None else f"pass@1 {rate:.1%}"]
    if "blind_pass_at_1" in summary:
        parts.append(f"a blind script's {summary['blind_pass_at_1']:.1%}")
    counts = {"unchecked tasks": "unchecked_tasks", "faults": "faults", "tokens": "completion_tokens"}
    parts += [f"{summary[key]:,} {name}" for name, key in counts.items() if summary[key]]
    return ", ".join([*parts, f"{summary['seconds']:,.0f} s"])


def summary_table(summaries: Mapping[str, Mapping[str, Any]], title: str | None = None) -> Table:
    """A column for each summary, under its name."""
    table = Table(
        "measure",
        title=Text(title) if title else None,
        caption=CAPTION,
        box=box.SIMPLE_HEAD,
    )
    for name in summaries:
        table.add_column(Text(name))
    for row in summary_rows(list(summaries.values())):
        table.add_row(*row)
    return table
