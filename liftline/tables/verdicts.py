"""Whether a week can be trusted."""

from liftline.tables.schema import DATE, FLAG, NUMBER, TEXT, Column, Table

ODD_ROWS_CHECK = "no_row_is_odd"  # warns only beside a gate that failed
RECENT_ROWS_CHECK = "recent_rows_are_usual"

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
        Column(
            "rests_on_older_inputs",
            FLAG,
            "A rerun of `latest_good_week` found its inputs changed or in doubt, and was withheld.",
            nullable=True,
        ),
    ),
)
