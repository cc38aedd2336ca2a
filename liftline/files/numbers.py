"""Numbers as people write them: with currency signs, grouped digits and either decimal mark."""

import re
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from liftline.errors import InputError
from liftline.files.sheet import Sheet

CURRENCY = re.compile(r"[A-Z]{0,2}\$|[£¥\u20a0-\u20c0]|\b[A-Z]{3}\b|\bkr\b\.?|zł|Kč")
IGNORED = re.compile(r"(?<!\d)\s|\s(?!\d)|^'")
FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    group = rf"[{group}\s'\u2019]"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?:{group}\d\d)+{group}\d{{3}})"
    return re.compile(
        rf"(?=.?\d)(?P<whole>{grouped}|\d*)(?:[{decimal}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?"
    )


PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def parse_numbers(columns: Mapping[str, pd.Series], sheet: Sheet) -> dict[str, pd.Series]:
    """NaN where a cell is blank or no number.

    A column's decimal mark is the one under which more of it reads. Where both read it, and
    differently, the file's other columns decide.
    """
    marks = [sheet.format.decimal] if sheet.format.decimal else list(PATTERNS)
    readings = {
        name: {mark: _parse_column(cells, mark) for mark in marks}
        for name, cells in columns.items()
    }
    likeliest = {name: _marks_that_read_most(by_mark) for name, by_mark in readings.items()}
    shown = {found[0] for found in likeliest.values() if len(found) == 1}
    if not shown and sheet.is_comma_separated:
        shown = {"."}

    numbers = {}
    for name, cells in columns.items():
        _refuse_mixed_currencies(name, cells, sheet)
        found = [mark for mark in likeliest[name] if mark in shown] or likeliest[name]
        one, other = readings[name][found[0]], readings[name][found[-1]]
        if (differs := (one - other).abs() > 0).any():
            row = differs.idxmax()
            raise InputError(
                f"{sheet.format.path}, row {row}, column '{name}': '{cells[row]}' could be "
                f'{one[row]:g} or {other[row]:g}. Set this file\'s `decimal` to "." or ",".'
            )
        numbers[name] = one
    return numbers


def _marks_that_read_most(by_mark: dict[str, pd.Series]) -> list[str]:
    most = max(values.count() for values in by_mark.values())
    return [mark for mark, values in by_mark.items() if values.count() == most]


def _parse_column(cells: pd.Series, decimal: str) -> pd.Series:
    return cells.map({cell: _parse(cell, decimal) for cell in cells.unique()}).astype(float)


def _parse(cell: Any, decimal: str) -> float:
    if isinstance(cell, Real | Decimal):
        return float(cell)
    text = IGNORED.sub("", CURRENCY.sub("", normalize("NFKC", str(cell)))).replace("\u2212", "-")
    if (flag := str(cell).casefold()) in FLAGS:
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

    if not (match := PATTERNS[decimal].fullmatch(text)):
        return np.nan
    whole = re.sub(r"\D", "", match["whole"])
    return sign * float(f"0{whole}.{match['fraction'] or 0}{match['power'] or ''}") / divisor + 0.0


def _refuse_mixed_currencies(name: str, cells: pd.Series, sheet: Sheet) -> None:
    amounts = (cell for cell in cells.unique() if isinstance(cell, str) and re.search(r"\d", cell))
    signs = sorted({sign for cell in amounts for sign in CURRENCY.findall(cell)})
    if len(signs) > 1:
        raise InputError(
            f"{sheet.format.path}, column '{name}' mixes {' and '.join(signs)}. Use one currency."
        )
