"""The week's verdict."""

import pandas as pd

from liftline.diagnostics.health import health_table
from liftline.tables.attribution import ATTRIBUTION_CHECKS
from liftline.tables.backtest import BACKTEST_SCORES, GAP_AUDIT
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.tables.verdicts import HEALTH
from liftline.week.step import Week, step


@step(
    HEALTH,
    needs=[
        PRIOR_STORE,
        MODEL_RUNS,
        CALIBRATION_EFFECTS,
        ATTRIBUTION_CHECKS,
        BACKTEST_SCORES,
        GAP_AUDIT,
    ],
    gated=False,
    figures=lambda rows: {status: (rows["status"] == status).sum() for status in ("fail", "warn")},
)
def health(week: Week) -> pd.DataFrame:
    return health_table(week.__getitem__, week.state, week.settings)
