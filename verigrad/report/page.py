"""Decides what the report shows. All text from a run reaches the page escaped, or as JSON that is shown as text."""

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2

from verigrad.nested import flatten
from verigrad.report import charts
from verigrad.report.charts import Chart, Point, Series, is_number
from verigrad.report.samples import Survey, survey
from verigrad.storage.logs import Row
from verigrad.storage.reader import RunReader

PALETTE = ("#3b6fe0", "#e8710a", "#1a9e77", "#a855c7", "#d6456b", "#0e9bb5", "#8a7a1e", "#7b8494")
STATUS_COLOURS = {  # From the bottom of a stack to its top.
    "diamond": "#2bb3d6",
    "gold": "#e9b824",
    "silver": "#aab2bf",
    "bronze": "#b0703c",
    "correct": "#1a9e77",
    "wrong": "#d6456b",
    "hardcoded": "#a855c7",
    "error": "#e8710a",
    "timeout": "#e9b824",
    "no_output": "#aab2bf",
    "fault": "#5b6270",
}
CURVES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "reward": ("Reward", "Mean over a step's samples", {"smooth": True}),
    "pass_rate": ("Training pass rate", "Samples that solve their task", {"smooth": True, "percent": True}),
    "logprob_gap": ("Log-prob gap", "Engine against learner; a jump means a failed sync", {"merge": max}),
    "reasoning_words": ("Reasoning length", "Words", {"smooth": True}),
    "completion_tokens": ("Completion length", "Tokens", {"smooth": True}),
    "cut_off_share": ("Cut off", "Completions that reach the token limit", {"percent": True}),
    "entropy": ("Entropy", "Near zero, the model has stopped exploring", {}),
    "skipped_groups": ("Skipped groups", "Groups that gave no gradient", {"smooth": True}),
    "repair_share": ("Repair tasks", "Share of a step's tasks", {"percent": True}),
    "loss": ("Loss", "The policy loss", {}),
    "grad_norm": ("Gradient norm", "Spikes are kept where steps are merged", {"merge": max}),
    "kl": ("KL to the reference", "Drift from the starting model", {}),
    "clip_fraction": ("Clip fraction", "Tokens whose ratio was clipped", {"percent": True}),
    "staleness": ("Staleness", "Weight versions behind", {}),
    "samples_per_s": ("Throughput", "Samples a second", {}),
    "tokens_per_s": ("Token rate", "Tokens a second", {}),
}
EARLIER_CURVES = {
    ("sft", "loss"): ("SFT loss", "By SFT step"),
    ("dpo", "loss"): ("DPO loss", "By DPO step"),
    ("dpo", "reward"): ("DPO reward", "Mean over a DPO step's samples"),
}


@dataclass
class RunView:
    name: str
    colour: str
    reader: RunReader
    metrics: list[Row]
    evals: list[Row]
    samples: Survey

    def curve(self, key: str, stage: str = "grpo") -> list[Point]:
        rows = self.metrics if stage == "grpo" else self.reader.metrics(stage)
        return [(row["step"], row[key]) for row in rows if is_number(row.get(key))]

    def stack(self, key: str, colours: dict[str, str]) -> list[Series]:
        rows = [row for row in self.metrics if row.get(key)]
        found = dict.fromkeys(part for row in rows for part in row[key])
        parts = [*(part for part in colours if part in found), *(part for part in found if part not in colours)]
        return [
            Series(part, colours.get(part, spare), [(row["step"], row[key].get(part) or 0) for row in rows])
            for part, spare in zip(parts, cycle(PALETTE))
        ]

    def trend(self, key: str) -> tuple[float, float] | None:
        """The means over the first and the last tenth of the steps."""
        values = [y for _, y in self.curve(key)]
        tenth = max(1, len(values) // 10)
        return (fmean(values[:tenth]), fmean(values[-tenth:])) if values else None

    @property
    def seconds(self) -> dict[str, float]:
        return {each.name: sum(y for _, y in each.points) for each in self.stack("seconds", {})}

    @property
    def last_evals(self) -> list[Row]:
        return list({(row.get("stage"), row.get("split")): row for row in self.evals}.values())


def render(readers: Sequence[RunReader], samples: int, steps: range | None = None) -> str:
    """`samples` is how many of each run's samples the page holds, taken from `steps` if given."""
    runs = [
        RunView(
            name,
            colour,
            reader,
            [row for row in reader.metrics() if is_number(row.get("step"))],
            reader.comparable_evals(),
            survey(reader.sample_tables(), samples, steps),
        )
        for reader, name, colour in zip(readers, _names([reader.url for reader in readers]), cycle(PALETTE))
    ]
    folder = Path(__file__).parent
    script = (folder / "report.js").read_text(encoding="utf-8")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.tests["finite"] = is_number
    return templates.get_template("report.html").render(
        runs=runs,
        charts=_charts(runs),
        frame=charts,
        measures=_measures([row for run in runs for row in run.last_evals]),
        settings=_settings(runs),
        samples=[sample | {"run": run.name} for run in runs for sample in run.samples.shown],
        steps=steps,
        status_colours=STATUS_COLOURS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _names(urls: list[str]) -> list[str]:
    """The shortest endings that tell the runs apart."""
    paths = [url.split("/") for url in urls]
    for length in range(1, max(map(len, paths))):
        names = ["/".join(path[-length:]) for path in paths]
        if len(set(names)) == len(names):
            return names
    return urls


def _charts(runs: list[RunView]) -> list[Chart]:
    def titled(title: str, run: RunView) -> str:
        return f"{title}: {run.name}" if len(runs) > 1 else title

    curves = [
        charts.lines(title, note, [Series(run.name, run.colour, run.curve(key)) for run in runs], **options)
        for key, (title, note, options) in CURVES.items()
    ]
    statuses = [
        charts.stacked(titled("Statuses", run), "Share of samples", run.stack("status_shares", STATUS_COLOURS), True)
        for run in runs
    ]
    phases = [charts.stacked(titled("Time by phase", run), "Seconds a step", run.stack("seconds", {})) for run in runs]
    earlier = [
        charts.lines(title, note, [Series(run.name, run.colour, run.curve(key, stage)) for run in runs], smooth=True)
        for (stage, key), (title, note) in EARLIER_CURVES.items()
    ]
    return list(filter(None, [*curves[:2], _held_out(runs), *statuses, *phases, *curves[2:], *earlier]))


def _held_out(runs: list[RunView]) -> Chart | None:
    """Pass@1 through GRPO, from the last evaluation before it."""
    series = []
    for run in runs:
        splits = list(dict.fromkeys(row.get("split") for row in run.evals))
        for split in splits:
            rows = [row for row in run.evals if row.get("split") == split and is_number(row.get("pass_at_1"))]
            points = {(row.get("step") or 0) if row.get("stage") == "grpo" else 0: row["pass_at_1"] for row in rows}
            if len(points) > 1:
                series.append((run, f"{run.name} {split}" if len(splits) > 1 else run.name, sorted(points.items())))
    one_each = len({run.name for run, _, _ in series}) == len(series)
    coloured = [
        Series(name, run.colour if one_each else spare, points)
        for (run, name, points), spare in zip(series, cycle(PALETTE))
    ]
    return charts.lines("Held-out pass@1", "Step 0 is the model that GRPO starts from", coloured, percent=True)


def _measures(evals: list[Row]) -> list[str]:
    """Every number in the rows, but for the counts and intervals that are shown beside their rates."""
    keys = dict.fromkeys(key for row in evals for key, value in row.items() if is_number(value))
    beside = {f"{key}_{part}" for key in keys for part in ("low", "high", "count", "total")}
    return sorted((key for key in keys if key not in {"step", "version", *beside}), key=lambda key: key != "pass_at_1")


def _settings(runs: list[RunView]) -> dict[str, list[str]]:
    flat = [flatten(run.reader.settings | {"recorded": run.reader.facts}) for run in runs]
    keys = dict.fromkeys(key for each in flat for key in each)
    return {key: [json.dumps(each.get(key), ensure_ascii=False) for each in flat] for key in keys}
