"""What a week's tables took from the week before, so that a change there can be noticed."""

from collections.abc import Iterable

import pandas as pd

from liftline.fingerprint import fingerprint
from liftline.tables.results import MODEL_RUNS
from liftline.tables.schema import Table
from liftline.week.registry import STEPS
from liftline.week.tables import WeekTables


def compared_tables(tables: Iterable[Table]) -> list[Table]:
    """Last week's tables that these are computed from, but for the fit's own.

    A fit that carried on from another is sound whatever becomes of that one later.
    """
    needed = (STEPS[table].needs_previous for table in tables if table != MODEL_RUNS)
    return list(dict.fromkeys(table for tables in needed for table in tables))


def predecessor_fingerprint(tables: Iterable[Table], previous: WeekTables | None) -> str:
    found = (None if previous is None else previous.get(t) for t in compared_tables(tables))
    return fingerprint(*(b"" if rows is None else _content(rows) for rows in found))


def _content(rows: pd.DataFrame) -> str:
    """As text, which does not vary with the version of a library."""
    return rows.to_csv(index=False, float_format="%.12g", lineterminator="\n")
