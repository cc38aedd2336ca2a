"""Each kind of accident is held once, by its variable, cell and first week."""

import numpy as np
import pytest

from tests.plausibility.helpers import (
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
EVERY_WEEK = range(N_WEEKS)
KINDS = [
    *(("revenue", factor) for factor in (3 / 7, 0, -1, 0.001, 2, 100)),
    *(("search", factor) for factor in (0, 0.001, 0.1, 20, 1000)),
    *(("tv", factor) for factor in (0.001, 1000)),
    *(("email", factor) for factor in (0, 100)),
    *(("price", factor) for factor in (0, 0.1, 10)),
    *(("people", factor) for factor in (0.001, 10)),
]


def test_the_range_is_the_level_times_the_least_factors():
    flat = rows("revenue", "target", np.append(np.full(LAST, 1000.5), 400))
    (doubt,) = judged(flat)
    assert (doubt.role, doubt.week, doubt.value) == ("target", day(LAST), 400)
    assert (doubt.lower, doubt.upper) == pytest.approx((0.54 * 1000.5, 1.7 * 1000.5))
    assert (
        doubt.cause == "It is about 40% of the usual level, as if only part of the week had loaded."
    )


@pytest.mark.parametrize(("variable", "factor"), KINDS)
def test_an_accident_keeps_its_name_as_weeks_arrive(variable, factor):
    for weeks in ([75], range(75, 77)):
        table = spoilt(SOUND, variable, factor, weeks)
        for last in (75, 76, LAST):
            for accepted in (None, until(SOUND, 74)):
                assert held(until(table, last), accepted) == [(variable, "all", 75)]


@pytest.mark.parametrize("variable", ["revenue", "search", "tv", "price"])
@pytest.mark.parametrize("factor", [0.001, 100])
@pytest.mark.parametrize("weeks", [range(25, N_WEEKS), range(95, N_WEEKS), range(65, 85)])
def test_a_unit_that_changes_is_one_accident(variable, factor, weeks):
    assert held(spoilt(SOUND, variable, factor, weeks)) == [(variable, "all", weeks[0])]


def test_a_partial_first_week_is_held():
    assert held(spoilt(SOUND, "revenue", 3 / 7, 0)) == [("revenue", "all", 0)]


def test_ten_times_the_spend_is_held_unless_it_bought_as_much():
    assert held(spoilt(SOUND, "tv", 10, role="spend")) == [("tv", "all", LAST)]
    assert held(spoilt(SOUND, "tv", 10)) == []


@pytest.mark.parametrize("role", ["spend", "exposure"])
@pytest.mark.parametrize("factor", [0, 0.1])
def test_a_flighted_channel_is_judged_by_its_price(role, factor):
    (doubt,) = judged(spoilt(SOUND, "tv", factor, role=role))
    assert (doubt.variable, doubt.role, doubt.week) == ("tv", role, day(LAST))
    assert doubt.value < doubt.lower


@pytest.mark.parametrize(
    ("variable", "factor"), [("revenue", 3 / 7), ("revenue", 0), ("search", 0)]
)
def test_an_accident_in_all_cells_is_named_by_the_total(variable, factor):
    table = spoilt(PANEL, variable, factor)
    (doubt,) = judged(table)
    is_hit = (table["variable"] == variable) & (table["date"] == day(LAST))
    assert (doubt.cell, doubt.value) == ("all", pytest.approx(table["value"][is_hit].sum()))
    assert "6 of 6 cells" in doubt.cause


@pytest.mark.parametrize(("variable", "factor"), KINDS)
def test_an_accident_in_one_cell_names_that_cell(variable, factor):
    assert held(spoilt(PANEL, variable, factor, 75, ["c5"])) == [(variable, "c5", 75)]


def test_geo_tests_do_not_excuse_a_cell_that_did_not_load():
    tested = spoilt(PANEL, "search", 0, [*range(40, 44), *range(70, 74)], ["c1", "c2"])
    assert held(spoilt(tested, "search", 0, cells=["c4"])) == [("search", "c4", LAST)]


def test_a_restatement_that_rescales_or_loses_a_share_is_held():
    assert held(spoilt(SOUND, "revenue", 1.2, EVERY_WEEK), SOUND) == [("revenue", "all", 0)]
    assert held(spoilt(SOUND, "price", 100, EVERY_WEEK), SOUND) == [("price", "all", 0)]
    assert held(spoilt(SOUND, "search", 0.001, EVERY_WEEK), SOUND) == [("search", "all", 0)]
    assert held(spoilt(SOUND, "tv", 0, range(60, 70)), SOUND) == [("tv", "all", 65)]
    assert held(spoilt(SOUND, "revenue", 0.5, range(70, 74)), SOUND) == [("revenue", "all", 70)]
    lost = spoilt(SOUND, "search", 0.82, range(100, N_WEEKS))
    (doubt,) = judged(lost, until(SOUND, LAST - 1))
    assert (doubt.variable, doubt.week) == ("search", day(100))
    assert "In 29 weeks it is now about 82% of" in doubt.cause
    assert held(lost, SOUND, [doubt]) == []


def test_a_restatement_of_a_panel_is_one_accident():
    assert held(spoilt(PANEL, "search", 0.8, EVERY_WEEK), PANEL) == [("search", "all", 0)]
    assert held(spoilt(PANEL, "search", 0.8, EVERY_WEEK, ["c2"]), PANEL) == [("search", "c2", 0)]


def test_spend_that_is_not_money_is_held_until_priors_or_mending_explain_it():
    scaled = spoilt(spoilt(SOUND, "search", 1e-4, EVERY_WEEK), "tv", 1e-5, EVERY_WEEK)
    (doubt,) = judged(scaled)
    assert (doubt.variable, doubt.week) == ("search", day(0))
    assert "units" in doubt.cause
    assert held(scaled, None, [doubt]) == held(scaled, scaled) == held(SOUND, scaled) == []
    assert held(scaled, model={"priors": {"typical_return": 20_000}}) == []
    assert held(scaled, value_per_unit=1e-4) == []


def test_one_channel_or_the_target_in_another_unit_throughout_is_held():
    assert held(spoilt(SOUND, "tv", 1e-4, EVERY_WEEK)) == [("tv", "all", 5)]
    assert held(spoilt(SOUND, "revenue", 0.001, EVERY_WEEK)) == [("search", "all", 0)]


def test_a_value_per_unit_in_cents_is_held():
    table = joined(SOUND, rows("worth", "value_per_unit", np.full(N_WEEKS, 0.9)))
    assert held(spoilt(table, "worth", 100)) == [("worth", "all", LAST)]
