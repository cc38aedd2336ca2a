"""A panel's cells, as the target's source names them, matched to each source's rows.

A business without a panel is one cell.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

import numpy as np

from liftline.cells import SEPARATOR, WHOLE_BUSINESS, cell_key
from liftline.config.inputs import Inputs
from liftline.errors import InputError
from liftline.ingest.cell_names import CellValues, column_holding
from liftline.ingest.source_rows import SourceRows
from liftline.ingest.variables import Variable
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn
from liftline.readers.dates import NO_DAY
from liftline.readers.numbers import DASHES, NEVER

# How a rectangular export fills the weeks before a cell starts.
NO_VALUE = ("", *DASHES, "na", "n/a", "#n/a", "nan", "null")


class SourceCells(NamedTuple):
    """The cells that one source tells apart: those that the panel needs, and then any others."""

    codes: np.ndarray  # for each row, a position in `names`
    names: list[str]
    starts: np.ndarray  # the first day on which each is needed, or `NEVER`
    is_stray: np.ndarray  # it is neither in the panel nor ignored
    of_panel: np.ndarray  # for each of the panel's cells, a position in `names`


@dataclass(frozen=True)
class Panel:
    settings: Inputs
    cells: dict[str, CellValues]  # by name, sorted
    first_days: np.ndarray  # of each cell's target
    is_sparse: bool = False  # a day without a row had nothing to count

    @classmethod
    def whole_business(cls, settings: Inputs) -> Self:
        return cls(settings, {WHOLE_BUSINESS: ()}, np.zeros(1, int))

    @classmethod
    def of(cls, settings: Inputs, rows: SourceRows, target: Variable) -> Self:
        """`rows` are those of the target's source."""
        codes, found = rows.cells_named
        has_target = (rows.days != NO_DAY) & ~_is_blank(rows.amounts(rows.factors(target)[0]))
        first_days = np.full(len(found), NEVER, int)
        np.minimum.at(first_days, codes[has_target], rows.days[has_target])

        _refuse_collisions(rows, found)
        ignored = set(map(cell_key, settings.ignore_cells))
        kept = {
            name: position
            for position, values in enumerate(found)
            if cell_key(name := SEPARATOR.join(values)) not in ignored
            and _is_a_name(values)
            and first_days[position] != NEVER
        }
        if not kept:
            raise InputError(
                f"{rows.label}: no cell has a figure for '{target.name}'. Check `target`, `panel` "
                "and `ignore_cells`."
            )
        cells = {name: found[kept[name]] for name in sorted(kept)}
        is_sparse = rows.source.missing_rows == "zero"
        return cls(settings, cells, first_days[[kept[name] for name in cells]], is_sparse)

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    def starts(self, first_day: date) -> np.ndarray:
        """The first day of each cell's first whole week, of weeks that run from `first_day`."""
        days_late = (self.first_days - first_day.toordinal()).clip(0)
        weeks_late = (days_late + (0 if self.is_sparse else 6)) // 7
        weeks_late[weeks_late == weeks_late.min()] = 0  # some cell must have the first week
        return first_day.toordinal() + 7 * weeks_late

    def cells_in(self, rows: SourceRows, first_day: date) -> SourceCells:
        axes = [self.settings.panel.index(name) for name in rows.cell_columns]
        needed = [tuple(values[axis] for axis in axes) for values in self.cells.values()]
        codes, found = (
            rows.cells_named if axes else (np.broadcast_to(np.int32(0), len(rows.days)), [])
        )
        positions: dict[CellValues, int] = {}
        names: list[str] = []
        for values in (*needed, *found):
            if positions.setdefault(_key(values), len(positions)) == len(names):
                names.append(SEPARATOR.join(values) if axes else WHOLE_BUSINESS)

        of_panel = np.array([positions[_key(values)] for values in needed])
        starts = np.full(len(names), NEVER, int)
        np.minimum.at(starts, of_panel, self.starts(first_day))
        ignored = set(map(cell_key, self.settings.ignore_cells))
        is_stray = np.array([cell_key(name) not in ignored for name in names])
        is_stray[of_panel] = False
        if axes:
            codes = np.array([*(positions[_key(values)] for values in found), 0], np.int32)[codes]
        return SourceCells(codes, names, starts, is_stray, of_panel)

    def unnamed_columns(self, rows: SourceRows) -> Iterator[str]:
        """A problem for each panel column that the source seems to have under another name."""
        used = [*rows.source.sum_over, *rows.cell_columns.values()]
        for axis, name in enumerate(self.settings.panel):
            labels = (values[axis] for values in self.cells.values())
            if name not in rows.cell_columns and (
                other := column_holding(labels, rows.sheet, used)
            ):
                yield (
                    f"{rows.label} has no column '{name}', but '{other}' holds its values. Set "
                    f"`panel: {{{name}: {other}}}` on this source, or if its figures are national "
                    "set its channels' `national: true`."
                )


def _is_a_name(values: CellValues) -> bool:
    return all(key not in ("", WHOLE_BUSINESS) for key in _key(values))


def _key(values: CellValues) -> CellValues:
    return tuple(map(name_key, values))


def _is_blank(column: CodedColumn) -> np.ndarray:
    return column.rows_where(column.text.str.strip().str.lower().isin(NO_VALUE))


def _refuse_collisions(rows: SourceRows, found: list[CellValues]) -> None:
    by_key: dict[CellValues, CellValues] = {}
    for values in found:
        if (other := by_key.setdefault(cell_key(SEPARATOR.join(values)), values)) != values:
            raise InputError(
                f"{rows.label}: the cells {other} and {values} would both be named "
                f"'{SEPARATOR.join(values)}'. Take the '{SEPARATOR}' out of their values."
            )
