"""How rows become weeks, and what a week may know of later ones."""

from datetime import date
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftline.errors import InputError
from liftline.ingest.validation import (
    INPUT_CHECKS,
    ValidationFailed,
    by_comparison,
    by_great_expectations,
)
from tests.inputs.helpers import (
    ADS,
    CLEAN,
    DAILY,
    SALES,
    ads_source,
    assert_clean,
    check,
    opened,
    read_back,
    refusal,
)

EARLIER, LAST = date(2025, 2, 10), date(2025, 2, 17)


def check_rows(folder, rows, source=None, **options):
    rows.to_csv(folder / "data.csv", index=False)
    return check(folder, sources=[{"path": "data.csv"} | (source or {})], **options)


@pytest.mark.parametrize("form", ["csv", "parquet", "utc"])
def test_an_order_counts_once_in_the_week_of_its_local_date(form, tmp_path):
    # The 60 weeks cross both of New York's clock changes, and New Year.
    days = pd.to_datetime(DAILY["week"])
    times = pd.concat([days + pd.Timedelta(minutes=minutes) for minutes in (10, 23 * 60 + 30)])
    orders = pd.DataFrame({"week": times.dt.tz_localize("America/New_York")})
    orders["revenue"] = np.tile(DAILY["revenue"] / 2, 2)
    source = {"path": "orders.csv"}
    if form == "utc":
        orders["week"] = orders["week"].dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
        source["timezone"] = "America/New_York"
    orders.to_csv(tmp_path / "orders.csv", index=False)
    if form == "parquet":
        orders.to_parquet(tmp_path / (name := "orders.parquet"))
        source["path"] = name
    ADS.to_csv(tmp_path / "ads.csv")
    assert_clean(check(tmp_path, sources=[source, ads_source()]))


def test_a_day_exported_twice_is_not_taken_for_two_orders(tmp_path):
    rows = DAILY.assign(week=DAILY["week"] + " 09:00")
    rows = pd.concat([rows, rows[:1].assign(week="2024-01-01 09:05")])
    assert "more than one row" in refusal(check_rows(tmp_path, rows))


def test_weeks_dated_by_their_end(tmp_path):
    ends = CLEAN.assign(week=pd.to_datetime(CLEAN["week"]) + pd.Timedelta(days=6))
    assert_clean(check_rows(tmp_path, ends, {"dated_by": "last_day"}))
    assert_clean(
        check_rows(tmp_path, ends.rename(columns={"week": "Week ending"}), date="week_ending")
    )


def test_monthly_invoices_are_refused(tmp_path):
    months = pd.date_range("2024-01-01", periods=14, freq="MS")
    pd.DataFrame({"date_day": months, "platform": "tv", "spend": 900}).to_csv(tmp_path / "ads.csv")
    message = refusal(check(tmp_path, sources=[SALES, ads_source()], channels=["tv"]))
    assert "ads.csv has dates about 31 days apart" in message


@pytest.mark.parametrize(
    ("how", "value"), [("sum", 28), ("mean", 4), ("min", 1), ("max", 7), ("last", 6)]
)
def test_each_column_can_choose_its_aggregation(how, value, tmp_path):
    rows = DAILY.assign(stock=[2, 1, 7, 3, 4, 5, 6] * 60)
    weekly = read_back(check_rows(tmp_path, rows, controls=["stock"], aggregate={"Stock": how}))
    assert set(weekly["stock"]) == {value}


def regions():
    north = CLEAN.set_index("week").mul(0.25).assign(geo="north", price=2)
    south = CLEAN.set_index("week").mul(0.75).assign(geo="south", price=4)
    return pd.concat([north, south]).reset_index()


def test_regions_are_summed_only_when_asked(tmp_path):
    assert "`sum_over`" in refusal(check_rows(tmp_path, regions()))
    assert_clean(check_rows(tmp_path, regions(), {"sum_over": "geo"}))
    weekly = read_back(check_rows(tmp_path, regions(), {"sum_over": "geo"}, controls=["price"]))
    assert set(weekly["price"]) == {3}


def test_a_regions_missing_or_repeated_week_is_refused(tmp_path):
    rows, source = regions(), {"sum_over": "geo"}
    assert "no row for geo 'south' on 2025-02-17" in refusal(
        check_rows(tmp_path, rows[:-1], source)
    )
    twice = pd.concat([rows, rows[:1].assign(geo="North ", tv=1)])
    assert "geo 'North' has more than one row" in refusal(check_rows(tmp_path, twice, source))


def test_a_product_is_taken_row_by_row(tmp_path):
    rows = regions().eval("orders = revenue / price").drop(columns="revenue")
    source = {"sum_over": "geo", "multiply": {"revenue": ["orders", "price"]}}
    assert_clean(check_rows(tmp_path, rows, source))


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), weekday=st.sampled_from(["monday", "thursday", "sunday"]))
def test_campaign_rows_in_any_order_sum_as_pandas_sums_them(seed, weekday, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("rows"), np.random.default_rng(seed)
    rows = ADS.sample(frac=0.8, random_state=rng)
    rows["spend"] = rng.integers(0, 10**7, len(rows)) / 100
    rows.to_csv(folder / "ads.csv", index=False)
    DAILY[["week", "revenue"]].to_csv(folder / "data.csv", index=False)
    sources = opened(folder, sources=["data.csv", ads_source()], week_start=weekday)
    first = pd.Timestamp(sources.first_week)
    weeks = (pd.to_datetime(rows["date_day"]) - first).dt.days // 7
    expected = rows.groupby([weeks, "platform"])["spend"].sum()
    for row in sources.preview().query("role == 'spend'").itertuples():
        week = (row.date - sources.first_week).days // 7
        assert row.value == pytest.approx(expected.get((week, row.variable), 0))
    assert f"{first:%A}".lower() == weekday


@pytest.mark.parametrize("value", ["tbc", "", "-900", "5,5", "€7", "1e400"])
def test_a_later_value_cannot_change_an_earlier_week(value, tmp_path):
    # 1.234 is a thousand times as much once another value shows a decimal comma.
    rows = CLEAN.assign(search="$1.234")
    rows[:-1].to_csv(tmp_path / "data.csv", index=False)
    before = opened(tmp_path).preview()
    rows.loc[59, "search"] = value
    rows.to_csv(tmp_path / "data.csv", index=False)
    for negative_spend in ("refuse", "net"):
        sources = opened(tmp_path, sources=[{"path": "data.csv", "negative_spend": negative_spend}])
        try:
            assert len(sources.preview()) == len(before) + 3
        except InputError as error:
            assert "search" in str(error)
        pd.testing.assert_frame_equal(sources.observations(EARLIER, by_comparison), before)


def test_a_later_platform_or_stray_date_cannot_fail_an_earlier_week(tmp_path):
    pd.concat([ADS, ADS[-1:].assign(platform="radio")]).to_csv(tmp_path / "ads.csv")
    CLEAN[["week", "revenue"]].replace("2025-02-17", "2025-02-18").to_csv(tmp_path / "data.csv")
    sources = opened(tmp_path, sources=["data.csv", ads_source()])
    with pytest.raises(ValidationFailed, match=r"(?s)is a Tuesday.*'radio' is not a channel"):
        sources.observations(LAST)
    assert sources.observations(EARLIER)["date"].max() == EARLIER


def test_a_run_and_a_preview_reach_the_same_verdicts():
    values = [0, 1, -0.01, 1e18, 2e18, np.inf, -np.inf, np.nan]
    columns = [check.rule.arguments["column"] for check in INPUT_CHECKS.values()]
    facts = pd.DataFrame(np.random.default_rng(0).choice(values, (200, 5)), columns=columns)
    verdicts = pd.DataFrame(by_great_expectations(facts))
    pd.testing.assert_frame_equal(verdicts, pd.DataFrame(by_comparison(facts)))
    assert (verdicts.nunique() == 2).all()


def test_the_fingerprint_follows_content(tmp_path):
    def fingerprint():
        return opened(tmp_path, sources=["*.csv"]).fingerprint

    CLEAN[:55].to_csv(tmp_path / "a.csv")
    first = fingerprint()
    CLEAN[:55].to_csv(tmp_path / "a.csv")
    assert fingerprint() == first
    CLEAN[55:].to_csv(tmp_path / "b.csv")
    second = fingerprint()
    CLEAN[55:].assign(tv=1).to_csv(tmp_path / "b.csv")
    assert len({first, second, fingerprint()}) == 3
    assert (
        opened(tmp_path, sources=["*.csv"]).preview().query("variable == 'tv'")["value"].iloc[-1]
        == 1
    )


def test_a_row_for_all_regions_is_not_counted_again(tmp_path):
    weeks = CLEAN.set_index("week")
    shares = {"north": 0.5, "south": 0.5, "All": 1}
    rows = pd.concat((weeks * share).assign(region=name) for name, share in shares.items())
    rows.to_csv(tmp_path / "data.csv")
    assert_clean(check(tmp_path, sources=[{"path": "data.csv", "sum_over": "region"}]))


@pytest.mark.parametrize("line", ["2025-02-1O,search,brand,5", "2025-02-17,search,brand,1,500"])
def test_a_later_broken_row_fails_only_later_weeks(line, tmp_path):
    (tmp_path / "ads.csv").write_text(ADS.to_csv(index=False) + line)
    sources = opened(tmp_path, sources=[SALES, ads_source()])
    with pytest.raises(InputError, match="row 1052"):
        sources.preview()
    earlier = sources.observations(EARLIER, by_comparison).query("variable == 'search'")
    assert list(earlier["value"]) == pytest.approx(list(CLEAN["search"][: len(earlier)]))


def test_an_undated_row_that_may_be_early_fails_every_week(tmp_path):
    rows = ADS.sort_values("campaign_name").to_csv(index=False)
    (tmp_path / "ads.csv").write_text(rows + "soon,search,brand,5")
    with pytest.raises(InputError, match="'soon' is not a date"):
        opened(tmp_path, sources=[SALES, ads_source()]).observations(EARLIER, by_comparison)


def test_many_weeks_are_validated_once(tmp_path):
    CLEAN.to_csv(tmp_path / "data.csv", index=False)
    sources, judge = opened(tmp_path), Mock(side_effect=by_comparison)
    sizes = [len(sources.observations(week, judge)) for week in (EARLIER, LAST)]
    assert (judge.call_count, sizes[0] < sizes[1]) == (1, True)


@pytest.mark.parametrize(
    ("header", "prefix", "days_in"),
    [
        *((name, "", 6) for name in ("EOW", "WE", "W/E", "we_date", "WeekEndDate", "Period end")),
        *((name, "", 0) for name in ("w/c", "WC", "Week commencing", "spend_week", "Calendar")),
        *(("week", words, 6) for words in ("W/E ", "we", "Week ending: ", "w.e. ")),
        *(("week", words, 0) for words in ("w/c ", "Week of ", "WB ", "wk commencing ")),
    ],
)
def test_words_say_which_day_dates_a_week(header, prefix, days_in, tmp_path):
    days = pd.to_datetime(CLEAN["week"]) + pd.Timedelta(days=days_in)
    rows = CLEAN.assign(week=prefix + days.dt.strftime("%d/%m/%Y"))
    assert_clean(check_rows(tmp_path, rows.rename(columns={"week": header}), date=header))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M UTC"])
def test_a_time_without_an_offset_is_in_utc_once_a_zone_is_set(form, tmp_path):
    evenings = pd.to_datetime(DAILY["week"]) + pd.Timedelta(hours=20)
    in_utc = evenings.dt.tz_localize("America/Los_Angeles").dt.tz_convert("UTC")
    rows = DAILY.assign(week=in_utc.dt.strftime(form))
    assert_clean(check_rows(tmp_path, rows, {"timezone": "America/Los_Angeles"}))


def test_dates_kept_as_midnights_belong_to_no_zone(tmp_path):
    rows = DAILY.assign(week=DAILY["week"] + " 00:00:00")
    assert_clean(check_rows(tmp_path, rows, {"timezone": "America/Los_Angeles"}))
