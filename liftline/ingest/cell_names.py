"""Which of a panel's cells each of a source's rows belongs to."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from liftline.errors import InputError
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn
from liftline.readers.dates import NO_DAY
from liftline.readers.sheet import Sheet

MAX_CELLS = 1_000
SAMPLE_ROWS = 2_000

type CellValues = tuple[str, ...]  # such as ("north", "acme"): one for each panel column


def cells_named(
    sheet: Sheet, columns: Iterable[str], days: np.ndarray
) -> tuple[np.ndarray, list[CellValues]]:
    """Each row's position among the cells, or -1; and the cells, spelt as in the earliest row."""
    is_data = days != NO_DAY
    codes, by_column = np.zeros(is_data.sum(), np.int64), []
    for column in columns:
        spelt, text = labels_of(sheet.coded(column))
        _refuse_too_many(sheet, len(text) // 10)  # an early exit, allowing ten spellings a cell
        own = pd.factorize(pd.factorize(text.map(name_key))[0][spelt[is_data]])[0]
        by_column.append((own, text.to_numpy()[spelt[is_data][first_rows(own, days[is_data])]]))
        codes = pd.factorize(codes * len(text) + own)[0]
    _refuse_too_many(sheet, codes.max() + 1)
    examples = first_rows(codes, days[is_data])
    by_row = np.full(len(is_data), -1, np.int32)
    by_row[is_data] = codes
    return by_row, list(zip(*(names[own[examples]] for own, names in by_column), strict=True))


def column_holding(
    labels: Iterable[str], sheet: Sheet, other_than: Iterable[str] = ()
) -> str | None:
    """A column whose values are mostly among `labels`, bar short numbers, which may be counts."""
    known = {key for key in map(name_key, labels) if len(key) > 2 or not key.isdigit()}
    sample = sheet.frame.iloc[:: len(sheet.frame) // SAMPLE_ROWS + 1]
    skipped = set(map(name_key, other_than))
    for name, column in sample.items():
        keys = set(labels_of(CodedColumn.of(column))[1].map(name_key))
        if name_key(str(name)) not in skipped and len(keys & known) > max(1, len(keys) / 2):
            return str(name)
    return None


def labels_of(column: CodedColumn) -> tuple[np.ndarray, pd.Series]:
    """Each row's position among the distinct labels. A spreadsheet's 501.0 is the code 501."""
    codes, text = pd.factorize(column.text.str.replace(r"^(\d+)\.0$", r"\1", regex=True))
    return column.per_row(codes), pd.Series(text, dtype=str)


def first_rows(codes: np.ndarray, days: np.ndarray) -> np.ndarray:
    """For each code, the position of its earliest row, which no later export can change."""
    order = days.astype(np.int64) * len(days) + np.arange(len(days))
    earliest = np.full(codes.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(earliest, codes, order)
    return earliest % len(days)


def _refuse_too_many(sheet: Sheet, n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(
            f"{sheet.format.path} is over the limit of {MAX_CELLS:,} cells. Check `panel`, or "
            "group the cells into larger ones."
        )
