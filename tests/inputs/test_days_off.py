"""A country's holidays are the days that most of its people take off."""

from datetime import date

import holidays
import pytest

from liftline.ingest.days_off import PEOPLE, days_off


def in_2024(country, subdivision=None):
    return dict(days_off(country, subdivision, [], range(2024, 2025)))


@pytest.mark.parametrize(
    ("country", "month", "day", "name"),
    [
        ("GB", 4, 1, "Easter Monday"),
        ("GB", 8, 26, "Late Summer Bank Holiday"),
        ("CA", 2, 19, "Family Day"),
        ("CA", 5, 20, "Victoria Day"),
        ("CA", 10, 14, "Thanksgiving Day"),
        ("CA", 12, 26, "Boxing Day"),
        ("AU", 6, 10, "King's Birthday"),
        ("CH", 3, 29, "Good Friday"),
        ("DE", 5, 30, "Corpus Christi"),
        ("ES", 3, 28, "Maundy Thursday"),
        ("MY", 10, 31, "Diwali"),
        ("BR", 2, 13, "Carnival"),
        ("SE", 6, 21, "Midsummer Eve"),
        ("HK", 3, 29, "Good Friday"),
        ("US", 11, 28, "Thanksgiving Day"),
    ],
)
def test_days_that_most_take_off(country, month, day, name):
    assert in_2024(country)[date(2024, month, day)] == name


def test_days_of_a_minority_are_left_out_however_many_regions_keep_them():
    assert "Remembrance Day" not in in_2024("CA").values()
    assert "Reformation Day" not in in_2024("DE").values()
    assert len(in_2024("GB")) == 8


def test_a_renamed_holiday_is_one_holiday():
    assert dict(days_off("AU", None, [], range(2022, 2023)))[date(2022, 6, 13)] == "King's Birthday"


def test_a_region_keeps_its_own_days():
    assert date(2024, 8, 26) not in in_2024("GB", "SCT")


@pytest.mark.parametrize("country", PEOPLE)
def test_regions_are_named_as_in_the_library(country):
    assert set(PEOPLE[country]) <= set(holidays.country_holidays(country).subdivisions)
    assert 94 < sum(PEOPLE[country].values()) < 103
