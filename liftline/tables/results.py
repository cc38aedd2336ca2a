"""The fit, and what it says media caused."""

from liftline.tables.columns import CELL, CHANNEL, STORE_VERSION, WEEK_DATE, estimate
from liftline.tables.schema import COUNT, FLAG, NUMBER, TEXT, Column, Table

MODEL_RUNS = Table(
    "model_runs",
    "How this week's posterior was made, and whether it passed the three gates.",
    (),
    (
        Column("method", TEXT, "How the posterior was reached.", allowed=("refit", "update")),
        Column("reason", TEXT, "Why that method."),
        STORE_VERSION,
        Column("max_rhat", NUMBER, "Largest R-hat; null if the chains never moved.", nullable=True),
        Column("min_ess", NUMBER, "Smallest bulk effective sample size.", nullable=True),
        Column("divergences", COUNT, "Divergent draws.", minimum=0),
        Column("draws", COUNT, "Draws over all chains.", minimum=1),
        Column("attempts", COUNT, "Sampler runs, retries included.", minimum=1),
        Column("particle_ess", NUMBER, "Effective size of the draws' weights.", minimum=0),
        Column("seconds", NUMBER, "Wall time of the fit.", minimum=0),
        Column("min_baseline_share", NUMBER, "Weakest quarter without media, over mean target."),
        Column("max_roas", NUMBER, "Highest return of any channel and window."),
        Column("max_roas_channel", TEXT, "The channel that has it."),
        Column("convergence", FLAG, "R-hat, ESS and divergences are within their limits."),
        Column("baseline_is_positive", FLAG, "`min_baseline_share` is not negative."),
        Column("returns_are_plausible", FLAG, "`max_roas` is within its limit."),
        Column("passed", FLAG, "All three hold, so estimates and a plan are published."),
    ),
)

CONTRIBUTIONS = Table(
    "contributions",
    "The target split into its parts, week by week. The means add up to the fitted target.",
    ("date", "cell", "component"),
    (
        WEEK_DATE,
        CELL,
        Column("component", TEXT, "A channel, a control, `seasonality` or `baseline`."),
        *estimate("mean", "In the target's units; a control counts from its mean.", prefix=""),
    ),
)

_RETURN_COLUMNS = (
    CELL,
    Column("window", TEXT, "The last weeks that are covered.", allowed=("13w", "52w", "all")),
    Column("spend", NUMBER, "Total spend in the window.", minimum=0),
    *estimate("incremental", "Target caused by that spend, later carry-over included."),
    *estimate("roas", "`incremental` over `spend`; null without spend.", nullable=True),
    Column("marginal_roas", NUMBER, "Return on one more unit, spent alike.", nullable=True),
)

CHANNEL_RETURNS = Table(
    "channel_returns",
    "What each channel's spend caused.",
    ("channel", "cell", "window"),
    (CHANNEL, *_RETURN_COLUMNS),
)

MEDIA_TOTALS = Table(
    "media_totals",
    "What all media together caused. Use this rather than summing channels' intervals.",
    ("cell", "window"),
    _RETURN_COLUMNS,
)

RESPONSE_CURVES = Table(
    "response_curves",
    "The weekly target that steady spend would bring, at this week's effects.",
    ("channel", "cell", "weekly_spend"),
    (
        CHANNEL,
        CELL,
        Column("weekly_spend", NUMBER, "From 0 to 1.5 times the biggest week.", minimum=0),
        *estimate("mean", "Target a week, once carry-over has built up.", prefix=""),
        Column("in_observed_range", FLAG, "Between the smallest and biggest week so far."),
    ),
)
