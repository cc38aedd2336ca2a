"""How the platforms' bias has drifted, and the holdouts that anchor it."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from liftline.attribution.anchors import Anchors, sort_holdouts
from liftline.attribution.signal import signals_from
from liftline.model.priors import Z_90
from liftline.report.attribution import attribution_answer
from liftline.report.canvas import (
    CROSS,
    band,
    from_zero,
    level,
    small_chart,
    weeks_axis,
    wide_chart,
)
from liftline.report.layout import SLATE, Gallery, Key, Section
from liftline.report.report_data import ReportData
from liftline.report.words import count, day
from liftline.tables.attribution import ATTRIBUTION_CALIBRATION, ATTRIBUTION_SUMMARY
from liftline.tables.inputs import OBSERVATIONS

MOST_WIDE_CHARTS = 3


class HoldoutMultiplier(NamedTuple):
    """The multiplier that one holdout measured."""

    channel: str
    day: date
    multiplier: float
    half_width: float


def section(report_data: ReportData) -> Section | None:
    answer = attribution_answer(report_data.tables)
    if not answer.rows:
        return None
    weekly = dict(list(report_data.tables[ATTRIBUTION_CALIBRATION].groupby("channel")))
    anchored = report_data.tables[ATTRIBUTION_SUMMARY].query("anchors > 0")
    chart = wide_chart if len(anchored) <= MOST_WIDE_CHARTS else small_chart
    charts, readings = [], holdout_readings(report_data)
    for row in anchored.itertuples():
        note = f"{count(row.anchors, 'holdout')}, the last ending {day(row.last_anchor)}."
        if pd.notna(row.test_every_weeks):
            note += f" Test at least every {count(row.test_every_weeks, 'week')}."
        own = [reading for reading in readings if reading.channel == row.channel]
        draw = partial(_draw, weekly[row.channel], own, report_data.colour(row.channel))
        charts.append(chart(row.channel, draw, note))
    drift = Gallery(
        "How the multiplier has drifted",
        "Incremental results for each one that the platform reports. Holdouts pin it down, and it "
        "grows less certain between them."
        if charts
        else "No holdout anchors these channels yet, so their reports cannot be calibrated.",
        charts,
        [
            Key("Multiplier", "line", SLATE),
            Key("90% interval", "band", SLATE),
            Key("What a holdout found, with its 90% interval", "cross"),
            Key("Reports are right", "dashes"),
        ],
        ATTRIBUTION_CALIBRATION,
    )
    blocks = replace(answer, title="", text=""), drift
    return Section("attribution", "Platforms", answer.title, answer.text, blocks)


def holdout_readings(report_data: ReportData) -> list[HoldoutMultiplier]:
    rows, readings = report_data.tables[OBSERVATIONS], []
    rows = rows[rows["variable"].isin(list(report_data.settings.channels))]
    for signal in signals_from(rows, report_data.settings):
        anchors = Anchors.of(signal, sort_holdouts(signal, report_data.studies)[0]).in_use()
        for study, lift, se, reported in zip(
            anchors.studies,
            anchors.readings.lift,
            anchors.readings.se,
            anchors.reported,
            strict=True,
        ):
            middle = study.start + (study.end - study.start) / 2
            readings.append(
                HoldoutMultiplier(signal.channel, middle, lift / reported, Z_90 * se / reported)
            )
    return readings


def _draw(rows: pd.DataFrame, readings: list[HoldoutMultiplier], colour: str, axes: Axes) -> None:
    weeks = weeks_axis(axes, rows["date"])
    band(axes, weeks, rows["multiplier_lower"], rows["multiplier_upper"], colour)
    axes.plot(weeks, rows["multiplier"], color=colour)
    if readings:
        _, days, multipliers, half_widths = zip(*readings, strict=True)
        axes.errorbar(date2num(days), multipliers, half_widths, **CROSS)
    level(axes, 1)
    from_zero(axes)
