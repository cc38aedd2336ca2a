"""The report within a run, in Dagster and on the command line."""

import subprocess
import sys

import dagster as dg
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from assets.metadata import as_text
from liftline.report.sections import drivers
from tests.helpers import liftline
from tests.pipelines.helpers import FIRST, NEWEST, WEEKS, history
from tests.report.helpers import AWKWARD_NAMES


def report_in(folder):
    return (folder / "output" / "latest" / "report.html").read_text(encoding="utf-8")


def test_every_week_has_previews_and_answers_and_a_backfill_draws_only_its_last(backfilled):
    def by_week(asset):
        records = instance.fetch_materializations(dg.AssetKey(asset), limit=9).records
        return {record.partition_key: record.asset_materialization.metadata for record in records}

    with history(backfilled) as instance:
        returns, reports = by_week("channel_returns"), by_week("report")
    assert [week for week in WEEKS if "plot" in returns[week]] == [NEWEST]
    assert "data:image/svg+xml" in returns[NEWEST]["plot"].value
    assert reports[NEWEST]["path"].value == "output/latest/report.html"
    for week in WEEKS:
        assert "What does each channel return?" in reports[week]["answers"].value
        row = returns[week]["preview"].records[0].data
        assert (row["channel"], row["window"]) == ("search", "13w")
        assert row["roas"] == pytest.approx(returns[week]["13-week roas: search"].value, rel=1e-3)


@pytest.mark.parametrize("name", [*AWKWARD_NAMES.values(), "# a_b_c ~~d~~ `e` &amp; ![f](g)"])
def test_names_stay_text_in_markdown(name):
    html = MarkdownIt().enable("strikethrough").render(as_text(name))
    paragraph = BeautifulSoup(html, "html.parser").p
    assert (paragraph.text, paragraph.find()) == (name, None)


def test_an_earlier_week_leaves_the_report_alone(published, replayed):
    before = report_in(published)
    assert liftline("run", "-p", published, "--week", FIRST).exit_code == 0
    assert report_in(published) == before


def test_a_fault_in_drawing_leaves_a_published_week_and_its_answers(
    published, replayed, monkeypatch
):
    monkeypatch.setattr(drivers, "section", lambda report_data: 1 / 0)
    result = liftline("run", "-p", published)
    assert (result.exit_code, "could not be drawn" in result.stderr) == (0, True)
    assert "What each channel returns" in report_in(published)
    assert "<figure" not in report_in(published)


def test_a_past_weeks_report_knows_nothing_later(backfilled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert liftline("report", "-p", backfilled, "--week", "2025-05-14").exit_code == 0
    page = (tmp_path / f"liftline-{FIRST}.html").read_text(encoding="utf-8")
    assert "12 May 2025 to 18 May 2025" in page
    assert "drawn once two weeks are published" in page
    result = liftline("report", "-p", backfilled, "--week", "2024-01-01")
    assert (result.exit_code, f"the newest is {NEWEST}" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("cli", {"pandas", "dagster", "matplotlib"}), ("terminal", {"dagster", "matplotlib"})],
)
def test_help_and_plans_load_no_more_than_they_need(module, heavy):
    code = f"import sys, pipelines.{module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not heavy & set(loaded.stdout.split())


def test_the_report_has_its_charts_before_the_manifest_is_written(published, replayed, monkeypatch):
    monkeypatch.setattr("liftline.week.publisher.Publisher.add_charts", lambda *_: None)
    (report := published / "output" / "latest" / "report.html").unlink()
    assert liftline("run", "-p", published).exit_code == 0
    assert "<figure" in report.read_text(encoding="utf-8")
