"""Weekly data as people save it, read through `liftline check`."""

import io
from datetime import date

import pandas as pd
import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st

from liftline.config.inputs import FileFormat
from liftline.errors import InputError
from liftline.ingest.joined_sources import Sources
from liftline.readers import text
from liftline.readers.dates import LANGUAGES, parse_dates
from liftline.readers.numbers import parse_numbers
from liftline.readers.sheet import Sheet
from liftline.storage.project import Project
from tests.helpers import INPUTS, liftline, write_settings
from tests.inputs.helpers import CLEAN, assert_clean, check, read_back

FORMAT = FileFormat(path="data.csv")


@pytest.mark.parametrize("path", sorted((INPUTS / "same").iterdir()), ids=lambda path: path.name)
def test_every_spelling_reads_the_same(path, tmp_path):
    result = check(tmp_path, sources=[str(path)])
    assert_clean(result)
    assert ("2025-02-24 on are left out" in result.stderr) == ("partial" in path.name)


def test_campaign_rows_join_sales_by_week():
    assert_clean(liftline("check", "-p", INPUTS / "long", "--csv"))


@pytest.mark.parametrize("as_date", [str, pd.Timestamp, date.fromisoformat])
@pytest.mark.parametrize("indexed", [False, True])
def test_parquet(as_date, indexed, tmp_path):
    frame = CLEAN.assign(week=CLEAN["week"].map(as_date))
    (frame.set_index("week") if indexed else frame).to_parquet(tmp_path / "data.parquet")
    assert_clean(check(tmp_path, sources=["data.parquet"]))


@pytest.mark.parametrize(
    ("name", "mentions"),
    [
        ("blank_target", "'revenue' is blank"),
        ("infinite_spend", "'search': 'inf'"),
        ("missing_week", "no row"),
        ("negative_spend", "negative_spend: net"),
        ("repeated_week", "more than one row"),
        ("text_in_spend", "'search': 'tbc'"),
    ],
)
def test_a_fault_is_refused_by_file_date_and_column(name, mentions, tmp_path):
    result = check(tmp_path, sources=[str(INPUTS / "refused" / f"{name}.csv")])
    assert (result.exit_code, result.stdout) == (1, "")
    assert all(part in result.stderr for part in (f"{name}.csv", "2024-07-29", mentions))


def test_infinity_in_parquet_is_refused(tmp_path):
    CLEAN.assign(tv=float("inf")).to_parquet(tmp_path / "data.parquet")
    assert "'tv': inf is beyond" in check(tmp_path, sources=["data.parquet"]).stderr


def test_settings_settle_blanks_and_credits(tmp_path):
    frame = CLEAN.copy()
    frame.loc[1, "tv"], frame.loc[2, "search"] = None, -450
    frame.to_csv(tmp_path / "data.csv", index=False)
    assert "blank_spend: zero" in check(tmp_path).stderr
    source = {"path": "data.csv", "blank_spend": "zero", "negative_spend": "net"}
    weekly = read_back(check(tmp_path, sources=[source]))
    assert weekly["tv"].iloc[1] == 0
    assert list(weekly["search"][1:3]) == pytest.approx([CLEAN["search"][1] - 450, 0])


def test_daily_controls_are_averaged(tmp_path):
    daily = pd.read_csv(INPUTS / "same" / "daily_with_partial_week.csv")
    daily.assign(price=daily.index % 7).to_csv(tmp_path / "data.csv", index=False)
    assert set(read_back(check(tmp_path, controls=["price"]))["price"]) == {3}
    assert read_back(check(tmp_path, week_start="Sunday")).index[0] == "2024-01-07"


def shifted(frame, days):
    return frame.assign(week=pd.to_datetime(frame["week"]) + pd.Timedelta(days=days))


@pytest.mark.parametrize(
    ("frames", "mentions"),
    [
        ([CLEAN[:40]], "A fit needs 52: add 12 more"),
        ([CLEAN[::4]], "about 28 days apart"),
        ([CLEAN.rename(columns={"search": "serch"})], "column 'search'. Did you mean 'serch'?"),
        ([CLEAN.rename(columns={"week": "weeks"})], "no column 'week'. Did you mean 'weeks'?"),
        ([CLEAN.assign(TV=1)], "two columns named 'tv'"),
        ([CLEAN.assign(revenue=5)], "the same every week"),
        ([CLEAN.replace("2024-07-29", "2024-07-30")], "2024-07-30 is a Tuesday"),
        ([CLEAN.replace("2024-07-29", "soon")], "row 32, column 'week': 'soon' is not a date"),
        ([CLEAN.replace("2024-07-29", "1994-07-25")], "over the limit of 1,040"),
        ([CLEAN, CLEAN[["week", "tv"]]], "'tv' is in 0.csv and 1.csv"),
        ([CLEAN.drop(columns="tv"), shifted(CLEAN[["week", "tv"]], -1)], "1.csv on Sunday"),
    ],
)
def test_bad_shapes_are_refused_with_their_cause(frames, mentions, tmp_path):
    for index, frame in enumerate(frames):
        frame.to_csv(tmp_path / f"{index}.csv", index=False)
    result = check(tmp_path, sources=[f"{index}.csv" for index in range(len(frames))])
    assert result.exit_code == 1
    assert mentions in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_accent_in_a_file_is_read_right(encoding, tmp_path):
    CLEAN.rename(columns={"tv": "télé"}).to_csv(
        tmp_path / "data.csv", index=False, encoding=encoding
    )
    assert "télé" in read_back(check(tmp_path, channels=["télé"]))


def test_an_unquoted_separator_is_not_misread(tmp_path):
    content = (INPUTS / "clean.csv").read_text().replace("10300.61", "10,300.61")
    (tmp_path / "data.csv").write_text(content)
    assert "row 3 (2024-01-08) has more cells than" in check(tmp_path).stderr


def test_spend_of_an_unlisted_platform_is_not_dropped_silently(tmp_path):
    ads = {"path": str(INPUTS / "long" / "ads.csv"), "date": "date_day"}
    ads |= {"channel_column": "platform", "spend_column": "spend"}
    sales = str(INPUTS / "long" / "sales.csv")
    assert (
        "'search' is not a channel" in check(tmp_path, sources=[sales, ads], channels=["tv"]).stderr
    )
    ads["ignore_channels"] = ["search"]
    assert list(read_back(check(tmp_path, sources=[sales, ads], channels=["tv"]))) == [
        "revenue",
        "tv",
    ]


@pytest.mark.parametrize("is_long", [False, True])
def test_attributed_results_are_summed_in_the_targets_units(is_long, tmp_path):
    if is_long:
        rows = pd.read_csv(INPUTS / "long" / "ads.csv")
        rows.assign(orders=rows["spend"] / 10).to_csv(tmp_path / "data.csv", index=False)
        ads = {"path": "data.csv", "date": "date_day"}
        ads |= {"channel_column": "platform", "spend_column": "spend"}
        sources = [str(INPUTS / "long" / "sales.csv"), ads]
    else:
        CLEAN.assign(orders=CLEAN["search"] / 10).to_csv(tmp_path / "data.csv", index=False)
        sources = ["data.csv"]
    search = {"spend": "search", "attributed": "orders", "value_per_unit": 30}
    result = check(tmp_path, sources=sources, channels={"tv": "tv", "search": search})
    attributed = pd.read_csv(io.StringIO(result.stdout)).query("role == 'attributed'")
    assert set(attributed["variable"]) == {"search"}
    assert list(attributed["value"]) == pytest.approx(list(3 * CLEAN["search"]))


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_MB", 0.001)
    assert "over the limit" in check(tmp_path, sources=[str(INPUTS / "clean.csv")]).stderr


@pytest.mark.parametrize(
    ("today", "settle_days", "last"), [(23, 0, 10), (24, 0, 17), (25, 2, 10), (26, 2, 17)]
)
def test_a_week_is_complete_once_it_has_ended_and_settled(today, settle_days, last, tmp_path):
    write_settings(tmp_path, sources=[str(INPUTS / "clean.csv")], settle_days=settle_days)
    assert Sources.open(Project.open(tmp_path), date(2025, 2, today)).last_week == date(
        2025, 2, last
    )


def numbers(values, is_comma_separated=False):
    sheet = Sheet(FORMAT, pd.DataFrame(), is_comma_separated)
    return list(parse_numbers({"x": pd.Series(values, dtype=object)}, sheet)["x"])


@pytest.mark.parametrize(
    ("value", "number"),
    [
        ("(1,234.50)", -1234.5),
        ("-$1,234,567", -1234567),
        ("1 234,5 €", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("₹12,34,567.5", 1234567.5),
        ("\u221212,5%", -0.125),
        ("0,125", 0.125),
        ("1.5E+3", 1500),
        ("\uff11\uff12", 12),
        ("TRUE", 1),
    ],
)
def test_number_spellings(value, number):
    assert numbers([value]) == [number]


@pytest.mark.parametrize(
    "value", ["", ".", "12k", "1.2.3", "1 2", "TBC", "#N/A", "5-6", "TBC 5", "1 234.567.8"]
)
def test_what_is_no_number_is_not_guessed(value):
    assert pd.isna(numbers([value])[0])


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.booleans())
def test_formatted_money_reads_back(cents, european):
    marks = str.maketrans(",.", ".,") if european else {}
    amounts = [value / 100 for value in cents]
    assert numbers([f"{amount:,.2f}".translate(marks) for amount in amounts]) == amounts


def test_an_ambiguous_number_needs_evidence_or_a_setting():
    assert numbers(["1.234", "5,5"]) == [1234, 5.5]
    assert numbers(["1,234"], is_comma_separated=True) == [1234]
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234.*`decimal`"):
        numbers(["1.234"])
    with pytest.raises(InputError, match=r"mixes \$ and €"):
        numbers(["$5", "€6"])


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-31T23:30:00-08:00",
        "31 Mar 2024",
        "Sunday, March 31, 2024",
        "3/31/24",
        "20240331",
        45382,
    ],
)
def test_date_spellings(value):
    assert parse_dates([value], FORMAT) == {value: date(2024, 3, 31)}


def test_an_ambiguous_date_needs_evidence_or_a_setting():
    assert parse_dates(["01/02/2024", "13/02/2024"], FORMAT)["01/02/2024"] == date(2024, 2, 1)
    assert parse_dates(["March 2024"], FORMAT) == {"March 2024": None}
    with pytest.raises(InputError, match="could be 2024-02-01 or 2024-01-02"):
        parse_dates(["01/02/2024"], FORMAT)
    month_first = FileFormat(path="data.csv", date_order="month_first")
    assert parse_dates(["01/02/2024"], month_first) == {"01/02/2024": date(2024, 1, 2)}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("form", ["medium", "long", "full"])
def test_month_names_in_other_languages(language, form):
    days = [date(2024, month, month + 12) for month in range(1, 13)]
    values = [format_date(day, form, language) for day in days]
    assert list(parse_dates(values, FORMAT).values()) == days
