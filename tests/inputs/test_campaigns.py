"""Ad platforms' exports: their shapes, rules, and folders of them."""

import shutil

import pandas as pd
import pytest

from liftline.readers import coded_column
from tests.helpers import ROOT, liftline
from tests.inputs.helpers import (
    ADS,
    CLEAN,
    SALES,
    ads_source,
    assert_clean,
    check,
    opened,
    read_back,
    refusal,
)

SEARCH = ADS.query("platform == 'search'")
RULES = [
    {"channel": "tv", "where": {"Campaign": "spots"}},
    {"channel": "search", "where": {"Campaign": ["BRAND", "gen*"]}},
]
META = {"path": "meta.csv", "date": "Reporting starts", "spend_column": "Amount spent (USD)"}


def check_ads(folder, rows, channels=("tv", "search"), **options):
    rows.to_csv(folder / "ads.csv", index=False)
    return check(folder, sources=[SALES, ads_source(**options)], channels=list(channels))


def check_folder(folder, files, **options):
    (folder / "ads").mkdir(exist_ok=True)
    for name, rows in files.items():
        rows.to_csv(folder / "ads" / f"{name}.csv", index=False)
    return check(folder, sources=[SALES, ads_source("ads/*.csv", **options)])


def by_quarter(rows):
    return dict(list(rows.groupby(pd.to_datetime(rows["date_day"]).dt.to_period("Q").astype(str))))


@pytest.mark.parametrize(("encoding", "separator"), [("utf-16", "\t"), ("utf-8", ",")])
def test_google_ads(encoding, separator, tmp_path):
    rows = [("Campaign status", "Campaign", "Day", "Currency code", "Cost")]
    rows += [
        ("Enabled", r.campaign_name, r.date_day, "USD", f"{r.spend:,.2f}") for r in ADS.itertuples()
    ]
    rows += [("Paused", "spots", "2025-02-23", "USD", " --")]
    rows += [("Total: Account", " --", " --", "USD", "560,677.21")]
    rows += [("Total: Search", " --", "2024-01-01", "USD", "546.97")]
    table = pd.DataFrame(rows).to_csv(sep=separator, index=False, header=False)
    titles = 'Campaign report\n"January 1, 2024 - February 23, 2025"\n'
    (tmp_path / "google.csv").write_text(titles + table, encoding)
    google = {"path": "google.csv", "date": "Day", "spend_column": "Cost", "rules": RULES}
    assert_clean(check(tmp_path, sources=[SALES, google]))


def check_meta(folder, rows):
    columns = ["Reporting starts", "Reporting ends", "Campaign name", "Amount spent (USD)"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "meta.csv", index=False)
    return check(folder, sources=[SALES, META | {"channel": "search"}], channels=["search"])


@pytest.mark.parametrize("dates", [("2024-01-01", "2025-02-23"), ("", "")])
@pytest.mark.parametrize("is_first", [True, False])
def test_metas_nameless_total_is_not_counted(dates, is_first, tmp_path):
    rows = [(r.date_day, r.date_day, r.campaign_name, r.spend) for r in SEARCH.itertuples()]
    rows.insert(0 if is_first else len(rows), (*dates, "", SEARCH["spend"].sum().round(2)))
    result = check_meta(tmp_path, rows)
    assert list(read_back(result)["search"]) == pytest.approx(list(CLEAN["search"]))
    assert "totals or notes are left out (1)" in result.stderr


def test_meta_without_a_day_breakdown_is_refused(tmp_path):
    rows = [("2024-01-01", "2025-02-23", name, 500) for name in ("brand", "generic")]
    assert "row 2 covers 420 days from 2024-01-01" in refusal(check_meta(tmp_path, rows))


def test_metas_last_weekly_row_may_be_a_part_week(tmp_path):
    ends = (pd.to_datetime(CLEAN["week"]) + pd.Timedelta(days=6)).clip(upper="2025-02-21")
    rows = [
        (r.week, end.date(), "brand", r.search)
        for r, end in zip(CLEAN.itertuples(), ends, strict=True)
    ]
    assert read_back(check_meta(tmp_path, rows)).index[-1] == "2025-02-10"


def test_the_first_matching_rule_wins_and_the_rest_keep_their_platform(tmp_path):
    rows = ADS.replace("brand", "[US] Brand_exact")
    rules = [
        {"channel": "brand", "where": {"platform": "search", "campaign_name": "[us] brand*"}},
        {"channel": "tv", "where": {"campaign_name": "*exact"}},
    ]
    result = check_ads(tmp_path, rows, ["tv", "search", "brand"], rules=rules)
    expected = ADS.groupby("campaign_name")["spend"].sum()[["brand", "generic", "spots"]]
    assert list(read_back(result)[["brand", "search", "tv"]].sum()) == pytest.approx(list(expected))
    assert "rule 2, for 'tv', takes no row" in result.stderr


def test_a_campaign_that_no_rule_takes_is_refused_by_name(tmp_path):
    rows = ADS.rename(columns={"campaign_name": "Campaign"}).replace("generic", "shopping")
    message = refusal(check_ads(tmp_path, rows, channel_column=None, rules=RULES))
    assert "row 3 (2024-01-01): Campaign 'shopping' belongs to no channel" in message


def test_a_repeated_row_is_not_counted_twice(tmp_path):
    rows = pd.concat([ADS, ADS[:1]])
    assert "row 1052 (2024-01-01) is the same as an earlier row" in refusal(
        check_ads(tmp_path, rows)
    )
    summed = read_back(check_ads(tmp_path, rows, repeated_rows="sum"))
    assert summed["search"].iloc[0] == pytest.approx(CLEAN["search"][0] + ADS["spend"][0])
    told_apart = rows.assign(country=["US"] * len(ADS) + ["CA"])
    pd.testing.assert_frame_equal(read_back(check_ads(tmp_path, told_apart)), summed)


def test_a_credit_does_not_hide_in_a_days_sum(tmp_path):
    credit = ADS[:1].assign(campaign_name="refund", spend=-50)
    rows = pd.concat([ADS, credit])
    assert "row 1052 (2024-01-01), column 'spend'" in refusal(check_ads(tmp_path, rows))
    netted = read_back(check_ads(tmp_path, rows, negative_spend="net"))
    assert netted["search"].iloc[0] == pytest.approx(CLEAN["search"][0] - 50)


def test_two_currencies_are_refused(tmp_path):
    rows = ADS.assign(Currency=ADS["platform"].map({"search": "USD", "tv": "EUR"}))
    assert "EUR follows USD" in refusal(check_ads(tmp_path, rows))
    CLEAN.rename(columns={"tv": "a (EUR)", "search": "b (USD)"}).to_csv(tmp_path / "data.csv")
    assert "several currencies" in refusal(check(tmp_path, channels=["a (EUR)", "b (USD)"]))


def test_a_channel_that_vanishes_is_warned_of_from_that_week(tmp_path):
    result = check_ads(tmp_path, ADS.query("platform == 'tv' or date_day <= '2025-01-24'"))
    assert "'search' has no rows after 2025-01-24" in result.stderr
    sources = opened(tmp_path, sources=[SALES, ads_source()])
    weeks = pd.date_range("2025-01-13", periods=2, freq="7D").date
    assert [len(sources.vanished_channels(week)) for week in weeks] == [0, 1]


def test_a_channel_that_rests_on_sundays_has_not_vanished(tmp_path):
    is_sunday = pd.to_datetime(SEARCH["date_day"]).dt.day_of_week == 6
    rows = pd.concat([SEARCH[~is_sunday], SEARCH.assign(platform="tv")])
    result = check_ads(tmp_path, rows)
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_folder_of_exports_reads_as_one_whatever_their_column_order(tmp_path):
    files = by_quarter(ADS)
    files["2024Q2"] = files["2024Q2"].iloc[:, ::-1].rename(columns=str.upper)
    assert_clean(check_folder(tmp_path, files))


def test_a_fault_in_a_folder_names_its_file(tmp_path):
    files = by_quarter(ADS.astype(str))
    files["2024Q3"].iloc[0, 3] = "tbc"
    assert "ads/2024Q3.csv, row 2 (2024-07-01)" in refusal(check_folder(tmp_path, files))
    files["2024Q3"] = files["2024Q3"].drop(columns="spend")
    assert "ads/2024Q3.csv has no column 'spend'" in refusal(check_folder(tmp_path, files))


def test_a_missing_export_is_not_a_quarter_without_spend(tmp_path):
    files = by_quarter(SEARCH) | {"tv": SEARCH.assign(platform="tv")}
    del files["2024Q2"]
    assert "no row for 2024-04-01 to 2024-06-30" in refusal(check_folder(tmp_path, files))
    weekly = read_back(check_folder(tmp_path, files, missing_rows="zero"))
    assert weekly["search"]["2024-04-01"] == 0


def test_overlapping_exports_are_refused_even_when_restated(tmp_path):
    files = {"all": ADS, "recent": ADS[-4:].assign(spend=7.5)}
    message = refusal(check_folder(tmp_path, files))
    assert "ads/recent.csv, row 2 (2025-02-22): ads/all.csv covers this date too" in message


@pytest.mark.parametrize("in_one_folder", [True, False])
def test_a_platform_that_stops_on_friday_leaves_the_week_incomplete(in_one_folder, tmp_path):
    files = {"a": SEARCH, "b": SEARCH.assign(platform="tv").query("date_day <= '2025-02-21'")}
    result = check_folder(tmp_path, files)
    if not in_one_folder:
        result = check(tmp_path, sources=[SALES, ads_source("ads/a.csv"), ads_source("ads/b.csv")])
    assert read_back(result).index[-1] == "2025-02-10"
    assert "stops on 2025-02-21" in result.stderr


def test_a_pattern_that_matches_nothing_is_refused(tmp_path):
    assert "No file matches ads/*.csv" in refusal(check_folder(tmp_path, {}))


def test_channels_share_a_long_files_attributed_column_but_not_a_wide_ones(tmp_path):
    channels = {name: {"spend": name, "attributed": "revenue"} for name in ("tv", "search")}
    ADS.assign(revenue=ADS["spend"] * 2).to_csv(tmp_path / "ads.csv")
    rows = opened(tmp_path, sources=[SALES, ads_source()], channels=channels).preview()
    totals = rows.groupby(["role", "variable"])["value"].sum()
    assert list(totals["attributed"]) == pytest.approx(list(2 * totals["spend"]))
    CLEAN.to_csv(tmp_path / "data.csv")
    assert "a column of its own" in refusal(check(tmp_path, channels=channels))


@pytest.mark.parametrize("name", ["", "All campaigns", "Brand total"])
def test_a_subtotal_for_each_day_is_not_counted(name, tmp_path):
    totals = ADS.groupby(["date_day", "platform"], as_index=False)["spend"].sum()
    result = check_ads(tmp_path, pd.concat([ADS, totals.assign(campaign_name=name)]))
    assert_clean(result)
    assert f"left out ({len(totals)})" in result.stderr


def test_a_campaign_that_only_sounds_like_a_total_counts(tmp_path):
    assert_clean(check_ads(tmp_path, ADS.replace({"brand": "All products"})))


def test_days_without_rows_and_monthly_invoices_are_pointed_out(tmp_path):
    invoices = SEARCH[SEARCH["date_day"].str.endswith("-05")].assign(platform="tv")
    rows = pd.concat([SEARCH, invoices]).query("not '2024-06-10' <= date_day <= '2024-06-30'")
    result = check_ads(tmp_path, rows)
    assert read_back(result)["tv"].sum() == pytest.approx(invoices["spend"].sum())
    assert "no spend (21, from 2024-06-10 to 2024-06-30)" in result.stderr
    assert "'tv' has a row about once a month" in result.stderr


def test_a_slip_in_the_year_does_not_complete_the_last_week(tmp_path):
    rows = pd.concat([ADS.query("date_day <= '2025-02-21'"), ADS[:1].assign(date_day="2099-01-01")])
    result = check_ads(tmp_path, rows)
    assert read_back(result).index[-1] == "2025-02-10"
    assert f"row {len(rows) + 1} is dated 2099-01-01" in result.stderr


def test_a_channel_that_began_late_and_ended_needs_saying_so(tmp_path):
    rows = SEARCH.query("'2024-10-02' <= date_day <= '2024-11-07'").assign(platform="radio")
    rows.to_csv(tmp_path / "ads.csv", index=False)
    CLEAN.to_csv(tmp_path / "data.csv", index=False)

    def read(**options):
        sources = ["data.csv", ads_source(**options)]
        return check(tmp_path, sources=sources, channels=["tv", "radio"])

    assert "ads.csv began then, set its `before_first_row: zero`" in refusal(read())
    weekly = read_back(read(before_first_row="zero", after_last_row="zero"))
    assert list(weekly["revenue"]) == list(CLEAN["revenue"])
    assert weekly["radio"].sum() == pytest.approx(rows["spend"].sum())


def test_sales_are_never_zero_for_want_of_rows(tmp_path):
    CLEAN[["week", "revenue"]][:-2].to_csv(tmp_path / "data.csv", index=False)
    ADS.to_csv(tmp_path / "ads.csv", index=False)
    sources = [{"path": "data.csv", "after_last_row": "zero"}, ads_source()]
    assert "no row for 2025-02-10 to 2025-02-17" in refusal(check(tmp_path, sources=sources))


def test_two_exports_feed_one_channel_only_when_told_to(tmp_path):
    for name, rows in SEARCH.groupby("campaign_name"):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)

    def read(*paths, **options):
        sources = [SALES, *(ads_source(path, **options) for path in paths)]
        return check(tmp_path, sources=sources, channels=["search"])

    told = {"channel_column": None, "channel": "search"}
    result = read("brand.csv", "generic.csv", **told)
    assert list(read_back(result)["search"]) == pytest.approx(list(CLEAN["search"]))
    assert "sum of its rows in brand.csv and generic.csv" in result.stderr
    assert "Keep it in one" in refusal(read("brand.csv", "generic.csv"))
    assert "Keep it in one" in refusal(read("brand.csv", "./brand.csv", **told))


@pytest.mark.parametrize("name", ["ads.csv", "ads.parquet"])
def test_amounts_that_never_repeat_read_the_same(name, tmp_path, monkeypatch):
    monkeypatch.setattr(coded_column, "SAMPLE_ROWS", 10)
    rows = ADS.assign(spend=ADS["spend"].map("{:.6f}".format))
    rows.loc[20, "spend"] = f" ${rows['spend'][20]} "
    nothing = ADS[-2:].assign(campaign_name=["paused", "new"], spend=[" --", None])
    rows = pd.concat([rows, nothing])
    getattr(rows, f"to_{name.partition('.')[2]}")(tmp_path / name, index=False)
    assert_clean(check(tmp_path, sources=[SALES, ads_source(name, blank_spend="zero")]))
    assert "'spend' is blank" in refusal(check(tmp_path, sources=[SALES, ads_source(name)]))


def test_the_manuals_example(tmp_path):
    settings = (ROOT / "docs" / "data.md").read_text().split("```yaml\n")[1].partition("```")[0]
    (tmp_path / "liftline.yaml").write_text(settings)
    (tmp_path / "meta").mkdir()
    shutil.copy(SALES, tmp_path)
    ADS.assign(platform="Linear TV").to_csv(tmp_path / "ad_report.csv")
    meta = {"date_day": "Reporting starts", "spend": "Amount spent (USD)"}
    SEARCH.rename(columns=meta).to_csv(tmp_path / "meta" / "2024.csv")
    google = ADS.set_axis(["Day", "Campaign type", "Campaign", "Cost"], axis=1)
    google.replace({"tv": "Video"}).to_csv(tmp_path / "google.csv")
    totals = read_back(liftline("check", "-p", tmp_path, "--csv")).sum()
    spots, brand, generic = ADS.groupby("campaign_name")["spend"].sum()[
        ["spots", "brand", "generic"]
    ]
    assert list(totals[["tv", "social", "brand", "video", "search"]]) == pytest.approx(
        [spots + brand + generic, brand + generic, brand, spots, generic]
    )
