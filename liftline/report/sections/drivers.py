"""The target split into what media brought and what would have come anyway."""

import pandas as pd
from matplotlib.axes import Axes

from liftline.config.inputs import BASELINE_COMPONENTS
from liftline.report.answer import Answer, whole
from liftline.report.canvas import band, from_zero, weeks_axis, wide_chart
from liftline.report.layout import GREY, INK, SLATE, Gallery, Key, Section
from liftline.report.report_data import ReportData
from liftline.report.words import count, interval, listed, percent
from liftline.rounding import rounded
from liftline.tables.results import CONTRIBUTIONS, FORECAST, MEDIA_TOTALS
from liftline.weeks import WEEKS_PER_YEAR

WEEKS_DRAWN = 2 * WEEKS_PER_YEAR
CONTROLS_SHOWN = 5


def section(report_data: ReportData) -> Section:
    target, total = report_data.target, report_data.actual.iloc[-WEEKS_PER_YEAR:].sum()
    media = whole(report_data.tables[MEDIA_TOTALS]).query("window == '52w'").iloc[0]
    text = (
        f"Paid media cost {rounded(media.spend)} in the last 52 weeks, and caused about "
        f"{rounded(media.incremental)} {target} "
        f"(90% interval {interval(media, 'incremental', rounded)})."
    )
    if total > 0:
        text += f" That is {percent(media.incremental / total)} of the {rounded(total)} in all."
    if report_data.organic:
        unpaid = report_data.components[report_data.organic].iloc[-WEEKS_PER_YEAR:].sum(axis=None)
        text += (
            f" Unpaid media ({listed(report_data.organic)}) brought about {rounded(unpaid)} more."
        )
    blocks = _overview(report_data), _by_channel(report_data), _table(report_data)
    return Section("drivers", "Drivers", f"What drove {target}", text, blocks)


def _overview(report_data: ReportData) -> Gallery:
    parts, actual = (
        report_data.components.iloc[-WEEKS_DRAWN:],
        report_data.actual.iloc[-WEEKS_DRAWN:],
    )
    media = parts[[*report_data.paid, *report_data.organic]].sum(axis=1)
    forecast = whole(report_data.tables[FORECAST])

    def draw(axes: Axes) -> None:
        weeks = weeks_axis(axes, [*parts.index, *forecast["date"]])
        past, future = weeks[: len(parts)], weeks[len(parts) :]
        axes.stackplot(past, parts.sum(axis=1) - media, media, colors=(GREY, SLATE), linewidth=0)
        axes.plot(past, actual, color=INK, linewidth=1.3)
        band(axes, future, forecast["lower"], forecast["upper"], SLATE)
        axes.plot(future, forecast["mean"], color=INK, linewidth=1.3, dashes=(3, 2))
        from_zero(axes)

    spend = "usual" if forecast["inputs_from"].eq("usual").all() else "stated"
    return Gallery(
        "With media and without",
        f"The {len(forecast)}-week forecast is at your {spend} spend, not the plan's.",
        [wide_chart(f"Weekly {report_data.target}", draw)],
        [
            Key("Actual", "line"),
            Key("Caused by media", "area", SLATE),
            Key("Would have come anyway", "area", GREY),
            Key("Forecast, with its 90% interval", "dashes"),
        ],
        FORECAST,
    )


def _by_channel(report_data: ReportData) -> Gallery:
    parts = report_data.components.iloc[-WEEKS_DRAWN:]
    channels = [*report_data.paid, *report_data.organic]
    layers = [(name, parts[name]) for name in channels if name in report_data.colours]
    legend = [Key(name, "area", report_data.colour(name)) for name, _ in layers]
    if others := [name for name in channels if name not in report_data.colours]:
        label = others[0] if len(others) == 1 else f"{len(others)} smaller channels"
        layers.append((label, parts[others].sum(axis=1)))
        legend.append(Key(label, "area", SLATE))

    def draw(axes: Axes) -> None:
        values, colours = [values for _, values in layers], [key.colour for key in legend]
        weeks = weeks_axis(axes, parts.index)
        axes.stackplot(weeks, values, colors=colours, edgecolor="white", linewidth=0.4)

    return Gallery(
        "Media's part, by channel",
        "Best estimates, stacked from the bottom in the legend's order. The figures below have "
        "their intervals.",
        [wide_chart(f"Weekly {report_data.target} caused by media", draw)],
        legend,
        CONTRIBUTIONS,
    )


def _table(report_data: ReportData) -> Answer:
    year = report_data.components.iloc[-WEEKS_PER_YEAR:]
    channels = list(
        year[[*report_data.paid, *report_data.organic]].sum().nlargest(len(year.columns)).index
    )
    controls = year.drop(columns=[*channels, *BASELINE_COMPONENTS]).abs().mean()
    controls = controls.sort_values(ascending=False).index
    rows = whole(report_data.tables[CONTRIBUTIONS])
    latest = rows[rows["date"] == report_data.week].set_index("component")

    def row(label: str, values: pd.Series, spread: str = "") -> tuple[str, ...]:
        share = percent(values.sum() / (year.sum(axis=None) or float("nan")), "z.1%")
        return label, rounded(values.sum()), share, rounded(values.iloc[-1]), spread

    table = [
        row(name, year[name], " to ".join(map(rounded, latest.loc[name, ["lower", "upper"]])))
        for name in (*channels, *BASELINE_COMPONENTS, *controls[:CONTROLS_SHOWN])
    ]
    if len(others := controls[CONTROLS_SHOWN:]):
        table.append(row(count(len(others), "other control"), year[others].sum(axis=1)))
    return Answer(
        "Every driver in figures",
        f"In {report_data.target}, counted in the week it came. Seasonality and controls count "
        "from their average, so they can be negative.",
        ("Driver", "Last 52 weeks", "Share", "This week", "90% interval"),
        table,
        range(1, 5),
        is_folded=True,
    )
