"""Every published table."""

from typing import get_args

from liftline.evidence.study import Kind, Likelihood
from liftline.tables.schema import COUNT, DATE, FLAG, NUMBER, TEXT, Column, Table

WEEK_DATE = Column("date", DATE, "First day of the week.")
CELL = Column("cell", TEXT, "Panel cell; `all` is the whole business.")
CHANNEL = Column("channel", TEXT, "The channel's name in the settings.")
VARIABLE = Column("variable", TEXT, "A target's or control's column, or a channel.")
ROLE = Column("role", TEXT, "The variable's part.", allowed=("target", "spend", "control"))
MODEL = Column("model", TEXT, "`liftline`, or a baseline's name.")
STUDY_ID = Column("id", TEXT, "The study's name. A contrast has a row for each channel.")
STORE_VERSION = Column("store_version", COUNT, "The ledger version of the studies used.", minimum=0)
HORIZON = Column("horizon_weeks", COUNT, "How many weeks ahead.", minimum=1)


def _estimate(
    name: str, description: str, prefix: str | None = None, nullable: bool = False
) -> tuple[Column, ...]:
    """A posterior mean and its interval."""
    prefix = f"{name}_" if prefix is None else prefix
    return (
        Column(name, NUMBER, description, nullable),
        Column(f"{prefix}lower", NUMBER, "Lower end of its central 90% interval.", nullable),
        Column(f"{prefix}upper", NUMBER, "Upper end of that interval.", nullable),
    )


OBSERVATIONS = Table(
    "observations",
    "The weekly history as read and validated, up to and including this week.",
    ("date", "cell", "variable"),
    (WEEK_DATE, CELL, VARIABLE, ROLE, Column("value", NUMBER, "In the source's own units.")),
)

SCALES = Table(
    "scales",
    "How each variable maps to the model scale: (value - centre) / scale.",
    ("variable", "cell"),
    (
        VARIABLE,
        ROLE,
        CELL,
        Column("centre", NUMBER, "A control's mean; 0 for the target and spend."),
        Column("scale", NUMBER, "Largest absolute value, or a control's SD; 1 if 0.", minimum=0),
    ),
)

PRIOR_STORE = Table(
    "prior_store",
    "The lift experiments known by this week, and the weight that each carries.",
    ("id", "channel"),
    (
        STUDY_ID,
        CHANNEL,
        Column("kind", TEXT, "What it measured.", allowed=get_args(Kind)),
        Column("start", DATE, "First day of the spend change."),
        Column("end", DATE, "Last day of the spend change."),
        Column("cooldown_weeks", COUNT, "Weeks of read-out after `end`.", minimum=0),
        Column("reported_on", DATE, "The day that the result became known."),
        Column("spend", NUMBER, "Weekly spend of the control arm, if given.", nullable=True),
        Column("spend_change", NUMBER, "Signed change in weekly spend, in the tested market."),
        Column("lift", NUMBER, "Total over the read-out, in the target's units."),
        Column("se", NUMBER, "Standard error of that total.", minimum=0),
        Column("share", NUMBER, "The tested market's share of the whole.", minimum=0, maximum=1),
        Column("pair", TEXT, "Label shared by an up and a down test.", nullable=True),
        Column("shared_control", FLAG, "The pair was measured against one control group."),
        Column("likelihood", TEXT, "The family of its factor.", allowed=get_args(Likelihood)),
        Column("credibility", NUMBER, "As entered.", minimum=0, maximum=1),
        Column("weight", NUMBER, "The power on its likelihood; 0 is unused.", minimum=0, maximum=1),
        Column("note", TEXT, "Why it is discounted or doubtful.", nullable=True),
        STORE_VERSION,
    ),
)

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
        *_estimate("mean", "In the target's units; a control counts from its mean.", prefix=""),
    ),
)

_RETURN_COLUMNS = (
    CELL,
    Column("window", TEXT, "The last weeks that are covered.", allowed=("13w", "52w", "all")),
    Column("spend", NUMBER, "Total spend in the window.", minimum=0),
    *_estimate("incremental", "Target caused by that spend, later carry-over included."),
    *_estimate("roas", "`incremental` over `spend`; null without spend.", nullable=True),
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
        *_estimate("mean", "Target a week, once carry-over has built up.", prefix=""),
        Column("in_observed_range", FLAG, "Between the smallest and biggest week so far."),
    ),
)

CALIBRATION_EFFECTS = Table(
    "calibration_effects",
    "What each study changed: the posterior with every other study, and with all of them.",
    ("id", "channel"),
    (
        STUDY_ID,
        CHANNEL,
        Column("lift", NUMBER, "What it measured, as a total in the target's units."),
        Column("se", NUMBER, "Its standard error.", minimum=0),
        Column("weight", NUMBER, "As in `prior_store`; 0 is a validation.", minimum=0, maximum=1),
        Column("mean_without", NUMBER, "The model's mean for that quantity, without the study."),
        Column("sd_without", NUMBER, "Its SD.", minimum=0),
        Column("mean_with", NUMBER, "The model's mean for it, with the study."),
        Column("sd_with", NUMBER, "Its SD.", minimum=0),
        Column("roas_without", NUMBER, "The channel's 13-week return without it.", nullable=True),
        Column("roas_sd_without", NUMBER, "Its SD.", nullable=True),
        Column("roas_with", NUMBER, "That return with it; null without spend.", nullable=True),
        Column("roas_sd_with", NUMBER, "Its SD.", nullable=True),
        Column("precision_share", NUMBER, "1 - (sd_with / sd_without)², at least 0."),
        Column("conflict_z", NUMBER, "(lift - mean_without) / sqrt(sd_without² + se²)."),
        Column(
            "slope", NUMBER, "Lift per unit of spend changed; null for a contrast.", nullable=True
        ),
        Column("pair", TEXT, "Label shared by an up and a down test.", nullable=True),
        Column("bracketed_tangent", NUMBER, "The slope between a pair in use.", nullable=True),
    ),
)

IDENTIFICATION = Table(
    "identification",
    "What each channel's return rests on, and how much of its curve the studies pin.",
    ("channel",),
    (
        CHANNEL,
        Column(
            "rests_on",
            TEXT,
            "The largest of the three shares.",
            allowed=("experiments", "weekly_data", "prior"),
        ),
        Column("experiments_share", NUMBER, "Studies' part of the precision of its log return."),
        Column("weekly_data_share", NUMBER, "The weekly data's part."),
        Column("prior_share", NUMBER, "The prior's part, pooling across channels included."),
        Column("studies", COUNT, "Studies in use on this channel.", minimum=0),
        Column("directions_pinned", COUNT, "Of its curve's three, those pinned.", minimum=0),
        Column("tested_from", NUMBER, "Lowest whole-market weekly spend tested.", nullable=True),
        Column("tested_to", NUMBER, "The highest.", nullable=True),
        Column("untested_spend", TEXT, "Weekly spend levels that no study spans.", nullable=True),
    ),
)

RIDGES = Table(
    "ridges",
    "The combinations of channels' returns that the evidence tells apart least.",
    ("rank", "channel"),
    (
        Column("rank", COUNT, "1 is the widest direction.", minimum=1),
        CHANNEL,
        Column("loading", NUMBER, "The channel's part in it. Opposite signs trade off."),
        Column("variance", NUMBER, "Along it, in standardised returns; 1 means no ridge."),
    ),
)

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
    "How well each model predicted weeks that it had not seen.",
    ("subject", "model", "horizon_weeks"),
    (
        Column("subject", TEXT, "What was predicted.", allowed=("target",)),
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

ALLOCATION = Table(
    "allocation",
    "The split of the current budget that maximises the expected target.",
    ("channel", "cell"),
    (
        CHANNEL,
        CELL,
        Column("current_spend", NUMBER, "Weekly mean of the reference period.", minimum=0),
        Column("recommended_spend", NUMBER, "Weekly mean, in the same flights.", minimum=0),
        Column("min_spend", NUMBER, "The lowest that the plan could choose.", minimum=0),
        Column("max_spend", NUMBER, "The highest that it could choose.", minimum=0),
        Column("binding_limit", TEXT, "Which holds it.", allowed=("none", "min", "max", "fixed")),
        Column("gain", NUMBER, "Expected change in the target, per week."),
        Column("marginal_roas", NUMBER, "At the recommended spend; null if fixed.", nullable=True),
    ),
)

PLAN_SUMMARY = Table(
    "plan_summary",
    "What the recommended plan gains over current spend.",
    (),
    (
        Column("horizon_weeks", COUNT, "Weeks that the plan covers.", minimum=1),
        Column("budget", NUMBER, "Weekly spend over all channels.", minimum=0),
        *_estimate("gain", "Extra target per week."),
        Column("chance_of_gain", NUMBER, "Probability of beating it.", minimum=0, maximum=1),
    ),
)

INFORMATION_VALUE = Table(
    "information_value",
    "What knowing every curve exactly would add to the plan: a ceiling on any test's worth.",
    ("scope",),
    (
        Column("scope", TEXT, "What would be known: `all`."),
        Column("evpi", NUMBER, "Expected value of perfect information, target a week.", minimum=0),
        Column("evpi_profit", NUMBER, "The same in profit, given `plan.margin`.", nullable=True),
    ),
)

HEALTH = Table(
    "health",
    "Gates and warnings, in words. Only a gate can fail.",
    ("check", "subject"),
    (
        Column("check", TEXT, "What was checked."),
        Column("subject", TEXT, "`model`, `target`, `plan`, a channel or a study's id."),
        Column("status", TEXT, "The outcome.", allowed=("pass", "warn", "fail", "unknown")),
        Column("value", NUMBER, "The figure behind it.", nullable=True),
        Column("message", TEXT, "What it means, and what to do."),
    ),
)

STATUS = Table(
    "status",
    "How the newest week attempted ended. It is only in `latest/`.",
    (),
    (
        Column("status", TEXT, "The outcome.", allowed=("published", "withheld", "failed")),
        Column("latest_good_week", DATE, "The week of the tables in `latest/`.", nullable=True),
        Column("message", TEXT, "Why."),
    ),
)

# Published only for a week that passes the gates.
ESTIMATES = (
    CONTRIBUTIONS,
    CHANNEL_RETURNS,
    MEDIA_TOTALS,
    RESPONSE_CURVES,
    CALIBRATION_EFFECTS,
    IDENTIFICATION,
    RIDGES,
    BACKTEST_FOLDS,
    BACKTEST_SCORES,
    ALLOCATION,
    PLAN_SUMMARY,
    INFORMATION_VALUE,
)
WEEKLY_TABLES = (OBSERVATIONS, SCALES, PRIOR_STORE, MODEL_RUNS, *ESTIMATES, HEALTH)
