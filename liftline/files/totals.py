"""Totals that pass for data: those that carry a date, and those without a label."""

import re
from collections.abc import Callable

import numpy as np

from liftline.files.cells import Cells
from liftline.files.numbers import DASHES, NumberColumn
from liftline.files.sheet import TOTALS_LABEL, Sheet

CAMPAIGN_COLUMN = re.compile(r"(campaign|ad ?set|ad ?group|ad)([ _]name)?", re.I)
# A platform rounds each row, so its total can fall a little short of their sum.
ROUNDING = 0.999


def labelled_totals(names: list[Cells], n_rows: int) -> np.ndarray:
    """Flags the rows that one of the `names` columns calls a total."""
    flags = np.zeros(n_rows, bool)
    for cells in names:
        flags |= cells.rows_where(cells.text.str.fullmatch(TOTALS_LABEL))
    return flags


def unlabelled_totals(
    sheet: Sheet, names: list[Cells], amounts: Callable[[], list[NumberColumn]], is_data: np.ndarray
) -> list[int]:
    """Each file's first or last row, if it lacks a name and holds as much as all the others."""
    starts = [start for _, start in sheet.files] or [0]
    found = []
    for start, end in zip(starts, [*starts[1:], len(is_data)], strict=True):
        rows = start + np.flatnonzero(is_data[start:end])
        for edge, others in ((rows[0], rows[1:]), (rows[-1], rows[:-1])) if len(rows) > 2 else ():
            if any(cells[edge] in ("", *DASHES) for cells in names) and _sums(
                amounts(), edge, others
            ):
                found.append(int(edge))
                break
    return found


def _sums(amounts: list[NumberColumn], edge: int, others: np.ndarray) -> bool:
    verdicts = []
    for column in amounts:
        values = column.by_mark[column.likeliest_marks(0)[0]]
        total, parts = values[column.cells.codes[edge]], values[column.cells.codes[others]]
        if not np.isnan(total) and np.count_nonzero(parts) > 1:
            verdicts.append(total >= ROUNDING * np.nansum(parts) > 0)
    return bool(verdicts) and all(verdicts)
