"""What media caused, in business units."""

import pandas as pd

from assets.weekly import Week, stage
from liftline.results.contributions import contributions_table
from liftline.results.curves import response_curves_table
from liftline.results.returns import returns_tables
from liftline.tables.results import (
    CHANNEL_RETURNS,
    CONTRIBUTIONS,
    MEDIA_TOTALS,
    MODEL_RUNS,
    RESPONSE_CURVES,
)
from liftline.weeks import generator_for

FROM_THE_FIT = {"group": "results", "after": (MODEL_RUNS,)}


def _baseline_share(rows: pd.DataFrame) -> dict[str, float]:
    totals = rows.query("cell == 'all'").groupby("component")["mean"].sum()
    return {"baseline share": totals["baseline"] / totals.sum()}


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
    return returns_tables(week.store.state(week.start))[0]


@stage(
    MEDIA_TOTALS,
    **FROM_THE_FIT,
    figures=lambda rows: {f"13-week {c}": _recent(rows)[c].item() for c in ("spend", "roas")},
)
def media_totals(week: Week) -> pd.DataFrame:
    return returns_tables(week.store.state(week.start))[1]


@stage(
    RESPONSE_CURVES,
    **FROM_THE_FIT,
    figures=lambda rows: {"channels": rows["channel"].nunique()},
)
def response_curves(week: Week) -> pd.DataFrame:
    return response_curves_table(week.store.state(week.start))


STAGES = (contributions, channel_returns, media_totals, response_curves)
