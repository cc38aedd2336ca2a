"""`liftline init` proposes settings that read the file as it is."""

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.retail import RETAIL
from liftline.names import name_key
from liftline.storage.project import Project
from tests.helpers import INPUTS, liftline
from tests.inputs.helpers import ADS, CLEAN, DAILY, SALES, assert_clean, long_table, read_back


@pytest.fixture(autouse=True)
def plain_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def init(folder, *arguments):
    result = liftline("init", folder, "--from", *arguments)
    assert result.exit_code == 0, result.output
    return liftline("check", "-p", folder, "--csv")


@pytest.mark.parametrize("path", sorted((INPUTS / "same").iterdir()), ids=lambda path: path.name)
def test_every_spelling(path, tmp_path):
    totals = read_back(init(tmp_path / "new", path)).rename(columns=str.lower).sum()
    assert dict(totals) == pytest.approx(dict(CLEAN.drop(columns="week").sum()))


def test_sales_with_campaign_rows(tmp_path):
    assert_clean(init(tmp_path, INPUTS / "long" / "ads.csv", "--from", SALES))


def test_one_platforms_export_is_one_channel(tmp_path):
    ADS.drop(columns="platform").to_csv(tmp_path / "Google Ads.csv", index=False)
    weekly = read_back(init(tmp_path, SALES, "--from", tmp_path / "Google Ads.csv"))
    assert weekly["google_ads"].sum() == pytest.approx(ADS["spend"].sum())
    assert Project.open(tmp_path).settings.sources[1].path == "Google Ads.csv"


def proposed_for(name, folder):
    """The settings, the totals read by role and variable, and the file's own rows."""
    if not (path := RETAIL.with_stem(name)).exists():
        pytest.skip(f"{path.name} is not in ../shared/data.")
    totals = long_table(init(folder, path)).groupby(["role", "variable"])["value"].sum()
    proposed, rows = Project.open(folder).settings, pd.read_csv(path)
    assert totals["target"].item() == pytest.approx(rows[proposed.target].sum())
    by_column = {
        channel.spend: totals["spend", name] for name, channel in proposed.channels.items()
    }
    assert by_column == pytest.approx(dict(rows.filter(regex="^mdsp_|_S$|_spend$").sum()))
    return proposed, totals, rows


def test_public_geo_panel(tmp_path):
    proposed, totals, rows = proposed_for("meridian_geo", tmp_path)
    assert (proposed.panel, proposed.population) == (("geo",), "population")
    assert (proposed.target, proposed.value_per_unit) == ("conversions", "revenue_per_conversion")
    assert proposed.organic == ("Organic_channel0_impression",)
    assert list(totals["exposure"]) == list(rows.filter(regex="^Channel.*_impression").sum())


def test_public_reach_and_frequency(tmp_path):
    _, totals, rows = proposed_for("meridian_reach_frequency", tmp_path)
    assert list(totals["exposure"].index) == ["Channel0", "Channel1", "Channel2"]
    assert totals["frequency", "Channel3"] == pytest.approx(rows["Channel3_frequency"].sum())


def test_public_exposure_organic_and_text(tmp_path):
    proposed, totals, _ = proposed_for("robyn_weekly", tmp_path)
    exposures = {name: c.exposure for name, c in proposed.channels.items() if c.exposure}
    assert exposures == {"facebook": "facebook_I", "search": "search_clicks_P"}
    assert proposed.organic == ("newsletter",)
    assert dict(totals["control"].filter(like="events")) == {
        "events: event1": 1,
        "events: event2": 1,
    }


def test_public_exposure_that_does_not_track_its_spend_is_left_out(tmp_path):
    proposed, totals, _ = proposed_for("retail_weekly", tmp_path)
    assert "exposure" not in totals
    assert (proposed.target, proposed.organic) == ("sales", ("mdip_em", "mdip_sms"))


def test_what_would_bias_the_model_is_left_out_and_said_so(tmp_path):
    rows = CLEAN.rename(columns={"tv": "tv_cost", "search": "search_cost"}).eval(
        "total_cost = tv_cost + search_cost\norders = revenue / 50\ntv_grp = tv_cost / 9"
    )
    rows.assign(price=rows.index % 3, stores=4, note="x").to_csv(tmp_path / "data.csv")
    said = liftline("init", tmp_path, "--from", tmp_path / "data.csv").stdout
    proposed = Project.open(tmp_path).settings
    assert (proposed.target, list(proposed.channels)) == ("revenue", ["tv", "search"])
    assert proposed.controls == ("price",)
    left_out = said.partition("Left out")[2]
    assert all(name in left_out for name in ("total_cost", "orders", "stores", "note"))
    assert proposed.channels["tv"].exposure == "tv_grp"


def test_names_that_say_nothing_need_options(tmp_path):
    CLEAN.set_axis(["a", "b", "c", "d"], axis=1).to_csv(path := tmp_path / "data.csv", index=False)
    assert "--target" in liftline("init", tmp_path, "--from", path).stderr
    assert "--channel" in liftline("init", tmp_path, "--from", path, "--target", "d").stderr
    weekly = read_back(init(tmp_path, path, "--target", "d", "--channel", "b", "--channel", "C"))
    assert list(weekly["c"]) == list(CLEAN["search"])


def test_existing_settings_are_kept(tmp_path):
    (tmp_path / "liftline.yaml").write_text("mine")
    assert "exists already" in liftline("init", tmp_path, "--from", SALES).stderr
    assert (tmp_path / "liftline.yaml").read_text() == "mine"


def test_a_faulty_file_gets_its_settings_and_its_faults(tmp_path):
    result = liftline("init", tmp_path, "--from", INPUTS / "refused" / "text_in_spend.csv")
    assert (result.exit_code, "'tbc'" in result.stderr) == (1, True)
    assert list(Project.open(tmp_path).settings.channels) == ["tv", "search"]


@settings(max_examples=15)
@given(
    name=st.text("ab1 #:,'\"{}[]&*!é\\\n", min_size=1, max_size=8)
    | st.sampled_from(["null", "1e3"])
)
def test_any_name_stays_a_name(name, tmp_path_factory):
    assume(name_key(name))
    folder = tmp_path_factory.mktemp("named")
    CLEAN.rename(columns={"tv": name}).to_csv(folder / "data.csv", index=False)
    init(folder, folder / "data.csv", "--channel", name)
    assert [c.spend for c in Project.open(folder).settings.channels.values()] == [name.strip()]


@pytest.mark.parametrize("time", ["", " 09:30:00 -0500"])
def test_a_shops_orders_are_summed_and_their_parts_are_no_controls(time, tmp_path):
    thirds = DAILY.loc[DAILY.index.repeat(3)].reset_index(drop=True)
    total = thirds["revenue"] / 3
    orders = {"Name": [f"#{n}" for n in thirds.index], "Created at": thirds.iloc[:, 0] + time}
    orders |= {"Subtotal": total * 0.8, "Taxes": total * 0.2, "Total": total, "Weight": total % 7}
    pd.DataFrame(orders).to_csv(path := tmp_path / "orders.csv", index=False)
    weekly = read_back(init(tmp_path, path, "--from", INPUTS / "long" / "ads.csv"))
    assert list(weekly) == ["Total", "search", "tv"]
    assert list(weekly["Total"]) == pytest.approx(list(CLEAN["revenue"]))


def test_exports_by_day_are_named_after_their_files(tmp_path):
    days = DAILY.set_index(DAILY.columns[0]).rename_axis("Day")
    days["tv"].rename("Cost").to_csv(tv := tmp_path / "tv-Jan-1-2024.csv")
    (days["search"] * 1e6).rename("cost_micros").to_csv(search := tmp_path / "search 2024.csv")
    assert_clean(init(tmp_path, SALES, "--from", tv, "--from", search))


def test_spend_is_told_from_what_resembles_it(tmp_path):
    names = {"search": "Promo spend ex VAT", "revenue": "Revenue ex VAT"}
    rows = CLEAN.assign(promo=CLEAN.index % 2, search_volume=CLEAN.index, x=CLEAN["revenue"] / 9)
    rows.rename(columns=names).to_csv(tmp_path / "data.csv", index=False)
    init(tmp_path, tmp_path / "data.csv")
    proposed = Project.open(tmp_path).settings
    assert [channel.spend for channel in proposed.channels.values()] == ["tv", names["search"]]
    assert (proposed.target, proposed.controls) == (names["revenue"], ("promo",))
