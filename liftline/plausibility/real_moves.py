"""Excursions that businesses make more often than exports do."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import binary_opening

from liftline.plausibility.excursions import SETTLED_WEEKS, Excursion
from liftline.plausibility.levels import count_episodes, spread
from liftline.plausibility.limits import MEDIA_ROLES, Limits
from liftline.plausibility.series import Series

LASTING_WEEKS = 3  # a load that fails does so for a week or two, or for good
DEEPEST_OUTAGE = np.log(1 / 3)
OLD_STEP_WEEKS = 26  # an accident would have been noticed by then
WIDEST_STEP = np.log(4)
HIGHEST_BURST = np.log(11)  # over the median week on air
MAX_TESTED_SHARE = 0.5  # of the cells, in a geo test
# Real channels with a wider spread had weeks of next to nothing. Unpaid ones are dropped sooner.
ERRATIC_SPREAD, ERRATIC_ORGANIC_SPREAD = 0.55, 0.4
OTHER_UNIT = np.log(50)

TARGET_HABIT = 3  # other episodes, after which one more is no surprise
AMOUNT_HABIT = 2
LIKE_SIZE = 2 / 3  # of an excursion, in logs, for another to count as its like
DEEP_DIP = np.log(4)  # a channel that falls this far may as well fall to nothing
MAX_DARK_SHARE = 0.05  # of all cells' weeks; a channel that is dark more often is flighted
CONFIRMED_WEIGHT = 0.25  # a confirmation is about its own weeks, until there are many


def is_outage(run: Excursion) -> bool:
    """The target was low for weeks, and came back."""
    return run.has_ended and len(run.weeks) >= LASTING_WEEKS and DEEPEST_OUTAGE < run.size < 0


def is_old_step(run: Excursion, series: Series) -> bool:
    """In a history seen for the first time, the target moved long ago, as when a store opened."""
    is_history = bool(np.isnan(series.accepted).all())
    return is_history and len(run.weeks) >= OLD_STEP_WEEKS and abs(run.size) < WIDEST_STEP


def is_planned(runs: Sequence[Excursion], series: Series, limits: Limits) -> bool:
    """A geo test; or, in a history seen for the first time, a burst or a retired channel."""
    run = runs[0]
    if series.role not in MEDIA_ROLES or series.per is not None:
        return False
    is_history = bool(np.isnan(series.accepted).all())
    if run.size > 0:
        logs = limits.levels.logs[run.cell]
        is_modest = logs[run.start] - np.median(logs[np.isfinite(logs)]) < HIGHEST_BURST
        return is_history and run.has_ended and len(run.weeks) < LASTING_WEEKS and is_modest
    if run.size > -np.inf:
        return False
    in_some_cells = series.is_panel and len(runs) <= MAX_TESTED_SHARE * len(series.cells)
    is_test = len(run.weeks) >= LASTING_WEEKS if run.has_ended else len(runs) > 1
    return (in_some_cells and is_test) or (is_history and len(run.weeks) >= SETTLED_WEEKS)


def is_new_unit(run: Excursion, limits: Limits) -> bool:
    """Several weeks on end, each far from the level. No habit explains that."""
    sizes = np.sign(run.size) * (limits.levels.logs[run.cell, list(run.weeks)] - run.level)
    opening = sizes[:LASTING_WEEKS]
    is_far = np.isfinite(opening).all() and (opening > OTHER_UNIT).all()
    return bool(len(opening) == LASTING_WEEKS and is_far)


def is_erratic_fall(run: Excursion, series: Series, limits: Limits) -> bool:
    if run.size > 0 or series.role not in MEDIA_ROLES or series.per is not None:
        return False
    widest = ERRATIC_ORGANIC_SPREAD if series.role == "organic" else ERRATIC_SPREAD
    return bool(spread(limits.surprise[[run.cell]]).item() > widest)


def is_habit(
    run: Excursion, series: Series, limits: Limits, confirmed: Sequence[Excursion]
) -> bool:
    """Whether the variable has gone about as far at other times, in any cell."""
    sign, size = np.sign(run.size), abs(run.size)
    if series.role == "target":
        plain = (limits.rise if sign > 0 else limits.fall).min(axis=1, keepdims=True)
        # A calm cell is not excused by a noisy one.
        alike = LIKE_SIZE * min(size, OTHER_UNIT) * np.maximum(plain / plain[run.cell], 1)
    else:
        alike = LIKE_SIZE * size if sign > 0 else DEEP_DIP
        if series.per is not None:
            alike = LIKE_SIZE * min(size, OTHER_UNIT)
    counts = sign * limits.surprise > alike
    if series.role in MEDIA_ROLES and series.is_panel:
        counts &= ~_in_geo_tests(limits.surprise == -np.inf)
    if size > OTHER_UNIT and not np.isnan(series.accepted).all():
        counts &= ~series.is_fresh  # or a load that keeps failing would excuse itself
    is_alike = counts.any(axis=0)
    is_alike[run.start : run.stop] = False
    every = count_episodes(is_alike)
    for other in confirmed:
        is_alike[other.start : other.stop] = False
    unconfirmed = count_episodes(is_alike)
    needed = TARGET_HABIT if series.role == "target" else AMOUNT_HABIT
    return bool(unconfirmed + CONFIRMED_WEIGHT * (every - unconfirmed) >= needed)


def _in_geo_tests(is_dark: np.ndarray) -> np.ndarray:
    """(cell, week): rare dark spells that last. They do not make a lone dark week ordinary."""
    lasts = binary_opening(is_dark, np.ones((1, LASTING_WEEKS), bool))
    return lasts & (is_dark.mean() < MAX_DARK_SHARE)
