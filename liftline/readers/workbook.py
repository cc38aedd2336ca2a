"""A workbook's sheets, read by their filled values so that a stray one far away costs nothing."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pandas as pd

from liftline.errors import InputError

MARGIN_COLUMNS = 26  # left of the table, where a row may be labelled as a total
STRAY_AFTER_ROWS = 50  # a lone value under so many empty rows is no part of the table
# Libraries that write formulas cannot calculate them, and ask the spreadsheet to on opening.
AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')

type Rows = dict[int, dict[int, Any]]  # the filled values, by row number and column number


class Percentage(float):
    """A number that the workbook shows as a percentage."""


class Uncalculated(str):
    """In place of a formula that was saved without its value. It says where."""

    __slots__ = ()


class Workbook:
    def __init__(self, content: bytes, label: str) -> None:
        self._content, self._label = content, label
        self._formulas = self._load(data_only=False)
        self.names = [tab.title for tab in self._formulas.worksheets]

    def top(self, name: str, n_rows: int) -> tuple[list[list[Any]], list[int]]:
        """The first rows, in the columns that they use; and those columns' numbers."""
        rows = self._filled(name, n_rows)
        used = {column for row in rows.values() for column in row}
        columns = sorted({*range(1, min([*used, MARGIN_COLUMNS])), *used}) if used else []
        numbers = range(1, max(rows, default=0) + 1)
        return [[rows.get(n, {}).get(column, "") for column in columns] for n in numbers], columns

    def rows_below(self, name: str, columns: list[int], header: int) -> pd.DataFrame:
        """The rows that have a value under the header, which is at a position in `top`."""
        rows = self._filled(name)
        named, last = rows.get(header + 1, {}).keys(), header + 1
        table = {}
        for number, row in rows.items():
            n_values = len(row.keys() & named)
            if number > last and n_values > (number - last > STRAY_AFTER_ROWS):
                table[number], last = [row.get(column, "") for column in columns], number
        return pd.DataFrame(list(table.values()), list(table), range(len(columns)), dtype=object)

    def _filled(self, name: str, n_rows: int | None = None) -> Rows:
        rows: Rows = {}
        formulas = set()
        with unreadable_as_error(self._label):
            for box in _boxes(self._formulas[name], n_rows):
                if box.data_type == "f":
                    formulas.add((box.row, box.column))
                    rows.setdefault(box.row, {})
                elif (value := _value(box)) != "":
                    rows.setdefault(box.row, {})[box.column] = value
            boxes = _boxes(self._results[name], n_rows) if formulas else ()
            results = [box for box in boxes if (box.row, box.column) in formulas]
            # Some libraries save 0 as every formula's value.
            are_fillers = self._awaits_calculation and not any(box.value for box in results)
            for box in results:
                # A formula that came to "" has no value either, but is marked as text.
                if box.data_type == "n" and (box.value is None or are_fillers):
                    value = Uncalculated(f"the formula in {box.coordinate} of sheet '{name}'")
                else:
                    value = _value(box)
                if value != "":
                    rows[box.row][box.column] = value
        return rows

    @cached_property
    def _results(self) -> Any:
        """openpyxl gives either the formulas or their values."""
        return self._load(data_only=True)

    @cached_property
    def _awaits_calculation(self) -> bool:
        with zipfile.ZipFile(io.BytesIO(self._content)) as archive:
            parts = (name for name in archive.namelist() if name.endswith("workbook.xml"))
            return any(AWAITS_CALCULATION.search(archive.read(name)) for name in parts)

    def _load(self, data_only: bool) -> Any:
        from openpyxl import load_workbook  # slow to import

        content = io.BytesIO(self._content)
        return load_workbook(content, read_only=True, data_only=data_only, keep_links=False)


@contextmanager
def unreadable_as_error(label: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the readers of binary files raise many unrelated kinds
        raise InputError(f"Cannot read {label} ({error}). Export it again.") from None


def never_calculated(label: str, formulas: list[Uncalculated]) -> str:
    more = f", nor have {len(formulas) - 1:,} more" if len(formulas) > 1 else ""
    return (
        f"{label}: {formulas[0]} has no saved value{more}. Open the workbook in a spreadsheet "
        "and save it, or put the figures in."
    )


def _boxes(tab: Any, n_rows: int | None) -> Iterator[Any]:
    """What a spreadsheet calls cells, without those that only pad a row."""
    tab.reset_dimensions()  # or every row is padded to the widest
    for row in tab.iter_rows(max_row=n_rows):
        for box in row:
            if hasattr(box, "row"):
                yield box


def _value(box: Any) -> Any:
    value = box.value
    if value is None:
        return ""
    if box.data_type == "e":  # such as #DIV/0!, which must not pass for a blank
        return "#ERROR"
    if box.data_type != "n":
        return value.strip() if isinstance(value, str) else value
    if "%" in (box.number_format or ""):
        return Percentage(value)
    return int(value) if value == int(value) else value
