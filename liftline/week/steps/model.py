"""The week's posterior, from which later steps work, and the scales that it froze."""

import time

import pandas as pd

from liftline.diagnostics.gates import gate_findings
from liftline.filter.advance import advance
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE, SCALES
from liftline.tables.results import MODEL_RUNS
from liftline.week.inputs import Input
from liftline.week.step import Check, Week, step


def _gate(name: str, description: str) -> Check:
    return Check(
        name,
        description,
        lambda rows, settings: (
            finding
            for finding in gate_findings(rows.iloc[0].to_dict(), settings.gates)
            if finding.check == name
        ),
    )


@step(
    MODEL_RUNS,
    needs=[OBSERVATIONS, PRIOR_STORE],
    needs_previous=[MODEL_RUNS],
    inputs=[Input.EXPERIMENTS],
    gated=False,
    checks=[
        _gate("convergence", "R-hat, bulk ESS and divergences are within their limits."),
        _gate("baseline_is_positive", "Media is not credited with more than the whole target."),
        _gate("returns_are_plausible", "No channel's return is above `gates.max_roas`."),
    ],
    figures=lambda rows: rows.iloc[0][
        ["method", "reason", "max_rhat", "min_ess", "divergences", "ancestral_ess", "seconds"]
    ].to_dict(),
)
def model_runs(week: Week) -> pd.DataFrame:
    started = time.perf_counter()
    state, run = advance(week.previous_fit, week.data, week.studies, week.settings, week.must_refit)
    week.keep_state(state)
    version, seconds = week.known_studies.store_version, time.perf_counter() - started
    return pd.DataFrame([{**run, "store_version": version, "seconds": seconds}])


@step(
    SCALES,
    needs=[MODEL_RUNS],
    gated=False,
    figures=lambda rows: {"target scale": rows.loc[rows["role"] == "target", "scale"].max()},
)
def scales(week: Week) -> pd.DataFrame:
    history = week.state.history
    return history.scales.to_table(history.data)
