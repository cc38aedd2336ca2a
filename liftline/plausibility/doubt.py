"""A value of the weekly table that is more likely an accident than a fact."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class DoubtfulValue:
    """One accident may reach many rows. It is named by one of them, which the user can confirm."""

    variable: str  # as in `observations`
    role: str
    cell: str  # `all` for the whole business
    week: date
    value: float
    lower: float  # the range that was expected
    upper: float
    cause: str  # sentences for a marketing lead: what it looks like, and how far it reaches
    holds: bool = True  # or else it is only odd, and may explain a gate that fails
