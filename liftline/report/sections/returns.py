"""Returns with their intervals, and how the estimates have moved."""

from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from liftline.report.answer import ALL_MEDIA, Answer, recent, whole
from liftline.report.canvas import band, from_zero, level, small_chart, weeks_axis
from liftline.report.layout import SLATE, Gallery, Key, Section
from liftline.report.report_data import ReportData
from liftline.report.returns import break_even, recent_returns, recent_returns_answer
from liftline.report.words import estimate, ratio
from liftline.tables.results import CHANNEL_RETURNS, MEDIA_TOTALS
from liftline.weeks import week_range

WINDOWS = {"13w": "Last 13 weeks", "52w": "Last 52 weeks", "all": "All history"}
FEW_WEEKS = 13


def section(report_data: ReportData) -> Section:
    answer = recent_returns_answer(report_data.target, report_data.tables)
    text = f"{answer.text} Each dot is the best estimate, and its bar the 90% interval."
    if (pays_from := break_even(report_data.tables)) is not None:
        text += f" The dashed line is {ratio(pays_from)}, the break-even at your margin."
    if recent_returns(report_data.tables)["rests_on"].eq("prior").any():
        text += (
            " A return that rests on assumptions owes more to the model's prior than to your data."
        )
    blocks = (
        replace(answer, title="", text=""),
        _history(report_data, pays_from),
        _windows(report_data),
    )
    return Section("returns", "Returns", answer.title, text, blocks)


def _history(report_data: ReportData, pays_from: float | None) -> Gallery:
    past = recent(whole(report_data.past_returns))
    title = "How the estimates have moved"
    if past["as_of_week"].nunique() < 2:
        text = "This is drawn once two weeks are published. `liftline backfill` fills in the past."
        return Gallery(title, text, [], [], CHANNEL_RETURNS)
    weeks = week_range(past["as_of_week"].min(), report_data.week)
    by_channel = dict(list(past.dropna(subset="roas").set_index("as_of_week").groupby("channel")))
    charts = [
        small_chart(name, partial(_draw, rows.reindex(weeks), report_data.colour(name), pays_from))
        for name in report_data.paid
        if (rows := by_channel.get(name)) is not None
    ]
    legend = [Key("Return", "line", SLATE), Key("90% interval", "band", SLATE)]
    legend += [Key("Break-even", "dashes")] * (pays_from is not None)
    text = "The 13-week return as it was published each week. Each chart has its own scale."
    return Gallery(title, text, charts, legend, CHANNEL_RETURNS)


def _draw(rows: pd.DataFrame, colour: str, pays_from: float | None, axes: Axes) -> None:
    weeks = weeks_axis(axes, rows.index)
    band(axes, weeks, rows["roas_lower"], rows["roas_upper"], colour)
    # A week between two that were not published has no line or band to show it.
    is_known = rows["roas"].notna()
    is_alone = (
        is_known & ~is_known.shift(1, fill_value=False) & ~is_known.shift(-1, fill_value=False)
    )
    band_ends = rows.loc[is_alone, "roas_lower"], rows.loc[is_alone, "roas_upper"]
    axes.vlines(weeks[is_alone], *band_ends, color=colour, alpha=0.3, linewidth=4)
    marked = list(is_alone | (len(rows) <= FEW_WEEKS))
    axes.plot(weeks, rows["roas"], color=colour, marker="o", markersize=4, markevery=marked)
    level(axes, pays_from)
    from_zero(axes)


def _windows(report_data: ReportData) -> Answer:
    totals = report_data.tables[MEDIA_TOTALS].assign(channel=ALL_MEDIA)
    rows = whole(pd.concat([report_data.tables[CHANNEL_RETURNS], totals]))
    estimates = {(row.channel, row.window): estimate(row, "roas") for row in rows.itertuples()}
    return Answer(
        "Returns over longer periods",
        "With 90% intervals.",
        ("Channel", *WINDOWS.values()),
        [(name, *(estimates[name, w] for w in WINDOWS)) for name in (*report_data.paid, ALL_MEDIA)],
        range(1, 4),
        is_folded=True,
    )
