"""Controls that follow from the date: public holidays, and the events that the settings list."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache

import holidays
import numpy as np
from holidays.registry import COUNTRIES

from liftline.cells import SEPARATOR, cell_key
from liftline.config.calendar import Holidays
from liftline.config.settings import Settings
from liftline.errors import InputError, suggest
from liftline.ingest.days_off import days_off
from liftline.ingest.text_controls import level_name
from liftline.names import name_key
from liftline.storage.project import SETTINGS_FILE
from liftline.weeks import last_day

HOLIDAY = "holiday"
PLACE = f"{SETTINGS_FILE}, holidays"
COUNTRY_CODES = {name: codes[1] for key, codes in COUNTRIES.items() for name in (key, *codes[1:])}
COUNTRY_CODES |= {"UK": "GB", "great_britain": "GB", "united_states_of_america": "US"}


def calendar_controls(
    settings: Settings, cells: Sequence[str], weeks: Sequence[date]
) -> dict[str, np.ndarray]:
    """(cell, week): 1 where the week has a holiday, and for an event the share of its days."""
    controls: dict[str, np.ndarray] = {}
    first_days = np.array([week.toordinal() for week in weeks])
    years = range(weeks[0].year, last_day(weeks[-1]).year + 1)
    for entry in settings.holidays:
        for cell in np.flatnonzero(_is_among(cells, entry.cells)).tolist():
            for day, name in _holidays(*_place(entry, cells[cell], settings), entry.kinds, years):
                if 0 <= (week := (day - weeks[0]).days // 7) < len(weeks):
                    if (control := level_name(HOLIDAY, name)) not in controls:
                        controls[control] = np.zeros((len(cells), len(weeks)))
                    controls[control][cell, week] = 1
    days = first_days[:, None] + np.arange(7)
    for name, event in settings.events.items():
        is_on = [(s.start.toordinal() <= days) & (days <= s.end.toordinal()) for s in event.dates]
        controls[name] = np.outer(_is_among(cells, event.cells), np.any(is_on, axis=0).mean(axis=1))
    return controls


def _is_among(cells: Sequence[str], chosen: tuple[str, ...]) -> np.ndarray:
    keys = set(map(cell_key, chosen))
    return np.array([not keys or cell_key(cell) in keys for cell in cells])


def _place(entry: Holidays, cell: str, settings: Settings) -> tuple[str, str | None]:
    """The country and subdivision whose holidays a cell keeps."""
    columns = [name_key(column) for column in settings.panel]
    values = dict(zip(columns, cell.split(SEPARATOR, len(columns) - 1), strict=False))
    return (
        entry.country or values[name_key(entry.country_column or "")],
        entry.subdivision or values.get(name_key(entry.subdivision_column or "")),
    )


@cache
def _holidays(
    country: str, subdivision: str | None, kinds: tuple[str, ...], years: range
) -> list[tuple[date, str]]:
    code = _look_up(country, COUNTRY_CODES, "country")
    national = holidays.country_holidays(code)
    if subdivision:
        known = {name: name for name in national.subdivisions} | national.subdivisions_aliases
        bare = re.sub(rf"(?i)^{code}-", "", subdivision)
        subdivision = _look_up(bare, known, f"subdivision of {code} named")
    known = {kind: kind for kind in national.supported_categories}
    categories = [_look_up(kind, known, f"kind of holiday in {code} named") for kind in kinds]
    return days_off(code, subdivision or None, categories, years)


def _look_up(name: str, known: dict[str, str], what: str) -> str:
    by_key = {name_key(option): code for option, code in known.items()}
    if name_key(name) not in by_key:
        mend = suggest(name, list(known)) if known else "It has none."
        raise InputError(f"{PLACE}: there is no {what} '{name}'. {mend}")
    return by_key[name_key(name)]
