"""What the sources' values must satisfy, as Great Expectations, with each fault put in words."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from liftline.errors import InputError
from liftline.tables.expectations import Rule, between, not_null, rows_breaking, unique

# Far above any real figure in any currency, and far below where squares overflow.
LARGEST_VALUE = 1e18


class InputCheck(NamedTuple):
    description: str
    rule: Rule
    explain: Callable[[Any], str]


class ValidationFailed(InputError):
    def __init__(self, by_check: dict[str, list[str]]) -> None:
        self.by_check = by_check
        super().__init__(*(problem for problems in by_check.values() for problem in problems))


def _place(reading: Any) -> str:
    return f"{reading.file}, row {reading.row:.0f} ({reading.date}), column '{reading.column}'"


def _not_a_number(reading: Any) -> str:
    if reading.cell != "":
        return f"{_place(reading)}: '{reading.cell}' is not a number. Put the figure in."
    zero = ", or set `blank_spend: zero` on this source" if reading.role == "spend" else ""
    return f"{_place(reading)} is blank. Fill it in{zero}."


INPUT_CHECKS = {
    "no_date_is_missing": InputCheck(
        "Every week, or every day of a daily file, has a row.",
        not_null("row"),
        lambda r: f"{r.file} has no row for {r.date}. Add it, with 0 for no spend.",
    ),
    "no_date_is_repeated": InputCheck(
        "No variable has two values for one date.",
        unique("date", "variable", "role"),
        lambda r: (
            f"{r.file}, row {r.row:.0f}: {r.date} has more than one row. Keep one, or sum them."
        ),
    ),
    "values_are_numbers": InputCheck(
        "No cell is blank or text.", not_null("value_if_present"), _not_a_number
    ),
    "values_are_finite": InputCheck(
        "No value is infinite or absurdly large.",
        between("value", -LARGEST_VALUE, LARGEST_VALUE),
        lambda r: f"{_place(r)}: {r.value:g} is beyond ±{LARGEST_VALUE:g}. Put the figure in.",
    ),
    "spend_is_not_negative": InputCheck(
        "Spend is zero or more.",
        between("spend", minimum=0),
        lambda r: (
            f"{_place(r)}: spend is {r.value:,.2f}. Mend it, or set `negative_spend: net` "
            "on this source to take a credit from the spend before it."
        ),
    ),
}


def validate_readings(readings: pd.DataFrame) -> None:
    """Each fault is reported by one check, so a missing row is not also a blank cell."""
    checked = readings[["date", "variable", "role", "row", "value"]].assign(
        value_if_present=readings["value"].where(readings["row"].notna(), 0),
        spend=readings["value"].where(readings["role"] == "spend", 0).clip(-LARGEST_VALUE, 0),
    )
    broken = rows_breaking(checked, {name: check.rule for name, check in INPUT_CHECKS.items()})
    by_check = {
        name: list(dict.fromkeys(map(check.explain, readings.iloc[broken[name]].itertuples())))
        for name, check in INPUT_CHECKS.items()
    }
    if any(by_check.values()):
        raise ValidationFailed(by_check)
