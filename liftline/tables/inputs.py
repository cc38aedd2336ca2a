"""What a week is allowed to know."""

from typing import get_args

from liftline.evidence.study import Kind, Likelihood
from liftline.tables.columns import (
    CELL,
    CHANNEL,
    ROLE,
    STORE_VERSION,
    STUDY_ID,
    VARIABLE,
    WEEK_DATE,
)
from liftline.tables.schema import COUNT, DATE, FLAG, NUMBER, TEXT, Column, Table

OBSERVATIONS = Table(
    "observations",
    "The weekly history as read and validated, up to and including this week.",
    ("date", "cell", "variable", "role"),
    (
        WEEK_DATE,
        CELL,
        VARIABLE,
        ROLE,
        Column("value", NUMBER, "In the source's own units; `attributed` is in the target's."),
    ),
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
        Column("cells", TEXT, "The tested cells of a panel, as `a; b`.", nullable=True),
        Column("pair", TEXT, "Label shared by an up and a down test.", nullable=True),
        Column("shared_control", FLAG, "The pair was measured against one control group."),
        Column("likelihood", TEXT, "The family of its factor.", allowed=get_args(Likelihood)),
        Column("credibility", NUMBER, "As entered.", minimum=0, maximum=1),
        Column("weight", NUMBER, "The power on its likelihood; 0 is unused.", minimum=0, maximum=1),
        Column("note", TEXT, "Why it is discounted or doubtful.", nullable=True),
        STORE_VERSION,
    ),
)

VALUES_CHECK, STUDIES_CHECK = "values_are_plausible", "studies_are_plausible"
PLAUSIBILITY_CHECKS = {
    VALUES_CHECK: "New and restated values are in line with the history, or confirmed.",
    STUDIES_CHECK: "Each study's figures fit its spend, and none has vanished with most others.",
}

PLAUSIBILITY = Table(
    "plausibility",
    "Inputs that are more likely accidents than facts. Any failure holds the week.",
    ("check", "subject"),
    (
        Column("check", TEXT, "What was checked.", allowed=tuple(PLAUSIBILITY_CHECKS)),
        Column("subject", TEXT, "The value or study in doubt, or `inputs`."),
        Column("status", TEXT, "The outcome.", allowed=("pass", "fail")),
        Column("message", TEXT, "What it looks like, and what to do."),
        Column("file", TEXT, "The source that holds it.", nullable=True),
        Column("column", TEXT, "Its column there.", nullable=True),
        Column("cell", TEXT, "Panel cell; `all` is the whole business.", nullable=True),
        Column("date", DATE, "Its week, or the day that a study began.", nullable=True),
        Column("value", NUMBER, "The weekly value, or a study's lift.", nullable=True),
        Column("lower", NUMBER, "The least that was expected.", nullable=True),
        Column("upper", NUMBER, "The most.", nullable=True),
        Column("confirmation", TEXT, "The line for `confirmed`, if it is real.", nullable=True),
    ),
)
