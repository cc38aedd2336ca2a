"""The week's posterior, from which later steps work, and the scales that it froze."""

import time

import pandas as pd

from liftline.decisions.margin import refuse_impossible_margin
from liftline.filter.advance import advance
from liftline.tables.inputs import OBSERVATIONS, PLAUSIBILITY, PRIOR_STORE, SCALES
from liftline.tables.results import MODEL_RUNS
from liftline.week.inputs import Input
from liftline.week.step import Week, step


@step(
    MODEL_RUNS,
    needs=[OBSERVATIONS, PRIOR_STORE],
    needs_previous=[MODEL_RUNS],
    inputs=[Input.EXPERIMENTS],
    gate=PLAUSIBILITY,
    passes=lambda rows: bool(rows["passed"].item()),
    figures=lambda rows: rows.iloc[0][
        ["method", "reason", "max_rhat", "min_ess", "divergences", "ancestral_ess", "seconds"]
    ].to_dict(),
)
def model_runs(week: Week) -> pd.DataFrame:
    refuse_impossible_margin(week.settings.plan, week.data)  # before the wait for a fit
    started = time.perf_counter()
    state, run = advance(week.previous_fit, week.data, week.studies, week.settings, week.must_refit)
    week.keep_state(state)
    version, seconds = week.known_studies.store_version, time.perf_counter() - started
    return pd.DataFrame([{**run, "store_version": version, "seconds": seconds}])


@step(
    SCALES,
    needs=[MODEL_RUNS],
    gate=PLAUSIBILITY,
    figures=lambda rows: {"target scale": rows.loc[rows["role"] == "target", "scale"].max()},
)
def scales(week: Week) -> pd.DataFrame:
    history = week.state.history
    return history.scales.to_table(history.data)
