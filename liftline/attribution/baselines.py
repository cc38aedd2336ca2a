"""Calibrations without drift. Each gives the mean and SD of a multiplier or a return."""

import numpy as np
from scipy.optimize import isotonic_regression

from liftline.attribution.anchors import Anchors
from liftline.attribution.process import STEP_SD
from liftline.attribution.signal import Signal

MIN_ANCHORS_FOR_ISOTONIC = 12


def static_multiplier(
    anchors: Anchors, weekly_attributed: np.ndarray, regime: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted ratio of lift to reported results, under one regime of tracking.

    With enough anchors, the lift is instead any rising function of the week's reported results.
    A regime without anchors borrows the nearest one's, with a wider SD for each change between.
    """
    distance = np.abs(anchors.regime - regime)
    nearest = distance == distance.min()
    level = (anchors.reported / anchors.market_weeks)[nearest]
    ratio = (anchors.readings.lift / anchors.reported)[nearest]
    precision = (anchors.weight * (anchors.reported / anchors.readings.se) ** 2)[nearest]

    if len(ratio) < MIN_ANCHORS_FOR_ISOTONIC:
        mean, sd = (np.full(len(weekly_attributed), x) for x in _weighted_mean(ratio, precision))
    else:
        mean, sd = _isotonic(level, ratio, precision, weekly_attributed)
    return mean, np.hypot(sd, mean * STEP_SD * np.sqrt(distance.min()))


def naive_return(signal: Signal, anchors: Anchors, n_weeks: int) -> tuple[float, float]:
    """Experiments as a prior, and the first `n_weeks` of reports as if they measured the same.

    The reports soon outweigh the experiments. It is scored to show that, and never chosen.
    """
    spend, attributed = signal.spend[:n_weeks], signal.attributed[:n_weeks]
    reported_return = spend @ attributed / (spend @ spend)
    noise = max(np.std(attributed - reported_return * spend), 1e-9 * np.abs(attributed).max())
    returns = np.append(anchors.readings.lift / anchors.withheld, reported_return)
    precision = np.append(
        anchors.weight * (anchors.withheld / anchors.readings.se) ** 2, spend @ spend / noise**2
    )
    return float(np.average(returns, weights=precision)), float(precision.sum() ** -0.5)


def _weighted_mean(values: np.ndarray, precision: np.ndarray) -> tuple[float, float]:
    mean = np.average(values, weights=precision)
    return mean, np.sqrt(_overdispersion(values - mean, precision, 1) / precision.sum())


def _isotonic(
    level: np.ndarray, ratio: np.ndarray, precision: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The multiplier and its SD at levels `at`: interpolated between steps, constant beyond."""
    order = np.argsort(level)
    level, lift, precision = level[order], (ratio * level)[order], (precision / level**2)[order]
    fitted = isotonic_regression(lift, weights=precision)
    starts = fitted.blocks[:-1]
    step_level = np.add.reduceat(precision * level, starts) / fitted.weights
    step_sd = np.sqrt(_overdispersion(lift - fitted.x, precision, len(starts)) / fitted.weights)
    at = at.clip(step_level[0], step_level[-1])
    return np.interp(at, step_level, fitted.x[starts]) / at, np.interp(at, step_level, step_sd) / at


def _overdispersion(residuals: np.ndarray, precision: np.ndarray, n_fitted: int) -> float:
    """Anchors that disagree by more than their SEs widen the result."""
    return max(precision @ residuals**2 / max(len(residuals) - n_fitted, 1), 1)
