import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from jobs.cli import app
from tests.runs import make_run, sample_row
from verigrad.errors import UserError
from verigrad.report import charts
from verigrad.report.charts import Series
from verigrad.report.page import render
from verigrad.report.samples import MAX_TEXT, error_kind, survey
from verigrad.storage.run import Run, RunReader


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return RunReader(make_run(tmp_path_factory.mktemp("run"), steps=30))


def coordinates(shape):
    return [(float(x), float(y)) for x, y in re.findall(r"[ML](\S+) ([-\d.]+)", shape["d"])]


def test_errors_count_every_sample_while_few_are_shown_of_every_status_and_age(reader):
    found = survey(reader.sample_tables(), limit=40)
    assert found.total == 240
    assert found.errors[0] == {"status": "bronze", "kind": "Encountered … at line …, column …", "count": 120}
    assert Counter(row["status"] for row in found.shown) == dict.fromkeys(["bronze", "silver", "gold", "diamond"], 10)
    assert found.shown[0]["step"] < 10 and found.shown[-1]["step"] > 20


def test_a_range_of_steps_narrows_samples_and_errors(reader):
    found = survey(reader.sample_tables(), limit=100, steps=range(3, 5))
    assert ({row["step"] for row in found.shown}, found.total, found.errors[0]["count"]) == ({3, 4}, 16, 8)
    assert survey(reader.sample_tables(), limit=0).shown == []


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("x1' and y' differ in module Foo at 12\n1. Init: x1 = 0", "x1' and y' differ in module … at …"),
        ("Parse error. Line 5: Next == x' = floor(x)\nUnknown operator: `floor'.", "Parse error. Unknown operator: …."),
        ("Cannot compare integer 0 with non-integer: {0, 1}", "Cannot compare integer … with non-integer"),
    ],
)
def test_error_kinds_leave_out_what_is_particular_to_one_completion(message, kind):
    assert error_kind(message) == kind


def test_huge_text_is_cut_and_says_so(tmp_path):
    make_run(tmp_path, 0, extra_samples=[sample_row(1, completion="a\n" * 10**6, broken="b\n" * 10**6)])
    [shown] = survey(RunReader(tmp_path).sample_tables(), 1).shown
    assert len(shown["completion"]) < MAX_TEXT + 100 and "1,980,000 more characters" in shown["completion"]
    assert "only the first" in shown["diff"][-1]


def test_stacked_areas_follow_each_step():
    chart = charts.stacked("", "", [Series("a", "", [(1, 0), (2, 1)]), Series("b", "", [(1, 1), (2, 0)])])
    left, right, top, bottom = charts.LEFT, charts.RIGHT, charts.TOP, charts.BOTTOM
    assert [coordinates(shape) for shape in chart.shapes] == [
        [(left, bottom), (right, top), (right, bottom), (left, bottom)],
        [(left, top), (right, top), (right, top), (left, bottom)],
    ]


def test_a_long_curve_is_thinned_and_can_keep_its_spike():
    points = [(step, 0.9 if step == 4321 else 0.03) for step in range(1, 10_001)]
    [series] = charts.lines("", "", [Series("gap", "", points)], merge=max).series
    assert len(series.points) <= charts.MAX_POINTS and max(y for _, y in series.points) == 0.9


@given(st.lists(st.floats().filter(charts.is_number), min_size=1, max_size=30))
def test_any_curve_stays_inside_its_frame(values):
    chart = charts.lines("", "", [Series("", "", list(enumerate(values)))], smooth=True)
    for x, y in (point for shape in chart.shapes for point in coordinates(shape)):
        assert charts.LEFT <= x <= charts.RIGHT and charts.TOP <= y <= charts.BOTTOM


def test_a_run_that_has_barely_begun_still_gets_a_page(tmp_path):
    with Run.take_over(tmp_path, {}, bool) as run:
        assert "No GRPO step has been logged" in render([RunReader(tmp_path)], 10)
        run.log_metrics({"step": 1, "reward": None, "status_shares": {"mine": 1.0}, "seconds": {"sync": None}})
        run.log_eval({"stage": "base", "pass_at_1": 0.25})
        run.log_samples([{"status": "fault"}])
    page = render([RunReader(tmp_path)], 10)
    assert 'aria-label="Statuses"' in page and 'aria-label="Reward"' not in page and "25.0%" in page


@pytest.mark.parametrize(
    ("options", "complaint"),
    [(["absent"], "no run at"), (["--steps", "9:2"], "100:120"), (["-o", "metrics.jsonl"], ".html file")],
)
def test_bad_arguments_are_explained_and_write_nothing(reader, tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    error = CliRunner().invoke(app, ["report", reader.url, *options]).exception
    assert isinstance(error, UserError) and complaint in str(error)
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_report_is_replaced(reader, tmp_path):
    page = tmp_path / "index.html"
    for _ in range(2):
        assert CliRunner().invoke(app, ["report", reader.url, "-o", str(page)]).exit_code == 0
    page.write_text("<title>Notes · Verigrad</title>")
    assert "is not a report" in str(CliRunner().invoke(app, ["report", reader.url, "-o", str(page)]).exception)
    assert page.read_text() == "<title>Notes · Verigrad</title>"


def test_each_stage_has_its_own_curves_and_scores_are_of_one_plan(tmp_path):
    with Run.take_over(tmp_path, {}, bool) as run:
        for step in (1, 2):
            run.log_metrics({"stage": "sft", "step": step, "loss": 3 / step})
        run.log_eval({"stage": "base", "pass_at_1": 0.125, "plan": {"temperature": 1}})
        run.log_eval({"stage": "sft", "pass_at_1": 0.75, "plan": {"temperature": 0}})
    page = render([RunReader(tmp_path)], 10)
    assert 'aria-label="SFT loss"' in page and 'aria-label="Loss"' not in page
    assert "<b>75.0%" in page and "<b>12.5%" not in page
