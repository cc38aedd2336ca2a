"""How well the model predicted what it had not seen."""

from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes

from liftline.report.answer import Answer
from liftline.report.canvas import band, weeks_axis, wide_chart
from liftline.report.layout import INK, SLATE, Gallery, Key, Section
from liftline.report.report_data import ReportData
from liftline.report.words import count, percent
from liftline.tables.backtest import BACKTEST_FOLDS, BACKTEST_SCORES

MODELS = {
    "liftline": "Liftline",
    "uncalibrated": "Without the experiments",
    "static": "With fixed returns",
    "no_media": "Without media",
    "seasonal_naive": "Repeating last year",
}
CLEAR_SES = 2


def section(report_data: ReportData) -> Section:
    title = "How well the model predicts"
    folds = report_data.tables[BACKTEST_FOLDS].query("model == 'liftline' and horizon_weeks == 1")
    if folds.empty:
        return Section("backtests", "Backtests", title, "No backtest was run.")
    text = (
        f"Each of the last {count(len(folds), 'week')} was predicted from the weeks before it, "
        f"given its actual spend and controls. The 95% interval held {folds['covered'].sum()} of "
        "them. Good predictions do not prove that returns are right: only experiments test that."
    )
    scores = report_data.tables[BACKTEST_SCORES].query("model in @MODELS")
    if not report_data.studies:  # without studies, the uncalibrated model is the main one
        scores = scores.query("model != 'uncalibrated'")
    weekly, studies = scores.query("subject == 'target'"), scores.query("subject == 'experiments'")
    further = _table("Further ahead", weekly.query("horizon_weeks > 1"))
    tables = (
        _table("A week ahead, against simpler models", weekly.query("horizon_weeks == 1")),
        _table("Experiments, predicted before their results were known", studies),
        replace(further, is_folded=True),
    )
    return Section(
        "backtests", "Backtests", title, text, (_chart(report_data.target, folds), *tables)
    )


def _chart(target: str, folds: pd.DataFrame) -> Gallery:
    def draw(axes: Axes) -> None:
        weeks, missed = weeks_axis(axes, folds["date"]), ~folds["covered"]
        band(axes, weeks, folds["lower_95"], folds["upper_95"], SLATE)
        axes.plot(weeks, folds["mean"], color=SLATE)
        axes.plot(weeks, folds["actual"].mask(missed), "o", color=INK, markersize=4)
        axes.plot(weeks, folds["actual"].where(missed), "o", mfc="white", mec=INK, mew=1.6)

    legend = [
        Key("Predicted", "line", SLATE),
        Key("95% interval", "band", SLATE),
        Key("Actual", "dot"),
        Key("Actual, outside the interval", "ring"),
    ]
    return Gallery("", "", [wide_chart(f"Weekly {target}", draw)], legend, BACKTEST_FOLDS)


def _table(title: str, scores: pd.DataFrame) -> Answer:
    order = {model: rank for rank, model in enumerate(MODELS)}
    scores = scores.assign(rank=scores["model"].map(order)).sort_values(["horizon_weeks", "rank"])
    return Answer(
        title,
        "",
        ("Model", "Average error", "Within 95% interval", "Against Liftline"),
        [
            (
                MODELS[row.model] + f", {row.horizon_weeks} weeks ahead" * (row.horizon_weeks > 1),
                percent(row.mape, ".1%"),
                f"{round(row.picp * row.folds)} of {row.folds}",
                ""
                if row.model == "liftline"
                else _against(row.elpd_difference, row.elpd_difference_se),
            )
            for row in scores.itertuples()
        ],
        range(1, 3),
    )


def _against(elpd_difference: float, se: float) -> str:
    if not abs(elpd_difference) > CLEAR_SES * se:  # also without a standard error
        return "no clear difference"
    return "better" if elpd_difference > 0 else "worse"
