"""How far each week stands from its level: the median of the last eight weeks above zero.

All of it is in logs, so that a deviation is a factor and units do not matter. A week of nothing
is minus infinity, and a week that is not to be judged is NaN.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEVEL_WEEKS = 8  # follows a season, yet three bad weeks do not move its median
# A spread is read at this quantile, one SD out in a normal, which a few accidents do not reach.
SPREAD_QUANTILE = 0.84


@dataclass(frozen=True)
class Levels:
    logs: np.ndarray  # (cell, week)
    level: np.ndarray  # (cell, week); the first weeks share their own median

    @classmethod
    def of(cls, amounts: np.ndarray) -> Self:
        """Weeks before the first amount above zero are not judged: nothing had begun."""
        is_on = amounts > 0
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(amounts, 0))
        logs[is_on.cumsum(axis=1) == 0] = np.nan
        packed = np.take_along_axis(logs, np.argsort(~is_on, axis=1, kind="stable"), axis=1)
        packed = np.pad(packed, ((0, 0), (0, LEVEL_WEEKS)), constant_values=np.nan)
        windows = np.sort(sliding_window_view(packed, LEVEL_WEEKS, axis=1), axis=2)
        medians = (windows[..., LEVEL_WEEKS // 2 - 1] + windows[..., LEVEL_WEEKS // 2]) / 2
        first_of_window = (is_on.cumsum(axis=1) - is_on - LEVEL_WEEKS).clip(0)
        level = np.take_along_axis(medians, first_of_window, axis=1)
        level[is_on.sum(axis=1) < LEVEL_WEEKS] = np.nan
        return cls(logs, level)

    @property
    def deviation(self) -> np.ndarray:
        return self.logs - self.level


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """(row, 1) of each row's values but NaN. NumPy's `nanquantile` loops over the rows."""
    last = (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    position = np.rint(share * last.clip(0)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), position, axis=1)


def spread(deviation: np.ndarray) -> np.ndarray:
    """(cell, 1): a robust SD of the deviations above zero. Negate them for those below."""
    finite = np.where(np.isfinite(deviation), deviation, np.nan)
    return np.nan_to_num(quantile(finite, SPREAD_QUANTILE)).clip(0)


def count_episodes(is_in: np.ndarray) -> np.ndarray:
    """Runs of consecutive weeks along the last axis."""
    return is_in[..., 0] + (is_in[..., 1:] & ~is_in[..., :-1]).sum(axis=-1)
