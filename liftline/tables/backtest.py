"""How the model does on what it has not seen."""

from liftline.tables.columns import HORIZON, MODEL
from liftline.tables.schema import COUNT, DATE, FLAG, NUMBER, TEXT, Column, Table

BACKTEST_FOLDS = Table(
    "backtest_folds",
    "Past weeks predicted from the weeks before them, given their realised spend and controls.",
    ("origin", "horizon_weeks", "model"),
    (
        Column("origin", DATE, "The last week that the prediction could see."),
        HORIZON,
        MODEL,
        Column("date", DATE, "The week predicted."),
        Column("actual", NUMBER, "The target in that week."),
        Column("mean", NUMBER, "Its predictive mean."),
        Column("lower_95", NUMBER, "Lower end of the central 95% predictive interval."),
        Column("upper_95", NUMBER, "Upper end of that interval."),
        Column("covered", FLAG, "The interval holds the actual value."),
        Column("log_density", NUMBER, "Log predictive density, in the target's units."),
        Column("inputs", TEXT, "Fingerprint of all that the fold rests on."),
    ),
)

BACKTEST_SCORES = Table(
    "backtest_scores",
    "How well each model predicted weeks, or holdouts, that it had not seen.",
    ("subject", "model", "horizon_weeks"),
    (
        Column("subject", TEXT, "What was predicted.", allowed=("target", "attribution")),
        MODEL,
        HORIZON,
        Column("folds", COUNT, "Predictions scored.", minimum=1),
        Column("elpd", NUMBER, "Sum of the folds' log densities; higher is better."),
        Column("elpd_se", NUMBER, "Its standard error; null for one fold.", nullable=True),
        Column("elpd_difference", NUMBER, "This model's ELPD less Liftline's."),
        Column("elpd_difference_se", NUMBER, "Its standard error, fold by fold.", nullable=True),
        Column("picp", NUMBER, "Share of 95% intervals that covered.", minimum=0, maximum=1),
        Column(
            "verdict",
            TEXT,
            "What that coverage shows.",
            allowed=("calibrated", "overconfident", "underconfident", "unknown"),
        ),
        Column("mape", NUMBER, "Mean absolute error, as a fraction of actual.", nullable=True),
    ),
)
