"""Workbooks as people and programs save them."""

import re
import tracemalloc
import zipfile

import pandas as pd
import pytest
from openpyxl import Workbook

from tests.inputs.helpers import CLEAN, assert_clean, check, refusal

YEARS = {"2024": CLEAN[:52], "2025": CLEAN[52:]}


def save(path, sheets, **typed):
    """`typed` goes into the first sheet, by address."""
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        tab = book.create_sheet(name)
        for row in [list(rows.columns), *rows.to_numpy().tolist()]:
            tab.append(row)
    for address, value in typed.items():
        book.worksheets[0][address] = value
    book.save(path)


def rewrite(path, *changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            for old, new in changes:
                text = re.sub(old, new, text)
            archive.writestr(name, text)


@pytest.mark.parametrize(
    "sources",
    [
        ["b.xlsx"],
        [{"path": "b.xlsx", "sheet": "20*"}],
        [{"path": "b.xlsx", "sheet": year} for year in YEARS],
    ],
)
@pytest.mark.parametrize("split", [52, 59])
def test_a_sheet_a_year(sources, split, tmp_path):
    save(tmp_path / "b.xlsx", {"2024": CLEAN[:split], "2025": CLEAN[split:]})
    assert_clean(check(tmp_path, sources=sources))


def test_next_years_sheet_may_still_be_empty(tmp_path):
    save(tmp_path / "b.xlsx", YEARS | {"2026": CLEAN[:0]})
    assert_clean(check(tmp_path, sources=["b.xlsx"]))


def test_a_file_a_year(tmp_path):
    for year, rows in YEARS.items():
        rows.to_csv(tmp_path / f"{year}.csv", index=False)
    assert_clean(check(tmp_path, sources=["2025.csv", "2024.csv"]))


def test_a_week_on_two_sheets_is_refused_by_sheet(tmp_path):
    save(tmp_path / "b.xlsx", YEARS | {"2024": CLEAN[:53]})
    message = refusal(check(tmp_path, sources=[{"path": "b.xlsx", "sheet": y} for y in YEARS]))
    assert "b.xlsx, sheet '2025', row 2 (2024-12-30)" in message


def test_a_forecast_is_not_stacked_under_the_actuals(tmp_path):
    save(tmp_path / "b.xlsx", {"Actual 2024": CLEAN[:52], "Plan 2025": CLEAN[52:]})
    assert "Name one with `sheet`" in refusal(check(tmp_path, sources=["b.xlsx"]))


def test_stray_values_far_away_cost_nothing(tmp_path):
    strays = {"XFD1": "x", "XFD1048576": 1, "B900000": 5, "Z70": 3}
    save(tmp_path / "b.xlsx", {"data": CLEAN, "notes": pd.DataFrame({"x": []})}, **strays)
    assert_clean(check(tmp_path, sources=["b.xlsx"]))
    tracemalloc.start()
    check(tmp_path, sources=[{"path": "b.xlsx", "sheet": "data"}])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("address", ["A1", "B1", "A5", "B5"])
@pytest.mark.parametrize("filler", ["", "0"])
def test_a_formula_without_a_value_is_refused_by_address(address, filler, tmp_path):
    save(tmp_path / "b.xlsx", {"data": CLEAN.assign(day=CLEAN["week"])}, **{address: "=1+1"})
    rewrite(tmp_path / "b.xlsx", (r"</f><v ?(/>|></v>)", f"</f><v>{filler}</v>"))
    source = {"path": "b.xlsx", "blank_spend": "zero", "date": "day" if "1" in address else "week"}
    message = refusal(check(tmp_path, sources=[source]))
    assert f"the formula in {address} of sheet 'data' has no saved value" in message


def test_formulas_that_are_calculated_or_not_read_are_welcome(tmp_path):
    typed = {"B2": "=1+1", "B61": '=""', "E1": "roas", "E2": "=D2/B2", "B62": "=SUM(B2:B61)"}
    save(tmp_path / "b.xlsx", {"data": CLEAN}, **typed)
    rewrite(
        tmp_path / "b.xlsx",
        (r"1\+1</f><v ?(/>|></v>)", f"1+1</f><v>{CLEAN['tv'][0]}</v>"),
        ('r="B61"', 'r="B61" t="str"'),
    )
    assert_clean(check(tmp_path, sources=[{"path": "b.xlsx", "blank_spend": "zero"}]))
