"""What media caused, in business units."""

import pandas as pd

from assets.model import run_of
from assets.weekly import Week, stage
from liftline.api.stored_week import StoredWeek
from liftline.ingest.future_file import read_future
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
from liftline.weeks import WEEK, generator_for

FROM_THE_FIT = {"group": "results", "after": (MODEL_RUNS,)}


def _baseline_share(rows: pd.DataFrame) -> dict[str, float]:
    totals = rows.query("cell == 'all'").groupby("component")["mean"].sum()
    return {"baseline share": totals["baseline"] / totals.sum()}


def _returns(week: Week) -> tuple[pd.DataFrame, pd.DataFrame]:
    state = week.store.state(week.start)
    return week.store.once(week.start, "returns", lambda: returns_tables(state))


def _recent(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.query("cell == 'all' and window == '13w'")


@stage(CONTRIBUTIONS, **FROM_THE_FIT, figures=_baseline_share)
def contributions(week: Week) -> pd.DataFrame:
    rng = generator_for(week.settings.seed, week.start, "contributions")
    return contributions_table(week.store.state(week.start), rng)


@stage(
    CHANNEL_RETURNS,
    **FROM_THE_FIT,
    figures=lambda rows: {f"13-week roas: {r.channel}": r.roas for r in _recent(rows).itertuples()},
)
def channel_returns(week: Week) -> pd.DataFrame:
    return _returns(week)[0]


@stage(
    MEDIA_TOTALS,
    **FROM_THE_FIT,
    figures=lambda rows: {f"13-week {c}": _recent(rows)[c].item() for c in ("spend", "roas")},
)
def media_totals(week: Week) -> pd.DataFrame:
    return _returns(week)[1]


@stage(
    RESPONSE_CURVES,
    **FROM_THE_FIT,
    figures=lambda rows: {"channels": rows["channel"].nunique()},
)
def response_curves(week: Week) -> pd.DataFrame:
    return response_curves_table(week.store.state(week.start))


@stage(
    BEST_FREQUENCY,
    **FROM_THE_FIT,
    figures=lambda rows: {
        f"best frequency: {r.channel}": r.best_frequency for r in rows.itertuples()
    },
)
def best_frequency(week: Week) -> pd.DataFrame:
    return best_frequency_table(week.store.state(week.start))


@stage(
    WHAT_CHANGED,
    group="results",
    after=(CHANNEL_RETURNS,),
    figures=lambda rows: {"largest change in SDs": rows["change_in_sds"].abs().max()},
)
def what_changed(week: Week) -> pd.DataFrame:
    read, before = week.store.output.read, week.start - WEEK
    last_week = read(CHANNEL_RETURNS, before) if week.store.has(CHANNEL_RETURNS, before) else None
    return what_changed_table(read(CHANNEL_RETURNS, week.start), last_week, run_of(week))


@stage(
    FORECAST,
    **FROM_THE_FIT,
    figures=lambda rows: {"first week": rows.query("cell == 'all'")["mean"].iloc[0]},
)
def forecast(week: Week) -> pd.DataFrame:
    project, state = week.store.project, week.store.state(week.start)
    data, plan = state.history.data, project.settings.plan
    reference = StoredWeek(project, week.start, state).reference(plan)
    usual = usual_future(data, reference, plan.horizon_weeks)
    rng = generator_for(project.settings.seed, week.start, "forecast")
    return forecast_table(state, usual, read_future(project, data), rng)


STAGES = (
    contributions,
    channel_returns,
    media_totals,
    response_curves,
    best_frequency,
    what_changed,
    forecast,
)
