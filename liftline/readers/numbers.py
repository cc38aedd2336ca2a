"""Numbers as people write them: with currency signs, grouped digits and either decimal mark."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from numbers import Real
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from babel.numbers import is_currency, parse_decimal

from liftline.errors import InputError
from liftline.readers.coded_column import CodedColumn, tidy
from liftline.readers.sheet import Sheet

CURRENCY = re.compile(r"[A-Z]{0,2}\$|[£¥\u20a0-\u20c0]|\b[A-Z]{3}\b|\bkr\b\.?|zł|Kč")
IGNORED = re.compile(r"(?<!\d)\s|\s(?!\d)|^'")
# How ad platforms and accounting formats write "nothing".
DASHES = ("-", "--", "\u2013", "\u2014", "$-", "$ -")
FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

# For each decimal mark, locales that group digits in the ways that go with it.
LOCALES = {".": ("en", "en_IN"), ",": ("de",)}
OTHER_GROUP_MARK = re.compile(r"[\s'\u2019]")

# What most values look like. These are read in bulk, and the others one at a time.
PLAIN = {
    mark: rf"-?([0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+)([{mark}][0-9]+)?"
    for mark, group in (".,", ",.")
}
NEEDS_POINT = r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})"
USUAL_SIGN = r"^[$€£] ?| ?[$€£]$"
NEVER = np.iinfo(np.int32).max  # an ordinal later than any day


@dataclass(frozen=True)
class NumberColumn:
    """A column parsed under each decimal mark, with the evidence for which is right.

    The evidence is dated, so that a past week is parsed as it was before later rows arrived.
    """

    name: str
    coded: CodedColumn
    by_mark: dict[str, np.ndarray]  # for each distinct value; NaN where it is no number
    only_with: dict[str, np.ndarray]  # sorted dates of the values that need this mark
    first_ambiguous: tuple[int, int]  # the date and row position of a value that reads two ways
    currencies: dict[str, int]  # each sign's first date

    @classmethod
    def read(
        cls,
        name: str,
        coded: CodedColumn,
        decimal: str | None,
        row_days: np.ndarray | int = 0,
        zeros: tuple[str, ...] = (),
    ) -> Self:
        """`row_days` dates each row, or is `NEVER` for one not used. Text in `zeros` means 0."""
        by_mark, unusual = _parse_distinct(coded.distinct, zeros)
        seen = np.full(len(coded.distinct), NEVER, np.int32)
        np.minimum.at(seen, coded.codes, row_days)
        currencies: dict[str, int] = {}
        for index, value in unusual.items():
            if isinstance(value, str) and re.search(r"\d", value):
                for sign in filter(_is_currency, CURRENCY.findall(value)):
                    currencies[sign] = min(currencies.get(sign, NEVER), seen[index])

        by_mark = {decimal: by_mark[decimal]} if decimal else by_mark
        reads = {mark: ~np.isnan(values) for mark, values in by_mark.items()}
        always = np.logical_and.reduce(list(reads.values()))
        only_with = {mark: np.sort(seen[read & ~always]) for mark, read in reads.items()}
        first_ambiguous = (NEVER, 0)
        if not decimal and (differs := always & (by_mark["."] != by_mark[","])).any():
            dates = np.where(coded.per_row(differs), row_days, NEVER)
            first_ambiguous = (int(dates.min()), int(dates.argmin()))
        return cls(name, coded, by_mark, only_with, first_ambiguous, currencies)

    def values(self, mark: str) -> np.ndarray:
        return self.coded.per_row(self.by_mark[mark])

    def likeliest_marks(self, until: int) -> list[str]:
        counts = {mark: seen.searchsorted(until, "right") for mark, seen in self.only_with.items()}
        return [mark for mark, count in counts.items() if count == max(counts.values())]


def choose_marks(
    columns: Sequence[NumberColumn], sheet: Sheet, until: int = 0
) -> tuple[tuple[str, ...], list[str]]:
    """Each column's decimal mark on the evidence up to a date, and what that leaves in doubt.

    It is the one under which more of the column reads. Where both read it, and differently,
    the file's other columns decide.
    """
    likeliest = [column.likeliest_marks(until) for column in columns]
    shown = {found[0] for found in likeliest if len(found) == 1}
    if not shown and sheet.is_comma_separated:
        shown = {"."}

    marks, problems = [], []
    for column, found in zip(columns, likeliest, strict=True):
        found = [mark for mark in found if mark in shown] or found
        marks.append(found[0])
        signs = sorted(sign for sign, seen in column.currencies.items() if seen <= until)
        if len(signs) > 1:
            problems.append(
                f"{sheet.format.path}, column '{column.name}' mixes {' and '.join(signs)}. "
                "Use one currency."
            )
        seen, position = column.first_ambiguous
        if len(found) > 1 and seen <= until:
            one, other = (column.values(mark)[position] for mark in found)
            problems.append(
                f"{sheet.place(position)}, column '{column.name}': '{column.coded[position]}' "
                f'could be {one:g} or {other:g}. Set this file\'s `decimal` to "." or ",".'
            )
    return tuple(marks), problems


def parse_numbers(columns: Mapping[str, pd.Series], sheet: Sheet) -> dict[str, pd.Series]:
    """NaN where a value is blank or no number. The columns may hold different rows."""
    rows = pd.DataFrame(index=sorted({row for raw in columns.values() for row in raw.index}))
    read = [
        NumberColumn.read(name, CodedColumn.of(raw.reindex(rows.index)), sheet.format.decimal)
        for name, raw in columns.items()
    ]
    marks, problems = choose_marks(read, Sheet(sheet.format, rows, sheet.is_comma_separated))
    if problems:
        raise InputError(*problems)
    return {
        column.name: pd.Series(column.values(mark), rows.index, name=raw.name).loc[raw.index]
        for column, mark, raw in zip(read, marks, columns.values(), strict=True)
    }


def _parse_distinct(
    raw: pd.Series, zeros: tuple[str, ...]
) -> tuple[dict[str, np.ndarray], pd.Series]:
    """The values under each mark, and the values that may name a currency."""
    if pd.api.types.is_numeric_dtype(raw):
        blank = 0.0 if "" in zeros else np.nan
        return dict.fromkeys(LOCALES, raw.to_numpy(float, na_value=blank)), raw[:0]
    by_mark = {mark: np.full(len(raw), np.nan) for mark in LOCALES}
    is_easy = np.zeros(len(raw), bool)
    if raw.dtype != object:  # most values of a large export are of one kind, read in one pass
        is_easy = raw.str.fullmatch(NEEDS_POINT).to_numpy(bool, na_value=False)
        by_mark["."][is_easy] = _as_floats(raw.array[is_easy])
    rest = tidy(raw[~is_easy])
    others, unusual = _parse_with_each_mark(rest.mask(rest.isin(zeros), "0"))
    for mark, values in by_mark.items():
        values[~is_easy] = others[mark]
        values += 0.0  # no -0
    return by_mark, unusual


def _parse_with_each_mark(raw: pd.Series) -> tuple[dict[str, np.ndarray], pd.Series]:
    by_mark = {mark: np.full(len(raw), np.nan) for mark in LOCALES}
    is_plain, has_sign = np.zeros((2, len(raw)), bool)
    if raw.dtype != object:
        bare = raw.str.replace(USUAL_SIGN, "", regex=True)
        has_sign = (bare != raw).to_numpy(bool)
        for mark, group in (".,", ",."):
            matches = bare.str.fullmatch(PLAIN[mark]).to_numpy(bool)
            digits = bare[matches].str.replace(group, "").str.replace(",", ".")
            by_mark[mark][matches] = _as_floats(digits)
            is_plain |= matches
    for mark, values in by_mark.items():
        values[~is_plain] = [_parse(value, mark) for value in raw[~is_plain]]
    return by_mark, raw[~is_plain | has_sign]


def _as_floats(digits: Any) -> np.ndarray:
    return np.asarray(pa.array(digits).cast(pa.float64()))


@cache
def _is_currency(sign: str) -> bool:
    """Three capitals may as well be a remark, such as TBC."""
    return not re.fullmatch("[A-Z]{3}", sign) or is_currency(sign)


def _parse(value: Any, decimal: str) -> float:
    if isinstance(value, Real | Decimal):
        return float(value)
    text = normalize("NFKC", str(value)).replace("\u2212", "-")
    text = IGNORED.sub("", CURRENCY.sub(lambda sign: "" if _is_currency(sign[0]) else "?", text))
    if (flag := str(value).casefold()) in FLAGS:
        return FLAGS[flag]

    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%")
    sign = -1
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    elif text.startswith("-"):
        text = text[1:]
    elif text.endswith("-"):
        text = text[:-1]
    else:
        sign, text = 1, text.removeprefix("+")

    group = "," if decimal == "." else "."
    if group not in text:
        text = OTHER_GROUP_MARK.sub(group, text)
    if re.fullmatch(r"[\d.,]+([eE][-+]?\d{1,3})?", text):
        for locale in LOCALES[decimal]:
            with suppress(ValueError, ArithmeticError):
                return sign * float(parse_decimal(text, locale, strict=True)) / divisor + 0.0
    return np.nan
