"""The table inside a user's file, without the titles, totals and notes around it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from liftline.config.inputs import FileFormat
from liftline.errors import InputError, suggest
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn, tidy
from liftline.readers.grid import SEPARATORS, Grid, read_grids, refuse_too_large
from liftline.readers.workbook import Uncalculated, never_calculated

TOTALS_LABEL = r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt|totaal|totale)(\s*:.*)?"
TOO_WIDE = " has more cells than the header. Quote any value with the separator, such as 1,234."
# What varies in the names of a sheet a year, quarter or month: `2024`, `FY25`, `Q1 24`, `Jan 2024`.
PERIOD_IN_NAME = re.compile(r"\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*|\d+")
MAX_LISTED = 5  # faults of one kind in one column; further ones are counted


@dataclass(frozen=True)
class Sheet:
    format: FileFormat
    frame: pd.DataFrame  # the index holds row numbers
    is_comma_separated: bool = False
    too_wide: tuple[int, ...] = ()  # positions of the rows that have more values than the header
    n_skipped: int = 0  # totals, notes and repeated headers
    # Where several files are stacked: each one's name, and the position of its first row.
    files: tuple[tuple[str, int], ...] = ()
    unusable: dict[str, str] = field(default_factory=dict)  # why, by a column's `name_key`
    _coded: dict[str, CodedColumn] = field(default_factory=dict, init=False, repr=False)

    def has(self, name: str) -> bool:
        return name_key(name) in self._keys

    def column(self, name: str) -> pd.Series:
        if self._keys.count(name_key(name)) > 1:
            raise InputError(f"{self.format.path} has two columns named '{name}'. Rename one.")
        if not self.has(name):
            known = list(self.frame.columns)
            raise InputError(f"{self.format.path} has no column '{name}'. {suggest(name, known)}")
        if why := self.unusable.get(name_key(name)):
            raise InputError(why)
        return self.frame.iloc[:, self._keys.index(name_key(name))]

    def coded(self, name: str) -> CodedColumn:
        column = self.column(name)
        if name_key(name) not in self._coded:
            self._coded[name_key(name)] = CodedColumn.of(column)
        return self._coded[name_key(name)]

    def place(self, position: int) -> str:
        """The file and row number, for messages."""
        file = self.files[self.file_numbers[position]][0] if self.files else self.format.path
        return f"{file}, row {self.frame.index[position]}"

    @cached_property
    def file_numbers(self) -> np.ndarray:
        """For each row, the position of its file in `files`."""
        sizes = np.diff([*(start for _, start in self.files or [("", 0)]), len(self.frame)])
        return np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)

    @cached_property
    def _keys(self) -> list[str]:
        return [name_key(label) for label in self.frame.columns]


def read_sheet(
    path: Path, file_format: FileFormat, key_column: str, data_keys: Collection[str] = ()
) -> Sheet:
    """The header is the first row that names `key_column`. Text is stripped, and blanks are "".

    A row whose key is among `data_keys` is data, even if it reads like a total.
    """
    sheet = find_table(read_grids(path, file_format.path), file_format, key_column, data_keys)
    if sheet.too_wide:
        problems = [sheet.place(row) + TOO_WIDE for row in sheet.too_wide[:MAX_LISTED]]
        if len(sheet.too_wide) > MAX_LISTED:
            problems.append(f"{file_format.path}: the same in {len(sheet.too_wide):,} rows in all.")
        raise InputError(*problems)
    return replace(sheet, frame=_tidy_rows(sheet.frame).set_axis(sheet.frame.columns, axis=1))


def find_table(
    grids: list[Grid], file_format: FileFormat, key_column: str, data_keys: Collection[str] = ()
) -> Sheet:
    """As `read_sheet`, but values are not tidied yet: read them through `Sheet.coded`."""
    is_text = [grid.name for grid in grids] == list(SEPARATORS)
    names = [grid.name for grid in grids]
    if file_format.sheet is not None and not is_text and any(names):
        if file_format.sheet not in names:
            mend = suggest(file_format.sheet, names)
            raise InputError(f"{file_format.path} has no sheet '{file_format.sheet}'. {mend}")
        grids = [grids[names.index(file_format.sheet)]]

    found = [(g, row) for g in grids if (row := _header_position(g, key_column)) is not None]
    if not found:
        raise _no_header(grids, key_column, file_format)
    if len(found) > 1 and not is_text:
        raise InputError(
            f"{file_format.path} has a '{key_column}' column on several sheets "
            f"({', '.join(grid.name for grid, _ in found)}). Name one with `sheet`."
        )
    grid, position = found[0]
    header = [str(value) for value in grid.top[position]]
    refuse_too_large(file_format.path, 0, len(header))
    key = [name_key(name) for name in header].index(name_key(key_column))
    rows = grid.rows_below(position)
    formulas = _uncalculated(rows) if grid.is_sheet else {}
    # Without these, a column or a row would be passed over in silence.
    vital = [value for value in grid.top[position] if isinstance(value, Uncalculated)]
    if vital := vital or list(formulas.get(key, ())):
        raise InputError(never_calculated(file_format.path, vital))
    if formulas:
        rows = rows.mask(rows.map(lambda value: isinstance(value, Uncalculated)), "")
    keys = CodedColumn.of(rows.iloc[:, key])
    is_kept, n_skipped = _is_in_table(rows, header, key, keys)
    if data_keys:
        is_named = keys.rows_where(keys.text.map(name_key).isin([*map(name_key, data_keys)]))
        is_kept, n_skipped = is_kept | is_named, n_skipped - int((is_named & ~is_kept).sum())

    too_wide: list[int] = []
    if rows.shape[1] > len(header):
        beyond = CodedColumn.of(rows.iloc[:, -1])
        too_wide = np.flatnonzero(beyond.rows_where(beyond.text != "")[is_kept]).tolist()
    n_kept = int(is_kept.sum())
    kept = slice(n_kept) if is_kept[:n_kept].all() else is_kept  # a slice copies nothing
    frame = rows.iloc[kept, : len(header)].set_axis(header, axis=1)
    sheet = Sheet(file_format, frame, is_text and grid.name == ",", tuple(too_wide), n_skipped)
    sheet._coded[name_key(key_column)] = CodedColumn(keys.codes[kept], keys.distinct)
    for index, found_here in formulas.items():
        if in_table := list(found_here[found_here.index.isin(frame.index)]):
            sheet.unusable[name_key(header[index])] = never_calculated(file_format.path, in_table)
    return sheet


def sheets_to_stack(grids: list[Grid], wanted: str | None, key_column: str) -> list[str]:
    """The sheets that match the pattern `wanted`, or without one those named for their periods."""
    names = [g.name for g in grids if g.is_sheet and _header_position(g, key_column) is not None]
    if wanted is not None:
        pattern = wanted.replace("[", "[[]")
        is_exact = any(grid.name == wanted for grid in grids)
        return [] if is_exact else [name for name in names if fnmatchcase(name, pattern)]
    stems = {PERIOD_IN_NAME.sub("", name_key(name)) for name in names}
    are_periods = len(stems) == 1 and all(re.search(r"\d\d", name) for name in names)
    return names if are_periods and len(names) > 1 else []


def _uncalculated(rows: pd.DataFrame) -> dict[int, pd.Series]:
    """The formulas that lack a value, by the position of their column."""
    found = {}
    for index in range(rows.shape[1]):
        column = rows.iloc[:, index]
        if any(flags := [isinstance(value, Uncalculated) for value in column]):
            found[index] = column[flags]
    return found


def _header_position(grid: Grid, key_column: str) -> int | None:
    for position, row in enumerate(grid.top if grid.name else grid.top[:1]):
        names = [name_key(str(value)) for value in _filled(row)]
        if len(names) > 1 and name_key(key_column) in names:
            return position
    return None


def _no_header(grids: list[Grid], key_column: str, file_format: FileFormat) -> InputError:
    widest = max((_filled(row) for grid in grids for row in grid.top), key=len, default=[])
    if len(widest) < 2:
        return InputError(
            f"{file_format.path} holds no table. It needs a header with '{key_column}'."
        )
    mend = suggest(key_column, [str(value)[:40] for value in widest])
    return InputError(f"{file_format.path} has no column '{key_column}'. {mend}")


def _is_in_table(
    rows: pd.DataFrame, header: list[str], key: int, keys: CodedColumn
) -> tuple[np.ndarray, int]:
    """Flags the rows of data, and counts the totals, notes and repeated headers left out."""
    is_kept = np.ones(len(rows), bool)
    text = keys.text
    # A key that starts with a digit, as most dates do, marks a row of data.
    is_doubtful = ~text.str.match(r"\d") & ~text.str.match(r"[A-Z][a-z]{2,8}[.,]? \d.*\d{2}$")
    doubtful = np.flatnonzero(keys.rows_where(is_doubtful | text.str.fullmatch(TOTALS_LABEL)))
    if not len(doubtful):
        return is_kept, 0

    values = _tidy_rows(rows.iloc[doubtful]).to_numpy()
    is_filled = values != ""
    first = pd.Series(values[np.arange(len(values)), is_filled.argmax(axis=1)]).astype(str)
    own = pd.Series(values[:, key]).astype(str)
    label = own.mask(own.isin(["", "--"]), first)
    is_note = (is_filled.sum(axis=1) == 1) & ~first.str.match(r"-?\d")
    is_kept[doubtful] = ~(
        ~is_filled.any(axis=1)
        | (values[:, : len(header)] == header).all(axis=1)
        | label.str.fullmatch(TOTALS_LABEL)
        | (is_note & first.str.startswith("#"))
    )
    is_data = is_kept.copy()
    is_data[doubtful[is_note]] = False
    end = len(rows) - is_data[::-1].argmax() if is_data.any() else 0
    is_kept[end:] = False
    return is_kept, int((~is_kept[doubtful] & is_filled.any(axis=1)).sum())


def _tidy_rows(rows: pd.DataFrame) -> pd.DataFrame:
    columns = (tidy(rows.iloc[:, index]) for index in range(rows.shape[1]))
    return pd.DataFrame(dict(enumerate(columns)), dtype=object)


def _filled(row: Sequence[Any]) -> list[Any]:
    return [value for value in row if value != ""]
