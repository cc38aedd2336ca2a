"""How the model does on what it has not seen, and whether it is keeping up."""

import dagster as dg
import pandas as pd

from assets.model import run_of
from assets.weekly import Faults, Week, stage
from liftline.backtest import scores
from liftline.diagnostics.gap_audit import AUDIT_CHECKS, gap_audit_table
from liftline.diagnostics.warnings import coverage_findings
from liftline.storage.fit_cache import FitFolder
from liftline.tables.attribution import ATTRIBUTION_FOLDS
from liftline.tables.backtest import BACKTEST_FOLDS, BACKTEST_SCORES, EXPERIMENT_FOLDS, GAP_AUDIT
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.weeks import WEEK

FROM_THE_FIT = {"group": "backtest", "after": (MODEL_RUNS,)}


def _nearest(table: Table, week: Week) -> pd.DataFrame | None:
    """The published folds that are likeliest to serve this week too."""
    output = week.store.output
    nearest = min(
        output.weeks(table), key=lambda other: abs(other - week.start + WEEK / 7), default=None
    )
    return None if nearest is None else output.read(table, nearest)


@stage(BACKTEST_FOLDS, **FROM_THE_FIT, figures=lambda rows: {"origins": rows["origin"].nunique()})
def backtest_folds(week: Week) -> pd.DataFrame:
    from liftline.backtest import target  # imports the sampler

    data, studies = week.store.dataset(week.start), week.store.studies(week.start)
    earlier, fit_cache = _nearest(BACKTEST_FOLDS, week), FitFolder(week.store.cache / "fits")
    return target.backtest_folds(data, studies, week.settings, earlier, fit_cache)


@stage(EXPERIMENT_FOLDS, **FROM_THE_FIT, figures=lambda rows: {"studies": rows["id"].nunique()})
def experiment_folds(week: Week) -> pd.DataFrame:
    from liftline.backtest import experiments  # imports the sampler

    data, studies = week.store.dataset(week.start), week.store.studies(week.start)
    earlier = _nearest(EXPERIMENT_FOLDS, week)
    return experiments.experiment_folds(data, studies, week.settings, earlier)


def _poor_coverage(week: Week, rows: pd.DataFrame) -> Faults:
    return {"interval_coverage": [f.message for f in coverage_findings(rows) if f.status == "warn"]}


@stage(
    BACKTEST_SCORES,
    group="backtest",
    after=(BACKTEST_FOLDS, EXPERIMENT_FOLDS, ATTRIBUTION_FOLDS),
    checks={"interval_coverage": "Nothing shows the 95% intervals to be too narrow or too wide."},
    faults=_poor_coverage,
    severity=dg.AssetCheckSeverity.WARN,
    figures=lambda rows: {
        f"{score}: {row['model']}": row[score]
        for row in rows.to_dict("records")
        if (row["subject"], row["horizon_weeks"]) == ("target", 1)
        for score in ("elpd", "picp", "mape")
    },
)
def backtest_scores(week: Week) -> pd.DataFrame:
    scorers = {
        BACKTEST_FOLDS: scores.backtest_scores,
        EXPERIMENT_FOLDS: scores.experiment_scores,
        ATTRIBUTION_FOLDS: scores.attribution_scores,
    }
    read = week.store.output.read
    return pd.concat(score(read(table, week.start)) for table, score in scorers.items())


@stage(
    GAP_AUDIT,
    group="backtest",
    after=(BACKTEST_FOLDS,),
    checks=AUDIT_CHECKS,
    faults=lambda week, rows: {
        r.check: [r.message] for r in rows.itertuples() if r.status == "warn"
    },
    severity=dg.AssetCheckSeverity.WARN,
    figures=lambda rows: dict(zip(rows["check"], rows["value"], strict=True)),
)
def gap_audit(week: Week) -> pd.DataFrame:
    folds = week.store.output.read(BACKTEST_FOLDS, week.start)
    return gap_audit_table(run_of(week), folds, week.store.dataset(week.start).is_panel)


STAGES = (backtest_folds, experiment_folds, backtest_scores, gap_audit)
