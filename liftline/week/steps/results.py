"""What media caused, in business units."""

import pandas as pd

from liftline.results.changes import what_changed_table
from liftline.results.contributions import contributions_table
from liftline.results.curves import response_curves_table
from liftline.results.forecast import forecast_table
from liftline.results.frequency import best_frequency_table
from liftline.results.future import usual_future
from liftline.results.returns import returns_tables
from liftline.tables.results import (
    BEST_FREQUENCY,
    CHANNEL_RETURNS,
    CONTRIBUTIONS,
    FORECAST,
    MEDIA_TOTALS,
    MODEL_RUNS,
    RESPONSE_CURVES,
    WHAT_CHANGED,
)
from liftline.week.inputs import Input
from liftline.week.step import Week, step


def _baseline_share(rows: pd.DataFrame) -> dict[str, float]:
    totals = rows.query("cell == 'all'").groupby("component")["mean"].sum()
    return {"baseline share": totals["baseline"] / totals.sum()}


def _returns(week: Week) -> tuple[pd.DataFrame, pd.DataFrame]:
    return returns_tables(week.state)


def _recent(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.query("cell == 'all' and window == '13w'")


@step(CONTRIBUTIONS, needs=[MODEL_RUNS], figures=_baseline_share)
def contributions(week: Week) -> pd.DataFrame:
    return contributions_table(week.state, week.rng("contributions"))


@step(
    CHANNEL_RETURNS,
    needs=[MODEL_RUNS],
    figures=lambda rows: {f"13-week roas: {r.channel}": r.roas for r in _recent(rows).itertuples()},
)
def channel_returns(week: Week) -> pd.DataFrame:
    return week.shared(_returns)[0]


@step(
    MEDIA_TOTALS,
    needs=[MODEL_RUNS],
    figures=lambda rows: {f"13-week {c}": _recent(rows)[c].item() for c in ("spend", "roas")},
)
def media_totals(week: Week) -> pd.DataFrame:
    return week.shared(_returns)[1]


@step(
    RESPONSE_CURVES,
    needs=[MODEL_RUNS],
    figures=lambda rows: {"channels": rows["channel"].nunique()},
)
def response_curves(week: Week) -> pd.DataFrame:
    return response_curves_table(week.state)


@step(
    BEST_FREQUENCY,
    needs=[MODEL_RUNS],
    figures=lambda rows: {
        f"best frequency: {r.channel}": r.best_frequency for r in rows.itertuples()
    },
)
def best_frequency(week: Week) -> pd.DataFrame:
    return best_frequency_table(week.state)


@step(
    WHAT_CHANGED,
    needs=[MODEL_RUNS, CHANNEL_RETURNS],
    needs_previous=[CHANNEL_RETURNS],
    figures=lambda rows: {"largest change in SDs": rows["change_in_sds"].abs().max()},
)
def what_changed(week: Week) -> pd.DataFrame:
    return what_changed_table(week[CHANNEL_RETURNS], week.previous(CHANNEL_RETURNS), week.run)


@step(
    FORECAST,
    needs=[MODEL_RUNS],
    inputs=[Input.FUTURE, Input.REFERENCE],
    figures=lambda rows: {"first week": rows.query("cell == 'all'")["mean"].iloc[0]},
)
def forecast(week: Week) -> pd.DataFrame:
    data = week.state.history.data
    usual = usual_future(data, week.planner.own_reference, week.settings.plan.horizon_weeks)
    return forecast_table(week.state, usual, week.future(data), week.rng("forecast"))
