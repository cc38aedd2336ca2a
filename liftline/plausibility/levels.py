"""How far each week stands from its level: the median of the last eight weeks above zero.

All of it is in logs, so that a deviation is a factor and units do not matter. A week of nothing
is minus infinity, and a week that is not to be judged is NaN.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEVEL_WEEKS = 8  # follows a season, yet three bad weeks do not move its median
SHORT_LEVEL_WEEKS = 3  # for a target whose seasons are too steep for that
SHORT_LEVEL_GAIN = 0.8  # it must cut the spread to this share, which chance does not
# A spread is read at a quantile that a few accidents do not reach. In a normal it is 1.28 SDs.
SPREAD_QUANTILE, SPREAD_SDS = 0.8, 1.28


@dataclass(frozen=True)
class Levels:
    logs: np.ndarray  # (cell, week)
    level: np.ndarray  # (cell, week); the first weeks share their own median
    n_weeks: int  # that a level is the median of

    @classmethod
    def of(cls, amounts: np.ndarray, n_weeks: int = LEVEL_WEEKS) -> Self:
        """Weeks before the first amount above zero are not judged: nothing had begun."""
        is_on = amounts > 0
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(amounts, 0))
        logs[is_on.cumsum(axis=1) == 0] = np.nan
        packed = np.take_along_axis(logs, np.argsort(~is_on, axis=1, kind="stable"), axis=1)
        packed = np.pad(packed, ((0, 0), (0, n_weeks)), constant_values=np.nan)
        windows = np.sort(sliding_window_view(packed, n_weeks, axis=1), axis=2)
        medians = (windows[..., (n_weeks - 1) // 2] + windows[..., n_weeks // 2]) / 2
        first_of_window = (is_on.cumsum(axis=1) - is_on - n_weeks).clip(0)
        level = np.take_along_axis(medians, first_of_window, axis=1)
        level[is_on.sum(axis=1) < LEVEL_WEEKS] = np.nan
        return cls(logs, level, n_weeks)

    @classmethod
    def closest_to(cls, amounts: np.ndarray) -> Self:
        """The short level if it follows them clearly better."""
        usual, short = cls.of(amounts), cls.of(amounts, SHORT_LEVEL_WEEKS)
        noise = [np.median(spread(levels.deviation)) for levels in (short, usual)]
        return short if noise[0] < SHORT_LEVEL_GAIN * noise[1] else usual

    @cached_property
    def deviation(self) -> np.ndarray:
        return self.logs - self.level


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """(row, 1) of each row's values but NaN. NumPy's `nanquantile` loops over the rows."""
    last = (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    position = np.rint(share * last.clip(0)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), position, axis=1)


def spread(deviation: np.ndarray) -> np.ndarray:
    """(cell, 1): a robust SD about zero."""
    sizes = np.where(np.isfinite(deviation), np.abs(deviation), np.nan)
    return np.nan_to_num(quantile(sizes, SPREAD_QUANTILE)) / SPREAD_SDS


def upward_spread(deviation: np.ndarray) -> np.ndarray:
    """(cell, 1): of the rises alone, since spend falls much further than it rises."""
    return spread(np.where(deviation >= 0, deviation, np.nan))


def count_episodes(is_in: np.ndarray) -> np.ndarray:
    """Runs of consecutive weeks along the last axis."""
    return is_in[..., 0] + (is_in[..., 1:] & ~is_in[..., :-1]).sum(axis=-1)
