"""Where the budget should go, and what more certainty would be worth."""

from collections import deque

import pandas as pd

from assets.weekly import Week, stage
from liftline.decisions.advice import Advice
from liftline.files.plans import StoredWeek
from liftline.tables.backtest import GAP_AUDIT
from liftline.tables.decisions import (
    ALLOCATION,
    BUDGET_FRONTIER,
    EXPERIMENT_PLAN,
    INFORMATION_VALUE,
    PLAN_SUMMARY,
)
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import WEEKS_PER_QUARTER

FROM_THE_PLAN = {"group": "decisions", "after": (ALLOCATION,)}

# A week's stages share one problem, which `allocation` builds. Each run has a store of its own, so
# a stage that is rerun alone never meets an earlier run's.
_recent: deque[tuple[Week, Advice]] = deque(maxlen=WEEKS_PER_QUARTER)


def _fresh_advice(week: Week) -> Advice:
    stored = StoredWeek(week.store.project, week.start, week.store.state(week.start))
    if _recent and _recent[0][0].store is not week.store:
        _recent.clear()
    _recent.appendleft((week, stored.advice(week.settings.plan)))
    return _recent[0][1]


def _advice(week: Week) -> Advice:
    for known, advice in _recent:
        if known.store is week.store and known.start == week.start:
            return advice
    return _fresh_advice(week)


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
    return _fresh_advice(week).allocation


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
