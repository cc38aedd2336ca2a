"""Dates as people write them. A timestamp counts on its own local date."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from babel import Locale
from dateutil import parser

from liftline.config.inputs import FileFormat
from liftline.errors import InputError
from liftline.readers.coded_column import CodedColumn
from liftline.readers.time_zones import local_days
from liftline.readers.week_labels import without_prefix

ORDERS = {"day_first": "dmy", "month_first": "mdy", "year_first": "ymd"}
THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?(?:[T ,].*)?")
SPREADSHEET_SERIAL = re.compile(r"[3-7]\d{4}(\.\d+)?")
SPREADSHEET_EPOCH = date(1899, 12, 30)
LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "pl")
YEARS = range(1970, 2200)
TIME_OF_DAY = r"[T ,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[APap][Mm])? ?([A-Z]{1,4})?([-+][\d:]{2,5})?$"
# Some 140 years of days. A column with more cannot be dates, and would be slow to parse.
MAX_DISTINCT_DATES = 50_000
NO_DAY = 0


def parse_days(
    column: CodedColumn, file_format: FileFormat, timezone: str | None = None
) -> np.ndarray:
    """The ordinal of each distinct value's date, or `NO_DAY`. Quick on millions of timestamps."""
    text = column.text
    codes, days = pd.factorize(text.str.replace(TIME_OF_DAY, "", regex=True))
    if len(days) > MAX_DISTINCT_DATES:
        raise InputError(
            f"{file_format.path} has {len(days):,} different dates, such as '{days[0]}'. "
            "Check that `date` names the right column, and write its dates as YYYY-MM-DD."
        )
    dates = parse_dates(days, file_format, is_calendar=True).values()
    shown = np.array([day.toordinal() if day else NO_DAY for day in dates], np.int32)[codes]
    return local_days(text, shown, timezone) if timezone else shown


def parse_dates(
    values: Iterable[Any], file_format: FileFormat, is_calendar: bool = False
) -> dict[Any, date | None]:
    """Each distinct value's date, or None, under the order of day and month that fits best.

    `is_calendar` says that the dates are daily or weekly, so the order with fewest gaps wins.
    Only then may a date follow words such as `w/c`.
    """
    distinct = list(dict.fromkeys(values))
    orders = [file_format.date_order] if file_format.date_order else list(ORDERS)
    bare = list(map(_bare, distinct)) if is_calendar else distinct
    candidates = [[_parse(value, ORDERS[order]) for value in bare] for order in orders]

    def penalty(dates: list[date | None]) -> tuple[int, int]:
        days = {day.toordinal() for day in dates if day}
        gaps = sum(day + 1 not in days and day + 7 not in days for day in days)
        return dates.count(None), gaps if is_calendar else 0

    best = min(candidates, key=penalty)
    for rival in (dates for dates in candidates if penalty(dates) == penalty(best)):
        for value, one, other in zip(distinct, best, rival, strict=True):
            if one and other and one != other:
                raise InputError(
                    f"{file_format.path}: the date '{value}' could be {one} or {other}. "
                    "Write dates as YYYY-MM-DD, or set this file's `date_order` to one of "
                    f"{', '.join(ORDERS)}."
                )
    return dict(zip(distinct, best, strict=True))


def could_be_date(value: Any) -> bool:
    return any(_parse(_bare(value), order) for order in ORDERS.values())


def _bare(value: Any) -> Any:
    return without_prefix(value) if isinstance(value, str) else value


def _parse(value: Any, order: str) -> date | None:
    try:
        day = (
            _parse_text(normalize("NFKC", str(value)).lstrip("'"), order)
            if not isinstance(value, date)
            else value
        )
    except (ValueError, OverflowError):
        return None
    day = day.date() if isinstance(day, datetime) else day
    return day if day.year in YEARS else None


def _parse_text(text: str, order: str) -> date:
    if match := THREE_NUMBERS.fullmatch(text):
        first, mark, middle, last = match.groups()
        if len(first) == 4:
            order = "ymd"
        elif order == "mdy" and mark == ".":
            order = "dmy"  # no locale writes the month first with dots
        part = dict(zip(order, (first, middle, last), strict=True))
        year = int(part["y"]) + (2000 if len(part["y"]) == 2 else 0)
        return date(year, int(part["m"]), int(part["d"]))
    if SPREADSHEET_SERIAL.fullmatch(text):
        return SPREADSHEET_EPOCH + timedelta(days=int(float(text)))
    if not re.search(r"[^\W\d]{3}", text):
        return datetime.fromisoformat(text)  # 20240129, 2024-W05

    # A month's name. Two defaults expose a missing part, which the parser would fill in.
    text = _leading_weekday().sub("", text)
    one, other = (
        _month_name_parser().parse(text, default=default, dayfirst=True, ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 15))
    )
    if one != other:
        raise ValueError("incomplete date")
    return one


def _names_of(unit: str) -> list[dict[int, str]]:
    """Of "months" or "days": by number, in each language, whole and abbreviated."""
    return [
        {number: name.rstrip(".") for number, name in names["format"][width].items()}
        for names in (getattr(Locale(language), unit) for language in LANGUAGES)
        for width in ("wide", "abbreviated")
    ]


@cache
def _leading_weekday() -> re.Pattern[str]:
    """Only before a day and a month, since "mar" is Tuesday as well as March."""
    weekdays = "|".join(name for names in _names_of("days") for name in names.values())
    return re.compile(rf"^({weekdays})[.,]* (den )?(?=\d+\W+(de )?[^\W\d]{{3}})", re.I)


@cache
def _month_name_parser() -> parser.parser:
    spellings = _names_of("months")

    class Words(parser.parserinfo):
        JUMP = [*parser.parserinfo.JUMP, "de"]  # noqa: RUF012
        MONTHS = [  # noqa: RUF012
            (*english, *(names[month] for names in spellings))
            for month, english in enumerate(parser.parserinfo.MONTHS, 1)
        ]

    return parser.parser(Words())
