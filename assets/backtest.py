"""How the model does on weeks that it has not seen."""

import dagster as dg
import pandas as pd

from assets.weekly import Faults, Week, stage
from liftline.results.health import coverage_finding
from liftline.tables.attribution import ATTRIBUTION_FOLDS
from liftline.tables.backtest import BACKTEST_FOLDS, BACKTEST_SCORES
from liftline.tables.results import MODEL_RUNS


@stage(
    BACKTEST_FOLDS,
    group="backtest",
    after=(MODEL_RUNS,),
    figures=lambda rows: {"folds": rows["origin"].nunique()},
)
def backtest_folds(week: Week) -> pd.DataFrame:
    from liftline.backtest import folds  # imports the sampler

    data, studies = week.store.dataset(week.start), week.store.studies(week.start)
    return folds.backtest_folds(data, studies, week.settings, week.store.nearest_folds(week.start))


def _poor_coverage(week: Week, rows: pd.DataFrame) -> Faults:
    finding = coverage_finding(rows)
    return {finding.check: [finding.message]} if finding.status == "warn" else {}


@stage(
    BACKTEST_SCORES,
    group="backtest",
    after=(BACKTEST_FOLDS, ATTRIBUTION_FOLDS),
    checks={"interval_coverage": "Nothing shows the 95% intervals to be too narrow or too wide."},
    faults=_poor_coverage,
    severity=dg.AssetCheckSeverity.WARN,
    figures=lambda rows: {
        f"{score}: {row['model']}": row[score]
        for row in rows.query("subject == 'target'").to_dict("records")
        for score in ("elpd", "picp", "mape")
    },
)
def backtest_scores(week: Week) -> pd.DataFrame:
    from liftline.backtest import scores  # imports scipy.stats

    folds = week.store.output.read(BACKTEST_FOLDS, week.start)
    holdouts = week.store.output.read(ATTRIBUTION_FOLDS, week.start)
    return pd.concat([scores.backtest_scores(folds), scores.attribution_scores(holdouts)])


STAGES = (backtest_folds, backtest_scores)
