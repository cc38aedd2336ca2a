"""Where the budget should go, and what more certainty would be worth."""

from liftline.tables.columns import CELL, CHANNEL, estimate
from liftline.tables.schema import COUNT, NUMBER, TEXT, Column, Table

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
        *estimate("gain", "Extra target per week."),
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


DECISION_TABLES = (ALLOCATION, PLAN_SUMMARY, INFORMATION_VALUE)
