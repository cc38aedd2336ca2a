"""A control that is text, as a flag for each of its levels but the commonest.

Only the first year decides whether a column is text and which level is the reference. Every fit
includes that year, so new rows cannot alter old weeks. A level counts from its first row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from liftline.ingest.cell_names import first_rows, labels_of
from liftline.readers.coded_column import CodedColumn
from liftline.readers.numbers import DASHES, NEVER, NumberColumn
from liftline.readers.totals import EVIDENCE_DAYS
from liftline.results.future import LEVEL_MARK

MAX_LEVELS = 30
BLANK = "(blank)"


def level_key(text: str) -> str:
    """Unlike in a column's name, punctuation counts: grade `A-` is not `A`."""
    return BLANK if text in ("", *DASHES) else " ".join(text.split()).casefold()


def level_name(control: str, level: str) -> str:
    return f"{control}{LEVEL_MARK}{level}"


@dataclass(frozen=True)
class Levels:
    codes: np.ndarray  # for each row, a position in `names`; -1 if the row is not used
    names: list[str]  # in the order in which they first appear, up to one over the limit
    first_rows: np.ndarray
    reference: int
    is_number: np.ndarray  # flags the rows that hold a number among the text

    @classmethod
    def of(cls, column: NumberColumn, row_days: np.ndarray, is_text: bool) -> Self | None:
        """None for a column of numbers. `row_days` dates each row, or is `NEVER` if unused."""
        coded, is_used = column.coded, row_days != NEVER
        reads = np.any([~np.isnan(values) for values in column.by_mark.values()], axis=0)
        is_number = coded.rows_where(reads & (not is_text)) & is_used
        is_early = row_days - EVIDENCE_DAYS < row_days.min()
        if not is_used.any() or not (
            is_text or _is_mostly_text(coded, is_number, is_used, is_early)
        ):
            return None

        used = np.flatnonzero(is_used)
        used = used[np.argsort(row_days[used], kind="stable")]
        spelt, text = labels_of(coded)
        own = pd.factorize(pd.factorize(text.map(level_key))[0][spelt[used]])[0]
        codes = np.full(len(row_days), -1)
        codes[used] = own
        firsts = used[first_rows(own, row_days[used])[: MAX_LEVELS + 1]]
        names = [BLANK if level_key(name) == BLANK else name for name in text[spelt[firsts]]]
        counts = np.bincount(own[is_early[used]], minlength=len(names))[: len(names)]
        reference = min(range(len(names)), key=lambda at: (-counts[at], level_key(names[at])))
        return cls(codes, names, firsts, reference, is_number)

    def flags(self) -> Iterator[tuple[str, int, np.ndarray]]:
        """Each level's name, first row, and 0 or 1 for every row."""
        for level, (name, row) in enumerate(zip(self.names, self.first_rows, strict=True)):
            if level != self.reference:
                yield name, row, (self.codes == level).astype(float)


def _is_mostly_text(
    coded: CodedColumn, is_number: np.ndarray, is_used: np.ndarray, is_early: np.ndarray
) -> bool:
    """A mixed column is refused either way. This decides only which of its rows are blamed."""
    if is_number[is_used].all():
        return False
    is_filled = coded.rows_where(~coded.text.isin(["", *DASHES])) & is_used
    judged = is_filled & is_early if (is_filled & is_early).any() else is_filled
    return bool(is_number[judged].sum() < judged.sum() / 2)
