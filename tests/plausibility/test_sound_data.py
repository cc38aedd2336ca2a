"""What real businesses do is not held."""

from datetime import date

import numpy as np
import pytest

from benchmarks.plausibility_data import (
    PLACES,
    ROLES,
    public_table,
    sales_tables,
    simulated_table,
    simulated_worlds,
)
from benchmarks.retail import RETAIL
from liftline.simulator.panel import Markets
from liftline.simulator.world import World
from liftline.weeks import WEEK
from tests.plausibility.helpers import (
    FIRST_WEEK,
    LAST,
    N_WEEKS,
    business,
    day,
    held,
    joined,
    judged,
    panel,
    rows,
    spoilt,
    until,
)

SOUND, PANEL = business(), panel()
WEEKS = np.arange(N_WEEKS)


def weeks_of(*days: date) -> list[int]:
    return [(each - FIRST_WEEK) // WEEK for each in days]


def test_sound_tables_have_no_odd_row():
    assert (
        judged(SOUND) == judged(PANEL) == judged(until(SOUND, 0)) == judged(until(PANEL, 3)) == []
    )


def test_accepted_rows_are_not_judged_again():
    table = spoilt(spoilt(SOUND, "revenue", 0, 70), "search", 0, [LAST - 1, LAST])
    assert held(table, until(table, LAST - 1)) == []


def test_variables_and_cells_may_come_and_go():
    fewer = PANEL[(PANEL["cell"] != "c5") & (PANEL["variable"] != "tv")]
    assert (
        held(PANEL, fewer) == held(fewer, PANEL) == held(PANEL, SOUND) == held(SOUND, PANEL) == []
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("table", [SOUND, PANEL])
def test_what_only_one_table_has_raises_no_warning(table):
    table = joined(table, rows("worth", "value_per_unit", np.full(N_WEEKS, 0.5)))
    parts = [table["variable"] == name for name in table["variable"].unique()]
    parts += [table["cell"] == "c5", table["date"] < day(60), table["date"] > day(60)]
    for is_left_out in parts:
        fewer = table[~is_left_out]
        assert held(table, fewer) == held(table, fewer, value_per_unit=0.5) == []
        if (fewer["role"] == "target").any():
            assert held(fewer, table) == []


def test_black_friday_passes_in_its_first_year_and_after_it():
    fridays = weeks_of(date(2022, 11, 25), date(2023, 11, 24))
    table = spoilt(SOUND, "revenue", 3, fridays)
    assert held(until(table, fridays[0])) == held(until(table, fridays[1])) == held(table) == []
    assert held(spoilt(SOUND, "revenue", 3, fridays[1])) == [("revenue", "all", fridays[1])]


def test_easter_is_matched_by_its_own_date():
    easters = weeks_of(date(2022, 4, 17), date(2024, 3, 31))  # three weeks apart in the year
    assert held(spoilt(SOUND, "revenue", 2, easters)) == []


def test_an_event_excuses_what_it_did_before_and_no_more():
    table = joined(SOUND, rows("sale", "control", np.isin(WEEKS, [35, LAST])))
    assert held(spoilt(table, "revenue", 3, [35, LAST])) == []
    assert held(spoilt(table, "revenue", 3)) == [("revenue", "all", LAST)]


def test_frequent_peaks_are_a_habit():
    assert held(spoilt(SOUND, "revenue", 2.2, [20, 37, 60, LAST])) == []


@pytest.mark.parametrize("factor", [0.45, 0.5, 0.56, 0.65])
def test_an_outage_that_is_over_is_odd_but_not_held(factor):
    (odd,) = judged(spoilt(SOUND, "revenue", factor, range(70, 74)))
    assert (odd.holds, odd.week) == (False, day(70))


def test_an_old_step_is_odd_on_a_first_run_and_held_when_it_is_new():
    table = spoilt(SOUND, "revenue", 2.5, range(70, N_WEEKS))
    assert [(odd.holds, odd.week) for odd in judged(table)] == [(False, day(70))]
    assert held(table, until(SOUND, 69)) == [("revenue", "all", 70)]


def test_a_geo_test_passes():
    table = spoilt(PANEL, "search", 0, range(70, 74), ["c1", "c2"])
    assert held(until(table, 70)) == held(until(table, 72)) == held(table) == []


def test_small_and_mending_restatements_pass():
    settled = spoilt(
        spoilt(SOUND, "revenue", 1.1, [LAST - 1, LAST]), "search", 0.9, range(126, 130)
    )
    assert held(settled, SOUND) == held(spoilt(SOUND, "search", 0.98, WEEKS), SOUND) == []
    for factor in (0, 0.001, 0.43, 2, 100):
        for weeks in ([70], range(100, N_WEEKS), range(30)):
            assert held(SOUND, spoilt(SOUND, "revenue", factor, weeks)) == []


@pytest.mark.parametrize("seed", range(3))
def test_series_that_visit_zero_or_start_small_pass(seed):
    rng = np.random.default_rng(seed)
    ramp = np.minimum(2.5 ** (WEEKS - 90.0), 5000) * (WEEKS >= 90)
    extras = joined(
        SOUND,
        rows("launch", "spend", ramp),
        rows("posts", "organic", rng.poisson(4, N_WEEKS)),
        rows("open", "control", WEEKS < 100),
        rows("tier", "control", 2.5 * (WEEKS // 40 % 2)),
        rows("mood", "control", rng.normal(size=N_WEEKS)),
        rows(
            "celsius",
            "control",
            (11 + 10 * np.cos(WEEKS / 8.3) + rng.normal(0, 2, N_WEEKS)).round(1),
        ),
    )
    young = joined(PANEL, rows("revenue", "target", 30 * ramp[90:], "new", start=90))
    signed = rows("net", "target", rng.normal(100, 80, N_WEEKS))
    counts = rows("orders", "target", rng.poisson(6, N_WEEKS))
    for table in (extras, young, signed, counts):
        assert not [last for last in (52, 91, 94, 100, 120, LAST) if held(until(table, last))]


def test_simulated_worlds_pass():
    tables = [*simulated_worlds(0), simulated_table(World(), 0, Markets(late=1, national=1))]
    assert not any(map(held, tables))


@pytest.mark.skipif(not RETAIL.exists(), reason="needs the public data in ../shared/data")
def test_public_data_passes():
    tables = [*map(public_table, ROLES), *(next(sales_tables(name, "panel")) for name in PLACES)]
    for table in tables:
        weeks = sorted(set(table["date"]))
        assert not any(held(table[table["date"] <= weeks[last]]) for last in (51, 99, -1))
