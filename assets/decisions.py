"""Where the budget should go, and what more certainty would be worth."""

import pandas as pd

from assets.weekly import Week, stage
from liftline.decisions import plan
from liftline.decisions.budget import BudgetProblem
from liftline.tables.decisions import ALLOCATION, INFORMATION_VALUE, PLAN_SUMMARY
from liftline.tables.results import MODEL_RUNS


def _problem(week: Week) -> BudgetProblem:
    return plan.budget_problem(week.store.state(week.start), week.settings.plan)


@stage(
    ALLOCATION,
    group="decisions",
    after=(MODEL_RUNS,),
    figures=lambda rows: {
        f"recommended spend: {row.channel}": row.recommended_spend
        for row in rows.query("cell == 'all'").itertuples()
    },
)
def allocation(week: Week) -> pd.DataFrame:
    return plan.allocation_table(_problem(week), week.store.dataset(week.start))


@stage(
    PLAN_SUMMARY,
    group="decisions",
    after=(ALLOCATION,),
    figures=lambda rows: rows.iloc[0][["budget", "gain", "chance_of_gain"]].to_dict(),
)
def plan_summary(week: Week) -> pd.DataFrame:
    return plan.plan_summary_table(_problem(week), week.settings.plan)


@stage(
    INFORMATION_VALUE,
    group="decisions",
    after=(ALLOCATION,),
    figures=lambda rows: {"evpi": rows["evpi"].iloc[0]},
)
def information_value(week: Week) -> pd.DataFrame:
    return plan.information_value_table(_problem(week), week.settings.plan)


STAGES = (allocation, plan_summary, information_value)
