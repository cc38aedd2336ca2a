"""The week's verdict."""

from functools import partial

import pandas as pd

from assets.weekly import Week, stage
from liftline.diagnostics.health import health_table
from liftline.tables.attribution import ATTRIBUTION_CHECKS
from liftline.tables.backtest import BACKTEST_SCORES, GAP_AUDIT
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.results import MODEL_RUNS
from liftline.tables.verdicts import HEALTH


@stage(
    HEALTH,
    group="publishing",
    after=(MODEL_RUNS, BACKTEST_SCORES, GAP_AUDIT, CALIBRATION_EFFECTS, ATTRIBUTION_CHECKS),
    figures=lambda rows: {status: (rows["status"] == status).sum() for status in ("fail", "warn")},
)
def health(week: Week) -> pd.DataFrame:
    read = partial(week.store.output.read, week=week.start)
    return health_table(read, week.store.state(week.start), week.settings)


STAGES = (health,)
