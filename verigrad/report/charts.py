"""The geometry of the report's charts. The template turns it into SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from statistics import fmean
from typing import Any

Point = tuple[float, float]

WIDTH, HEIGHT = 400, 200
LEFT, RIGHT, TOP, BOTTOM = 46, 386, 8, 178
MAX_POINTS = 200
SMOOTH_FROM = 20


@dataclass
class Series:
    name: str
    colour: str
    points: list[Point]


@dataclass
class Chart:
    title: str
    note: str
    series: list[Series]
    percent: bool = False
    shapes: list[dict[str, str]] = field(default_factory=list)
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    readings: list[dict[str, Any]] = field(default_factory=list)
    """For each series, the position, step and value of each point, which the page shows under the pointer."""

    def format(self, value: float) -> str:
        if self.percent:
            return f"{100 * value:.3g}%"
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e100


def lines(
    title: str,
    note: str,
    series: Sequence[Series],
    percent: bool = False,
    smooth: bool = False,
    merge: Callable[[list[float]], float] = fmean,
) -> Chart | None:
    chart = Chart(title, note, [_thinned(each, merge) for each in series if each.points], percent)
    if not chart.series:
        return None
    place = _lay_out(chart, [point for each in chart.series for point in each.points])
    for each in chart.series:
        smoothed = smooth and len(each.points) >= SMOOTH_FROM
        chart.shapes.append({"kind": "raw" if smoothed else "line", "colour": each.colour, "d": place(each.points)})
        if smoothed:
            chart.shapes.append({"kind": "line", "colour": each.colour, "d": place(_smoothed(each.points))})
        elif len(each.points) < SMOOTH_FROM:
            dots = "".join(f"{place([point])}h0" for point in each.points)
            chart.shapes.append({"kind": "dots", "colour": each.colour, "d": dots})
    return chart


def stacked(title: str, note: str, series: Sequence[Series], percent: bool = False) -> Chart | None:
    """Every series must have the same steps."""
    chart = Chart(title, note, [_thinned(each, fmean) for each in series if any(y for _, y in each.points)], percent)
    if not chart.series:
        return None
    steps = [x for x, _ in chart.series[0].points]
    at_each_step = zip(*(each.points for each in chart.series), strict=True)
    columns = [accumulate([y for _, y in points], initial=0.0) for points in at_each_step]
    edges = [list(zip(steps, heights, strict=True)) for heights in zip(*columns, strict=True)]
    if len(steps) == 1:
        edges = [[(x - 0.5, y), (x + 0.5, y)] for [(x, y)] in edges]
    place = _lay_out(chart, edges[0] + edges[-1])
    for each, below, above in zip(chart.series, edges, edges[1:], strict=False):
        chart.shapes.append({"kind": "area", "colour": each.colour, "d": place(above + below[::-1]) + "Z"})
    return chart


def _lay_out(chart: Chart, points: list[Point]) -> Callable[[list[Point]], str]:
    """Give the chart axes that hold the points, and return what turns points into a path."""
    first, last = min(x for x, _ in points), max(x for x, _ in points)
    if first == last:
        first, last = first - 1, last + 1
    ticks = _round_ticks(min(0.0, *(y for _, y in points)), max(0.0, *(y for _, y in points)))

    def across(x: float) -> float:
        return round(LEFT + (x - first) / (last - first) * (RIGHT - LEFT), 1)

    def down(y: float) -> float:
        return round(BOTTOM - (y - ticks[0]) / (ticks[-1] - ticks[0]) * (BOTTOM - TOP), 1)

    chart.y_ticks = [(down(y), chart.format(y)) for y in ticks]
    chart.x_ticks = [(across(x), f"{x:,.0f}") for x in _round_ticks(first, last) if first <= x <= last and x % 1 == 0]
    chart.readings = [
        {"name": each.name, "points": [(across(x), round(x), chart.format(y)) for x, y in each.points]}
        for each in chart.series
    ]
    return lambda path: "M" + "L".join(f"{across(x)} {down(y)}" for x, y in path)


def _round_ticks(low: float, high: float) -> list[float]:
    if high - low < 1e-12:
        high = low + 1
    rough = (high - low) / 5 * 0.999
    unit = 10.0 ** math.floor(math.log10(rough))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [round(n * gap, 14) for n in range(math.floor(low / gap + 1e-6), math.ceil(high / gap - 1e-6) + 1)]


def _thinned(series: Series, merge: Callable[[list[float]], float]) -> Series:
    size = math.ceil(len(series.points) / MAX_POINTS)
    runs = (series.points[start : start + size] for start in range(0, len(series.points), size))
    return Series(series.name, series.colour, [(run[-1][0], merge([y for _, y in run])) for run in runs])


def _smoothed(points: list[Point]) -> list[Point]:
    reach = max(2, len(points) // 25)
    return [(x, fmean(y for _, y in points[max(0, i - reach) : i + reach + 1])) for i, (x, _) in enumerate(points)]
