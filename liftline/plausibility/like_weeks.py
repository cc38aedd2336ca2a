"""What the target did in weeks like each week: those of other years, and those of an event."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd

from liftline.plausibility.levels import quantile
from liftline.plausibility.series import Series

DAYS_PER_YEAR = 365.25
DRIFT_WEEKS = 2  # covers Thanksgiving, the weekday of Christmas, and most lunar feasts
EASTER_WEEKS = (-1, 0, 1)  # Easter moves by up to five weeks, so it is matched by its own date
PEAK_SEASON = ((11, 5), (1, 7))  # weeks that start from before Singles' Day to after New Year
FIRST_TIME = np.log(4)  # what a peak season or an event may do, until it has been seen once
MAX_EVENT_SHARE = 1 / 3  # a control that rests at 0 more often than this marks events
EVENT_QUANTILE = 0.9  # so that one accident among many promotions does not excuse another


def precedents(target: Series, swings: np.ndarray, controls: Sequence[Series]) -> np.ndarray:
    """(cell, week): the furthest of `swings`, deviations in one direction, in like weeks."""
    furthest = np.full(swings.shape, np.nan)
    for weeks, others in _other_years(target.weeks):
        furthest[:, weeks] = np.fmax(furthest[:, weeks], swings[:, others])
    is_peak = np.array(
        [not PEAK_SEASON[1] < (w.month, w.day) < PEAK_SEASON[0] for w in target.weeks]
    )
    furthest[is_peak & ~has_another_year(swings)] = FIRST_TIME
    for control in controls:
        if (is_on := _event_weeks(control, target)) is not None:
            furthest = np.fmax(furthest, np.where(is_on, _in_other_events(swings, is_on), np.nan))
    return np.where(furthest > 0, furthest, 0)


@lru_cache(maxsize=1)  # asked for each direction, and again for a panel's total
def _other_years(weeks: tuple[date, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of index arrays, without a repeat in the first, of weeks that are alike."""
    every, pairs = np.arange(len(weeks)), []
    for years in range(1, len(weeks) // 50 + 1):
        for drift in range(-DRIFT_WEEKS, DRIFT_WEEKS + 1):
            pairs.append((every, every + round(years * DAYS_PER_YEAR / 7) + drift))
    days = (
        pd.Timestamp(y, 1, 1) + pd.offsets.Easter()
        for y in range(weeks[0].year, weeks[-1].year + 1)
    )
    easters = np.array([(day.date() - weeks[0]).days // 7 for day in days])
    for years in range(1, len(easters)):
        for own in EASTER_WEEKS:
            pairs += [(easters[:-years] + own, easters[years:] + other) for other in EASTER_WEEKS]
    inside = [(a[keep], b[keep]) for a, b in pairs for keep in [(a >= 0) & (b < len(weeks))]]
    return inside + [(b, a) for a, b in inside]


def has_another_year(swings: np.ndarray) -> np.ndarray:
    """Whether the weeks on both sides of its anniversary were seen."""
    reach = round(DAYS_PER_YEAR / 7) + DRIFT_WEEKS
    is_seen, found = ~np.isnan(swings), np.zeros(swings.shape, bool)
    found[:, reach:] |= is_seen[:, :-reach]
    found[:, :-reach] |= is_seen[:, reach:]
    return found


def _event_weeks(control: Series, target: Series) -> np.ndarray | None:
    """(cell, week) in the target's cells, or None for a control that does not mark events."""
    is_on = np.nan_to_num(control.values) != 0
    if not 0 < is_on.mean() <= MAX_EVENT_SHARE:
        return None
    if control.cells == target.cells:
        return is_on
    return np.broadcast_to(is_on.any(axis=0), target.values.shape)


def _in_other_events(swings: np.ndarray, is_on: np.ndarray) -> np.ndarray:
    during = np.where(is_on & np.isfinite(swings), swings, np.nan)
    highest = quantile(during, EVENT_QUANTILE)
    # A week is no precedent for itself.
    runner_up = quantile(np.where(during < highest, during, np.nan), 1)
    others = np.where(during >= highest, runner_up, highest)
    is_first = is_on.cumsum(axis=1) == 1
    return np.where(np.isnan(others) | is_first, np.fmax(others, FIRST_TIME), others)
