"""What `liftline check` says of files that cannot be used."""

import pytest

from liftline.ingest import date_coverage, source_content
from liftline.readers import grid
from tests.helpers import INPUTS
from tests.inputs.helpers import (
    ADS,
    CLEAN,
    DAILY,
    ads_source,
    assert_clean,
    check,
    read_back,
    refusal,
)

LINES = (INPUTS / "clean.csv").read_text().splitlines()


def check_lines(folder, lines):
    (folder / "data.csv").write_text("\n".join(lines))
    return check(folder)


def test_every_problem_is_listed_at_once(tmp_path):
    sales, ads = CLEAN[["week", "revenue"]].astype(str), ADS.astype(str)
    sales.loc[2, "week"], sales.loc[10:39, "revenue"] = "soon", "tbc"
    ads.loc[0, "spend"], ads.loc[1, "spend"], ads.loc[5, "platform"] = "", "n/a", "radio"
    sales.to_csv(tmp_path / "sales.csv", index=False)
    ads.to_csv(tmp_path / "ads.csv", index=False)
    sources = ["sales.csv", ads_source(), "gone.csv"]
    message = refusal(check(tmp_path, sources=sources, experiments="tests.csv"))
    for part in (
        "13 problems",
        "sales.csv has no row for 2024-01-15",
        "sales.csv, row 4, column 'week': 'soon'",
        *(f"sales.csv, row {row} (" for row in range(12, 18)),
        "up to 2024-09-30, 30 in all",
        "ads.csv, row 2 (2024-01-01), column 'spend' is blank",
        "ads.csv, row 3 (2024-01-01), column 'spend': 'n/a'",
        "ads.csv, row 7 (2024-01-02): 'radio'",
        "gone.csv",
        "tests.csv",
    ):
        assert part in message


def test_a_short_history_or_a_missing_column_hides_no_bad_value(tmp_path):
    CLEAN[:40].assign(tv=[-1] + [0] * 39).to_csv(tmp_path / "data.csv")
    message = refusal(check(tmp_path, controls=["price"]))
    assert all(part in message for part in ("add 12 more", "column 'price'", "spend is -1.00"))


def test_a_flood_of_one_fault_is_counted(tmp_path):
    ADS.assign(spend="tbc").to_csv(tmp_path / "ads.csv")
    sources = [str(INPUTS / "long" / "sales.csv"), ads_source()]
    message = refusal(check(tmp_path, sources=sources))
    assert message.count("'tbc'") == 10
    assert "840 in all" in message


def test_rows_are_numbered_as_a_spreadsheet_numbers_them(tmp_path):
    lines = ["Title", "", f"{LINES[0]},note", f'{LINES[1]},"two\nlines"', "", *LINES[2:]]
    assert_clean(check_lines(tmp_path, lines))
    lines[6] = "2024-01-15,1,tbc,2,"
    assert "row 7 (2024-01-15)" in refusal(check_lines(tmp_path, lines))


@pytest.mark.parametrize("closed_later", [False, True])
def test_a_stray_quotation_mark_swallows_no_rows(closed_later, tmp_path):
    lines = [f"{line},note" for line in LINES]
    lines[55] = f'{LINES[55]},"sale'
    lines[-1] += '"' if closed_later else ""
    assert "row 56: a quotation mark is never closed" in refusal(check_lines(tmp_path, lines))


def test_spaces_before_quoted_values(tmp_path):
    assert_clean(check_lines(tmp_path, ['"' + line.replace(",", '", "') + '"' for line in LINES]))


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx", "data.parquet", "data.xls"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)), b"week,revenue\n"])
def test_what_is_no_table_is_refused_by_name(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert name in refusal(check(tmp_path, sources=[name]))


@pytest.mark.parametrize(
    ("module", "limit", "source"),
    [
        (grid, "MAX_ROWS", ads_source(str(INPUTS / "long" / "ads.csv"))),
        (grid, "MAX_COLUMNS", str(INPUTS / "clean.csv")),
        (grid, "MAX_WORKBOOK_MB", str(INPUTS / "same" / "workbook.xlsx")),
        (source_content, "MAX_FILES", str(INPUTS / "same" / "*.csv")),
        (
            date_coverage,
            "MAX_PARTS",
            {"path": str(INPUTS / "long" / "ads.csv"), "date": "date_day", "sum_over": "platform"},
        ),
        (date_coverage, "MAX_LABELS", ads_source(str(INPUTS / "long" / "ads.csv"))),
    ],
)
def test_limits(module, limit, source, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, 0)
    assert "limit of 0" in refusal(check(tmp_path, sources=[source], target="spend"))


def test_a_name_is_not_printed_as_a_formula(tmp_path):
    CLEAN.rename(columns={"tv": "=1+1"}).to_csv(tmp_path / "data.csv")
    assert "'=1+1" in read_back(check(tmp_path, channels=["=1+1"]))


def test_a_spreadsheets_error_is_not_a_blank(tmp_path):
    CLEAN.replace({"tv": {0: "#DIV/0!"}}).to_excel(tmp_path / "data.xlsx", index=False)
    message = refusal(check(tmp_path, sources=[{"path": "data.xlsx", "blank_spend": "zero"}]))
    assert "column 'tv': '#ERROR' is not a number" in message


def test_too_many_channels_are_refused_before_any_file_is_read(tmp_path):
    channels = [f"c{number}" for number in range(101)]
    assert "channels: this is over the limit of 100" in refusal(check(tmp_path, channels=channels))


def test_a_wholly_blank_column_is_one_problem(tmp_path):
    CLEAN.assign(tv="").to_csv(tmp_path / "data.csv", index=False)
    (line,) = refusal(check(tmp_path)).splitlines()
    assert "data.csv, column 'tv' is blank in every row" in line


def test_many_gaps_or_columns_with_one_fault_are_counted(tmp_path):
    DAILY[DAILY.index % 10 != 5].to_csv(tmp_path / "data.csv", index=False)
    assert "has 37 more gaps, from 2024-02-25" in refusal(check(tmp_path))
    names = [f"c{number}" for number in range(30)]
    CLEAN.assign(**dict.fromkeys(names, [1] * 59 + [""])).to_csv(tmp_path / "data.csv")
    message = refusal(check(tmp_path, channels=names))
    assert (message.count("is blank"), "'c28', 'c29'" in message) == (3, True)
