"""A first look at a user's file: its date column, and what each other column seems to be."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from liftline.config.inputs import Source
from liftline.errors import InputError
from liftline.ingest.cell_names import labels_of
from liftline.ingest.source_content import Origin
from liftline.ingest.text_controls import MAX_LEVELS, level_key
from liftline.names import name_key
from liftline.readers.dates import TIME_OF_DAY, could_be_date, parse_days
from liftline.readers.grid import Grid
from liftline.readers.numbers import DASHES, NumberColumn
from liftline.readers.sheet import Sheet


class Kind(StrEnum):
    """Each value says why such a column is left out, where it is."""

    SPEND = "spend"
    CONTROL = "a control"
    ORGANIC = "unpaid activity"
    OUTCOME = "results of marketing, which as controls would hide its effect"
    RATE = "rates and totals that derive from other columns"
    EXPOSURE = "exposure that no channel uses; if it is unpaid, list it under `organic`"
    ERRATIC = (
        "exposure whose cost a unit swings over threefold, as when it is booked in other weeks "
        "than its spend; to use it anyway, name it as its channel's `exposure`"
    )
    POPULATION = "population, which only a panel uses"
    UNCLEAR = "named after a medium, but not as spend; add any spend to `channels`"
    PER_ORDER = "details of single orders"
    PER_CAMPAIGN = "figures of campaigns; a channel may name one as `exposure` or `attributed`"
    TWICE = "two columns have this name"
    CALENDAR = "calendar and row numbers; the model has its own trend and seasons"
    TEXT = "text that reads as notes or names, not as a few categories"
    CATEGORY = "a text control"
    CONSTANT = "the same on every date"
    GAPS = "blank in places; fill them in to use them"


DATE_WORDS = r"date|day|week|wk|dt|time|timestamp|period|starts?|datum|woche|fecha|semaine"
SPEND_WORDS = r"spend|spends|spent|costs?|mdsp|investment|kosten"
DEDUCTION_WORDS = r"discounts?|tax|taxes|vat|returns|refunds?|refunded"
EXPOSURE_WORDS = r"impressions?|impr?s?|mdip|clicks?|reach|freq(uency)?|[gt]rps?|views"
PLACE_WORDS = r"geo|dma|region|market|store|shop|zip|state|country|city|brand"
NOTE_WORDS = r"notes?|comments?|remarks?|description|status|source|currency|owner|by"
CALENDAR_WORDS = (
    rf"{DATE_WORDS}|weekday|dow|yr|year|qtr|quarter|month|prd|seas|season|trend|^index$|id|^t$"
)
# Tried in order, against a name's words.
KIND_BY_WORDS = (
    (Kind.CONTROL, r"competitors?|control"),
    (
        Kind.OUTCOME,
        r"^total price$|discounts$|discount amount",
    ),
    (Kind.CONTROL, r"(hldy|holidays?|promos?|promotions?|discounts?|price)(?!.* spen[dt])"),
    (
        Kind.POPULATION,
        rf"^(total |({PLACE_WORDS}) )?(population|pop|households|inhabitants)( size)?$",
    ),
    (Kind.EXPOSURE, r"(avg|average) freq(uency)?"),
    (Kind.RATE, r"per|cpc|cpm|cpa|ctr|roas|roi|aov|avg|average|cogs|goods|shipping"),
    (Kind.SPEND, rf"{SPEND_WORDS}|\w+ s$"),
    (Kind.OUTCOME, r"(organic|newsletters?) .*(revenue|sales|conversions|orders|visits|sessions)"),
    (Kind.ORGANIC, r"organic|newsletters?|(e ?mails?|sms|push)( \w+)? (sent|sends|opens)"),
    (Kind.EXPOSURE, rf"{EXPOSURE_WORDS}|\w+ i$"),
    (
        Kind.OUTCOME,
        r"revenue|sales|turnover|umsatz|gmv|conversions?|conv|orders?|purchases?|bookings|units|"
        r"transactions|sign ?ups|leads|installs|profit|visits|sessions|results|attributed|kpi|"
        r"quantity|qty|items|customers|followers|^total( amount)?$|^amount$|^y$|sub ?total|"
        rf"{DEDUCTION_WORDS}",
    ),
    (Kind.CALENDAR, CALENDAR_WORDS),
)
# Where no column is named as spend, those named after a medium are taken for it.
MEDIA_WORDS = (
    r"tv|radio|print|ooh|outdoor|search|sem|ppc|social|display|video|audio|podcasts?|"
    r"affiliates?|influencers?|google|bing|facebook|meta|instagram|tiktok|youtube|linkedin|"
    r"pinterest|snapchat|newspapers?|magazines?|cinema|digital"
)
# A column with none such among its first distinct cells is text, and not worth parsing.
NUMBER_LIKE = r"(?i)^\D{0,5}\d|^(?:true|false|yes|no)$"
SAMPLE_CELLS = 100
FEW_LEVELS = 8  # of a text column whose name does not say that it is a control
# A column of no known name that follows the target as closely is a part of it, or its result.
SAME_AS_TARGET = 0.97


def words(name: str) -> str:
    """`TotalCost(USD)` gives "total cost usd"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).replace("/", " per ")
    return " ".join(re.findall(r"[^\W_]+", name_key(spaced)))


def mentions(name: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words(name)))


@dataclass(frozen=True)
class Survey:
    sheet: Sheet
    date_column: str

    @classmethod
    def of(cls, pattern: str, date_column: str | None = None) -> Self:
        origin = Origin.of_files(Path(), pattern)
        date_column = date_column or _find_date_column(next(iter(origin.parts.values()))(), pattern)
        sheet = origin.read(Source(path=pattern), date_column, [])
        if sheet.cells.empty:
            raise InputError(f"{pattern} has no rows. Add its history.")
        return cls(sheet, date_column)

    @cached_property
    def columns(self) -> list[str]:
        """Those that a name can pick out, other than the date."""
        keys = [name_key(name) for name in self.sheet.cells.columns]
        return [
            name
            for name, key in zip(self.sheet.cells.columns, keys, strict=True)
            if key not in ("", name_key(self.date_column)) and keys.count(key) == 1
        ]

    @property
    def named_twice(self) -> list[str]:
        names = dict.fromkeys(filter(name_key, self.sheet.cells.columns))
        return [
            n for n in names if n not in self.columns and name_key(n) != name_key(self.date_column)
        ]

    @cached_property
    def numbers(self) -> dict[str, pd.Series]:
        """The columns in which most filled cells are numbers."""
        found = {}
        for name in self.columns:
            cells = self.sheet.coded(name)
            if not cells.text[:SAMPLE_CELLS].str.contains(NUMBER_LIKE).any():
                continue
            column = NumberColumn.read(name, cells, None, zeros=DASHES)
            values = pd.Series(column.values(column.likeliest_marks(0)[0]))
            is_filled = cells.rows_where(~cells.text.isin(["", *DASHES]))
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
        """To group the rows by."""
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
        """Or per moment: what tells the rows apart is hardly ever repeated."""
        dates = self.sheet.coded(self.date_column)
        if dates.text.str.replace(TIME_OF_DAY, "", regex=True).nunique() < len(dates.text) / 2:
            return True
        return any(len(self.sheet.coded(p).distinct) > len(dates.codes) / 2 for p in self.parts)

    def follows(self, name: str, target: str) -> bool:
        """It is not named as a control, and moves almost exactly with the target."""
        if _kind_by_name(name) or target not in self.numbers:
            return False
        return abs(self.numbers[name].corr(self.numbers[target])) > SAME_AS_TARGET

    def _kind(self, name: str) -> Kind:
        if name not in self.numbers:
            return Kind.CATEGORY if self._is_category(name) else Kind.TEXT
        if words(name).startswith("unnamed"):
            return Kind.CALENDAR
        kind = _kind_by_name(name)
        if kind is None and mentions(name, MEDIA_WORDS):
            spend = [other for other in self.numbers if _kind_by_name(other) == Kind.SPEND]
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
        """Not `brand_spend`, nor `store_count`."""
        return bool(re.fullmatch(rf"({PLACE_WORDS})( (id|code|name|no|number))?", words(name)))

    def _changes(self, values: pd.Series) -> bool:
        """Over time, unlike a region's area."""
        if self.parts and not self.has_a_row_per_order:
            return bool(values.groupby(self.codes(*self.parts)).nunique().max() > 1)
        by_date = values.groupby(self.codes(self.date_column)).mean()
        return not np.allclose(by_date, by_date.iloc[0], rtol=1e-9, atol=0)

    def _is_category(self, name: str) -> bool:
        cells = self.sheet.coded(name)
        is_named_so = mentions(name, r"events?|holidays?|promos?|promotions?")
        if len(cells.distinct) > (MAX_LEVELS if is_named_so else FEW_LEVELS):
            return False
        if mentions(name, NOTE_WORDS if is_named_so else f"{NOTE_WORDS}|{CALENDAR_WORDS}"):
            return False
        return self._changes(pd.Series(cells.spread(pd.factorize(cells.text.map(level_key))[0])))

    def has_numbers(self, name: str) -> bool:
        column = NumberColumn.read(name, self.sheet.coded(name), None)
        return any(not np.isnan(values).all() for values in column.by_mark.values())


def _kind_by_name(name: str) -> Kind | None:
    return next((kind for kind, known in KIND_BY_WORDS if mentions(name, known)), None)


def _find_date_column(grids: list[Grid], label: str) -> str:
    """The name above a run of dates, in the widest row that has one."""
    found: list[tuple[int, bool, str]] = []
    for grid in grids:
        for position, header in enumerate(grid.top):
            width = sum(cell != "" for cell in header)
            if width < 2 or any(_is_date(cell, False) for cell in header):
                continue
            for index, name in enumerate(header):
                if not isinstance(name, str) or not re.search(r"[^\W\d]", name):
                    continue
                is_named_so = mentions(name, DATE_WORDS)
                below = [row[index] for row in grid.top[position + 1 :][:6] if row[index:]]
                if sum(_is_date(cell, is_named_so) for cell in below) > len(below) / 2:
                    found.append((width, is_named_so, name))
    if not found:
        raise InputError(
            f"{label} has no column of dates under a header. Add one, or name it with --date."
        )
    return max(found, key=lambda candidate: candidate[:2])[2]


def _is_date(cell: Any, is_named_so: bool) -> bool:
    """A bare number can be a spreadsheet's date, but is more often an amount."""
    return (is_named_so or not re.fullmatch(r"\d*\.?\d*", str(cell))) and could_be_date(cell)
