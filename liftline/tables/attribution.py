"""Platform-reported results, calibrated by experiments."""

from dataclasses import replace
from typing import get_args

from liftline.config.attribution import Method
from liftline.tables.columns import CHANNEL, CRPS, WEEK_DATE, WINDOW, estimate
from liftline.tables.schema import COUNT, DATE, FLAG, NUMBER, TEXT, Column, Table
from liftline.tables.verdicts import HEALTH

_METHOD = Column(
    "method",
    TEXT,
    "How the channel is calibrated. Without a holdout it is not, and its estimates are null.",
    allowed=(*get_args(Method), "uncalibrated"),
)
_COST_PER_RESULT = estimate(
    "cost_per_result", "Spend per incremental unit of the `attributed` column.", nullable=True
)

ATTRIBUTION_CALIBRATION = Table(
    "attribution_calibration",
    "How much of what each platform reported was incremental, week by week. Estimates are medians.",
    ("channel", "date"),
    (
        WEEK_DATE,
        CHANNEL,
        _METHOD,
        Column("anchored", FLAG, "A holdout in use ran in this week."),
        Column("spend", NUMBER, "The week's spend."),
        Column("attributed", NUMBER, "What the platform reported, in the target's units."),
        *estimate("incremental", "What the spend caused, likewise.", prefix="", nullable=True),
        *estimate("multiplier", "Incremental results for each one reported.", nullable=True),
        *estimate("roas", "`incremental` over `spend`; null without spend.", nullable=True),
        *_COST_PER_RESULT,
    ),
)

ATTRIBUTION_SUMMARY = Table(
    "attribution_summary",
    "Each attributed channel's multiplier today, and the method behind it.",
    ("channel",),
    (
        CHANNEL,
        _METHOD,
        Column("reason", TEXT, "Why that method."),
        Column("anchors", COUNT, "Holdouts in use.", minimum=0),
        Column("last_anchor", DATE, "Last day of the latest one.", nullable=True),
        *estimate("multiplier", "Multiply reported results by this to bid.", nullable=True),
        Column("weekly_drift", NUMBER, "SD of its weekly move, in logs.", nullable=True),
        Column(
            "test_every_weeks",
            COUNT,
            "The longest gap that keeps it within `attribution.tolerance`; null if none is known.",
            nullable=True,
        ),
    ),
)

ATTRIBUTION_RETURNS = Table(
    "attribution_returns",
    "Reported, calibrated and mix-model returns, side by side.",
    ("channel", "window"),
    (
        CHANNEL,
        WINDOW,
        Column("spend", NUMBER, "Total spend in the window."),
        Column("reported_roas", NUMBER, "The platform's; null without spend.", nullable=True),
        *estimate("calibrated_roas", "The platform's, corrected by holdouts.", nullable=True),
        *estimate("mix_model_roas", "As in `channel_returns`.", nullable=True),
        *_COST_PER_RESULT,
        Column("disagree", FLAG, "Calibrated and mix-model intervals do not meet.", nullable=True),
        Column(
            "misreported",
            FLAG,
            "`reported_roas` is outside the calibrated interval.",
            nullable=True,
        ),
    ),
)

ATTRIBUTION_CURVES = Table(
    "attribution_curves",
    "What a platform would report at each level of spend. This is not an incremental response.",
    ("channel", "weekly_spend"),
    (
        CHANNEL,
        Column("weekly_spend", NUMBER, "From 0 to 1.5 times the biggest week.", minimum=0),
        *estimate("mean", "Attributed results a week, under the latest tracking.", prefix=""),
        Column("in_observed_range", FLAG, "Between the smallest and biggest week so far."),
    ),
)

ATTRIBUTION_FOLDS = Table(
    "attribution_folds",
    "Each holdout predicted from those reported before it began, given its spend and reports.",
    ("channel", "id", "model"),
    (
        CHANNEL,
        Column("id", TEXT, "The held-out study."),
        Column(
            "model",
            TEXT,
            "`liftline` is the method that would have been chosen then.",
            allowed=("liftline", *get_args(Method), "naive"),
        ),
        Column("origin", DATE, "The study's first day."),
        Column("horizon_weeks", COUNT, "Between its end and the latest known one's.", minimum=1),
        Column("anchors", COUNT, "Holdouts that the prediction could use.", minimum=1),
        Column("actual", NUMBER, "The lift that it measured."),
        Column("mean", NUMBER, "Its predictive mean."),
        Column("lower_95", NUMBER, "Lower end of the central 95% interval, its own SE included."),
        Column("upper_95", NUMBER, "Upper end of that interval."),
        Column("covered", FLAG, "The interval holds the actual value."),
        Column("log_density", NUMBER, "Log predictive density, in the target's units."),
        replace(CRPS, minimum=0),
        Column("pit", NUMBER, "Predicted chance of a lower lift.", minimum=0, maximum=1),
    ),
)

ATTRIBUTION_CHECKS = replace(
    HEALTH,
    name="attribution_checks",
    description="Whether each channel's calibration can be trusted. These never fail a week.",
)

ATTRIBUTION_TABLES = (
    ATTRIBUTION_CALIBRATION,
    ATTRIBUTION_SUMMARY,
    ATTRIBUTION_RETURNS,
    ATTRIBUTION_CURVES,
    ATTRIBUTION_FOLDS,
    ATTRIBUTION_CHECKS,
)
