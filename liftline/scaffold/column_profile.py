"""A first look at a user's table: what each of its columns seems to be."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.diagnostics.controls import OUTCOME_CORRELATION, likeness
from liftline.errors import InputError
from liftline.ingest.cell_names import labels_of
from liftline.ingest.text_controls import MAX_LEVELS, level_key
from liftline.names import name_key
from liftline.readers.dates import NO_DAY, TIME_OF_DAY, parse_days
from liftline.readers.numbers import DASHES, NumberColumn
from liftline.readers.sheet import Sheet
from liftline.readers.week_labels import END_PREFIX, is_named_for_last_day
from liftline.scaffold.column_names import (
    CALENDAR_WORDS,
    CAUSE_WORDS,
    EXPOSURE_WORDS,
    MEDIA_QUALIFIERS,
    MEDIA_WORDS,
    NOT_SPEND_WORDS,
    NOTE_WORDS,
    PLACE_WORDS,
    SPEND_WORDS,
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


class Origin(NamedTuple):
    path: str  # as the settings give it
    sheet: str | None = None

    @property
    def label(self) -> str:
        return Path(self.path).name + (f" (sheet {self.sheet})" if self.sheet else "")


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    sheet: Sheet
    date_column: str
    origins: tuple[Origin, ...]  # several, if the table is continued in other files or sheets

    @property
    def label(self) -> str:
        """For messages."""
        return ", ".join(origin.label for origin in self.origins)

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

    @cached_property
    def days(self) -> np.ndarray:
        """Each row's date as an ordinal, or `NO_DAY`."""
        dates = self.sheet.coded(self.date_column)
        try:
            return dates.per_row(parse_days(dates, self.sheet.format))
        except InputError:  # either order will do here, and `check` asks which is meant
            either = self.sheet.format.model_copy(update={"date_order": "day_first"})
            return dates.per_row(parse_days(dates, either))

    def by_date(self, name: str) -> pd.Series:
        return self.numbers[name].groupby(self.days).sum().drop(NO_DAY, errors="ignore")

    def has_blanks(self, name: str) -> bool:
        return bool((self.sheet.coded(name).text == "").any())

    @cached_property
    def is_weekly(self) -> bool:
        days = np.unique(self.days)
        return len(days) > 1 and bool(np.median(np.diff(days)) == 7)

    @property
    def days_in(self) -> int:
        """How far into its period a row's date lies: 6 if it is the end of a week."""
        says_so = self.sheet.coded(self.date_column).text.str.match(END_PREFIX).any()
        return 6 if self.is_weekly and (says_so or is_named_for_last_day(self.date_column)) else 0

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

    def follows(self, name: str, target: str, of_target: "ColumnProfile") -> bool:
        """It moves almost exactly with the target, and its name does not say that it is a cause."""
        values, is_named = self.numbers[name], bool(kind_by_name(name))
        is_a_rate = is_named and values.abs().max() <= 100  # such as a discount's depth
        if is_a_rate or mentions(name, CAUSE_WORDS) or target not in of_target.numbers:
            return False
        is_beside = of_target is self and not is_named
        if is_beside and abs(values.corr(self.numbers[target])) > SAME_AS_TARGET:
            return True
        # By week, since days share a pattern whatever they count.
        first = max(self.days.min(), of_target.days.min())
        pair = self.by_date(name), of_target.by_date(target)
        weekly = pd.concat([v.groupby((v.index - first) // 7).mean() for v in pair], axis=1)
        own, other = weekly.dropna().sort_index().to_numpy().T[:, None]
        return likeness(own, other, np.ones(own.shape, bool)) > OUTCOME_CORRELATION

    def comes_in_bursts(self, name: str) -> bool:
        """Large amounts that differ every time, between spells of nothing, as flights of media."""
        if name not in self.numbers or kind_by_name(name):
            return False
        values = self.by_date(name)
        on_air = values[values != 0]
        is_varied = on_air.nunique() > FEW_LEVELS and on_air.min() > 0
        return bool(is_varied and on_air.median() > 100 and len(on_air) < 0.8 * len(values))

    def _kind(self, name: str) -> Kind:
        if name not in self.numbers:
            if self.sheet.coded(name).text.isin(["", *DASHES]).all():
                return Kind.EMPTY
            return Kind.CATEGORY if self._is_category(name) else Kind.TEXT
        if words(name).startswith("unnamed"):
            return Kind.CALENDAR
        kind = kind_by_name(name) or self.kind_by_title
        if kind is None and self._counts_time(name):
            return Kind.CALENDAR
        if kind is None and mentions(name, MEDIA_WORDS):
            spend = [other for other in self.numbers if kind_by_name(other) == Kind.SPEND]
            # Beside `tv_spend`, a bare `tv` is its exposure.
            is_bare = bool(
                re.fullmatch(f"(({MEDIA_WORDS}|{MEDIA_QUALIFIERS}) )+", words(name) + " ")
            )
            is_bare &= not any(mentions(other, words(name)) for other in spend)
            is_spend = is_bare or not (spend or mentions(name, NOT_SPEND_WORDS))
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

    @cached_property
    def kind_by_title(self) -> Kind | None:
        """A table called `impressions` or `spend` need not say so again in each column."""
        if {Kind.SPEND, Kind.OUTCOME} & set(map(kind_by_name, self.numbers)):
            return None
        title = words(self.origins[0].sheet or Path(self.origins[0].path).stem)
        titles = {Kind.SPEND: SPEND_WORDS, Kind.EXPOSURE: EXPOSURE_WORDS}
        pattern = r"(media |weekly |daily )?({})( \d+)*"
        return next(
            (k for k, own in titles.items() if re.fullmatch(pattern.format(own), title)), None
        )

    def _counts_time(self, name: str) -> bool:
        """Whatever it is called, it numbers the dates, or the parts of a year."""
        values = self.numbers[name].groupby(self.days).mean().drop(NO_DAY, errors="ignore")
        days = pd.DatetimeIndex([date.fromordinal(day) for day in values.index])
        parts = days.day_of_year, days.isocalendar().week, days.month, days.quarter, days.year
        steps = np.diff(values)
        is_counter = len(steps) > 1 and (steps == 1).all()
        return is_counter or any(np.array_equal(values, part) for part in parts)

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
