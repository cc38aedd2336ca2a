"""A confirmation covers its own accident and what continues it, and nothing else."""

import pytest

from tests.plausibility.helpers import LAST, N_WEEKS, business, held, judged, panel, spoilt, until

SOUND = business()
CHANGES = [
    ("search", 0),
    ("search", 100),
    ("tv", 1000),
    ("revenue", 2.5),
    ("revenue", 0.4),
    ("price", 100),
]


@pytest.mark.parametrize(("variable", "factor"), CHANGES)
@pytest.mark.parametrize("stop", [70, N_WEEKS])
def test_what_continues_a_confirmed_value_passes(variable, factor, stop):
    table = spoilt(SOUND, variable, factor, range(65, stop))
    (doubt,) = judged(until(table, 65))
    for last in (65, 66, 70, 79, LAST):
        assert held(until(table, last), None, [doubt]) == []
        assert held(until(table, last), until(table, last - 1), [doubt]) == []


def test_a_confirmed_new_level_of_a_panel_passes():
    table = spoilt(panel(), "revenue", 3, range(70, N_WEEKS))
    (doubt,) = judged(until(table, 70))
    assert held(table, None, [doubt]) == []
    assert held(spoilt(table, "revenue", 3, 72, ["c1"]), None, [doubt]) == [("revenue", "c1", 72)]


@pytest.mark.parametrize(("variable", "factor"), [("search", 0), ("revenue", 0), ("revenue", 2)])
def test_a_later_accident_of_the_same_kind_is_held(variable, factor):
    table = spoilt(SOUND, variable, factor, [20, 21, 35, 60])
    confirmed = [d for week in (20, 35, 60) for d in judged(spoilt(SOUND, variable, factor, week))]
    assert held(spoilt(table, variable, factor), None, confirmed) == [(variable, "all", LAST)]


def test_a_load_that_keeps_failing_does_not_become_a_habit():
    weeks = [70, 80, 90, 100]
    table = spoilt(SOUND, "revenue", 0, weeks)
    assert held(table, until(SOUND, 69)) == [("revenue", "all", week) for week in weeks]


@pytest.mark.parametrize(("week", "factor"), [(71, 0), (71, 100), (LAST, 3 / 7), (LAST, 0.01)])
def test_an_accident_on_a_confirmed_level_is_held(week, factor):
    table = spoilt(SOUND, "revenue", 100, range(70, N_WEEKS))
    later = spoilt(table, "revenue", factor, week)
    assert held(until(later, week), None, judged(table)) == [("revenue", "all", week)]


def test_a_confirmation_lapses_with_its_value():
    confirmed = judged(spoilt(SOUND, "revenue", 2))
    assert held(spoilt(SOUND, "revenue", 2.1), None, confirmed) == [("revenue", "all", LAST)]


def test_a_confirmed_target_is_still_odd():
    table = spoilt(SOUND, "revenue", 2)
    (doubt,) = judged(table)
    (odd,) = judged(table, table, [doubt])
    assert (odd.holds, odd.week, odd.value) == (False, doubt.week, doubt.value)
