"""The fit, and what it says media caused."""

from collections.abc import Mapping
from typing import Any

from liftline.tables.columns import CELL, CHANNEL, STORE_VERSION, WEEK_DATE, WINDOW, estimate
from liftline.tables.schema import COUNT, DATE, FLAG, NUMBER, TEXT, Column, Table

MODEL_RUNS = Table(
    "model_runs",
    "How this week's posterior was made, and whether it passed the three gates.",
    (),
    (
        Column("method", TEXT, "How the posterior was reached.", allowed=("refit", "update")),
        Column("reason", TEXT, "Why that method."),
        Column("triggers", TEXT, "The refit rules that applied, by name.", nullable=True),
        Column("refit_week", DATE, "The last refit, whose diagnostics an update repeats."),
        STORE_VERSION,
        Column("max_rhat", NUMBER, "Largest R-hat; null if the chains never moved.", nullable=True),
        Column("min_ess", NUMBER, "Smallest bulk effective sample size.", nullable=True),
        Column("divergences", COUNT, "Divergent draws.", minimum=0),
        Column("draws", COUNT, "Draws over all chains.", minimum=1),
        Column("attempts", COUNT, "Sampler runs, retries included.", minimum=1),
        Column("particle_ess", NUMBER, "Effective size of the weights, before resampling."),
        Column("ancestral_ess", NUMBER, "How many of the last refit's draws effectively remain."),
        Column("drift_sd", NUMBER, "Mean weekly SD of log returns.", minimum=0),
        Column("seconds", NUMBER, "Wall time of the refit or update.", minimum=0),
        Column("min_baseline_share", NUMBER, "Weakest quarter without media, over mean target."),
        Column("max_roas", NUMBER, "Highest return of any channel and window, in money."),
        Column("max_roas_channel", TEXT, "The channel that has it."),
        Column("convergence", FLAG, "R-hat, ESS and divergences are within their limits."),
        Column("baseline_is_positive", FLAG, "`min_baseline_share` is not negative."),
        Column("returns_are_plausible", FLAG, "`max_roas` is within its limit."),
        Column("passed", FLAG, "All three hold, so estimates and a plan are published."),
        Column("model_inputs", TEXT, "Fingerprint of the model, its settings and its code."),
        Column("study_inputs", TEXT, "Fingerprint of the studies."),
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
    WINDOW,
    Column("spend", NUMBER, "Total spend in the window.", minimum=0),
    *estimate("incremental", "Target caused by that spend, later carry-over included."),
    *estimate("roas", "`incremental` over `spend`; null without spend.", nullable=True),
    Column("marginal_roas", NUMBER, "Return on one more unit, spent alike.", nullable=True),
    Column("money_roas", NUMBER, "`roas` times `value_per_unit`, if that is set.", nullable=True),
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
        Column("weekly_spend", NUMBER, "From 0 to 1.5 times the usual peak.", minimum=0),
        *estimate("mean", "Target a week, once carry-over has built up.", prefix=""),
        Column("in_observed_range", FLAG, "Between the smallest and biggest week so far."),
    ),
)

BEST_FREQUENCY = Table(
    "best_frequency",
    "For channels with reach and frequency: how the last 52 weeks' impressions were best spread.",
    ("channel",),
    (
        CHANNEL,
        Column("current_frequency", NUMBER, "Their impressions over their weekly reach."),
        Column("best_frequency", NUMBER, "With the highest mean return, of those seen so far."),
        Column("roas", NUMBER, "As they ran."),
        *estimate("roas_at_best", "With the same impressions and spend at the best frequency."),
        Column("chance_of_gain", NUMBER, "Probability that it is higher.", minimum=0, maximum=1),
    ),
)

WHAT_CHANGED = Table(
    "what_changed",
    "Each channel's 13-week return against last week's, and the cause.",
    ("channel", "cell"),
    (
        CHANNEL,
        CELL,
        Column("roas", NUMBER, "As in `channel_returns`.", nullable=True),
        Column("previous_roas", NUMBER, "As published for the week before.", nullable=True),
        Column("change", NUMBER, "Their difference.", nullable=True),
        Column("change_in_sds", NUMBER, "That, against last week's uncertainty.", nullable=True),
        Column(
            "cause",
            TEXT,
            "`new_week`, `no_previous_week`, or those of `restated_data`, `new_study` and "
            "`changed_settings` that apply.",
        ),
    ),
)

FORECAST = Table(
    "forecast",
    "The target in each week of the plan's horizon.",
    ("date", "cell"),
    (
        WEEK_DATE,
        CELL,
        *estimate("mean", "In the target's units, noise and drift included.", prefix=""),
        Column("spend", NUMBER, "The spend assumed, over all channels.", minimum=0),
        Column(
            "inputs_from",
            TEXT,
            "Whether spend and controls came from the `future` file or are the usual ones.",
            allowed=("file", "usual", "mixed"),
        ),
    ),
)


def triggers_in(run: Mapping[Any, Any]) -> list[str]:
    """Why a row of `model_runs` was a refit; none for an update."""
    return run["triggers"].split(", ") if isinstance(run["triggers"], str) else []
