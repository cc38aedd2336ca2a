"""The days that most of a country takes off.

The `holidays` library's national list has only what the law gives to everyone. It files the rest
under regions, as Easter Monday in the United Kingdom, or under other categories, as Carnival in
Brazil.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

import holidays

LANGUAGE = "en_US"  # or the names would follow the machine's locale
# The library's templates for a day that stands in for a holiday, longest first.
STAND_INS = ("observed_estimated_label", "observed_label", "estimated_label")

# Rough percentages of the population, in the countries where regions share days that the national
# list lacks. Counting regions would give Canada Remembrance Day, on which Ontario and Quebec work.
# fmt: off
PEOPLE = {
    "AU": {"NSW": 31, "VIC": 26, "QLD": 20, "WA": 11, "SA": 7, "TAS": 2, "ACT": 2, "NT": 1},
    "BA": {"BIH": 63, "SRP": 35, "BRC": 2},
    "BQ": {"BON": 83, "STA": 11, "SAB": 6},
    "CA": {"ON": 39, "QC": 22, "BC": 14, "AB": 12, "MB": 4, "SK": 3, "NS": 3, "NB": 2, "NL": 1},
    "CH": {
        "ZH": 18, "BE": 12, "VD": 9, "AG": 8, "SG": 6, "GE": 6, "LU": 5, "TI": 4, "VS": 4, "FR": 4,
        "BL": 3, "TG": 3, "SO": 3, "GR": 2, "BS": 2, "NE": 2, "SZ": 2, "ZG": 1, "SH": 1, "JU": 1,
    },
    "DE": {
        "NW": 22, "BY": 16, "BW": 13, "NI": 10, "HE": 8, "RP": 5, "SN": 5, "BE": 4, "SH": 3,
        "BB": 3, "ST": 3, "TH": 2, "HH": 2, "MV": 2, "SL": 1, "HB": 1,
    },
    "ES": {
        "AN": 18, "CT": 16, "MD": 14, "VC": 11, "GA": 6, "CL": 5, "PV": 5, "CN": 5, "CM": 4,
        "MC": 3, "AR": 3, "IB": 2, "EX": 2, "AS": 2, "NC": 1, "CB": 1, "RI": 1,
    },
    "GB": {"ENG": 84, "SCT": 8, "WLS": 5, "NIR": 3},
    "MY": {
        "10": 22, "01": 12, "12": 11, "08": 8, "13": 8, "02": 6, "14": 6, "03": 6, "07": 5,
        "06": 5, "05": 4, "11": 4, "04": 3,
    },
    "SH": {"HL": 81, "AC": 15, "TA": 4},
}
# fmt: on
# Days off by custom: the library's category, and a pattern for the names to take from it.
CUSTOMARY = {
    "BR": ("optional", "Carnival|Corpus Christi"),
    "CA": ("optional", "Boxing Day|Civic Holiday"),
    "DK": ("optional", "Christmas Eve|New Year's Eve"),
    "HK": ("optional", ".*"),
    "JP": ("bank", ".*"),
    "PT": ("optional", "Carnival"),
}
DE_FACTO = ("de_facto", ".*")
# One holiday is one control, whoever reigns.
RENAMED = {country: {"Queen's Birthday": "King's Birthday"} for country in ("AU", "NZ")}

type Day = tuple[date, str]


def days_off(country: str, subdivision: str | None, kinds: list[str], years: range) -> list[Day]:
    """By date. `country`, `subdivision` and `kinds` are the library's own codes."""
    days = _kept_in(country, subdivision, years) | set(_listed(country, subdivision, years, kinds))
    if subdivision is None:
        days |= set(_kept_by_most(country, years, {day for day, _ in days}))
    renamed = RENAMED.get(country, {})
    return sorted((day, renamed.get(name, name)) for day, name in days)


def _kept_in(country: str, subdivision: str | None, years: range) -> set[Day]:
    national = holidays.country_holidays(country)
    days = set(_listed(country, subdivision, years, [national.default_category]))
    by_law = {day for day, _ in days}
    kind, names = CUSTOMARY.get(country, DE_FACTO)
    if kind in national.supported_categories:
        customary = _listed(country, subdivision, years, [kind])
        days |= {
            (day, name)
            for day, name in customary
            if day not in by_law and re.fullmatch(names, name)
        }
    return days


def _kept_by_most(country: str, years: range, national: set[date]) -> Iterator[Day]:
    """Regions may keep one day under different names. It takes that of the most people."""
    people, by_day = PEOPLE.get(country, {}), Counter[date]()
    names: dict[date, Counter[str]] = defaultdict(Counter)
    for region in sorted(people.keys() & set(holidays.country_holidays(country).subdivisions)):
        for day, name in dict(sorted(_kept_in(country, region, years))).items():
            by_day[day] += people[region]
            names[day][name] += people[region]
    for day, share in by_day.items():
        if day not in national and share > sum(people.values()) / 2:
            yield day, names[day].most_common(1)[0][0]


def _listed(country: str, subdivision: str | None, years: range, kinds: list[str]) -> Iterable[Day]:
    if not kinds:
        return []
    return _by_lasting_name(
        holidays.country_holidays(country, subdivision, years, language=LANGUAGE, categories=kinds)
    )


def _by_lasting_name(calendar: holidays.HolidayBase) -> Iterator[Day]:
    """Holidays by a name that is the same every year: without "(observed)" and the like."""
    labels = (calendar.tr(getattr(calendar, label, "%s")) for label in STAND_INS)
    patterns = [re.escape(label).replace("%s", "(.+)") for label in labels if label != "%s"]
    for day in sorted(calendar):
        for name in calendar.get_list(day):
            matches = (re.fullmatch(pattern, name) for pattern in patterns)
            holiday = next((match[1] for match in matches if match), name)
            yield day, re.sub(r" \(substituted from .*\)", "", holiday)
