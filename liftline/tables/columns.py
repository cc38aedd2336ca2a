"""Columns that several tables share."""

from liftline.tables.schema import COUNT, DATE, NUMBER, TEXT, Column

WEEK_DATE = Column("date", DATE, "First day of the week.")
CELL = Column("cell", TEXT, "Panel cell; `all` is the whole business.")
CHANNEL = Column("channel", TEXT, "The channel's name in the settings.")
VARIABLE = Column("variable", TEXT, "A channel, a control's name, or else a column.")
ROLES = (
    "target",
    "spend",
    "exposure",
    "reach",
    "frequency",
    "organic",
    "control",
    "population",
    "value_per_unit",
    "attributed",
)
ROLE = Column("role", TEXT, "The variable's part.", allowed=ROLES)
MODEL = Column("model", TEXT, "`liftline`, or a baseline's name.")
STUDY_ID = Column("id", TEXT, "The study's name. A contrast has a row for each channel.")
STORE_VERSION = Column("store_version", COUNT, "The ledger version of the studies used.", minimum=0)
HORIZON = Column("horizon_weeks", COUNT, "How many weeks ahead.", minimum=1)
WINDOW = Column("window", TEXT, "The last weeks that are covered.", allowed=("13w", "52w", "all"))
CRPS = Column("crps", NUMBER, "Continuous ranked probability score; lower is better.")


def estimate(
    name: str, description: str, prefix: str | None = None, nullable: bool = False
) -> tuple[Column, ...]:
    """A posterior mean and its interval."""
    prefix = f"{name}_" if prefix is None else prefix
    return (
        Column(name, NUMBER, description, nullable),
        Column(f"{prefix}lower", NUMBER, "Lower end of its central 90% interval.", nullable),
        Column(f"{prefix}upper", NUMBER, "Upper end of that interval.", nullable),
    )
