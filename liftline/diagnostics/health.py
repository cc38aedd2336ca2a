"""The `health` table: every gate and warning of a week, gathered."""

from collections.abc import Callable

import pandas as pd

from liftline.config.settings import Settings
from liftline.diagnostics import warnings as checks
from liftline.diagnostics.gates import gate_findings
from liftline.diagnostics.prior_dominance import dominance_findings
from liftline.diagnostics.spend_patterns import collinearity_findings, spike_findings
from liftline.model.state import State
from liftline.tables.attribution import ATTRIBUTION_CHECKS
from liftline.tables.backtest import BACKTEST_SCORES, GAP_AUDIT
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table


def health_table(
    read: Callable[[Table], pd.DataFrame], state: State, settings: Settings
) -> pd.DataFrame:
    """`read` gives the week's other tables. Estimates are read only if the gates were passed."""
    data, prior_store = state.history.data, read(PRIOR_STORE)
    run = read(MODEL_RUNS).iloc[0].to_dict()
    findings = [
        *gate_findings(run, settings.gates),
        *checks.study_findings(prior_store),
        *checks.unit_findings(data, settings.model.priors),
        *collinearity_findings(data),
        *spike_findings(data),
    ]
    if run["passed"]:
        findings += [
            *checks.conflict_findings(read(CALIBRATION_EFFECTS)),
            *checks.bias_findings(state, prior_store),
            *dominance_findings(state),
            *checks.coverage_findings(read(BACKTEST_SCORES)),
            *checks.findings_in(read(GAP_AUDIT)),
            checks.reference_finding(data, settings.plan),
            *checks.findings_in(read(ATTRIBUTION_CHECKS)),
        ]
    return pd.DataFrame(findings)
