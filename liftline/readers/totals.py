"""Finding the rows of totals that look like data, which would otherwise be counted twice."""

import re
from collections.abc import Callable

import numpy as np

from liftline.readers.coded_column import CodedColumn
from liftline.readers.numbers import DASHES, NumberColumn
from liftline.readers.sheet import TOTALS_LABEL, Sheet
from liftline.weeks import WEEKS_PER_YEAR

CAMPAIGN_COLUMN = re.compile(r"(campaign|ad ?set|ad ?group|ad)([ _]name)?", re.I)
MAY_BE_TOTAL = r"(?i)|-+|all( .*)?|overall|national|.*\btotals?\b.*"
# Only a source's first year is judged. Every fit includes it, so new rows cannot alter old weeks.
EVIDENCE_DAYS = 7 * WEEKS_PER_YEAR
# A platform rounds each row, so its total can fall a little short of their sum.
ROUNDING = 0.999


def labelled_totals(names: list[CodedColumn], n_rows: int) -> np.ndarray:
    """Flags the rows that one of the `names` columns calls a total."""
    flags = np.zeros(n_rows, bool)
    for column in names:
        flags |= column.rows_where(column.text.str.fullmatch(TOTALS_LABEL))
    return flags


def unlabelled_totals(
    sheet: Sheet,
    names: list[CodedColumn],
    amounts: Callable[[], list[NumberColumn]],
    is_data: np.ndarray,
) -> list[int]:
    """Each file's first or last row, if it lacks a name and holds as much as all the others."""
    starts = [start for _, start in sheet.files] or [0]
    found = []
    for start, end in zip(starts, [*starts[1:], len(is_data)], strict=True):
        own = is_data[start:end]
        if np.count_nonzero(own) <= 2:
            continue
        for edge in (start + int(own.argmax()), end - 1 - int(own[::-1].argmax())):
            if all(column[edge] not in ("", *DASHES) for column in names):
                continue
            rows = start + np.flatnonzero(own)
            if _sums(amounts(), edge, rows[rows != edge]):
                found.append(edge)
                break
    return found


def subtotals(
    names: list[CodedColumn],
    amounts: Callable[[], list[NumberColumn]],
    days: np.ndarray,
    is_data: np.ndarray,
) -> np.ndarray:
    """Flags rows such as a region "All", if date after date they hold as much as the others."""
    flags = np.zeros(len(days), bool)
    for labels in names:
        flags |= labels.rows_where(labels.text.str.fullmatch(MAY_BE_TOTAL))
    if not (flags := flags & is_data).any() or not (is_dated := is_data & (days > 0)).any():
        return np.zeros(len(days), bool)
    first = days[is_dated].min()
    early = np.flatnonzero(is_dated & (days < first + EVIDENCE_DAYS))
    slots = 2 * (days[early] - first) + flags[early]

    def by_date(weights: np.ndarray) -> np.ndarray:
        return np.bincount(slots, weights, 2 * EVIDENCE_DAYS).reshape(-1, 2).T

    agree: list[bool] = []
    for column in amounts():
        values = np.nan_to_num(_values(column, early))
        (others, own), n_others = by_date(values), by_date(values != 0)[0]
        agree += list(np.isclose(own, others, rtol=1 - ROUNDING)[(own != 0) & (n_others > 1)])
    return flags & (len(agree) > 2 and np.mean(agree) > 0.9)


def _values(column: NumberColumn, rows: np.ndarray | int) -> np.ndarray:
    return column.by_mark[column.likeliest_marks(0)[0]][column.coded.codes[rows]]


def _sums(amounts: list[NumberColumn], edge: int, others: np.ndarray) -> bool:
    verdicts = []
    for column in amounts:
        total, parts = _values(column, edge), _values(column, others)
        if not np.isnan(total) and np.count_nonzero(parts) > 1:
            verdicts.append(total >= ROUNDING * np.nansum(parts) > 0)
    return bool(verdicts) and all(verdicts)
