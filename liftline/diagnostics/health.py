"""The `health` table: every gate and warning of a week, gathered."""

from collections.abc import Callable, Sequence

import pandas as pd

from liftline.config.settings import Settings
from liftline.diagnostics import warnings as checks
from liftline.diagnostics.controls import outcome_findings
from liftline.diagnostics.gates import Finding, OddRows, gate_findings, odd_row_remedy
from liftline.diagnostics.prior_dominance import dominance_findings
from liftline.diagnostics.spend_patterns import collinearity_findings, spike_findings
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.tables.attribution import ATTRIBUTION_CHECKS
from liftline.tables.backtest import BACKTEST_SCORES, GAP_AUDIT
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.tables.verdicts import ODD_ROWS_CHECK, RECENT_ROWS_CHECK


def input_findings(
    plausibility: pd.DataFrame, prior_store: pd.DataFrame, data: Dataset, settings: Settings
) -> list[Finding]:
    """While a week is held, other warnings about its inputs would only echo the accident."""
    gate = list(checks.findings_in(plausibility))
    if any(finding.status == "fail" for finding in gate):
        return gate
    return [
        *gate,
        *checks.study_findings(prior_store),
        *checks.unit_findings(data, settings.model.priors),
        *outcome_findings(data),
        *collinearity_findings(data),
        *spike_findings(data),
    ]


def recent_row_findings(odd_rows: Sequence[str]) -> list[Finding]:
    """Rows that were not odd enough to hold the week, and are recent enough to move its figures."""
    message = (
        f"{' '.join(odd_rows)} Check that the figure is complete, since one odd week can move the "
        "returns. If it is real, add its dates under `events`."
    )
    return [Finding(RECENT_ROWS_CHECK, "target", "warn", len(odd_rows), message)] * bool(odd_rows)


def fit_findings(
    read: Callable[[Table], pd.DataFrame], state: State, settings: Settings, odd_rows: OddRows
) -> list[Finding]:
    """`read` gives the week's other tables. Estimates are read only if the gates were passed."""
    run = read(MODEL_RUNS).iloc[0].to_dict()
    if not run["passed"]:
        odd = odd_rows()
        suspect = Finding(ODD_ROWS_CHECK, "target", "warn", len(odd), odd_row_remedy(odd))
        return [*gate_findings(run, settings.gates, odd), *[suspect] * bool(odd)]
    return [
        *gate_findings(run, settings.gates),
        *checks.conflict_findings(read(CALIBRATION_EFFECTS)),
        *checks.bias_findings(state, read(PRIOR_STORE)),
        *dominance_findings(state),
        *checks.coverage_findings(read(BACKTEST_SCORES)),
        *checks.findings_in(read(GAP_AUDIT)),
        checks.reference_finding(state.history.data, settings.plan),
        *checks.findings_in(read(ATTRIBUTION_CHECKS)),
    ]
