"""What the page says and draws."""

from base64 import b64decode
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from liftline.report import words
from liftline.report.answer import Bars, Span
from liftline.report.canvas import compact, small_chart, weeks_axis
from liftline.report.findings import findings_of
from liftline.report.sections import attribution, budget, cells, changes, drivers, returns, studies
from liftline.rounding import rounded
from liftline.tables.backtest import BACKTEST_FOLDS, BACKTEST_SCORES
from liftline.tables.decisions import ALLOCATION, EXPERIMENT_PLAN, PLAN_SUMMARY
from liftline.tables.evidence import CALIBRATION_EFFECTS, IDENTIFICATION
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import BEST_FREQUENCY, CHANNEL_RETURNS, MEDIA_TOTALS, WHAT_CHANGED
from liftline.tables.verdicts import HEALTH
from liftline.weeks import WEEK
from tests.helpers import study
from tests.report.helpers import (
    AWKWARD_NAMES,
    page_of,
    renamed,
    with_cells,
    with_copies_of_tv,
    with_tables,
)


def setting(**values):
    return lambda rows: rows.assign(**values)


def none(rows):
    return rows[:0]


def headlines(report_data):
    return findings_of(report_data.week, report_data.target, report_data.tables).headlines


def texts_in(picture):
    svg = ElementTree.fromstring(b64decode(picture.partition(",")[2]))
    return [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_the_published_page_opens_with_four_answers_from_the_tables(backfilled, report_data):
    page = BeautifulSoup((backfilled / "output/latest/report.html").read_bytes(), "html.parser")
    total = report_data.tables[MEDIA_TOTALS].query("window == '13w'").iloc[0]
    gain = report_data.tables[PLAN_SUMMARY]["gain"].item()
    first, second, _, _ = (article.text for article in page.select("main > :first-child article"))
    assert f"brings {total.roas:.2f} in revenue" in first
    assert f"{total.roas_lower:.2f} to {total.roas_upper:.2f}" in first
    assert f"about {rounded(gain)} more revenue" in second

    charts = {section["id"]: len(section.select("figure")) for section in page.select("section")}
    assert charts == {"changes": 0, "drivers": 2, "returns": 2, "budget": 4} | {
        "studies": 0,
        "tests": 0,
        "backtests": 1,
        "health": 0,
    }
    assert {link["href"][1:] for link in page.select("a")} == set(charts)
    addresses = [tag.get(key, "data:") for tag in page.select("*") for key in ("src", "srcset")]
    assert all(address.startswith("data:") for address in addresses)
    assert not page.select("script")


def test_names_stay_text(report_data):
    page = page_of(renamed(report_data, AWKWARD_NAMES))
    assert not page.select("script, [onerror], h2 b")
    captions = {caption.text for caption in page.select("#budget figcaption b")}
    assert {AWKWARD_NAMES["tv"], AWKWARD_NAMES["search"]} < captions
    assert page.select_one("#drivers h2").text == f"What drove {AWKWARD_NAMES['revenue']}"


def test_a_failed_gate_is_first_and_no_estimate_follows(report_data):
    def fail(rows):
        return rows.assign(status=rows["status"].mask(rows["check"] == "convergence", "fail"))

    page = page_of(with_tables(report_data, {HEALTH: fail}))
    assert page.body.find().h1.text == "This week's results are withheld"
    assert "The fit did not settle" in page.body.find().text
    assert "R-hat" in page.main.section.text
    assert not page.select("article, figure")


def test_a_first_week_without_experiments_backtests_or_recent_spend(report_data):
    dark = setting(spend=0.0, roas=np.nan, roas_lower=np.nan, roas_upper=np.nan)
    empty = (PRIOR_STORE, CALIBRATION_EFFECTS, BACKTEST_FOLDS, BACKTEST_SCORES, EXPERIMENT_PLAN)
    bare = with_tables(
        report_data, dict.fromkeys(empty, none) | {CHANNEL_RETURNS: dark, MEDIA_TOTALS: dark}
    )
    page = page_of(replace(bare, last_week=None, past_returns=bare.tables[CHANNEL_RETURNS]))
    for sentence in (
        "Nothing was spent",
        "No lift test has",
        "No backtest",
        "no published results",
    ):
        assert sentence in page.main.text
    assert "nan" not in page.main.text.split()
    assert not page.select("#returns .point")


@pytest.mark.parametrize(
    ("changes", "index", "expected"),
    [
        ({ALLOCATION: setting(gain=0.0)}, 1, "Keep spend as it is."),
        (
            {PLAN_SUMMARY: setting(budget=1000.0, gain=-250.0)},
            1,
            "Spend 1,000 a week, for about 250 less",
        ),
        ({PLAN_SUMMARY: setting(chance_of_gain=0.6)}, 1, "may well do no better"),
        ({MEDIA_TOTALS: setting(roas=0.0312, money_roas=1.5)}, 0, "0.031 revenue, worth 1.50,"),
        ({ALLOCATION: setting(extrapolation="above")}, 1, "above any week in the data"),
        ({EXPERIMENT_PLAN: setting(verdict="none_pays")}, 2, "None, for now."),
        ({EXPERIMENT_PLAN: setting(verdict="withheld")}, 2, "It is too early to say."),
        (
            {EXPERIMENT_PLAN: setting(verdict="run", kind="holdout", channel="tv")},
            2,
            "a holdout of tv.",
        ),
        ({IDENTIFICATION: setting(rests_on="prior")}, 3, "Only as a rough guide"),
        ({IDENTIFICATION: setting(rests_on="weekly_data")}, 3, "No return rests on an experiment"),
        (
            {BACKTEST_SCORES: lambda rows: rows.assign(mape=(rows["model"] == "liftline") + 0.1)},
            3,
            "Only as a rough guide",
        ),
        ({CHANNEL_RETURNS: setting(roas_lower=0.0, roas_upper=9.0)}, 0, "overlap too much"),
        (
            {CHANNEL_RETURNS: setting(roas_upper=2.4)},
            0,
            "break-even is 2.50, which tv and search very likely missed",
        ),
    ],
)
def test_the_headlines_follow_the_evidence(report_data, changes, index, expected):
    headline = headlines(with_tables(report_data, changes))[index]
    assert expected in f"{headline.verdict} {headline.detail}"


def test_a_panels_cells_get_a_section_and_leave_the_rest_alone(report_data):
    panel = with_cells(report_data, 12)
    assert cells.section(report_data) is None
    assert [len(block.rows) for block in cells.section(panel).blocks] == [10, 2, 10]
    for one, other in zip(headlines(panel), headlines(report_data), strict=True):
        assert (one.detail, one.glance) == (other.detail, other.glance)
    for module in (drivers, returns, budget):  # pictures and all
        assert module.section(panel) == module.section(report_data)


def test_a_plan_that_only_moves_spend_between_cells_says_so(report_data):
    def shift(rows):
        moves = rows["cell"].map({"north/brand 0": 100.0, "north/brand 1": -100.0, "all": 0.0})
        return rows.assign(current_spend=1000.0, recommended_spend=1000 + moves)

    headline = headlines(with_tables(with_cells(report_data, 2), {ALLOCATION: shift}))[1]
    assert headline.verdict.startswith("Move 200 a week")  # two channels
    assert headline.detail.startswith("Within today's budget, shift spend between markets.")


def test_the_best_frequency_is_shown(report_data):
    figures = ("tv", 2.04, 3.5, 1.0, 1.25, 0.9, 1.6, 0.8)
    rows = pd.DataFrame([figures], columns=[column.name for column in BEST_FREQUENCY.columns])
    table = budget.section(with_tables(report_data, {BEST_FREQUENCY: lambda _: rows})).blocks[-1]
    assert table.rows == [("tv", "2.0", "3.5", "1.00", "1.25", "0.90 to 1.60", "80%")]


def test_thirty_channels_keep_the_opening_and_the_stack_short(report_data):
    many = with_copies_of_tv(report_data, 28)
    assert [len(headline.glance.rows) for headline in headlines(many)[:2]] == [6, 6]
    legend = drivers.section(many).blocks[1].legend
    assert len({key.colour for key in legend}) == len(legend) == 10
    assert legend[-1].label == "21 smaller channels"


def test_what_changed_names_returns_plans_and_studies(report_data):
    moved = with_tables(
        report_data,
        {
            WHAT_CHANGED: lambda rows: rows.assign(change_in_sds=-0.6 * (rows["channel"] == "tv")),
            ALLOCATION: setting(recommended_spend=[100.0, 100.0]),
        },
    )
    before = with_tables(
        moved, {ALLOCATION: setting(recommended_spend=[80.0, 95.0]), PRIOR_STORE: none}
    )
    text = changes.section(replace(moved, last_week=before.tables)).text
    assert "notably for tv. Planned spend moved by over 10% for search." in text
    assert f"Newly reported: {report_data.tables[PRIOR_STORE]['id'][0]}" in text


def with_study(report_data, **row):
    dates = {"start": report_data.week - 4 * WEEK, "end": report_data.week - WEEK / 7}
    rows = pd.DataFrame(study(0, channel="tv", kind="holdout", **dates, **row).rows())
    return with_tables(report_data, {PRIOR_STORE: lambda _: rows.assign(weight=1.0)})


def test_a_study_is_drawn_over_the_whole_markets_spend_and_against_its_replay(report_data):
    tested = with_study(report_data, spend=1000, share=0.1, lift=600, se=100)
    effects = {CALIBRATION_EFFECTS: lambda rows: rows[:1].assign(id="test", mean_with=500.0)}
    (step,) = budget.study_steps(with_tables(tested, effects))
    assert step[1:] == pytest.approx((0, 10_000, 1.2, 1.644854 * 100 / 500), abs=1e-6)


def test_a_study_that_could_not_be_used_is_named(report_data):
    assert "It cannot use test" in studies.section(with_study(report_data, spend=1000)).text


def test_a_holdout_is_drawn_at_the_multiplier_that_it_measured(report_data):
    def add_reports(rows):
        tv = rows["variable"] == "tv"
        rows = rows.assign(value=rows["value"].mask(tv, 10_000.0))
        return pd.concat([rows, rows[tv].assign(role="attributed", value=40_000.5)])

    # The platform claims 4 for each 1, so 16,000 for the 4 x 1,000 that was withheld.
    tested = with_study(report_data, spend=1000, share=0.1, lift=8000, se=1600)
    (reading,) = attribution.holdout_readings(with_tables(tested, {OBSERVATIONS: add_reports}))
    assert reading[2:] == pytest.approx((0.5, 0.1645), rel=1e-3)


def test_bars_share_a_scale_that_holds_zero_and_the_reference():
    bars = Bars("", [(Span(1, 2, 3),), (Span(np.nan, np.nan, np.nan),)], reference=4)
    assert [bars.place(value) for value in (0, 1, 4)] == [0, 25, 100]
    assert Bars("", [(Span(0, 0, 0),)]).place(0) == 0


@pytest.mark.parametrize("n_weeks", [1, 3, 22, 52, 117, 1040])
def test_a_small_chart_has_a_few_distinct_dates(n_weeks):
    weeks = [date(2005, 1, 3) + index * WEEK for index in range(n_weeks)]
    chart = small_chart("", lambda axes: axes.plot(weeks_axis(axes, weeks), range(n_weeks)))
    labels = [text for text in texts_in(chart.picture) if " " in text]
    assert min(n_weeks, 2) <= len(set(labels)) == len(labels) <= 5


def test_figures_read_well_at_any_size():
    assert [compact(v, 0) for v in (0, -1e-17, 0.0025, 7500, -2.5e6, 3e12)] == (
        ["0", "0", "0.0025", "7.5k", "-2.5M", "3T"]
    )
    assert list(map(words.ratio, (0.00123, 0.05, -1.5, 1234.5))) == [
        "0.0012",
        "0.05",
        "-1.50",
        "1,230",
    ]
    pairs = ((100, 100.2), (100, 99.9), (100, 50), (0, 5), (np.nan, 5))
    assert [words.change(*pair) for pair in pairs] == ["0%", "0%", "-50%", "", ""]
    assert words.listed("abcdef") == "a, b, c and 3 others"


def test_the_terminal_shows_the_warnings_that_matter_most_and_counts_the_rest(report_data):
    names = ["bias_is_small", "curves_are_learned", "priors_are_mild", "study_agrees"]
    warnings = pd.DataFrame({"check": [*names, "target_is_money"], "status": "warn"})
    health = warnings.assign(subject="model", message=warnings["check"])
    findings = findings_of(report_data.week, "revenue", {**report_data.tables, HEALTH: health})
    shown = findings.answers[-1]
    assert [row[1] for row in shown.rows] == ["target_is_money", "study_agrees", "bias_is_small"]
    assert "2 left out" in shown.text
    assert findings.headlines[-1].verdict == "Only as a rough guide, with 5 warnings."
