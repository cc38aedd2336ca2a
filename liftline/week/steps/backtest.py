"""How the model does on what it has not seen, and whether it is keeping up."""

from functools import partial

import pandas as pd

from liftline.backtest import experiments, scores, target
from liftline.diagnostics.gap_audit import AUDIT_CHECKS, gap_audit_table
from liftline.diagnostics.warnings import coverage_findings
from liftline.plausibility.table import odd_rows
from liftline.tables.attribution import ATTRIBUTION_FOLDS
from liftline.tables.backtest import BACKTEST_FOLDS, BACKTEST_SCORES, EXPERIMENT_FOLDS, GAP_AUDIT
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import MODEL_RUNS
from liftline.week.step import Check, Week, check_of_rows, step
from liftline.weeks import WEEK, WEEKS_PER_QUARTER

SCORERS = {
    BACKTEST_FOLDS: scores.backtest_scores,
    EXPERIMENT_FOLDS: scores.experiment_scores,
    ATTRIBUTION_FOLDS: scores.attribution_scores,
}


@step(
    BACKTEST_FOLDS,
    needs=[OBSERVATIONS, PRIOR_STORE],
    cached=True,
    figures=lambda rows: {"origins": rows["origin"].nunique()},
)
def backtest_folds(week: Week) -> pd.DataFrame:
    earlier = week.earlier_rows()
    return target.backtest_folds(week.data, week.studies, week.settings, earlier, week.cached_fit)


@step(
    EXPERIMENT_FOLDS,
    needs=[OBSERVATIONS, PRIOR_STORE],
    cached=True,
    figures=lambda rows: {"studies": rows["id"].nunique()},
)
def experiment_folds(week: Week) -> pd.DataFrame:
    return experiments.experiment_folds(week.data, week.studies, week.settings, week.earlier_rows())


@step(
    BACKTEST_SCORES,
    needs=list(SCORERS),
    checks=[
        Check(
            "interval_coverage",
            "Nothing shows the 95% intervals to be too narrow or too wide.",
            coverage_findings,
        )
    ],
    figures=lambda rows: {
        f"{score}: {row['model']}": row[score]
        for row in rows.to_dict("records")
        if (row["subject"], row["horizon_weeks"]) == ("target", 1)
        for score in ("elpd", "picp", "mape")
    },
)
def backtest_scores(week: Week) -> pd.DataFrame:
    return pd.concat(score(week[table]) for table, score in SCORERS.items())


@step(
    GAP_AUDIT,
    needs=[OBSERVATIONS, MODEL_RUNS, BACKTEST_FOLDS],
    checks=[check_of_rows(*check) for check in AUDIT_CHECKS.items()],
    figures=lambda rows: dict(zip(rows["check"], rows["value"], strict=True)),
)
def gap_audit(week: Week) -> pd.DataFrame:
    recent = week.start - WEEKS_PER_QUARTER * WEEK
    odd = partial(odd_rows, week[OBSERVATIONS], week.settings, since=recent)
    return gap_audit_table(week.run, week[BACKTEST_FOLDS], week.data.is_panel, odd)
