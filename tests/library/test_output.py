import os
from contextlib import suppress
from datetime import date

import pandas as pd
import pyarrow.parquet as pq
import pytest

from liftline.report.findings import Answer, Findings
from liftline.report.page import render_page
from liftline.storage.journal import Changes
from liftline.storage.output import parquet_bytes, write_whole
from liftline.tables.decisions import INFORMATION_VALUE
from liftline.tables.expectations import refuse_broken
from liftline.tables.verdicts import HEALTH

WEEK = date(2024, 1, 1)
VALUE = {"scope": "all", "evpi": 1.0, "evpi_profit": None}
FINDING = {"check": "a", "subject": "b", "status": "pass", "value": None, "message": "Fine."}


@pytest.mark.parametrize("rows", [[], [VALUE]])
def test_the_declared_schema_is_always_written(rows, tmp_path):
    path = tmp_path / "information_value.parquet"
    write_whole(path, parquet_bytes(INFORMATION_VALUE.to_arrow(pd.DataFrame(rows), WEEK)))
    assert pq.read_schema(path) == INFORMATION_VALUE.arrow_schema


@pytest.mark.parametrize(
    ("values", "findings", "expected"),
    [
        ([VALUE], [], "information_value, the key is unique"),
        ([VALUE | {"scope": "tv", "evpi": -1}], [], "evpi is in range"),
        ([VALUE | {"scope": "tv", "evpi": float("inf")}], [], "evpi is in range"),
        ([VALUE | {"scope": "tv", "evpi": float("nan")}], [], "evpi is filled"),
        ([], [FINDING], "health, the key is unique"),
        ([], [FINDING | {"check": "c", "status": "fine"}], "status is a known value"),
        ([], [FINDING | {"check": "c", "message": None}], "message is filled"),
    ],
)
def test_each_kind_of_fault_is_found_among_several_tables(values, findings, expected):
    rows = {INFORMATION_VALUE: [VALUE, *values], HEALTH: [FINDING, *findings]}
    with pytest.raises(ValueError, match=expected):
        refuse_broken({table: table.to_arrow(pd.DataFrame(rows[table]), WEEK) for table in rows})


@pytest.mark.parametrize("renames_allowed", range(6))
def test_changes_stopped_at_any_step_end_all_made_or_none(renames_allowed, tmp_path, monkeypatch):
    kept, added, removed = tmp_path / "a", tmp_path / "b" / "b", tmp_path / "c"
    kept.write_text("old")
    removed.write_text("old")
    rename, allowance, changes = os.replace, iter(range(renames_allowed)), Changes(tmp_path)

    def failing(*paths):
        if next(allowance, None) is None:
            raise OSError
        rename(*paths)

    with monkeypatch.context() as patch, suppress(OSError):
        patch.setattr(os, "replace", failing)
        changes.put(kept, b"new")
        changes.put(added, b"new")
        changes.commit([kept, removed, added])
    changes.settle()
    files = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    is_committed = renames_allowed >= 3  # two files, then the journal
    assert files == ({kept: "new", added: "new"} if is_committed else {kept: "old", removed: "old"})


def test_names_stay_text_in_the_report():
    name = "<script>alert(1)</script>"
    page = render_page(
        Findings(WEEK, "failed", name, (Answer("T", name, ("A",), [(name,)]),)), name
    )
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 4
