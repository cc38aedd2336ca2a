"""The newest week's total is held to a narrower range, and only while it is the newest."""

from datetime import date

import numpy as np
import pytest

from liftline.plausibility.forecast import forecast_of
from liftline.plausibility.levels import Levels
from liftline.plausibility.series import series_of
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
NEWEST = [("revenue", "all", LAST)]


def driven(role: str):
    """Revenue is in proportion to a variable with 30% noise, and has 2% of its own."""
    rng = np.random.default_rng(0)
    driver = 1000 * np.append(rng.lognormal(0, 0.3, N_WEEKS - 2), [1, 1])
    revenue = 100 * driver * rng.lognormal(0, 0.02, N_WEEKS)
    return joined(rows("revenue", "target", revenue), rows("driver", role, driver))


@pytest.mark.parametrize("table", [SOUND, PANEL])
@pytest.mark.parametrize("days", [4, 5])
def test_a_partial_week_is_held_while_it_is_the_newest_and_then_odd(table, days):
    table = spoilt(table, "revenue", days / 7, 75)
    for accepted in (None, until(table, 74)):
        assert held(until(table, 75), accepted) == [("revenue", "all", 75)]
        for last in (76, 78):
            (odd,) = judged(until(table, last), accepted)
            assert (odd.holds, odd.week) == (False, day(75))


def test_the_range_of_a_flat_target_is_its_least_factors():
    (doubt,) = judged(rows("revenue", "target", np.append(np.full(LAST, 1000.5), 700)))
    assert (doubt.lower, doubt.upper) == pytest.approx((0.8 * 1000.5, 1.6 * 1000.5))
    assert doubt.cause.startswith("It is about 70% of what earlier weeks suggest, as if only part")


def test_a_week_that_is_accepted_or_confirmed_is_only_odd():
    table = spoilt(SOUND, "revenue", 5 / 7)
    (doubt,) = judged(table)
    for (odd,) in (judged(table, table), judged(table, None, [doubt])):
        assert (odd.holds, odd.week, odd.value) == (False, doubt.week, doubt.value)
    assert held(table, SOUND) == held(spoilt(table, "revenue", 0.99), None, [doubt]) == NEWEST


def test_bigger_old_rows_do_not_crowd_out_a_recent_one():
    table = spoilt(spoilt(SOUND, "revenue", 0, [10, 35, 50]), "revenue", 0.72, LAST - 1)
    assert judged(table, table, judged(table))[0].week == day(LAST - 1)


def test_a_cell_that_explains_the_total_is_named_and_confirmed_alone():
    table = spoilt(panel(3), "revenue", 0.3, cells=["c2"])
    assert held(table) == [("revenue", "c2", LAST)]
    assert held(table, None, judged(table)) == []


def test_a_lower_level_costs_one_week():
    table = spoilt(SOUND, "revenue", 0.65, range(70, N_WEEKS))
    assert [last for last in range(68, 90) if held(until(table, last))] == [70]


@pytest.mark.parametrize("n_weeks", [1, 3, 8])
def test_the_end_of_a_promotion_passes(n_weeks):
    assert held(spoilt(SOUND, "revenue", 1.45, range(LAST - n_weeks, LAST))) == []


def test_a_peak_may_borrow_from_the_next_week():
    assert held(spoilt(spoilt(SOUND, "revenue", 1.5, LAST - 1), "revenue", 0.7)) == []


@pytest.mark.parametrize(
    "days",
    [
        [date(2022, 12, 26)],  # the 52nd week
        [date(2022, 4, 17), date(2023, 4, 9), date(2024, 3, 31)],  # Easter
        [date(2022, 5, 2), date(2023, 5, 1), date(2024, 5, 6)],  # a week late in the third year
    ],
)
def test_a_holiday_passes_even_with_one_year_of_history(days):
    weeks = [(each - FIRST_WEEK) // WEEK for each in days]
    table = spoilt(SOUND, "revenue", 0.6, weeks)
    assert not any(held(until(table, week)) for week in weeks)


def test_a_week_that_repeats_the_last_passes():
    for last in range(60, 80):
        table = until(SOUND, last)
        assert (
            held(joined(table, table[table["date"] == day(last)].assign(date=day(last + 1)))) == []
        )


def test_a_cell_that_joins_is_no_doubled_week():
    assert held(joined(SOUND, rows("revenue", "target", [100_000], "new", start=LAST))) == []


@pytest.mark.parametrize("role", ["control", "spend"])
@pytest.mark.parametrize("factor", [0.45, 2.6])
def test_another_variable_narrows_a_noisy_range(role, factor):
    table = spoilt(driven(role), "revenue", factor)
    assert held(table[table["role"] == "target"]) == []
    assert held(table) == NEWEST


def test_a_variable_that_falls_in_proportion_is_no_excuse():
    table = spoilt(spoilt(driven("control"), "revenue", 0.25), "driver", 0.25)
    assert held(table) == NEWEST


def test_the_end_of_a_long_flight_is_an_excuse():
    on_air = np.isin(np.arange(N_WEEKS), [*range(15, 35), *range(55, 70), *range(LAST - 20, LAST)])
    table = spoilt(SOUND, "revenue", 1.5, np.flatnonzero(on_air))
    assert held(joined(table, rows("radio", "spend", 20_000 * on_air))) == []


def test_a_forecast_recovers_a_known_effect_and_does_not_see_its_own_week():
    def forecast(table):
        driver, target = series_of(table, None)
        return forecast_of(LAST, Levels.of(target.values), [driver])

    table = spoilt(driven("control"), "driver", 1.3)
    # Revenue is 100 times the driver. The tolerance is twice its noise.
    assert forecast(table).expected == pytest.approx(np.log(130_000), abs=0.04)
    assert forecast(table).spread == pytest.approx(0.02, abs=0.015)
    assert forecast(spoilt(table, "revenue", 0.5)).expected == forecast(table).expected
