"""The plan, and the response curves behind it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from liftline.evidence.arms import tested_range
from liftline.model.dataset import Dataset
from liftline.model.priors import Z_90
from liftline.report.answer import Answer, whole
from liftline.report.canvas import (
    CROSS,
    DIAMOND,
    RING,
    band,
    from_zero,
    small_chart,
    spend_axis,
    wide_chart,
)
from liftline.report.decisions import plan_answer
from liftline.report.layout import INK, SLATE, Gallery, Key, Section
from liftline.report.report_data import ReportData
from liftline.report.words import chance, interval, ratio
from liftline.rounding import rounded
from liftline.tables.decisions import ALLOCATION, BUDGET_FRONTIER, PLAN_SUMMARY
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import OBSERVATIONS
from liftline.tables.results import BEST_FREQUENCY, RESPONSE_CURVES

STUDIES_DRAWN = 3  # a channel's latest; more would hide its curve
ROOM_PAST_MARKS = 1.8
LEAST_POINTS = 12
MARKS = [Key("Spend now", "ring"), Key("Planned", "diamond")]


class Step(NamedTuple):
    """A study as a step in weekly spend, with its lift as a multiple of the model's."""

    channel: str
    low: float
    high: float
    measured: float
    half_width: float


def section(report_data: ReportData) -> Section:
    tables = report_data.tables
    answer = plan_answer(report_data.target, tables[ALLOCATION], tables[PLAN_SUMMARY])
    how_to_read = (
        "Amounts are a week. The ring is spend now and the dot the plan. Its bar, Best, is where "
        "the ideal spend probably lies: a wide one marks a channel worth testing. Marginal is the "
        "return on 1 more at the planned spend. A floor or cap limits how far a channel may move."
    )
    blocks = (
        replace(answer, title="", text=how_to_read),
        _curves(report_data),
        _frontier(report_data),
    )
    return Section(
        "budget", "Budget", answer.title, answer.text, (*blocks, _frequencies(report_data))
    )


def _frequencies(report_data: ReportData) -> Answer:
    rows = report_data.tables[BEST_FREQUENCY]
    return Answer(
        "How often to reach each person",
        "Frequency is how often a person reached sees an ad in a week. Returns are for the last 52 "
        "weeks: as they ran, and with the same impressions at the best frequency seen so far.",
        (
            "Channel",
            "Frequency",
            "Best",
            "Return",
            "At the best",
            "90% interval",
            "Chance of a gain",
        ),
        [
            (
                row.channel,
                *(f"{frequency:.1f}" for frequency in (row.current_frequency, row.best_frequency)),
                *map(ratio, (row.roas, row.roas_at_best)),
                interval(row, "roas_at_best"),
                chance(row.chance_of_gain),
            )
            for row in rows.itertuples()
        ],
        range(1, 7),
    )


def _curves(report_data: ReportData) -> Gallery:
    curves = dict(list(whole(report_data.tables[RESPONSE_CURVES]).groupby("channel")))
    plans = whole(report_data.tables[ALLOCATION]).set_index("channel")
    steps, charts = list(study_steps(report_data)), []
    for name in report_data.paid:
        if len(curve := curves[name]) > 1:  # a channel that never spent has no curve
            plan, own = plans.loc[name], [step for step in steps if step.channel == name]
            draw = partial(_draw_curve, curve, plan, own[-STUDIES_DRAWN:], report_data.colour(name))
            note = f"{rounded(plan.current_spend)} now, {rounded(plan.recommended_spend)} planned"
            charts.append(small_chart(name, draw, note))
    text = (
        f"The weekly {report_data.target} that steady spend would bring. Where a curve flattens, "
        "more spend adds little. Each chart has its own scale. Marks are at mean weekly spend; the "
        "plan itself also allows for bursts."
    )
    legend = [
        Key("Within the spend seen", "line", SLATE),
        Key("Beyond it", "dashes", SLATE),
        Key("90% interval", "band", SLATE),
        *MARKS,
    ]
    if steps:
        text += (
            f" A channel's latest {STUDIES_DRAWN} experiments are drawn across the spend that they "
            "tested, adjusted for carry-over and drift. One that ends above the curve found more "
            "than the model does."
        )
        legend.append(Key("Experiment, with its 90% interval", "cross"))
    return Gallery("What more or less spend would bring", text, charts, legend, RESPONSE_CURVES)


def study_steps(report_data: ReportData) -> Iterator[Step]:
    """Oldest first. A contrast measures two curves at once, and so belongs on neither.

    A lift cannot be drawn as it stands: a short read-out misses carry-over, and returns have
    drifted since. Its ratio to the model's replay of the same test is free of both.
    """
    effects = report_data.tables[CALIBRATION_EFFECTS].set_index("id")
    if effects.empty:
        return
    data = Dataset.from_observations(report_data.tables[OBSERVATIONS])
    for study in report_data.studies:
        if len(study.changes) > 1 or study.id not in effects.index:
            continue
        (change,), replayed = study.changes, effects.loc[study.id, "mean_with"]
        low, high = tested_range(study, change, data)
        if study.kind == "tangent":
            high += abs(change.spend_change) / study.share
        if replayed:
            half_width = Z_90 * study.se / abs(replayed)
            yield Step(change.channel, low, high, study.lift / replayed, half_width)


def _draw_curve(curve: pd.DataFrame, plan: Any, steps: list[Step], colour: str, axes: Axes) -> None:
    marked = [plan.current_spend, plan.recommended_spend, *(step.high for step in steps)]
    if max(marked) > 0:  # the far end of the curve would squeeze the marks into a corner
        n_points = curve["weekly_spend"].searchsorted(ROOM_PAST_MARKS * max(marked)) + 1
        curve = curve[: max(n_points, LEAST_POINTS)]
    spend, mean = curve["weekly_spend"].to_numpy(), curve["mean"].to_numpy()
    band(axes, spend, curve["lower"], curve["upper"], colour)
    axes.plot(spend, mean, color=colour, linewidth=1.2, dashes=(3, 2))
    axes.plot(spend, curve["mean"].where(curve["in_observed_range"]), color=colour, linewidth=2.4)
    for step in steps:
        ends = np.minimum([step.low, step.high], spend[-1])
        start, end = np.interp(ends, spend, mean)
        found, error = start + (end - start) * step.measured, (end - start) * step.half_width
        axes.plot(ends, [start, found], color=INK, linewidth=0.8)
        axes.errorbar(ends[1], found, error, **CROSS)
    for amount, mark in ((plan.current_spend, RING), (plan.recommended_spend, DIAMOND)):
        axes.plot(amount, np.interp(amount, spend, mean, right=np.nan), clip_on=False, **mark)
    spend_axis(axes, "Spend a week")
    from_zero(axes)


def _frontier(report_data: ReportData) -> Gallery:
    frontier, summary = (
        report_data.tables[BUDGET_FRONTIER],
        report_data.tables[PLAN_SUMMARY].iloc[0],
    )

    def draw(name: str, axes: Axes) -> None:
        budgets = frontier["budget"]
        band(axes, budgets, frontier[f"{name}_lower"], frontier[f"{name}_upper"], SLATE)
        axes.plot(budgets, frontier[name], color=SLATE, linewidth=2.4)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.plot(summary.current_budget, 0, **RING)
        axes.plot(summary.budget, summary[name], **DIAMOND)
        spend_axis(axes, "Budget a week")

    units = {"gain": report_data.target, "profit_gain": "profit"}
    names = [name for name in units if frontier[name].count() > 1]
    chart = small_chart if len(names) > 1 else wide_chart
    charts = [chart(f"Change in weekly {units[name]}", partial(draw, name)) for name in names]
    text = "The best plan at each budget, against spending as you do now."
    if frontier["profit_gain"].count() > 1:
        best = frontier.loc[frontier["profit_gain"].idxmax()]
        text += f" Of these budgets, {rounded(best.budget)} a week brings the most profit."
    legend = [Key("Best plan", "line", SLATE), Key("90% interval", "band", SLATE), *MARKS]
    title = "What other budgets would bring"
    return Gallery(title, text if charts else "", charts, legend, BUDGET_FRONTIER)
