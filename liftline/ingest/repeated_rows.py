"""Rows that would count something twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from liftline.ingest.date_coverage import DateCoverage
from liftline.ingest.overlaps import HASH_MULTIPLIER, is_repeated, load_columns, pasted_copies
from liftline.ingest.validation import Fault
from liftline.readers.sheet import MAX_LISTED

REPEATED = "no_date_is_repeated"


@dataclass(frozen=True)
class RepeatedRows:
    coverage: DateCoverage
    amounts: list[np.ndarray]  # the columns that are read, by row

    @cached_property
    def flags(self) -> np.ndarray:
        coverage = self.coverage
        if coverage.rows.source.repeated_rows == "sum":
            return np.zeros(len(coverage.slots), bool)
        if not coverage.rows.is_itemised:
            slots = pd.Series(coverage.parts * (coverage.counts.size + 1) + coverage.slots)
            return slots.duplicated().to_numpy() & coverage.is_placed
        flags = self._is_identical | self._is_in_second_file
        flags[self._pasted.index] = True
        return flags

    def faults(self, flags: np.ndarray) -> Iterator[Fault]:
        coverage, rows = self.coverage, self.coverage.rows
        positions = coverage.by_date(flags)
        mend = "or set `repeated_rows: sum` on this source if both count."
        for position in positions[:MAX_LISTED]:
            if self._is_in_second_file[position]:
                first = rows.sheet.files[self._first_file[coverage.slots[position]]][0]
                what = f": {first} covers this date too. Keep it in one place, {mend}"
            elif rows.is_itemised and self._is_identical[position]:
                loads = [f"'{rows.sheet.frame.columns[index]}'" for index in load_columns(rows)]
                apart = f", leaving aside {' and '.join(loads)}" if loads else ""
                what = f" is the same as an earlier row{apart}. Delete it, {mend}"
            elif rows.is_itemised:
                what = (
                    f" repeats row {rows.sheet.frame.index[self._pasted[position]]}, as if "
                    f"exports that overlap were pasted together. Keep the newer of the two, {mend}"
                )
            elif rows.source.sum_over:
                part = coverage.describe(position, coverage.part_columns)
                what = f": {part} has more than one row for this date. Keep one, {mend}"
            else:
                what = (
                    ": this date has more than one row. Keep one, name the column that tells "
                    f"them apart in `panel` or this source's `sum_over`, {mend}"
                )
            yield coverage.fault(REPEATED, position, what)
        yield from coverage.further_faults(REPEATED, positions)

    @cached_property
    def _matters(self) -> np.ndarray:
        return self.coverage.is_placed & np.any([values != 0 for values in self.amounts], axis=0)

    @cached_property
    def _is_identical(self) -> np.ndarray:
        """Comparing whole rows is slow, so suspects are first found by a hash of what is parsed."""
        rows, flags = self.coverage.rows, np.zeros(len(self._matters), bool)
        hashes = self.coverage.slots.astype(np.int64)
        names = [rows.column(name).codes for name in rows.name_columns]
        for part in (*names, *(values.view(np.int64) for values in self.amounts)):
            hashes *= HASH_MULTIPLIER
            hashes += part
        if len(suspects := np.flatnonzero(self._matters & is_repeated(hashes, self._matters))):
            frame = rows.sheet.frame.iloc[suspects]
            frame = frame.set_axis(range(frame.shape[1]), axis=1)
            flags[suspects] = frame.drop(columns=load_columns(rows)).duplicated()
        return flags

    @cached_property
    def _pasted(self) -> pd.Series:
        coverage = self.coverage
        n_streams = coverage.shape[1] * coverage.shape[2]
        return pasted_copies(
            coverage.rows, coverage.slots, n_streams, self.amounts[0], self._matters
        )

    @cached_property
    def _first_file(self) -> np.ndarray:
        files = self.coverage.rows.sheet.file_numbers
        return np.append(self.coverage.reduce(np.minimum, files, files.max()), 0)

    @cached_property
    def _is_in_second_file(self) -> np.ndarray:
        """Flags rows whose slot an earlier file has too, even if the figures were restated."""
        coverage, sheet = self.coverage, self.coverage.rows.sheet
        if not sheet.files:
            return np.zeros(len(coverage.slots), bool)
        return coverage.is_placed & (sheet.file_numbers > self._first_file[coverage.slots])
