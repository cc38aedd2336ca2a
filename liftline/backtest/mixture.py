"""Scores of one outcome against a weighted mixture of Normals, in business units."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

CRPS_COMPONENTS = 64  # its second term takes every pair


def mixture_scores(
    actual: float, mean: np.ndarray, sd: np.ndarray, log_weights: np.ndarray
) -> dict[str, Any]:
    weights = softmax(log_weights)

    def share_below(value: float) -> float:
        return weights @ ndtr((value - mean) / sd)

    low, high = (mean - 3 * sd).min(), (mean + 3 * sd).max()
    lower, upper = (
        brentq(lambda value, share: share_below(value) - share, low, high, args=(share,))
        for share in (0.025, 0.975)
    )
    terms = log_weights - 0.5 * ((actual - mean) / sd) ** 2 - np.log(np.sqrt(2 * np.pi) * sd)

    # CRPS is E|X - actual| - E|X - X'| / 2, for X and X' drawn from the mixture.
    order = np.argsort(mean)
    marks = (np.arange(CRPS_COMPONENTS) + 0.5) / CRPS_COMPONENTS
    thinned = order[np.searchsorted(np.cumsum(weights[order]), marks)]
    pairwise = _mean_absolute(
        np.subtract.outer(mean[thinned], mean[thinned]), np.hypot.outer(sd[thinned], sd[thinned])
    )
    return {
        "actual": actual,
        "mean": weights @ mean,
        "lower_95": lower,
        "upper_95": upper,
        "covered": lower <= actual <= upper,
        "log_density": np.logaddexp.reduce(terms) - np.logaddexp.reduce(log_weights),
        "crps": weights @ _mean_absolute(mean - actual, sd) - pairwise.mean() / 2,
        "pit": min(share_below(actual), 1.0),
    }


def _mean_absolute(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """E|X| of a Normal."""
    z = mean / sd
    return mean * (2 * ndtr(z) - 1) + sd * np.sqrt(2 / np.pi) * np.exp(-0.5 * z**2)
