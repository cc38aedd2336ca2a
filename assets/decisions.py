"""Where the budget should go, and what more certainty would be worth."""

import pandas as pd

from assets.weekly import Week, stage
from liftline.api.stored_week import StoredWeek
from liftline.decisions.advice import Advice
from liftline.tables.backtest import GAP_AUDIT
from liftline.tables.decisions import (
    ALLOCATION,
    BUDGET_FRONTIER,
    EXPERIMENT_PLAN,
    INFORMATION_VALUE,
    PLAN_SUMMARY,
)
from liftline.tables.results import MODEL_RUNS

FROM_THE_PLAN = {"group": "decisions", "after": (ALLOCATION,)}


def _advice(week: Week) -> Advice:
    store = week.store
    stored = StoredWeek(store.project, week.start, store.state(week.start))
    return store.once(week.start, "advice", lambda: stored.advice(stored.plan, store.output))


@stage(
    ALLOCATION,
    group="decisions",
    after=(MODEL_RUNS, GAP_AUDIT),
    figures=lambda rows: {
        f"recommended spend: {row.channel}": row.recommended_spend
        for row in rows.query("cell == 'all'").itertuples()
    },
)
def allocation(week: Week) -> pd.DataFrame:
    return _advice(week).allocation


@stage(
    PLAN_SUMMARY,
    **FROM_THE_PLAN,
    figures=lambda rows: rows.iloc[0][["budget", "gain", "chance_of_gain"]].to_dict(),
)
def plan_summary(week: Week) -> pd.DataFrame:
    return _advice(week).plan_summary


@stage(
    BUDGET_FRONTIER,
    **FROM_THE_PLAN,
    figures=lambda rows: {"largest budget": rows["budget"].max()},
)
def budget_frontier(week: Week) -> pd.DataFrame:
    return _advice(week).budget_frontier


@stage(INFORMATION_VALUE, **FROM_THE_PLAN, figures=lambda rows: {"evpi": rows["evpi"].max()})
def information_value(week: Week) -> pd.DataFrame:
    return _advice(week).information_value


@stage(
    EXPERIMENT_PLAN,
    **FROM_THE_PLAN,
    figures=lambda rows: rows.iloc[0][["verdict", "channel", "kind", "evsi", "enbs"]].to_dict(),
)
def experiment_plan(week: Week) -> pd.DataFrame:
    return _advice(week).experiment_plan


STAGES = (allocation, plan_summary, budget_frontier, information_value, experiment_plan)
