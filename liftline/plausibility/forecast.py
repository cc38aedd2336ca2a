"""What the target's total should have been in a week, given the weeks before it.

    log(target / level) = a + b . (the week before, other years, controls, spend) + error

Every term is measured from its own level. It is a ridge regression that gives outliers little
weight, and a past week's error is that of the fit without it: its residual over one minus its
leverage. So a term that explains nothing cannot narrow the errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from liftline.plausibility.levels import Levels, spread
from liftline.plausibility.like_weeks import DAYS_PER_YEAR
from liftline.plausibility.series import Series

RIDGE_WEEKS = 5  # as if that many more weeks had shown no effect; steadies a year of many terms
OUTLIER_SPREADS = 2  # beyond this a week's weight falls with the square of its error
N_FITS = 3  # the weights have settled by then
# A variable that moves by between these multiples of the target's move, in logs, may have been
# loaded with it, in part or twice. It cannot vouch for the target.
SAME_MOVE = (0.5, 2.0)


@dataclass(frozen=True)
class Forecast:
    expected: float  # in logs
    errors: np.ndarray  # (1, week), NaN from that week on
    spread: float  # of that week's error: wider if its terms are unlike any before


def forecast_of(week: int, levels: Levels, drivers: Sequence[Series]) -> Forecast:
    """`levels` are the total's, and `drivers` the controls and spend."""
    logs, level = levels.logs[0, : week + 1], levels.level[0, : week + 1]
    past = np.append(_finite(logs - level)[:-1], np.nan)
    terms = np.vstack(
        [
            np.append(0, logs[:-1] - level[1:]),
            *_in_other_years(past),
            *_driver_terms(drivers, week, logs[-1] - logs[-2], levels.n_weeks),
        ]
    )
    is_known = ~np.isnan(past)
    terms = np.nan_to_num(_finite(terms))
    sizes = np.sqrt(np.mean(terms[:, is_known] ** 2, axis=1, keepdims=True))
    varies = sizes[:, 0] > 0
    terms = np.vstack([np.ones(week + 1), terms[varies] / sizes[varies]])

    errors = np.full(levels.logs.shape, np.nan)
    move, leverage, errors[0, np.flatnonzero(is_known)] = _fit(
        terms[:, is_known], past[is_known], terms[:, -1]
    )
    return Forecast(level[-1] + move, errors, spread(errors).item() * np.sqrt(1 + leverage))


def _fit(terms: np.ndarray, moves: np.ndarray, new: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The move and leverage at `new`, and each week's error. `terms` is (term, week)."""
    errors = moves
    for _ in range(N_FITS):
        widest = max(OUTLIER_SPREADS * spread(errors[None]).item(), np.finfo(float).eps)
        weights = (widest / np.maximum(np.abs(errors), widest)) ** 2
        inverse = np.linalg.inv((terms * weights) @ terms.T + RIDGE_WEEKS * np.eye(len(terms)))
        influence = inverse @ terms * weights
        effects = influence @ moves
        errors = (moves - effects @ terms) / (1 - (terms * influence).sum(axis=0))
    return effects @ new, new @ inverse @ new, errors


def _in_other_years(past: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean deviation on each week's anniversaries, and in the weeks beside them."""
    n_weeks = len(past)
    years = np.arange(1, n_weeks // 50 + 1)
    lags = np.rint(np.append(-years, years) * DAYS_PER_YEAR / 7).astype(int)
    padded = np.pad(past, 2 * n_weeks, constant_values=np.nan)

    def mean(drift: int) -> np.ndarray:
        seen = padded[2 * n_weeks + np.arange(n_weeks) + lags[:, None] + drift]
        return np.nansum(seen, axis=0) / (~np.isnan(seen)).sum(axis=0).clip(1)

    return mean(0), (mean(-1) + mean(1)) / 2


def _driver_terms(drivers: Sequence[Series], week: int, step: float, n_weeks: int) -> np.ndarray:
    """(term, week), without those that took the target's `step` into that week."""
    values = np.array([np.nansum(s.values[:, : week + 1], axis=0) for s in drivers])
    values = values.reshape(len(drivers), week + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs, shared = np.log(values), np.log(values[:, -1] / values[:, -2]) / step
    # Spend is not logged, since a trickle of it is as good as none.
    is_control = np.array([series.role == "control" for series in drivers], bool)
    terms = np.where((is_control & (values > 0).all(axis=1))[:, None], logs, values)
    terms = terms[~((SAME_MOVE[0] < shared) & (shared < SAME_MOVE[1]))]
    medians = np.median(sliding_window_view(terms, n_weeks, axis=1), axis=2)
    return terms - medians[:, (np.arange(week + 1) - n_weeks).clip(0)]


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)
