"""How far a week may stand from its level, in logs, before it is doubted.

A limit is the widest of a least factor, so many of the series' own spreads, and what like weeks
and the other cells did. An infinite limit means that the series cannot be judged that way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from liftline.plausibility.levels import (
    LEVEL_WEEKS,
    Levels,
    count_episodes,
    quantile,
    spread,
    upward_spread,
)
from liftline.plausibility.like_weeks import has_another_year, precedents
from liftline.plausibility.series import Series
from liftline.weeks import WEEKS_PER_QUARTER

MEDIA_ROLES = ("spend", "exposure", "reach", "organic", "attributed")

SPREADS = 5.0  # a normal passes this once in a million weeks, and a real series far more often
RISE_SPREADS = 6.0  # promotions give sales a longer tail upwards
TARGET_FALL = np.log(1 / 0.54)  # three days of seven are 0.43; a real store's worst week was 0.55
TARGET_RISE = np.log(1.7)  # a doubled week that was 15% under its level
FIRST_YEAR_RISE = np.log(1.9)  # where no other year shows which weeks are feasts
ODD_MOVE = np.log(1.3)  # too small to hold a week, yet enough to upset a fit
PRECEDENT_MARGIN = 0.6  # share of the plain limit by which a week may outdo weeks like it
MIN_CELLS_TO_COMPARE = 3  # the median of fewer follows an accident in one
MIN_NEGATIVE_WEEKS = 3  # a target with fewer is positive but for accidents
CALM_SPREAD = 0.2  # zero is then five spreads away

LEAST_JUMP = np.log(7)  # a power of ten, in a week that was 30% under its level
LEAST_FLIGHT_FALL = np.log(50)  # a flight may begin or end with a trickle
WIDEST_LIMIT = np.log(200)  # so that thousands show in the most erratic channel
MAX_DARK_SPELLS = 4  # more of them are flights, whichever were confirmed
ALWAYS_ON_WEEKS = 2 * WEEKS_PER_QUARTER  # on air for longer than any one flight
MIN_COUNT = 20  # a count with a smaller mean reaches 0 by chance
YOUNG_WEEKS = WEEKS_PER_QUARTER


@dataclass(frozen=True)
class Limits:
    levels: Levels
    fall: np.ndarray  # (cell, week)
    rise: np.ndarray
    surprise: np.ndarray  # (cell, week): the deviation that the other cells do not share


def target_limits(target: Series, controls: Sequence[Series], is_strict: bool = False) -> Limits:
    """The strict limits find weeks that are merely odd, though not in one cell of many."""
    is_signed = _is_signed(target)
    levels = Levels.closest_to(np.where(is_signed, np.abs(target.values), target.values))
    deviation = levels.deviation
    common = np.zeros(deviation.shape[1])
    if len(target.cells) >= MIN_CELLS_TO_COMPARE:
        common = np.nan_to_num(quantile(deviation.T, 0.5)[:, 0], neginf=0)
    surprise = deviation - common
    noise = np.maximum(spread(surprise), counting_noise(target, levels))

    def limit(sign: int, least: float | np.ndarray, spreads: float) -> np.ndarray:
        plain = np.maximum(
            ODD_MOVE if is_strict and not target.is_panel else least, spreads * noise
        )
        seen = precedents(target, sign * deviation, controls) + PRECEDENT_MARGIN * plain
        return np.maximum(plain + (sign * common).clip(0), seen)

    least_rise = np.where(has_another_year(deviation), TARGET_RISE, FIRST_YEAR_RISE)
    fall, rise = limit(-1, TARGET_FALL, SPREADS), limit(1, least_rise, RISE_SPREADS)
    fall[is_signed | _is_small_count(target, levels)] = np.inf
    rise = np.where(is_signed, _beyond_the_peak(levels), rise)
    return _once_established(Limits(levels, fall, rise, surprise))


def can_be_forecast(total: Series, levels: Levels) -> np.ndarray:
    """(1, week): not a target that zero is within ordinary reach of."""
    return ~(_is_signed(total) | _is_small_count(total, levels))


def may_jump(series: Series) -> bool:
    """A quick look that spares flags and calm series the work of `amount_limits`."""
    amounts = np.abs(series.amounts)
    highest, lowest = (extreme.reduce(amounts, axis=1) for extreme in (np.fmax, np.fmin))
    is_flag = series.per is None and ((amounts == 0) | (amounts == 1) | np.isnan(amounts)).all()
    return not is_flag and bool((highest > np.exp(LEAST_JUMP) * lowest).any())


def amount_limits(series: Series) -> Limits:
    """For all but the target. These are set by people, so only a power of ten is doubted."""
    is_media = series.role in MEDIA_ROLES
    amounts = np.abs(series.amounts)
    is_signed = (series.values < 0).any(axis=1, keepdims=True)
    levels = Levels.of(amounts)
    is_dark = levels.logs == -np.inf
    is_flighted = count_episodes(is_dark)[:, None] > MAX_DARK_SPELLS
    is_flighted |= (amounts > 0).sum(axis=1, keepdims=True) < ALWAYS_ON_WEEKS
    if not is_media:
        is_flighted |= (amounts[:, :1] == 0) | is_signed
    rests = is_flighted | _is_small_count(series, levels)
    levels = replace(levels, logs=np.where(is_dark & rests, np.nan, levels.logs))

    deviation, counting = levels.deviation, counting_noise(series, levels)
    rise, fall = (
        (SPREADS * np.maximum(measure(deviation), counting)).clip(LEAST_JUMP, WIDEST_LIMIT)
        for measure in (upward_spread, spread)
    )
    fall = np.where(is_flighted, np.maximum(fall, LEAST_FLIGHT_FALL), fall)
    if not is_media:
        # Zero is an ordinary value of a control, such as a temperature, that wanders near it.
        step = spread(np.diff(amounts, axis=1, prepend=np.nan))
        is_in_reach = np.exp(levels.level) < SPREADS * step
        is_near_zero = is_signed | (is_in_reach & (spread(deviation) > CALM_SPREAD / 2))
        fall[is_near_zero] = np.inf
        rise = np.where(is_near_zero, _beyond_the_peak(levels), rise)
    return _once_established(Limits(levels, fall, rise, deviation))


def _is_signed(target: Series) -> np.ndarray:
    """(cell, 1). A negative week is an accident only if it is rare, and the rest are calm."""
    n_negative = (target.values < 0).sum(axis=1, keepdims=True)
    if not n_negative.any():
        return n_negative > 0
    is_noisy = spread(Levels.of(target.values).deviation) > CALM_SPREAD
    return n_negative >= np.where(is_noisy, 1, MIN_NEGATIVE_WEEKS)


def _beyond_the_peak(levels: Levels) -> np.ndarray:
    """Near zero a level says nothing about the size to expect, but the big weeks so far do."""
    logs = np.where(np.isfinite(levels.logs), levels.logs, np.nan)
    earlier = np.hstack([quantile(logs[:, :YOUNG_WEEKS], 0.75), logs[:, :-1]])
    return LEAST_JUMP + np.fmax(np.fmax.accumulate(earlier, axis=1) - levels.level, 0)


def _once_established(limits: Limits) -> Limits:
    """What begins after the history does may start small and grow fast."""
    logs = limits.levels.logs
    age = np.isfinite(logs).cumsum(axis=1)
    began_late = np.isnan(logs[:, :YOUNG_WEEKS]).all(axis=1, keepdims=True)
    is_young = (began_late & (age <= YOUNG_WEEKS)) | (age[:, -1:] <= LEVEL_WEEKS)
    is_young |= np.isnan(logs[:, :1]) & (age <= LEVEL_WEEKS)
    fall, rise = (np.where(is_young, np.inf, side) for side in (limits.fall, limits.rise))
    return Limits(limits.levels, fall, rise, np.where(is_young, np.nan, limits.surprise))


def _is_count(series: Series) -> np.ndarray:
    return (np.nan_to_num(series.amounts) % 1 == 0).all(axis=1, keepdims=True)


def counting_noise(series: Series, levels: Levels) -> np.ndarray:
    """A count of n varies by at least its root, however calm it has been."""
    return np.where(_is_count(series), np.nan_to_num(np.exp(-levels.level / 2)), 0)


def _is_small_count(series: Series, levels: Levels) -> np.ndarray:
    return _is_count(series) & (levels.level < np.log(MIN_COUNT))
