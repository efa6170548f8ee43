"""A run's metrics on Ray's Prometheus endpoint, as `ray_verigrad_<name>{run="..."}`."""

import math
import string
import threading
import time
import weakref
from typing import Any
from urllib.parse import quote

import ray
from ray.util.metrics import Gauge

REFRESH_S = 5.0
"""Ray forgets a gauge that is not set again within two export intervals, and a step takes longer than that."""
LABELS = {"status_shares": "status", "restarts": "actor", "actors": "actor", "seconds": "phase"}
"""For each entry of a row that is a dictionary, the label that its keys go under."""


class RayMetrics:
    """Every number in a row becomes a gauge, which holds its value for as long as this object lives."""

    def __init__(self, run_name: str) -> None:
        self._run_name = run_name
        self._gauges: dict[str, Gauge] = {}
        self._points: dict[str, list[tuple[Gauge, float, dict[str, str]]]] = {}
        threading.Thread(target=_keep_fresh, args=(weakref.ref(self),), name="ray-metrics", daemon=True).start()

    def publish(self, row: dict[str, Any]) -> None:
        """Take a metrics row, or an evaluation row (one with `pass_at_1`)."""
        if "pass_at_1" in row:
            tags = {"stage": str(row.get("stage")), "split": str(row.get("split"))}
            self._set("eval_pass_at_1", [(row["pass_at_1"], tags)], group="/".join(tags.values()))
        else:
            for name, value in row.items():
                if name in LABELS:
                    self._set(name, [(each, {LABELS[name]: key}) for key, each in (value or {}).items()])
                else:
                    self._set(name, [(value, {})])
        self.refresh()

    def refresh(self) -> None:
        for points in list(self._points.values()):
            for gauge, value, tags in points:
                gauge.set(value, {name: _ascii(text) for name, text in {"run": self._run_name, **tags}.items()})

    def _set(self, name: str, values: list[tuple[Any, dict[str, str]]], group: str = "") -> None:
        points = []
        for value, tags in values:
            if isinstance(value, int | float) and math.isfinite(value):
                if name not in self._gauges:
                    self._gauges[name] = Gauge(f"verigrad_{name}", name.replace("_", " "), ("run", *tags))
                points.append((self._gauges[name], float(value), tags))
        self._points[name + group] = points


def _ascii(label: str) -> str:
    """Ray takes no other."""
    return quote(label, safe=string.punctuation + " ", errors="replace")


def _keep_fresh(reference: weakref.ref[RayMetrics]) -> None:
    while (metrics := reference()) and ray.is_initialized():
        metrics.refresh()
        del metrics
        time.sleep(REFRESH_S)
