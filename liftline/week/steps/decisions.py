"""Where the budget should go, and what more certainty would be worth."""

import pandas as pd

from liftline.decisions.advice import Advice
from liftline.tables.backtest import GAP_AUDIT
from liftline.tables.decisions import (
    ALLOCATION,
    BUDGET_FRONTIER,
    EXPERIMENT_PLAN,
    INFORMATION_VALUE,
    PLAN_SUMMARY,
)
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.week.inputs import Input
from liftline.week.step import Week, step

FROM_THE_ADVICE = {"needs": [PRIOR_STORE, MODEL_RUNS, GAP_AUDIT], "inputs": [Input.REFERENCE]}


def _advice(week: Week) -> Advice:
    return week.planner.advice(week.planner.plan, week[PRIOR_STORE], week[GAP_AUDIT])


@step(
    ALLOCATION,
    **FROM_THE_ADVICE,
    figures=lambda rows: {
        f"recommended spend: {row.channel}": row.recommended_spend
        for row in rows.query("cell == 'all'").itertuples()
    },
)
def allocation(week: Week) -> pd.DataFrame:
    return week.shared(_advice).allocation


@step(
    PLAN_SUMMARY,
    **FROM_THE_ADVICE,
    figures=lambda rows: rows.iloc[0][["budget", "gain", "chance_of_gain"]].to_dict(),
)
def plan_summary(week: Week) -> pd.DataFrame:
    return week.shared(_advice).plan_summary


@step(
    BUDGET_FRONTIER,
    **FROM_THE_ADVICE,
    figures=lambda rows: {"largest budget": rows["budget"].max()},
)
def budget_frontier(week: Week) -> pd.DataFrame:
    return week.shared(_advice).budget_frontier


@step(INFORMATION_VALUE, **FROM_THE_ADVICE, figures=lambda rows: {"evpi": rows["evpi"].max()})
def information_value(week: Week) -> pd.DataFrame:
    return week.shared(_advice).information_value


@step(
    EXPERIMENT_PLAN,
    **FROM_THE_ADVICE,
    figures=lambda rows: rows.iloc[0][["verdict", "channel", "kind", "evsi", "enbs"]].to_dict(),
)
def experiment_plan(week: Week) -> pd.DataFrame:
    return week.shared(_advice).experiment_plan
