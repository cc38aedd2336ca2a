"""A panel is read cell by cell, whatever the shape of its files."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftline.attribution.signal import signals_from
from liftline.errors import InputError
from liftline.ingest import cell_names, weekly_table
from liftline.storage.project import Project
from tests.helpers import day, liftline
from tests.inputs.helpers import ads_source, long_table, observed, random_rows, sources_of

GEO = {"panel": ["geo"]}
ROWS = random_rows(geo=["north", "south", "west"])
BRANDS = random_rows(geo=["north", "south"], brand=["acme", "zed"])
SALES = ROWS[["week", "geo", "revenue"]]
WITH_ADS = GEO | {"sources": ["sales.csv", ads_source(date="week")]}
IN_WEST = ROWS["geo"] == "west"


def campaigns(rows):
    return rows.melt(["week", "geo"], ["tv", "search"], "platform", "spend")


def assert_holds(values, rows, column, cell_columns=("geo",)):
    cells = rows[list(cell_columns)].agg("/".join, axis=1)
    expected = rows[column].set_axis(pd.MultiIndex.from_arrays([cells, rows["week"]]))
    assert values.to_dict() == pytest.approx(expected.to_dict())


def refusal_of(folder, files, **options):
    with pytest.raises(InputError) as refusal:
        observed(folder, files, **GEO | options)
    return str(refusal.value)


@settings(max_examples=8)
@given(
    starts=st.lists(st.integers(0, 59), min_size=2, max_size=2),
    seed=st.integers(0, 99),
    week=st.integers(51, 59),
    is_long=st.booleans(),
)
def test_any_week_holds_just_the_cells_rows_so_far(starts, seed, week, is_long, tmp_path_factory):
    first = ROWS["geo"].map({"north": 0, "south": starts[0], "west": starts[1]})
    rows = ROWS[ROWS.index // 3 >= first].sample(frac=1, random_state=seed)
    files, options = rows, GEO
    if is_long:  # with spend from before the start, and another spelling
        ads = campaigns(ROWS.assign(geo=ROWS["geo"].str.upper()))
        files, options = {"sales.csv": rows[list(SALES)], "ads.csv": ads}, WITH_ADS
    values = observed(tmp_path_factory.mktemp("panel"), files, week, **options)
    so_far = rows[rows["week"] <= str(day(week))]
    assert_holds(values["target", "revenue"], so_far, "revenue")
    assert_holds(values["spend", "tv"], so_far, "tv")
    assert len(values) == 3 * len(so_far)


def test_cells_are_named_in_the_order_of_the_panel_and_controls_repeat(tmp_path):
    by_geo = BRANDS.query("brand == 'acme'")[["week", "geo", "tv"]].rename(columns={"tv": "rain"})
    national = by_geo.query("geo == 'north'")[["week", "rain"]].rename(columns={"rain": "cpi"})
    by_geo = pd.concat([by_geo, by_geo.query("geo == 'north'").assign(geo="abroad", rain="?")])
    files = {"data.csv": BRANDS, "rain.csv": by_geo, "cpi.csv": national}
    values = observed(tmp_path, files, panel=["brand", "geo"], controls=["rain", "cpi"])
    rows = BRANDS.merge(by_geo).merge(national)
    for role, name in (("spend", "tv"), ("control", "rain"), ("control", "cpi")):
        assert_holds(values[role, name], rows, name, ("brand", "geo"))


def test_a_daily_cell_counts_from_its_first_whole_week(tmp_path):
    rows = random_rows(7 * 55, 1, geo=["north", "west"])
    rows = rows[(rows["geo"] == "north") | (rows["week"] >= str(day(3, 2)))]
    west = rows.query("geo == 'west'")["revenue"]
    values = observed(tmp_path, rows, **GEO)["target", "revenue", "west"]
    assert (values.index[0], values.sum()) == (str(day(4)), west[5:].sum())
    sparse = [{"path": "data.csv", "missing_rows": "zero"}]
    values = observed(tmp_path, rows, sources=sparse, **GEO)["target", "revenue", "west"]
    assert (values.index[0], values.sum()) == (str(day(3)), west.sum())


@pytest.mark.parametrize("blank", ["", "NA"])
def test_blanks_before_a_cell_opens_are_no_fault(blank, tmp_path):
    rows = ROWS.astype(object)
    rows.loc[IN_WEST & (ROWS.index < 30), ["revenue", "tv"]] = blank
    assert len(observed(tmp_path, rows, **GEO)["spend", "tv", "west"]) == 50
    assert f"'west' from {day(10)}" in " ".join(sources_of(tmp_path, rows, **GEO).notes)


def test_a_cell_without_sales_is_kept(tmp_path):
    rows = ROWS.assign(revenue=ROWS["revenue"].mask(IN_WEST, 0))
    assert list(observed(tmp_path, rows, **GEO)["target", "revenue", "west"]) == [0] * 60


def test_codes_match_as_numbers_and_as_text(tmp_path):
    codes = ROWS["geo"].map({"north": 501, "south": 602, "west": 803})
    ads = campaigns(ROWS.assign(geo=codes.astype(float)))
    values = observed(tmp_path, {"sales.csv": SALES.assign(geo=codes), "ads.csv": ads}, **WITH_ADS)
    assert_holds(values["spend", "tv"], ROWS.assign(geo=codes.astype(str)), "tv")


def test_rows_are_summed_within_a_cell_and_totals_left_out(tmp_path):
    sources = [{"path": "data.csv", "sum_over": "brand"}]
    summed = BRANDS.groupby(["week", "geo"], as_index=False).sum()
    assert_holds(observed(tmp_path, BRANDS, sources=sources, **GEO)["spend", "tv"], summed, "tv")
    message = refusal_of(tmp_path, BRANDS.drop(index=21), sources=sources)
    assert f"no row for geo 'north' and brand 'zed' on {day(5)}" in message
    totals = ROWS.groupby("week", as_index=False).sum().assign(geo="All")
    assert_holds(observed(tmp_path, pd.concat([ROWS, totals]), **GEO)["spend", "tv"], ROWS, "tv")


def test_credits_and_gaps_stay_in_their_cell(tmp_path):
    rows = ROWS.assign(tv=ROWS["tv"].mask(ROWS.index == 5, -1)).drop(index=8)
    source = {"path": "data.csv", "negative_spend": "net", "missing_rows": "zero"}
    values = observed(tmp_path, rows, sources=[source], **GEO)["spend", "tv"]
    assert list(values["west"][:3]) == [ROWS["tv"][2] - 1, 0, 0]
    assert list(values["south"]) == list(ROWS["tv"][1::3])


NATIONAL_TV = ROWS.groupby("week", as_index=False)["tv"].sum()
REPEATED = ROWS.drop(columns="tv").merge(NATIONAL_TV)
AS_NATIONAL = {"channels": {"tv": {"spend": "tv", "national": True}, "search": "search"}}
NATIONAL_ROWS = pd.concat(
    [
        campaigns(ROWS).query("platform == 'search'"),
        NATIONAL_TV.rename(columns={"tv": "spend"}).assign(geo="National", platform="tv"),
    ]
)
OWN_ROW = pd.concat([ROWS.assign(tv=0), NATIONAL_TV.assign(geo="National")])


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"data.csv": ROWS.drop(columns="tv"), "tv.csv": NATIONAL_TV}, {}),
        (REPEATED, AS_NATIONAL),
        (REPEATED.assign(tv=REPEATED["tv"].where(IN_WEST, 0)), AS_NATIONAL),
        (OWN_ROW, AS_NATIONAL),
        (OWN_ROW.fillna(0), AS_NATIONAL | {"ignore_cells": "national"}),
        ({"sales.csv": SALES, "ads.csv": NATIONAL_ROWS}, WITH_ADS | AS_NATIONAL),
    ],
    ids=["own file", "repeated", "in one row", "own row", "own ignored row", "campaign rows"],
)
def test_national_media_counts_once_and_is_not_spread(files, options, tmp_path):
    values = observed(tmp_path, files, **GEO | options)
    assert_holds(values["spend", "tv"], NATIONAL_TV.assign(geo="all"), "tv")
    assert_holds(values["spend", "search"], ROWS, "search")


def test_an_even_split_can_be_vouched_for(tmp_path):
    channels = {"tv": {"spend": "tv", "national": False}}
    values = observed(tmp_path, REPEATED, channels=channels, **GEO)
    assert_holds(values["spend", "tv"], REPEATED, "tv")


def renamed(cell):
    return ROWS.assign(geo=ROWS["geo"].mask(IN_WEST, cell))


BY_GEO_ONLY = BRANDS.query("brand == 'acme'")[["week", "geo", "tv"]]
BOTH = {"panel": ["geo", "brand"]}


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (ROWS.drop(index=31), {}, f"no row of cell 'south' for {day(10)}. Add it"),
        (ROWS[~IN_WEST | (ROWS.index < 170)], {}, "list a closed cell in `ignore_cells`"),
        (ROWS.drop(index=[30, 31, 32]), {}, f"data.csv has no row for {day(10)}"),
        (pd.concat([ROWS, ROWS[4:5]]), {}, f"row 182 ({day(1)}, south): this date has more"),
        (ROWS.assign(tv=ROWS["tv"].mask(ROWS.index == 4)), {}, "south), column 'tv' is blank"),
        (renamed("ALL"), {}, "no cell can be named 'all'"),
        (renamed(""), {}, "row 4 (2024-01-01, ): a value of 'geo' is blank"),
        (ROWS, {"panel": ["goe"]}, "data.csv has no column 'goe'"),
        (REPEATED, {}, "same for every cell in each week. If that is one figure repeated, set"),
        (OWN_ROW, {}, "no cell 'National' has a target"),
        (ROWS, AS_NATIONAL, "so it is not one national figure"),
        (
            {"sales.csv": SALES, "ads.csv": campaigns(renamed("wset"))},
            WITH_ADS,
            "no cell 'wset' has a target. Did you mean 'west'?",
        ),
        (
            {"sales.csv": SALES, "ads.csv": campaigns(ROWS).rename(columns={"geo": "Region"})},
            WITH_ADS,
            "Set `panel: {geo: Region}` on this source",
        ),
        (
            {"data.csv": BRANDS.drop(columns="tv"), "tv.csv": BY_GEO_ONLY},
            BOTH,
            "tv.csv has no column 'brand', which 'tv' needs",
        ),
        (BRANDS.drop(columns="tv").merge(BY_GEO_ONLY), BOTH, "the same for every brand"),
        (
            random_rows(geo=["a/b", "a"], brand=["c", "b/c"]),
            BOTH,
            "would both be named 'a/b/c'",
        ),
        (
            {"data.csv": ROWS, "grp.csv": NATIONAL_TV.rename(columns={"tv": "grp"})},
            {"channels": {"tv": {"spend": "tv", "exposure": "grp"}}},
            "its spend in data.csv is by cell, but its exposure in grp.csv is national",
        ),
    ],
)
def test_faults_name_their_cell_and_mend(files, options, message, tmp_path):
    assert message in refusal_of(tmp_path, files, **options)
    # A run asks for the notes before it validates.
    assert all("last week" in note for note in sources_of(tmp_path, files, **GEO | options).notes)


def test_a_closed_cell_fails_no_earlier_week_and_can_be_left_out(tmp_path):
    rows = ROWS[~IN_WEST | (ROWS.index < 170)]
    assert len(observed(tmp_path, rows, 55, **GEO)["target", "revenue", "west"]) == 56
    values = observed(tmp_path, rows, ignore_cells="West", **GEO)
    assert_holds(values["spend", "tv"], ROWS[~IN_WEST], "tv")


def test_names_that_look_mistaken_are_noted(tmp_path):
    typo, total = sources_of(tmp_path, renamed("Overall"), ignore_cells="nroth", **GEO).notes
    assert "'nroth', which no row does. Did you mean 'north'?" in typo
    assert total.startswith("'Overall' is not the sum of the other cells")


def test_one_regions_export_does_not_vouch_for_anothers_dates(tmp_path):
    ads = campaigns(ROWS)
    west, options = (
        ads.query("geo == 'west'"),
        {"sources": ["sales.csv", ads_source("a*.csv", date="week")]},
    )
    files = {
        "sales.csv": SALES,
        "a.csv": ads.drop(west.index),
        "a2.csv": west.query("week < '2025'"),
    }
    assert sources_of(tmp_path, files, **GEO | options).last_week == day(52)
    assert sources_of(tmp_path, files, ignore_cells="west", **GEO | options).last_week == day(59)
    files["a3.csv"] = west.query("week > '2025-01-06'")
    assert "no row of cell 'west' for 2025-01-06" in refusal_of(tmp_path, files, **options)


def test_500_cells_are_read_and_limits_refuse_more(tmp_path, monkeypatch):
    rows = random_rows(52, geo=[f"g{n}" for n in range(500)])
    assert observed(tmp_path, rows, **GEO)["spend", "tv"].sum() == rows["tv"].sum()
    monkeypatch.setattr(weekly_table, "MAX_MEDIA_VALUES", 359)
    assert "3 cells x 2 channels x 60 weeks is over the limit" in refusal_of(tmp_path, ROWS)
    too_many = random_rows(2, geo=np.arange(cell_names.MAX_CELLS + 1))
    assert "over the limit of 1,000 cells" in refusal_of(tmp_path, too_many)


def test_init_finds_the_panel_across_files(tmp_path):
    ads = campaigns(ROWS).query("platform == 'search'").rename(columns={"geo": "Region"})
    sales = REPEATED.drop(columns="search").assign(population=9 + IN_WEST, area=IN_WEST * 2.5)
    sales.assign(country="US").to_csv(tmp_path / "sales.csv", index=False)
    ads.to_csv(tmp_path / "ads.csv", index=False)
    said = liftline("init", tmp_path, *(f"--from={tmp_path}/{n}.csv" for n in ("sales", "ads")))
    assert "3 cells by geo.\nPopulation: 9 to 10 a cell.\n" in said.output
    assert f"Channel tv: {ROWS['tv'].sum():,.0f} spent nationally in 60 weeks." in said.output
    assert Project.open(tmp_path).settings.controls == ()
    table = long_table(liftline("check", "-p", tmp_path, "--csv")).query("variable == 'search'")
    assert_holds(table.set_index(["cell", "date"])["value"], ROWS, "search")


def test_attribution_sees_the_whole_business(tmp_path):
    rows = ROWS[~IN_WEST | (ROWS.index > 30)].eval("claimed = 3 * search")
    channels = {"search": {"spend": "search", "attributed": "claimed", "value_per_unit": 2}}
    sources = sources_of(tmp_path, rows, channels=channels, **GEO)
    (signal,) = signals_from(sources.preview(), sources.settings)
    assert list(signal.spend) == list(rows.groupby("week")["search"].sum())
    assert list(signal.attributed) == list(6 * signal.spend)


def test_check_knows_the_cells_that_the_settings_may_name(tmp_path):
    sources_of(tmp_path, ROWS, plan={"cells": {"wset": {"max": 9}}}, **GEO)
    assert "no cell 'wset'. Did you mean 'west'?" in liftline("check", "-p", tmp_path).stderr
