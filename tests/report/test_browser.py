"""The report and the Dagster UI in headless Chromium."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.ui import COMMAND, wait_for
from liftline.report.weekly import Report
from tests.pipelines.helpers import FIRST, NEWEST, history
from tests.report.helpers import AWKWARD_NAMES, renamed, with_cells, with_copies_of_tv

pytestmark = pytest.mark.browser

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PHONE, DESKTOP = 360, 1280
BROKEN_IMAGES = "[...document.images].filter(i => !i.complete || !i.naturalWidth).length"


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("Chromium is not on the path; .ci/with-chromium installs it")
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    with (
        api.sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=QUIET) as chromium,
    ):
        yield chromium


@contextmanager
def watched_page(browser, width, own_address):
    """It may raise no error, and ask for nothing that does not start with `own_address`."""
    problems = []

    def refuse(route):
        problems.append(f"asked for {route.request.url}")
        route.abort()

    with browser.new_page(viewport={"width": width, "height": 900}) as page:
        page.set_default_timeout(120_000)  # milliseconds, for a busy machine
        page.route(lambda url: not url.startswith(own_address), refuse)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        yield page
    assert problems == []


@pytest.fixture(scope="module", params=["as published", "crowded"])
def report(request, backfilled, report_data, tmp_path_factory):
    """Crowded: 30 channels, 40 cells and awkward names."""
    if request.param == "as published":
        return backfilled / "output" / "latest" / "report.html"
    crowded = renamed(with_cells(with_copies_of_tv(report_data, 28), 40), AWKWARD_NAMES)
    path = tmp_path_factory.mktemp("crowded") / "report.html"
    path.write_text(Report(crowded).html(), encoding="utf-8")
    return path


@pytest.mark.parametrize("width", [PHONE, 780, DESKTOP])
def test_the_report_works_offline_and_fits_the_screen(browser, report, width):
    with watched_page(browser, width, report.as_uri()) as page:
        page.goto(report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.locator("article").count() == 4
        assert page.locator("figure img").count() >= 9
        assert page.evaluate(BROKEN_IMAGES) == 0
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_paper_has_what_the_screen_folds_away(browser, report):
    with watched_page(browser, DESKTOP, report.as_uri()) as page:
        page.goto(report.as_uri())
        folded = page.locator("details table").first
        assert not folded.evaluate("table => table.checkVisibility()")
        page.emulate_media(media="print")
        assert folded.evaluate("table => table.checkVisibility()")


@contextmanager
def serving(folder, log=None):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [COMMAND, "ui", "-p", folder, "--port", str(port)], stdout=log, stderr=log
    ) as server:
        try:
            wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() is None, 120)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def test_dagster_shows_groups_previews_plots_and_metrics(browser, published):
    with serving(published) as address, watched_page(browser, DESKTOP, address) as page:
        page.goto(f"{address}/asset-groups")
        page.wait_for_function("() => document.body.innerText.split('publishing').length > 2")
        groups = ("sources", "inputs", "model", "results", "backtest", "decisions", "publishing")
        lefts = [page.get_by_text(name, exact=True).last.bounding_box()["x"] for name in groups]
        assert lefts == sorted(set(lefts))

        page.goto(f"{address}/assets/response_curves?view=events")
        page.get_by_text("in_observed_range").first.wait_for()  # a column of the preview
        page.get_by_text("Show Markdown").click()
        page.get_by_alt_text("Chart").first.wait_for()
        page.wait_for_function(f"() => {BROKEN_IMAGES} == 0")

        page.goto(f"{address}/assets/report?view=events")
        page.get_by_text("How should the budget move?").or_(
            page.get_by_text("Show Markdown")
        ).wait_for()

        page.goto(f"{address}/assets/media_totals")
        page.get_by_text("Plots", exact=True).click()
        page.get_by_text("13-week roas").first.wait_for()
        page.locator("canvas").first.wait_for()


def test_dagster_opens_each_weeks_report_and_executes_the_checks(browser, published, tmp_path):
    with (
        (tmp_path / "terminal.log").open("w") as log,
        serving(published, log) as address,
        watched_page(browser, DESKTOP, address) as page,
    ):
        for week, heading in ((NEWEST, "2 June 2025"), (FIRST, "12 May 2025")):
            page.goto(f"{address}/assets/report?view=partitions&partition={week}")
            with page.expect_popup() as opened:
                page.get_by_role("link", name=f"/reports/{week}").click()
            assert opened.value.locator("h1").inner_text().startswith(heading)
            assert opened.value.locator("figure img").count() >= 7
            opened.value.wait_for_function(f"() => {BROKEN_IMAGES} == 0")
        missing = page.request.get(f"{address}/reports/2024-01-01")
        assert (missing.status, "has not been published" in missing.text()) == (404, True)

        page.goto(f"{address}/assets/model_runs?view=checks")
        page.get_by_text("Execute all").click()
        with history(published) as instance:
            wait_for(lambda: [run.is_finished for run in instance.get_runs()] == [True] * 2, 120)
            assert instance.get_runs()[0].is_success
        page.reload()
        page.get_by_text(f"Week of {NEWEST}: ").wait_for()
        page.wait_for_function("() => document.body.innerText.split('Succeeded').length == 4")
    assert not re.search("DEBUG|Warning|Traceback|expected outputs", Path(log.name).read_text())
