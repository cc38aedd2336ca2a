"""Which dates a source's rows cover, and so which are missing or repeated.

A label is a channel's name in campaign rows; other sources have one label. A part is one of the
series that are summed into a cell under `sum_over`, such as a region.
"""

import math
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from liftline.errors import InputError
from liftline.ingest.fault_lists import first_few
from liftline.ingest.panel import Panel
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.validation import Fault
from liftline.names import name_key
from liftline.readers.dates import NO_DAY
from liftline.readers.sheet import MAX_LISTED

MAX_PARTS = 1_000  # such as regions, under `sum_over`
MAX_PARTS_IN_PANEL = 20_000
MAX_LABELS = 1_000
MAX_SLOTS = 30_000_000  # dates x cells x labels
MISSING = "no_date_is_missing"


class DateCoverage:
    """Each row's slot in a (date, cell, label) array. Rows outside it share a spare slot."""

    def __init__(self, rows: SourceRows, first_day: date, last_day: date, panel: Panel) -> None:
        self.rows = rows
        self.panel, self.cells = panel, panel.cells_in(rows, first_day)
        first, last = first_day.toordinal(), last_day.toordinal()
        self.calendar = np.arange(first, last + 1, rows.days_per_row)
        self.shape = len(self.calendar), len(self.cells.names), len(rows.labels.names)
        self._spare = math.prod(self.shape)
        if self.shape[2] > MAX_LABELS or self._spare > MAX_SLOTS:
            limit = min(MAX_LABELS, MAX_SLOTS // math.prod(self.shape[:2]))
            raise InputError(
                f"{rows.label} names {self.shape[2]:,} channels, over the limit of "
                f"{limit:,}. Group its campaigns with `rules`."
            )
        self._dates, offsets = np.divmod(rows.days - first, rows.days_per_row)
        in_span = (rows.days >= first) & (rows.days <= last)
        self.is_off_day = in_span & (offsets != 0)
        self.is_placed = in_span & (offsets == 0)
        slots = (self._dates * self.shape[1] + self.cells.codes) * self.shape[2] + rows.labels.codes
        self.slots = np.where(self.is_placed, slots, self._spare)
        self.counts = self.reduce(np.add, 1, 0)
        self.is_needed = self.calendar[:, None] >= self.cells.starts  # (date, cell)

    def reduce(self, how: np.ufunc, values: np.ndarray | int, initial: Any) -> np.ndarray:
        """Combine the rows' values in each slot, to shape (date, cell, label)."""
        result = np.full(self._spare + 1, initial)
        with np.errstate(all="ignore"):
            if how is np.logical_or:
                result[self.slots[values]] = True
            else:
                how.at(result, self.slots, values)
        return result[:-1].reshape(self.shape)

    def rows_of(self, chosen: Iterable[tuple[int, np.ndarray | bool]]) -> np.ndarray:
        """Flags the rows in the `chosen` slots: pairs of a label and a (date, cell) mask."""
        slots = np.zeros(self.shape, bool)
        for label, flags in chosen:
            slots[..., label] |= flags
        return np.append(slots, False)[self.slots]

    def cell_of(self, position: int) -> str:
        return self.cells.names[self.cells.codes[position]]

    def _slots_like(self, examples: list[int] | None) -> tuple[Any, ...]:
        """A three-axis index to all dates of the cells and labels of the rows `examples`."""
        if examples is None:
            return (...,)
        rows = np.c_[examples]
        return slice(None), self.cells.codes[rows], self.rows.labels.codes[rows]

    def by_date(self, flags: np.ndarray) -> np.ndarray:
        """The positions of the flagged rows, earliest first."""
        positions = np.flatnonzero(flags)
        return positions[np.argsort(self.rows.days[positions], kind="stable")]

    def fault(self, check: str | None, position: int, what: str) -> Fault:
        day = int(self.rows.days[position])
        cell = f", {self.cell_of(position)}" if self.rows.cell_columns else ""
        place = f"{self.rows.sheet.place(position)} ({date.fromordinal(day)}{cell})"
        return Fault(day, check, place + what)

    def further_faults(
        self, check: str | None, positions: np.ndarray, where: str = ""
    ) -> Iterator[Fault]:
        """One fault that counts the rows which are too many to list."""
        if len(positions) > MAX_LISTED:
            last = date.fromordinal(self.rows.days[positions[-1]])
            more = f": the same fault{where} here and up to {last}, {len(positions):,} in all."
            yield self.fault(check, positions[MAX_LISTED], more)

    @cached_property
    def is_missing(self) -> np.ndarray:
        """Flags the slots that lack a row. Campaign rows lack only dates that no file covers."""
        if not self.rows.source.is_long:
            missing, (dates, parts) = self.counts == 0, np.nonzero(self._absent_parts)
            missing[dates, self._cell_of_part[parts]] = True
            return missing
        missing = np.zeros(self.shape, bool)
        for spans, examples in self.rows.file_groups:
            covered = [(first <= self.calendar) & (self.calendar <= last) for first, last in spans]
            missing[self._slots_like(examples)] = ~np.any(covered, axis=0)[:, None, None]
        return missing

    @cached_property
    def is_off_air(self) -> np.ndarray:
        """Flags the slots before the first row or after the last, if these are set to mean zero."""
        source, flags = self.rows.source, np.zeros(self.shape, bool)
        if "zero" not in (source.before_first_row, source.after_last_row):
            return flags
        days, calendar = self.rows.days, self.calendar[:, None]
        for spans, examples in self.rows.file_groups:
            first, last = np.min(spans), np.max(spans)
            if self.rows.cell_columns and not source.is_long:  # each cell has a span of its own
                dated = pd.Series(days).mask(days == NO_DAY).groupby(self.cells.codes)
                first, last = dated.agg(["min", "max"]).reindex(range(self.shape[1])).T.to_numpy()
            before = ~(calendar >= first) & (source.before_first_row == "zero")
            after = ~(calendar <= last) & (source.after_last_row == "zero")
            flags[self._slots_like(examples)] = (before | after)[..., None]
        return flags

    def missing_faults(self, missing: np.ndarray) -> Iterator[Fault]:
        """`missing` has shape (date, cell). The earliest are listed."""
        source = self.rows.source
        mend = "or set `missing_rows: zero` on this source if there was nothing to count."
        if source.missing_rows == "zero":
            mend = "since a column that is not summed has no zero."
        is_empty = missing & (source.is_long | (self.counts[..., 0] == 0))
        in_all = is_empty.any(axis=1) & (is_empty | ~self.is_needed).all(axis=1)
        gaps = (self._gap("", start, end, mend) for start, _, end in runs(in_all[:, None]))
        yield from first_few(self.rows.label, gaps, "gaps")

        stopped = f"mend the name if it is misspelt, list a closed cell in `ignore_cells`, {mend}"
        of_cells = (
            self._gap(
                f"of cell '{self.cells.names[cell]}' ",
                start,
                end,
                stopped if end == len(missing) else mend,
            )
            for start, cell, end in runs(is_empty & ~in_all[:, None])
        )
        yield from first_few(self.rows.label, of_cells, "gaps in the rows of a cell")
        partial = np.argwhere(missing & ~is_empty)
        for index, cell in partial[:MAX_LISTED]:
            day = int(self.calendar[index])
            absent = np.flatnonzero(self._absent_parts[index] & (self._cell_of_part == cell))
            examples = (int(np.argmax(self.parts == part)) for part in absent[:3])
            names = ", ".join(self.describe(row, self.part_columns) for row in examples)
            names += f" and {len(absent) - 3} more" if len(absent) > 3 else ""
            message = f"has no row for {names} on {date.fromordinal(day)}. Add it, {mend}"
            yield Fault(day, MISSING, f"{self.rows.label} {message}")
        if len(later := partial[MAX_LISTED:]):
            day = int(self.calendar[later[0, 0]])
            message = f"lacks such rows {len(later):,} more times, from {date.fromordinal(day)}."
            yield Fault(day, MISSING, f"{self.rows.label} {message}")

    def _gap(self, whose: str, start: int, end: int, mend: str) -> Fault:
        first, last = (date.fromordinal(self.calendar[index]) for index in (start, end - 1))
        span = f"{first}. Add it" if first == last else f"{first} to {last}. Add them"
        message = f"{self.rows.label} has no row {whose}for {span}, {mend}"
        return Fault(first.toordinal(), MISSING, message)

    @cached_property
    def parts(self) -> np.ndarray:
        """For each row, a number for its cell and its values under `sum_over`."""
        parts = self.cells.codes.astype(np.int64)
        for column in map(self.rows.column, self.rows.source.sum_over):
            codes = pd.factorize(column.text.map(name_key))[0][column.codes]
            parts = pd.factorize(parts * len(column.distinct) + codes)[0]
        return parts

    @property
    def part_columns(self) -> list[str]:
        return [*self.rows.cell_columns.values(), *self.rows.source.sum_over]

    @cached_property
    def _cell_of_part(self) -> np.ndarray:
        cells = np.zeros(self.parts.max() + 1, int)
        cells[self.parts] = self.cells.codes
        return cells

    @cached_property
    def _absent_parts(self) -> np.ndarray:
        """(date, part): flags a part that has no row on a date after its first."""
        source = self.rows.source
        if not source.sum_over or source.missing_rows == "zero" or self._parts_are_orders:
            return np.zeros((self.shape[0], 0), bool)
        limit = MAX_PARTS_IN_PANEL if self.rows.cell_columns else MAX_PARTS
        if (n_parts := self.parts.max() + 1) > limit:
            raise InputError(
                f"{self.rows.label}: `sum_over` finds {n_parts:,} cells, over the limit of "
                f"{limit:,}. If they need not all have every date, set `missing_rows: zero`."
            )
        present = np.zeros((self.shape[0], n_parts), bool)
        present[self._dates[self.is_placed], self.parts[self.is_placed]] = True
        return np.logical_or.accumulate(present) & ~present

    @property
    def _parts_are_orders(self) -> bool:
        """Whether parts are one-offs, like order ids: none is on both of the first two dates."""
        first, second = (self.parts[self.is_placed & (self._dates == n)] for n in (0, 1))
        return bool(len(first) and len(second)) and not np.isin(first, second).any()

    def describe(self, position: int, columns: list[str]) -> str:
        return " and ".join(f"{name} '{self.rows.column(name)[position]}'" for name in columns)


def runs(flags: np.ndarray) -> list[tuple[int, int, int]]:
    """The start, column and end of each run of flags down a column, earliest first."""
    columns, edges = np.nonzero(np.diff(flags.T, prepend=False, append=False))
    return sorted(zip(edges[::2], columns[::2], edges[1::2], strict=True))
