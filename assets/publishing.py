"""The week's verdict."""

import pandas as pd

from assets.weekly import Week, stage
from liftline.results import health as checks
from liftline.results.gates import gate_findings
from liftline.results.prior_dominance import dominance_findings
from liftline.results.spend_patterns import collinearity_findings, spike_findings
from liftline.tables.attribution import ATTRIBUTION_CHECKS
from liftline.tables.backtest import BACKTEST_SCORES, GAP_AUDIT
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.verdicts import HEALTH


@stage(
    HEALTH,
    group="publishing",
    after=(MODEL_RUNS, BACKTEST_SCORES, GAP_AUDIT, CALIBRATION_EFFECTS, ATTRIBUTION_CHECKS),
    figures=lambda rows: {status: (rows["status"] == status).sum() for status in ("fail", "warn")},
)
def health(week: Week) -> pd.DataFrame:
    output, settings, data = week.store.output, week.settings, week.store.dataset(week.start)
    run = output.read(MODEL_RUNS, week.start).iloc[0].to_dict()
    prior_store = output.read(PRIOR_STORE, week.start)
    findings = [
        *gate_findings(run, settings.gates),
        *checks.study_findings(prior_store),
        *checks.unit_findings(data, settings.model.priors),
        *collinearity_findings(data),
        *spike_findings(data),
    ]
    if run["passed"]:
        findings += [
            *checks.conflict_findings(output.read(CALIBRATION_EFFECTS, week.start)),
            *checks.bias_findings(week.store.state(week.start), prior_store),
            *dominance_findings(week.store.state(week.start)),
            *checks.coverage_findings(output.read(BACKTEST_SCORES, week.start)),
            *checks.findings_in(output.read(GAP_AUDIT, week.start)),
            checks.reference_finding(data, settings.plan),
            *checks.findings_in(output.read(ATTRIBUTION_CHECKS, week.start)),
        ]
    return pd.DataFrame(findings)


STAGES = (health,)
