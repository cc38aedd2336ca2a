"""The week's verdict."""

from functools import partial

import pandas as pd

from liftline.diagnostics.health import fit_findings, input_findings, recent_row_findings
from liftline.plausibility.table import odd_rows
from liftline.tables.attribution import ATTRIBUTION_CHECKS
from liftline.tables.backtest import BACKTEST_SCORES, GAP_AUDIT
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import OBSERVATIONS, PLAUSIBILITY, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.verdicts import HEALTH
from liftline.week.step import Week, check_of_rows, step
from liftline.weeks import WEEK

RECENT_WEEKS = 4
GATES = {
    "convergence": "R-hat, bulk ESS and divergences are within their limits.",
    "baseline_is_positive": "Media is not credited with more than the whole target.",
    "returns_are_plausible": "No channel's return is above `gates.max_roas`.",
}


@step(
    HEALTH,
    needs=[
        OBSERVATIONS,
        PRIOR_STORE,
        PLAUSIBILITY,
        MODEL_RUNS,
        CALIBRATION_EFFECTS,
        ATTRIBUTION_CHECKS,
        BACKTEST_SCORES,
        GAP_AUDIT,
    ],
    gate=None,
    checks=[check_of_rows(*gate, about=MODEL_RUNS) for gate in GATES.items()],
    figures=lambda rows: {status: (rows["status"] == status).sum() for status in ("fail", "warn")},
)
def health(week: Week) -> pd.DataFrame:
    findings = input_findings(week[PLAUSIBILITY], week[PRIOR_STORE], week.data, week.settings)
    if week.has(MODEL_RUNS):
        odd = partial(odd_rows, week[OBSERVATIONS], week.settings)
        findings += fit_findings(week.__getitem__, week.state, week.settings, odd)
        if week.run["passed"]:
            recent = week.start - RECENT_WEEKS * WEEK
            findings += recent_row_findings(odd(since=recent, with_confirmed=False))
    return pd.DataFrame(findings)
