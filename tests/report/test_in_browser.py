import pytest
from typer.testing import CliRunner

from jobs.cli import app
from tests.report.browser import CHROMIUM, chromium
from tests.runs import make_run, sample_row
from verigrad.storage.run import Run

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed; run scripts/install-test-tools.sh")

MARKUP = "</script><script>window.ran = 1</script><img src=x onerror=window.ran=1>'\"><!-- {{ 7 * 7 }} \u2028é"
NAME = "<img src=x>'&"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    texts = dict.fromkeys(["task_id", "prompt", "completion", "message", "status"], MARKUP)
    marked_up = sample_row(31) | texts | {"broken": "was", "details": {"x": MARKUP}}
    runs = [make_run(folder / "good", 30), make_run(folder / NAME, 5, gain=0, extra_samples=[marked_up])]
    with Run.take_over(folder / "marked", {MARKUP: MARKUP}, bool) as run:
        run.log_metrics({"step": 1, "status_shares": {MARKUP: 1}, "seconds": {MARKUP: 1}})
        run.log_eval({"stage": MARKUP, "split": MARKUP, MARKUP: 1, "pass_at_1": 0})
    result = CliRunner().invoke(app, ["report", *runs, run.url, "-o", str(folder / "report.html")])
    assert result.exit_code == 0, result.exception
    with chromium() as browser:
        yield browser, (folder / "report.html").as_uri()


@pytest.fixture(params=[False])
def page(report, request):
    """The parameter turns the page's content security policy off."""
    browser, url = report
    page = browser.new_page(bypass_csp=request.param)
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.goto(url)
    yield page
    page.close()
    assert (requests, faults) == ([url], [])


@pytest.mark.parametrize("page", [True], indirect=True)
def test_markup_from_a_model_stays_text_even_without_the_security_policy(page):
    for part in ("Completion", "Prompt", "Verdict"):
        assert page.text_content(f"#sample [data-part={part}]") == MARKUP
    assert "<script>" in page.text_content("#errors") and NAME in page.text_content("h1")
    assert page.evaluate("[window.ran ?? null, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_runs_are_compared_and_their_samples_browsed(page):
    assert page.locator("svg[aria-label=Reward] .line").count() == 2
    assert "71.9% 46/64" in " ".join(page.text_content("#evaluation").split())
    differing = page.locator("#settings table").first.text_content()
    assert "train.gain" in differing
    page.locator("svg[aria-label='Training pass rate']").hover(position={"x": 1, "y": 50})
    assert page.locator("output:visible").text_content() == f"step 1\ngood: 14.5%\n{NAME}: 12.5%"

    assert page.text_content("#count") == "1 to 25 of 281"
    page.click("#next")
    assert (page.text_content("#count"), page.locator("#list button").count()) == ("26 to 50 of 281", 25)
    page.click("#errors a:has-text('TypeOK')")
    assert page.text_content("#count") == "1 to 25 of 60"
    page.fill("[name=text]", "")
    page.select_option("[name=kind]", "repair")
    page.fill("[name=to]", "2")
    page.locator("#list button").last.click()
    assert "counter-1" in page.text_content("#sample b")
    assert page.locator("del, ins").all_text_contents() == ["-Next == x' = x + 1", "+Next == x' = (x + 1) % 4"]
