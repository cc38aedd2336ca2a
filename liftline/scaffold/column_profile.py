"""A first look at a user's file: its date column, and what each other column seems to be."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from liftline.config.inputs import Source
from liftline.errors import InputError
from liftline.ingest.cell_names import labels_of
from liftline.ingest.source_content import SourceContent
from liftline.ingest.text_controls import MAX_LEVELS, level_key
from liftline.names import name_key
from liftline.readers.dates import TIME_OF_DAY, could_be_date, parse_days
from liftline.readers.grid import Grid
from liftline.readers.numbers import DASHES, NumberColumn
from liftline.readers.sheet import Sheet
from liftline.scaffold.column_names import (
    CALENDAR_WORDS,
    DATE_WORDS,
    MEDIA_WORDS,
    NOTE_WORDS,
    PLACE_WORDS,
    Kind,
    kind_by_name,
    mentions,
    words,
)

# A column with none such among its first distinct values is text, and not worth parsing.
NUMBER_LIKE = r"(?i)^\D{0,5}\d|^(?:true|false|yes|no)$"
SAMPLE_VALUES = 100
FEW_LEVELS = 8  # of a text column whose name does not say that it is a control
# An unrecognised column this correlated with the target is a part or a result of it, not a control.
SAME_AS_TARGET = 0.97


@dataclass(frozen=True)
class ColumnProfile:
    sheet: Sheet
    date_column: str

    @classmethod
    def of(cls, pattern: str, date_column: str | None = None) -> Self:
        content = SourceContent.of_files(Path(), pattern)
        date_column = date_column or _find_date_column(
            next(iter(content.grids_by_file.values()))(), pattern
        )
        sheet = content.read(Source(path=pattern), date_column, [])
        if sheet.frame.empty:
            raise InputError(f"{pattern} has no rows. Add its history.")
        return cls(sheet, date_column)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that have a unique name, other than the date."""
        keys = [name_key(name) for name in self.sheet.frame.columns]
        return [
            name
            for name, key in zip(self.sheet.frame.columns, keys, strict=True)
            if key not in ("", name_key(self.date_column)) and keys.count(key) == 1
        ]

    @property
    def named_twice(self) -> list[str]:
        names = dict.fromkeys(filter(name_key, self.sheet.frame.columns))
        return [
            n for n in names if n not in self.columns and name_key(n) != name_key(self.date_column)
        ]

    @cached_property
    def numbers(self) -> dict[str, pd.Series]:
        """The columns in which most values are numbers."""
        found = {}
        for name in self.columns:
            coded = self.sheet.coded(name)
            if not coded.text[:SAMPLE_VALUES].str.contains(NUMBER_LIKE).any():
                continue
            column = NumberColumn.read(name, coded, None, zeros=DASHES)
            values = pd.Series(column.values(column.likeliest_marks(0)[0]))
            is_filled = coded.rows_where(~coded.text.isin(["", *DASHES]))
            if values[is_filled].count() > is_filled.sum() / 2:
                found[name] = values
        return found

    @property
    def texts(self) -> list[str]:
        return [name for name in self.columns if name not in self.numbers]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        kinds = {name: self._kind(name) for name in self.columns}
        spend = [name for name, kind in kinds.items() if kind == Kind.SPEND]
        for name in spend if len(spend) > 2 else ():
            others = sum(self.numbers[other].fillna(0) for other in spend if other != name)
            if np.allclose(self.numbers[name].fillna(0), others, rtol=1e-3):
                kinds[name] = Kind.RATE
        return kinds

    def named(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @cached_property
    def parts(self) -> list[str]:
        """The columns, such as a region, that tell a date's rows apart."""
        rows = pd.DataFrame({"": self.sheet.coded(self.date_column).codes})
        places = rf"{PLACE_WORDS}|id|order( number| no)?$"
        for name in sorted(self.columns, key=lambda name: not self._is_place(name)):
            if (n_repeats := rows.duplicated().sum()) < len(rows) / 4:
                break
            if name not in self.numbers or mentions(name, places):
                wider = rows.assign(**{name: self.codes(name)[0]})
                rows = wider if wider.duplicated().sum() < n_repeats * 0.9 else rows
        for name in rows.columns[1:]:  # a country says nothing that its regions do not
            if rows.drop(columns=name).duplicated().sum() == rows.duplicated().sum():
                rows = rows.drop(columns=name)
        return list(rows.columns[1:])

    def codes(self, *names: str) -> list[np.ndarray]:
        """For each column, an integer a row, by which to group."""
        return [labels_of(self.sheet.coded(name))[0] for name in names]

    def by_date(self, name: str) -> pd.Series:
        return self.numbers[name].groupby(self.codes(self.date_column)).sum()

    @cached_property
    def is_weekly(self) -> bool:
        days = np.unique(parse_days(self.sheet.coded(self.date_column), self.sheet.format))
        return len(days) > 1 and bool(np.median(np.diff(days)) == 7)

    def is_repeated(self, name: str) -> bool:
        """Each date's rows all hold the same figure."""
        dates = self.numbers[name].groupby(self.codes(self.date_column))
        return bool(self.parts and self.numbers[name].any() and (dates.nunique() <= 1).all())

    @cached_property
    def has_a_row_per_order(self) -> bool:
        """Whether rows are single orders or timestamps, whose identifiers hardly repeat."""
        dates = self.sheet.coded(self.date_column)
        if dates.text.str.replace(TIME_OF_DAY, "", regex=True).nunique() < len(dates.text) / 2:
            return True
        return any(len(self.sheet.coded(p).distinct) > len(dates.codes) / 2 for p in self.parts)

    def follows(self, name: str, target: str) -> bool:
        """It is not named as a control, and moves almost exactly with the target."""
        if kind_by_name(name) or target not in self.numbers:
            return False
        return abs(self.numbers[name].corr(self.numbers[target])) > SAME_AS_TARGET

    def _kind(self, name: str) -> Kind:
        if name not in self.numbers:
            return Kind.CATEGORY if self._is_category(name) else Kind.TEXT
        if words(name).startswith("unnamed"):
            return Kind.CALENDAR
        kind = kind_by_name(name)
        if kind is None and mentions(name, MEDIA_WORDS):
            spend = [other for other in self.numbers if kind_by_name(other) == Kind.SPEND]
            # Beside `tv_spend`, a bare `tv` is its exposure.
            is_bare = all(re.fullmatch(f"{MEDIA_WORDS}|paid|ads", w) for w in words(name).split())
            is_bare &= not any(mentions(other, words(name)) for other in spend)
            is_spend = is_bare or not (spend or mentions(name, "trends|volume"))
            return Kind.SPEND if is_spend else Kind.UNCLEAR
        kind = kind or Kind.CONTROL
        if kind not in (Kind.CONTROL, Kind.ORGANIC):
            return kind
        values = self.numbers[name]
        if values.isna().any():
            return Kind.GAPS
        if not self._changes(values):
            return Kind.CONSTANT
        return Kind.CONTROL if values.min() < 0 else kind

    def _is_place(self, name: str) -> bool:
        """True of `region` or `store_id`, but not of `brand_spend` or `store_count`."""
        return bool(re.fullmatch(rf"({PLACE_WORDS})( (id|code|name|no|number))?", words(name)))

    def _changes(self, values: pd.Series) -> bool:
        """Whether the values vary over time, and not only between regions."""
        if self.parts and not self.has_a_row_per_order:
            return bool(values.groupby(self.codes(*self.parts)).nunique().max() > 1)
        by_date = values.groupby(self.codes(self.date_column)).mean()
        return not np.allclose(by_date, by_date.iloc[0], rtol=1e-9, atol=0)

    def _is_category(self, name: str) -> bool:
        coded = self.sheet.coded(name)
        is_named_so = mentions(name, r"events?|holidays?|promos?|promotions?")
        if len(coded.distinct) > (MAX_LEVELS if is_named_so else FEW_LEVELS):
            return False
        if mentions(name, NOTE_WORDS if is_named_so else f"{NOTE_WORDS}|{CALENDAR_WORDS}"):
            return False
        return self._changes(pd.Series(coded.per_row(pd.factorize(coded.text.map(level_key))[0])))

    def has_numbers(self, name: str) -> bool:
        column = NumberColumn.read(name, self.sheet.coded(name), None)
        return any(not np.isnan(values).all() for values in column.by_mark.values())


def _find_date_column(grids: list[Grid], label: str) -> str:
    """The name above a run of dates, in the widest row that has one."""
    found: list[tuple[int, bool, str]] = []
    for grid in grids:
        for position, header in enumerate(grid.top):
            width = sum(value != "" for value in header)
            if width < 2 or any(_is_date(value, False) for value in header):
                continue
            for index, name in enumerate(header):
                if not isinstance(name, str) or not re.search(r"[^\W\d]", name):
                    continue
                is_named_so = mentions(name, DATE_WORDS)
                below = [row[index] for row in grid.top[position + 1 :][:6] if row[index:]]
                if sum(_is_date(value, is_named_so) for value in below) > len(below) / 2:
                    found.append((width, is_named_so, name))
    if not found:
        raise InputError(
            f"{label} has no column of dates under a header. Add one, or name it with --date."
        )
    return max(found, key=lambda candidate: candidate[:2])[2]


def _is_date(value: Any, is_named_so: bool) -> bool:
    """A bare number can be a spreadsheet's date, but is more often an amount."""
    return (is_named_so or not re.fullmatch(r"\d*\.?\d*", str(value))) and could_be_date(value)
