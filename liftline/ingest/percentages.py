"""Refusing a study's amounts where they are percentages: a lift of 12% is not one of 0.12."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from liftline.errors import InputError
from liftline.names import name_key
from liftline.readers.workbook import Percentage

RESULTS = ("lift", "se", "lower", "upper")
SPENDS = ("spend_change", "spend")
IN_VALUE = re.compile(r"%|\d ?(pct|pc|pp|per ?cent)\b")
IN_HEADER = re.compile(r"%|\b(pct|pc|pp|perc|per ?cent(age)?|rel|relative)\b")
# In the order in which they are tried, since `lift se %` is a standard error.
NAMED_BY = {
    "se": r"se|std ?err(or)?|standard error",
    "lower": "lower",
    "upper": "upper",
    "lift": "(up)?lift",
    "spend_change": "spend change",
}


def percentage_columns(labels: Iterable[str]) -> dict[str, str]:
    """For each header such as `lift %`, the column that it gives as a percentage."""
    found = {}
    for label in labels:
        words = name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label))
        names = (name for name, word in NAMED_BY.items() if re.search(rf"\b({word})\b", words))
        if IN_HEADER.search(words) and (name := next(names, None)):
            found[label] = name
    return found


def refuse_percentages(rows: pd.DataFrame, relative: Mapping[str, pd.Series]) -> None:
    """`rows` are one study's. A `relative` column is harmless beside the amount itself."""
    found = {
        name: f"`{name}` is a percentage ('{_shown(value)}')"
        for name in (*RESULTS, *SPENDS)
        for value in rows[name].dropna()
        if isinstance(value, Percentage) or IN_VALUE.search(name_key(str(value)))
    }
    given = {name for name in rows if rows[name].notna().any()}
    if "se" in given or {"lower", "upper"} <= given:
        given |= {"se", "lower", "upper"}
    if any(name_key(kind) == "holdout" for kind in rows["kind"].dropna().astype(str)):
        given.add("spend_change")
    for name, column in relative.items():
        if name not in given and column[rows.index].notna().any():
            found[name] = f"`{name}` is given only as a percentage, under '{column.name}'"

    mends = {
        RESULTS: "Give `lift` and its error in the target's units: multiply each percentage by "
        "what the tested market would have sold over the read-out without the change.",
        SPENDS: "Give it as an amount of money a week.",
    }
    problems = [
        f"{', and '.join(faults)}. {mend}"
        for names, mend in mends.items()
        if (faults := [found[name] for name in names if name in found])
    ]
    if problems:
        raise InputError(*problems)


def _shown(value: Any) -> str:
    return f"{100 * value:g}%" if isinstance(value, Percentage) else str(value)
