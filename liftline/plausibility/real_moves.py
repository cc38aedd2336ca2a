"""Excursions that businesses make more often than exports do."""

from collections.abc import Sequence

import numpy as np

from liftline.plausibility.excursions import SETTLED_WEEKS, Excursion
from liftline.plausibility.levels import count_episodes
from liftline.plausibility.limits import DEEP_DIP, MEDIA_ROLES, Limits
from liftline.plausibility.series import Series

LASTING_WEEKS = 3  # a load that fails does so for a week or two, or for good
DEEPEST_SLUMP = np.log(1 / 3)
HIGHEST_BURST = np.log(20)
MAX_TESTED_SHARE = 0.5
TARGET_HABIT = 3  # other episodes, after which one more is no surprise
AMOUNT_HABIT = 2
LIKE_SIZE = 2 / 3  # of an excursion, in logs, for another to count as its like
CONFIRMED_WEIGHT = 0.25  # a confirmation is about its own weeks, until there are many
OTHER_UNIT = np.log(50)


def is_real_move(runs: Sequence[Excursion], series: Series) -> bool:
    run = runs[0]
    was_restated = any(not np.isnan(series.accepted[r.cell, r.start]) for r in runs)
    if was_restated:
        return False
    has_passed = run.has_ended and run.n_weeks >= LASTING_WEEKS
    if series.role == "target":
        return has_passed and DEEPEST_SLUMP < run.size < 0  # an outage
    if series.role not in MEDIA_ROLES:
        return False
    is_first_run = np.isnan(series.accepted).all()
    if run.size > 0:
        return bool(
            is_first_run and run.has_ended and run.n_weeks == 1 and run.size < HIGHEST_BURST
        )
    if run.size > -np.inf:
        return False
    is_retired = is_first_run and run.n_weeks >= SETTLED_WEEKS
    in_some_cells = series.is_panel and len(runs) <= MAX_TESTED_SHARE * len(series.cells)
    is_geo_test = in_some_cells and (has_passed or (len(runs) > 1 and not run.has_ended))
    return bool(is_retired or is_geo_test)


def is_habit(
    runs: Sequence[Excursion], series: Series, limits: Limits, confirmed: Sequence[Excursion]
) -> bool:
    """Whether the variable has gone about as far at other times, in any cell."""
    run = runs[0]
    sign, size = np.sign(run.size), abs(run.size)
    if series.role == "target":
        limit = limits.rise if sign > 0 else limits.fall
        limit = limit.min(axis=1, keepdims=True)
        # A calm cell is not excused by a noisy one.
        alike = LIKE_SIZE * min(size, OTHER_UNIT) * np.maximum(limit / limit[run.cell], 1)
        needed = TARGET_HABIT
    else:
        if np.isfinite(size) and size > OTHER_UNIT and run.n_weeks >= LASTING_WEEKS:
            return False
        alike = LIKE_SIZE * size if sign > 0 else DEEP_DIP
        needed = AMOUNT_HABIT
    is_alike = (sign * limits.surprise > alike).any(axis=0)
    is_alike[run.start : run.stop] = False
    every = count_episodes(is_alike)
    for other in confirmed:
        is_alike[other.start : other.stop] = False
    unconfirmed = count_episodes(is_alike)
    return bool(unconfirmed + CONFIRMED_WEIGHT * (every - unconfirmed) >= needed)
