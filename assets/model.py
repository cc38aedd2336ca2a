"""The scales, and the fit that stores the state from which later stages work."""

import time

import pandas as pd

from assets.weekly import Faults, Week, stage
from liftline.model.history import History
from liftline.model.scales import Scales
from liftline.results.gates import gate_findings, judge_fit
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE, SCALES
from liftline.tables.results import MODEL_RUNS
from liftline.weeks import generator_for


@stage(
    SCALES,
    group="model",
    after=(OBSERVATIONS,),
    figures=lambda rows: {"target scale": rows.loc[rows["role"] == "target", "scale"].max()},
)
def scales(week: Week) -> pd.DataFrame:
    data = week.store.dataset(week.start)
    return Scales.measure(data).to_table(data)


def _failed_gates(week: Week, rows: pd.DataFrame) -> Faults:
    findings = gate_findings(rows.iloc[0].to_dict(), week.settings.gates)
    return {finding.check: [finding.message] for finding in findings if finding.status == "fail"}


@stage(
    MODEL_RUNS,
    group="model",
    after=(SCALES, PRIOR_STORE),
    checks={
        "convergence": "R-hat, bulk ESS and divergences are within their limits.",
        "baseline_is_positive": "Media is not credited with more than the whole target.",
        "returns_are_plausible": "No channel's return is above `gates.max_roas`.",
    },
    faults=_failed_gates,
    figures=lambda rows: rows.iloc[0][["max_rhat", "min_ess", "divergences", "seconds"]].to_dict(),
)
def model_runs(week: Week) -> pd.DataFrame:
    from liftline.model.fit import fit  # the sampler is slow to import; the UI never needs it

    started, settings, store = time.perf_counter(), week.settings, week.store
    data = store.dataset(week.start)
    stored_scales = Scales.from_table(store.output.read(SCALES, week.start), data)
    state, diagnostics = fit(
        History.of(data, settings.model, stored_scales),
        store.studies(week.start),
        settings.sampler,
        settings.gates,
        generator_for(settings.seed, week.start, "fit"),
    )
    store.save_state(week.start, state)
    row = {
        "method": "refit",
        "reason": "Every week is fitted in full.",
        "store_version": week.ledger.version_used(week.start),
        "particle_ess": state.n_draws,
        "seconds": time.perf_counter() - started,
    }
    return pd.DataFrame([row | judge_fit(store.state(week.start), diagnostics, settings.gates)])


STAGES = (scales, model_runs)
