"""The week's posterior, from which later stages work, and the scales that it froze."""

import time

import pandas as pd

from assets.weekly import Faults, Week, stage
from liftline.diagnostics.gates import gate_findings
from liftline.filter.triggers import WeeklyFit
from liftline.ingest.known_names import refuse_unknown_names
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE, SCALES
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import WEEK


def _failed_gates(week: Week, rows: pd.DataFrame) -> Faults:
    findings = gate_findings(rows.iloc[0].to_dict(), week.settings.gates)
    return {finding.check: [finding.message] for finding in findings if finding.status == "fail"}


@stage(
    MODEL_RUNS,
    group="model",
    after=(OBSERVATIONS, PRIOR_STORE),
    after_last_week=(MODEL_RUNS,),
    checks={
        "convergence": "R-hat, bulk ESS and divergences are within their limits.",
        "baseline_is_positive": "Media is not credited with more than the whole target.",
        "returns_are_plausible": "No channel's return is above `gates.max_roas`.",
    },
    faults=_failed_gates,
    figures=lambda rows: rows.iloc[0][
        ["method", "reason", "max_rhat", "min_ess", "divergences", "ancestral_ess", "seconds"]
    ].to_dict(),
)
def model_runs(week: Week) -> pd.DataFrame:
    from liftline.filter.advance import advance  # the sampler is slow to import

    started, store = time.perf_counter(), week.store
    data, studies = store.dataset(week.start), store.studies(week.start)
    refuse_unknown_names(
        week.settings, studies, week.sources.current.panel.names, data.control_names
    )
    state, run = advance(step_before(week), data, studies, week.settings, week.must_refit)
    store.save_state(week.start, state)
    version = week.ledger.version_used(week.start)
    return pd.DataFrame(
        [{**run, "store_version": version, "seconds": time.perf_counter() - started}]
    )


def step_before(week: Week) -> WeeklyFit | None:
    store, before = week.store, week.start - WEEK
    return (
        WeeklyFit(store.state(before), run_of(week, 1)) if store.has(MODEL_RUNS, before) else None
    )


def run_of(week: Week, weeks_back: int = 0) -> dict:
    """A row of `model_runs`."""
    return week.store.output.read(MODEL_RUNS, week.start - weeks_back * WEEK).iloc[0].to_dict()


@stage(
    SCALES,
    group="model",
    after=(MODEL_RUNS,),
    figures=lambda rows: {"target scale": rows.loc[rows["role"] == "target", "scale"].max()},
)
def scales(week: Week) -> pd.DataFrame:
    history = week.store.state(week.start).history
    return history.scales.to_table(history.data)


STAGES = (model_runs, scales)
