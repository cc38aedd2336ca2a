"""From spend to response: geometric carry-over, then Hill saturation.

    adstock[t] = sum over lags l of r^l x[t - l] / sum of r^l
    saturation(u) = (1 + k^n) u^n / (u^n + k^n)

Spend is relative to the channel's typical week, and saturation is 1 there. The coefficient in
front of it is therefore a return on spend, which is what priors and experiments speak of.

These functions use only operators that NumPy and PyTensor share. The sampler's graph and every
later replay call the same code.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

type Tensor = Any  # a NumPy array or a PyTensor variable

WEEKS_THAT_SHOW_EARLIER_SPEND = 4


def with_lead_in(spend: np.ndarray, max_lag_weeks: int) -> np.ndarray:
    """Prepend the weeks before the data began, which still carry over into it.

    Zeros would make an always-on channel seem to ramp up. The least of the first few weeks keeps
    such a channel running, and invents nothing for one that was dark.
    """
    level = spend[..., :WEEKS_THAT_SHOW_EARLIER_SPEND].min(axis=-1, keepdims=True)
    return np.concatenate([np.repeat(level, max_lag_weeks, axis=-1), spend], axis=-1)


def lag_matrix(spend: np.ndarray, max_lag_weeks: int) -> np.ndarray:
    """(..., max_lag_weeks + week) to (..., lag, week); the leading weeks only carry over."""
    return sliding_window_view(spend, max_lag_weeks + 1, axis=-1)[..., ::-1].swapaxes(-1, -2)


def geometric_weights(retention: Tensor, lags: Tensor) -> Tensor:
    """(...) to (..., lag), summing to 1 so that steady spend is left as it is."""
    weights = retention[..., None] ** lags
    return weights / weights.sum(axis=-1, keepdims=True)


def adstock(lagged: Tensor, weights: Tensor) -> Tensor:
    """(..., lag, week) and (..., lag) to (..., week)."""
    return (weights[..., None, :] @ lagged)[..., 0, :]


def hill(spend: Tensor, half_saturation: Tensor, exponent: float) -> Tensor:
    """Exactly 0 at no spend, and 1 at typical spend."""
    if exponent != 1:
        # Below exponent 1 the slope at zero is infinite, so zeros never reach the power.
        is_on = spend > 0
        spend = is_on * (spend + ~is_on) ** exponent
        half_saturation = half_saturation**exponent
    return (1 + half_saturation) * spend / (spend + half_saturation)
