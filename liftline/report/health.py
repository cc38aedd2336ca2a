"""The `health` table, sorted by what it asks of the reader."""

import pandas as pd

from liftline.report.answer import Answer
from liftline.tables.verdicts import ODD_ROWS_CHECK, RECENT_ROWS_CHECK

TITLES = {
    "fail": "What failed",
    "warn": "Warnings",
    "unknown": "Too early to tell",
    "pass": "Passed",
}
# Signs that an input is wrong, then that evidence conflicts, then that the model is not keeping
# up. Other findings, which say how little the data tells, come after these.
MOST_URGENT_FIRST = (
    ODD_ROWS_CHECK,
    RECENT_ROWS_CHECK,
    "target_is_money",
    "control_is_no_outcome",
    "study_agrees",
    "study_fits_data",
    "spend_has_no_spike",
    "recent_errors_match",
    "interval_coverage",
    "plan_reference",
    "bias_is_small",
    "spend_is_distinct",
    "returns_are_learned",
)


def by_urgency(health: pd.DataFrame) -> pd.DataFrame:
    rank = {check: place for place, check in enumerate(MOST_URGENT_FIRST)}
    return health.sort_values("check", key=lambda checks: checks.map(rank), kind="stable")


def checks_with(health: pd.DataFrame, status: str) -> Answer:
    rows = by_urgency(health[health["status"] == status])
    return Answer(
        TITLES[status],
        "",
        ("About", "Finding"),
        [(row.subject, row.message) for row in rows.itertuples()],
        is_folded=status in ("unknown", "pass"),
    )
