"""Exposure, reach and frequency, organic media, and a target that is not money."""

import numpy as np
import pandas as pd
import pytest

from liftline.errors import InputError
from liftline.storage.project import Project
from tests.helpers import day, liftline
from tests.inputs.helpers import ads_source, observed, random_rows, sources_of

ROWS = random_rows().eval(
    "reach = 10 * tv\nfrequency = 1 + search / 500\nviews = reach * frequency"
)
DAILY = random_rows(7 * 52, 1).eval("reach = 10 * tv\nfrequency = 1 + search / 500")
BY_WEEK = DAILY.index // 7
EXPOSURE = {"channels": {"tv": {"spend": "tv", "exposure": "views"}}}
REACH = {"channels": {"tv": {"spend": "tv", "reach": "reach", "frequency": "frequency"}}}
DERIVED = {"channels": {"tv": {"spend": "tv", "reach": "reach", "exposure": "views"}}}


def changed(at=slice(None), **values):
    rows = ROWS.astype(object)
    rows.loc[at, list(values)] = list(values.values())
    return rows


def test_campaign_rows_give_each_channel_its_own_exposure(tmp_path):
    ads = ROWS.melt("week", ["tv", "search"], "platform", "spend")
    ads["impressions"] = (ads["spend"] * 50).where(ads["platform"] == "search")
    ads = pd.concat([ads.assign(campaign="a"), ads.assign(campaign="b")])
    values = observed(
        tmp_path,
        {"sales.csv": ROWS[["week", "revenue"]], "ads.csv": ads},
        sources=["sales.csv", ads_source(date="week")],
        channels={"tv": "tv", "search": {"spend": "search", "exposure": "impressions"}},
    )
    assert list(values["exposure"]) == list(100 * ROWS["search"])


@pytest.mark.parametrize("options", [REACH, DERIVED])
def test_a_reach_channel_has_spend_reach_and_frequency(options, tmp_path):
    values = observed(tmp_path, changed(3, reach=0, views=0), **options).xs("tv", level="variable")
    assert set(values.index.get_level_values("role")) == {"spend", "reach", "frequency"}
    np.testing.assert_allclose(values["frequency"], ROWS["frequency"].mask(ROWS.index == 3, 0))


@pytest.mark.parametrize("how", ["max", "sum"])
def test_reach_over_days_needs_a_rule_and_keeps_the_exposure(how, tmp_path):
    with pytest.raises(InputError, match=r"row 3 .* several rows of reach for 'tv'"):
        observed(tmp_path, DAILY, **REACH)
    values = observed(tmp_path, DAILY, aggregate={"reach": how}, **REACH)
    np.testing.assert_allclose(values["reach"], DAILY["reach"].groupby(BY_WEEK).agg(how))
    exposure = DAILY.eval("reach * frequency").groupby(BY_WEEK).sum()
    np.testing.assert_allclose(values["reach"] * values["frequency"], exposure)


def test_weekly_reach_goes_with_daily_spend_but_not_over_campaigns(tmp_path):
    weekly = ROWS[["week", "reach", "frequency"]]
    files = {"data.csv": DAILY[["week", "revenue", "tv"]], "reach.csv": weekly}
    assert list(observed(tmp_path, files, **REACH)["reach"]) == list(ROWS["reach"][:52])
    ads = pd.concat(weekly.assign(platform="tv", spend=n, campaign=n) for n in (1, 2))
    files = {"sales.csv": ROWS[["week", "revenue"]], "ads.csv": ads}
    with pytest.raises(InputError, match="may count the same people"):
        observed(tmp_path, files, sources=["sales.csv", ads_source(date="week")], **REACH)


def test_organic_is_summed_and_population_averaged(tmp_path):
    rows = DAILY.assign(people=100 + DAILY.index % 7)
    values = observed(tmp_path, rows, organic="reach", population="people", value_per_unit="35")
    assert list(values["organic", "reach"]) == list(DAILY["reach"].groupby(BY_WEEK).sum())
    assert (set(values["population"]), list(values["value_per_unit"])) == ({103}, [35] * 52)


def test_a_weeks_value_per_unit_keeps_its_money(tmp_path):
    values = observed(tmp_path, DAILY, value_per_unit="frequency")
    money = values["target", "revenue"] * values["value_per_unit", "frequency"]
    np.testing.assert_allclose(money, DAILY.eval("revenue * frequency").groupby(BY_WEEK).sum())


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (changed(views=0), EXPOSURE, "'views' is 0 throughout, though 'tv' has spend"),
        (changed(tv=0), EXPOSURE, "list that column under `organic`"),
        (changed(4, views=-1), EXPOSURE, "row 6 .*, column 'views': -1 is below 0"),
        (changed(4, views=""), EXPOSURE, "'views' is blank. Fill it in, or set `blank_spend"),
        (changed(4, frequency=0), REACH, f"is 0 in the week of {day(4)}, though people were"),
        (changed(views=1), DERIVED, "which is under 1"),
        (changed(4, views=-1), {"organic": ["views"]}, "which `organic` cannot be"),
        (changed(4, views=0), {"population": "views"}, f"'views' is 0 in the week of {day(4)}"),
        (ROWS, {"value_per_unit": -2}, "give a number above 0"),
        (ROWS, {"value_per_unit": "veiws"}, "no value_per_unit column 'veiws'. Did you mean"),
        (ROWS, {"organic": ["views"], "controls": ["Views"]}, "is used twice"),
        (ROWS, {"organic": ["views"]} | EXPOSURE, "has another use too"),
        (ROWS, {"channels": {"tv": {"spend": "tv", "reach": "reach"}}}, "needs `frequency`"),
        (ROWS, {"aggregate": {"reach": "mean"}} | REACH, "takes `sum` or `max` for reach"),
        (ROWS, {"channels": {"tv": {"spend": "tv", "national": True}}}, "need a `panel`"),
    ],
)
def test_what_cannot_be_so_is_refused(rows, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        observed(tmp_path, rows, **options)


def test_only_a_long_stretch_without_exposure_is_noted(tmp_path):
    assert sources_of(tmp_path, changed(slice(5, 6), views=0), **EXPOSURE).notes == []
    (note,) = sources_of(tmp_path, changed(slice(5, 10), views=0), **EXPOSURE).notes
    assert note.startswith(f"For 6 weeks from {day(5)}, 'tv' has spend but no exposure")


def test_init_pairs_each_spend_with_a_measure_that_tracks_it(tmp_path):
    rows = ROWS[["week", "revenue"]].assign(
        **{"TV spend": ROWS["tv"], "TV clicks": ROWS["tv"], "TV impressions": 90 * ROWS["tv"]},
        search_cost=ROWS["search"],
        search_clicks=ROWS["tv"],
        emails_sent=ROWS["views"],
        organic_revenue=ROWS["search"],
        promo=np.where(ROWS.index % 5, "none", "bundle"),
        notes=np.where(ROWS.index % 9, "", "ask finance"),
    )
    rows.to_csv(tmp_path / "data.csv", index=False)
    assert liftline("init", tmp_path, "--from", tmp_path / "data.csv").exit_code == 0
    proposed = Project.open(tmp_path).settings
    assert [c.exposure for c in proposed.channels.values()] == ["TV impressions", None]
    assert (proposed.organic, proposed.controls) == (("emails_sent",), ("promo",))
