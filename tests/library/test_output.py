import os
from datetime import date

import pandas as pd
import pyarrow.parquet as pq
import pytest

from liftline.files.output import OutputFolder
from liftline.report.findings import Answer, Findings
from liftline.report.page import render_page
from liftline.tables.decisions import INFORMATION_VALUE

WEEK = date(2024, 1, 1)
GOOD = {"scope": "all", "evpi": 1.0, "evpi_profit": None}


def write(folder, *rows):
    return OutputFolder(folder).write(INFORMATION_VALUE, WEEK, pd.DataFrame(rows))


@pytest.mark.parametrize("rows", [[], [GOOD]])
def test_the_declared_schema_is_always_written(rows, tmp_path):
    write(tmp_path, *rows)
    path = OutputFolder(tmp_path).path(INFORMATION_VALUE, WEEK)
    assert pq.read_schema(path) == INFORMATION_VALUE.arrow_schema


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([GOOD, GOOD], "the key is unique"),
        ([GOOD | {"evpi": -1}], "evpi is in range"),
        ([GOOD | {"evpi": float("inf")}], "evpi is in range"),
        ([GOOD | {"evpi": float("nan")}], "evpi is filled"),
    ],
)
def test_a_table_that_breaks_its_declaration_is_not_published(rows, expected, tmp_path):
    before = write(tmp_path, GOOD)
    with pytest.raises(ValueError, match=expected):
        write(tmp_path, *rows)
    assert OutputFolder(tmp_path).read(INFORMATION_VALUE, WEEK).equals(before)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    write(tmp_path, GOOD)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, GOOD | {"evpi": 2.0})
    (only,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert pd.read_parquet(only)["evpi"].item() == 1


def test_names_stay_text_in_the_report():
    name = "<script>alert(1)</script>"
    page = render_page(
        Findings(WEEK, "failed", name, (Answer("T", name, ("A",), [(name,)]),)), WEEK
    )
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 3
