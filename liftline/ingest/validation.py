"""What the sources' values must satisfy, as Great Expectations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.errors import InputError
from liftline.tables.expectations import Rule, between, rows_breaking

# Far above any real figure in any currency, and far below where squares overflow.
LARGEST_VALUE = 1e18


class InputCheck(NamedTuple):
    description: str
    rule: Rule


class Fault(NamedTuple):
    day: int  # an ordinal; weeks that end before it are not affected
    check: str | None
    message: str


class ValidationFailed(InputError):
    def __init__(self, faults: Sequence[Fault]) -> None:
        messages = dict.fromkeys((fault.check, fault.message) for fault in faults)
        self.by_check = {
            name: [message for check, message in messages if check == name] for name in INPUT_CHECKS
        }
        super().__init__(*(message for _, message in messages))


INPUT_CHECKS = {
    "no_date_is_missing": InputCheck(
        "Every week, or every day of a daily file, has a row.", between("missing", maximum=0)
    ),
    "no_date_is_repeated": InputCheck("Nothing is counted twice.", between("repeated", maximum=0)),
    "values_are_numbers": InputCheck(
        "No figure is blank or text.", between("unreadable", maximum=0)
    ),
    "values_are_finite": InputCheck(
        "No value is infinite or absurdly large.", between("size", maximum=LARGEST_VALUE)
    ),
    "spend_is_not_negative": InputCheck(
        "Spend and other media are zero or more.", between("spend", minimum=0)
    ),
}


# From a row of facts for each variable and date to flags, by check, of the rows that fail.
type Judge = Callable[[pd.DataFrame], dict[str, np.ndarray]]


def by_great_expectations(facts: pd.DataFrame) -> dict[str, np.ndarray]:
    """The verdicts that a run uses."""
    broken = rows_breaking(facts, {name: check.rule for name, check in INPUT_CHECKS.items()})
    return {name: np.isin(np.arange(len(facts)), rows) for name, rows in broken.items()}


def by_comparison(facts: pd.DataFrame) -> dict[str, np.ndarray]:
    """The same verdicts for a preview, without the seconds that the library takes to load."""

    def outside(column: str, min_value: float, max_value: float) -> np.ndarray:
        return ((facts[column] < min_value) | (facts[column] > max_value)).to_numpy()

    return {name: outside(**check.rule.arguments) for name, check in INPUT_CHECKS.items()}
