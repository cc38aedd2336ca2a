"""How the model does on what it has not seen."""

from dataclasses import replace

from liftline.tables.columns import CRPS, HORIZON, MODEL
from liftline.tables.schema import COUNT, DATE, FLAG, NUMBER, TEXT, Column, Table
from liftline.tables.verdicts import HEALTH

_ORIGIN = Column("origin", DATE, "The last week that the prediction could see.")
_PREDICTION = (
    Column("actual", NUMBER, "What came about, in the target's units."),
    Column("mean", NUMBER, "Its predictive mean."),
    Column("lower_95", NUMBER, "Lower end of the central 95% predictive interval."),
    Column("upper_95", NUMBER, "Upper end of that interval."),
    Column("covered", FLAG, "The interval holds the actual value."),
    Column("log_density", NUMBER, "Log predictive density, in the target's units."),
    CRPS,
    Column("pit", NUMBER, "Predicted chance of a lower value.", minimum=0, maximum=1),
    Column("inputs", TEXT, "Fingerprint of all that the fold rests on."),
)

BACKTEST_FOLDS = Table(
    "backtest_folds",
    "Past weeks predicted from the weeks before them, given their realised spend and controls.",
    ("origin", "horizon_weeks", "model"),
    (_ORIGIN, HORIZON, MODEL, Column("date", DATE, "The week predicted."), *_PREDICTION),
)

EXPERIMENT_FOLDS = Table(
    "experiment_folds",
    "Each study's lift, predicted from what was known before its report.",
    ("id", "model"),
    (
        Column("id", TEXT, "The study's name."),
        MODEL,
        _ORIGIN,
        Column("studies_seen", COUNT, "Earlier studies that this model was given.", minimum=0),
        *_PREDICTION,
    ),
)

GAP_AUDIT = replace(
    HEALTH,
    name="gap_audit",
    description="Whether the model is keeping up with change. `health` repeats these rows.",
)

BACKTEST_SCORES = Table(
    "backtest_scores",
    "How well each model predicted weeks, or holdouts, that it had not seen.",
    ("subject", "model", "horizon_weeks"),
    (
        Column(
            "subject", TEXT, "What was predicted.", allowed=("target", "experiments", "attribution")
        ),
        MODEL,
        HORIZON,
        Column("folds", COUNT, "Predictions scored.", minimum=1),
        Column("elpd", NUMBER, "Sum of the folds' log densities; higher is better."),
        Column("elpd_se", NUMBER, "Its standard error; null with too few folds.", nullable=True),
        Column("elpd_difference", NUMBER, "This model's ELPD less Liftline's."),
        Column("elpd_difference_se", NUMBER, "Its standard error, fold by fold.", nullable=True),
        Column("picp", NUMBER, "Share of 95% intervals that covered.", minimum=0, maximum=1),
        Column("picp_lower", NUMBER, "Lower end of its exact 95% interval.", minimum=0, maximum=1),
        Column("picp_upper", NUMBER, "Upper end of that interval.", minimum=0, maximum=1),
        Column(
            "verdict",
            TEXT,
            "What that coverage shows.",
            allowed=("calibrated", "overconfident", "underconfident", "unknown"),
        ),
        Column("mape", NUMBER, "Mean absolute error, as a fraction of actual.", nullable=True),
        Column("crps", NUMBER, "The folds' mean CRPS, in the target's units."),
        Column("mean_pit", NUMBER, "Their mean PIT; above 0.5, predictions ran low."),
    ),
)
