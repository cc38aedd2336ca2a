"""Many projects side by side. Each is in its own units, so amounts do not add up across them."""

from dataclasses import replace

from liftline.tables.columns import CHANNEL
from liftline.tables.decisions import ALLOCATION, PLAN_SUMMARY
from liftline.tables.results import MEDIA_TOTALS
from liftline.tables.schema import COUNT, DATE, TEXT, Column, Table
from liftline.tables.verdicts import STATUS

WINDOW = "13w"
RETURNS = ("spend", "incremental", "roas", "roas_lower", "roas_upper", "marginal_roas")
GAINS = ("gain", "gain_lower", "gain_upper")

_PROJECT = Column("project", TEXT, "Its folder, as `portfolio.yaml` names it.")
_GOOD_WEEK = Column("latest_good_week", DATE, "The week of its figures.", nullable=True)


def _borrowed(table: Table, *names: str) -> list[Column]:
    """A project that has no good week has no figures."""
    by_name = {column.name: column for column in table.columns}
    return [replace(by_name[name], nullable=True) for name in names]


PORTFOLIO = Table(
    "portfolio",
    "Each project's status, its media's returns over 13 weeks, and what its plan would gain. "
    "It is only in a portfolio's `latest/`.",
    ("project",),
    (
        _PROJECT,
        Column(
            "status",
            TEXT,
            "How its newest attempt ended.",
            allowed=("published", "withheld", "failed", "not_run"),
        ),
        Column("message", TEXT, "Why."),
        Column("attempted_week", DATE, "The week of that attempt.", nullable=True),
        _GOOD_WEEK,
        *_borrowed(STATUS, "rests_on_older_inputs"),
        Column("target", TEXT, "The column that it explains.", nullable=True),
        Column("warnings", COUNT, "Warnings in its `health` table.", nullable=True, minimum=0),
        *_borrowed(MEDIA_TOTALS, *RETURNS),
        *_borrowed(PLAN_SUMMARY, "current_budget", "budget", *GAINS, "chance_of_gain"),
    ),
)

PORTFOLIO_CHANNELS = Table(
    "portfolio_channels",
    "Each project's channels: their returns over 13 weeks, and their recommended spend. "
    "It is only in a portfolio's `latest/`.",
    ("project", "channel"),
    (
        _PROJECT,
        CHANNEL,
        _GOOD_WEEK,
        *_borrowed(MEDIA_TOTALS, *RETURNS),
        *_borrowed(ALLOCATION, "current_spend", "recommended_spend"),
    ),
)

PORTFOLIO_TABLES = (PORTFOLIO, PORTFOLIO_CHANNELS)
