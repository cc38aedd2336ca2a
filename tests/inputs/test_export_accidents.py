"""Exports that overlap, mix currencies or lost campaigns; and the sound ones that resemble them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from liftline.errors import InputError
from tests.inputs.helpers import CLEAN, sources_of

DAYS = pd.date_range("2024-01-01", periods=420).strftime("%Y-%m-%d")
GOOGLE = {"path": "g.csv", "date": "Day", "spend_column": "Cost", "channel": "search"}


def campaign(name, start=0, end=420, mean=300):
    rng = np.random.default_rng([*name.encode(), start])
    cost = (mean * rng.uniform(0.7, 1.3, end - start)).round(2)
    clicks = rng.integers(100, 900, end - start)
    return pd.DataFrame({"Day": DAYS[start:end], "Campaign": name, "Cost": cost, "Clicks": clicks})


def by_day(*parts):
    return pd.concat(parts).sort_values("Day", kind="stable")


def read(folder, rows, sales=CLEAN, **options):
    files = {"s.csv": sales.drop(columns="search"), "g.csv": rows}
    return sources_of(folder, files, sources=["s.csv", GOOGLE | options])


def spent(sources):
    return sources.preview().query("variable == 'search'")["value"].sum()


BOTH = by_day(campaign("Brand"), campaign("Generic"))
RESTATED = BOTH[-60:].eval("Cost = Cost + 0.37").eval("Clicks = Clicks + 1")
OVERLAPS = {
    "restated": pd.concat([BOTH, RESTATED]),
    "then sorted": pd.concat([BOTH, RESTATED]).sort_values(["Campaign", "Day"]),
    "a part day": pd.concat([BOTH[:400], BOTH[400:402].eval("Cost = Cost / 3"), BOTH[400:]]),
    "one campaign": pd.concat([campaign("a"), campaign("a")[-9:].eval("Clicks = Clicks + 1")]),
    "loaded twice": pd.concat([BOTH.assign(_synced="1 Mar"), BOTH[:1].assign(_synced="2 Mar")]),
}
SOUND = {
    "unnamed ad sets": by_day(BOTH, campaign("Brand", 1), campaign("Generic", 1)),
    "split from a day on": pd.concat(
        [campaign("a"), campaign("a", 380), campaign("b"), campaign("b", 380)]
    ),
    "ad sets by id": pd.concat([BOTH.assign(adset_id=1), BOTH[-60:].assign(adset_id=2)]),
    "ad sets by name": pd.concat([BOTH.assign(Set="A1"), BOTH[-60:].assign(Set="A2")]),
    "one flat budget": by_day(campaign("a"), campaign("a", 380)).assign(Cost=50, Clicks=range(460)),
    "a second account": pd.concat([campaign("a"), campaign("b", 300)]).drop(columns="Campaign"),
}


@pytest.mark.parametrize("name", OVERLAPS)
def test_days_that_one_file_holds_twice_are_refused(name, tmp_path):
    with pytest.raises(InputError, match=r"g.csv, row \d+ .*`repeated_rows: sum`"):
        spent(read(tmp_path, OVERLAPS[name]))
    summed = read(tmp_path, OVERLAPS[name], repeated_rows="sum")
    assert spent(summed) == pytest.approx(OVERLAPS[name]["Cost"].sum())


@pytest.mark.parametrize("name", SOUND)
def test_itemised_rows_are_summed(name, tmp_path):
    assert spent(read(tmp_path, SOUND[name])) == pytest.approx(SOUND[name]["Cost"].sum())


def test_orders_of_one_price_are_summed_but_not_when_exported_twice(tmp_path):
    times = pd.date_range("2024-01-01", periods=420 * 4, freq="6h").repeat(2)[1:]
    orders = pd.DataFrame({"week": times, "order_id": range(len(times)), "revenue": 20.0})

    def revenue(rows):
        files = {"orders.csv": rows, "media.csv": CLEAN.drop(columns="revenue")}
        return sources_of(tmp_path, files).preview().query("role == 'target'")["value"].sum()

    assert revenue(orders) == 20 * len(orders)
    with pytest.raises(InputError, match="exports that overlap"):
        revenue(pd.concat([orders, orders[-40:].assign(revenue=19.0)]))


@pytest.mark.parametrize(
    ("sales", "rows"),
    [
        (CLEAN.assign(Currency="USD"), BOTH.assign(**{"Currency code": "JPY"})),
        (CLEAN.assign(tv="€" + CLEAN["tv"].astype(str)), BOTH.assign(ccy="usd")),
        (CLEAN.assign(revenue="£" + CLEAN["revenue"].astype(str)), BOTH.assign(Cost="$5")),
        (CLEAN, BOTH.assign(account_currency_code=["Euro", "US Dollar"] * 420)),
    ],
)
def test_two_currencies_are_refused_wherever_they_show(sales, rows, tmp_path):
    with pytest.raises(InputError, match="several currencies"):
        spent(read(tmp_path, rows, sales))


def test_one_currency_in_two_spellings_or_after_conversion_is_read(tmp_path):
    sales, total = CLEAN.assign(tv="$" + CLEAN["tv"].astype(str)), BOTH["Cost"].sum()
    assert spent(read(tmp_path, BOTH.assign(Currency="CAD"), sales)) == pytest.approx(total)
    for rate in (0.007, "fx_rate"):
        options = {"spend_column": "usd", "multiply": {"usd": ["Cost", rate]}}
        sources = read(tmp_path, BOTH.assign(Currency="JPY", fx_rate=0.007), sales, **options)
        assert spent(sources) == pytest.approx(0.007 * total)


def test_a_cut_export_is_named_from_the_week_that_it_affects(tmp_path):
    sources = read(tmp_path, pd.concat([campaign("Brand"), campaign("Generic", end=374)]))
    assert sources.doubts(date(2024, 12, 30)) == []
    (doubt,) = sources.doubts(date(2025, 1, 6))
    assert (doubt.variable, doubt.cell, doubt.week) == ("search", "all", date(2025, 1, 6))
    assert doubt.value == pytest.approx(BOTH[742:748]["Cost"].sum() + BOTH[748:756:2]["Cost"].sum())
    assert doubt.holds and doubt.value < doubt.lower < BOTH[742:756]["Cost"].sum() < doubt.upper
    assert "'Generic' after 2025-01-08" in doubt.cause
    assert sources.doubts(sources.last_week)[0].value == doubt.value


BRAND = campaign("Brand")
LOST = {
    "stops dead": by_day(BRAND, campaign("x", end=270)),
    "the middle": by_day(BRAND, campaign("x", end=100), campaign("x", 160)),
    "several": by_day(BRAND, *(campaign(name, end=300, mean=25) for name in "xyz")),
    "a row limit": pd.concat([BRAND, campaign("x", 100, 180, mean=100)]),
    "newest first": pd.concat([BRAND[::-1], campaign("x", 150)[::-1]]),
}
ENDED = {
    "a sale": pd.concat([BRAND, campaign("x", 300, 340)]),
    "replaced": by_day(BRAND, campaign("x", end=270), campaign("y", 272)),
    "small": by_day(BRAND, campaign("x", end=270, mean=30)),
    "wound down": by_day(BRAND, campaign("x", end=260), campaign("x", 260, 270, mean=60)),
    "paused, with rows": by_day(BRAND, campaign("x", end=270), campaign("x", 270, mean=0)),
    "launched": pd.concat([BRAND, campaign("x", 150)]),
    "flights": by_day(BRAND, *(campaign("x", day, day + 30) for day in range(0, 400, 60))),
    "weekdays only": pd.concat([BRAND, campaign("x")[np.arange(420) % 7 < 5]]),
}


@pytest.mark.parametrize("name", [*LOST, *ENDED])
def test_only_what_looks_like_a_cut_holds_the_week(name, tmp_path):
    sources = read(tmp_path, (LOST | ENDED)[name])
    assert sum(doubt.holds for doubt in sources.doubts(sources.last_week)) == (name in LOST)


def test_a_panel_names_the_cell_that_lost_a_campaign(tmp_path):
    rows = by_day(BOTH.assign(geo="north"), LOST["stops dead"].assign(geo="South"))
    sales = pd.concat([CLEAN.assign(geo="north"), CLEAN.assign(geo="south")])
    files = {"s.csv": sales.drop(columns="search"), "g.csv": rows}
    sources = sources_of(
        tmp_path, files, sources=["s.csv", GOOGLE], panel=["geo"], channels="search"
    )
    assert [doubt.cell for doubt in sources.doubts(sources.last_week)] == ["south"]
