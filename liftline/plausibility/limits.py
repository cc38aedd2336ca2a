"""How far a week may stand from its level, in logs, before it is doubted.

A limit is the widest of a least factor, so many of the series' own spreads, and what like weeks
and the other cells did. An infinite limit means that the series cannot be judged that way.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from liftline.plausibility.levels import LEVEL_WEEKS, Levels, count_episodes, quantile, spread
from liftline.plausibility.like_weeks import precedents
from liftline.plausibility.series import Series
from liftline.weeks import WEEKS_PER_QUARTER

MEDIA_ROLES = ("spend", "exposure", "reach", "organic", "attributed")

TARGET_FALL = np.log(1 / 0.6)  # four days of seven are 0.57
TARGET_RISE = np.log(1.7)  # a doubled week that was 15% under its level
CELL_FALL = np.log(1 / 0.52)  # of many cells, one is often in a storm or a local sale
TARGET_SPREADS = 5.0
PRECEDENT_MARGIN = 0.6  # share of the plain limit by which a week may outdo weeks like it
MIN_CELLS_TO_COMPARE = 3  # the median of fewer follows an accident in one

LEAST_JUMP = np.log(7)  # a power of ten, in a week that was 30% under its level
LEAST_FLIGHT_FALL = np.log(50)  # a flight may begin or end with a trickle
JUMP_SPREADS = 5.0
DEEP_DIP = np.log(4)
MAX_DARK_SPELLS = 4  # more of them are flights, whichever were confirmed
ALWAYS_ON_WEEKS = 2 * WEEKS_PER_QUARTER  # on air for longer than any one flight
MIN_COUNT = 20  # a count with a smaller mean reaches 0 by chance
MIN_WEEKS = WEEKS_PER_QUARTER  # fewer say too little about a series' spread
MIN_NEGATIVE_WEEKS = 3  # a target with fewer is positive but for accidents


@dataclass(frozen=True)
class Limits:
    levels: Levels
    fall: np.ndarray  # (cell, week)
    rise: np.ndarray
    surprise: np.ndarray  # (cell, week): the deviation that the other cells do not share


def target_limits(target: Series, controls: Sequence[Series]) -> Limits:
    is_signed = (target.values < 0).sum(axis=1, keepdims=True) >= MIN_NEGATIVE_WEEKS
    levels = Levels.of(np.where(is_signed, np.abs(target.values), target.values))
    deviation = levels.deviation
    common = np.zeros(deviation.shape[1])
    if len(target.cells) >= MIN_CELLS_TO_COMPARE:
        common = np.nan_to_num(quantile(deviation.T, 0.5)[:, 0], neginf=0)
    surprise = deviation - common
    noise = np.maximum(spread(np.abs(surprise)) / 1.4, _counting_noise(target, levels))

    def limit(sign: int, least: float) -> np.ndarray:
        plain = np.maximum(least, TARGET_SPREADS * noise)
        seen = precedents(target, sign * deviation, controls) + PRECEDENT_MARGIN * plain
        return np.maximum(plain + (sign * common).clip(0), seen)

    fall = limit(-1, CELL_FALL if target.is_panel else TARGET_FALL)
    rise = limit(1, TARGET_RISE)
    fall[is_signed | _is_small_count(target, levels)] = np.inf
    rise = np.where(is_signed, np.maximum(rise, LEAST_JUMP), rise)
    return _once_established(Limits(levels, fall, rise, surprise))


def amount_limits(series: Series) -> Limits:
    """For all but the target. These are set by people, so only a power of ten is doubted."""
    is_media = series.role in MEDIA_ROLES
    amounts = np.abs(series.values)
    is_signed = (series.values < 0).any(axis=1, keepdims=True)
    levels = Levels.of(amounts)
    is_dark = levels.logs == -np.inf
    is_flighted = count_episodes(is_dark)[:, None] > MAX_DARK_SPELLS
    is_flighted |= (amounts > 0).cumsum(axis=1).max(axis=1, keepdims=True) < ALWAYS_ON_WEEKS
    if not is_media:
        is_flighted |= (amounts[:, :1] == 0) | is_signed
    rests = is_flighted | _is_small_count(series, levels)
    levels = Levels(np.where(is_dark & rests, np.nan, levels.logs), levels.level)

    deviation, noise = levels.deviation, _counting_noise(series, levels)
    rise = np.maximum(LEAST_JUMP, JUMP_SPREADS * np.maximum(spread(deviation), noise))
    fall = np.maximum(LEAST_JUMP, JUMP_SPREADS * np.maximum(spread(-deviation), noise))
    fall = np.where(is_flighted, np.maximum(fall, LEAST_FLIGHT_FALL), fall)
    if not is_media:
        # Zero is an ordinary value of a control, such as a temperature, that wanders near it.
        level = np.exp(levels.level)
        fall[is_signed | (level < JUMP_SPREADS * spread(level - amounts))] = np.inf
    return _once_established(Limits(levels, fall, rise, deviation))


def _once_established(limits: Limits) -> Limits:
    """What begins after the history does may start small and grow fast."""
    logs = limits.levels.logs
    age = np.isfinite(logs).cumsum(axis=1)
    is_young = (np.isnan(logs[:, :1]) & (age <= MIN_WEEKS)) | (age[:, -1:] <= LEVEL_WEEKS)
    fall, rise = (np.where(is_young, np.inf, side) for side in (limits.fall, limits.rise))
    return Limits(limits.levels, fall, rise, np.where(is_young, np.nan, limits.surprise))


def _is_whole(series: Series) -> np.ndarray:
    return (np.nan_to_num(series.values) % 1 == 0).all(axis=1, keepdims=True)


def _counting_noise(series: Series, levels: Levels) -> np.ndarray:
    """A count of n varies by at least its root, however calm it has been."""
    return np.where(_is_whole(series), np.nan_to_num(np.exp(-levels.level / 2)), 0)


def _is_small_count(series: Series, levels: Levels) -> np.ndarray:
    return _is_whole(series) & (levels.level < np.log(MIN_COUNT))
