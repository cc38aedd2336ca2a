"""From spend to response: carry-over, then saturation.

    adstock[t] = sum over lags l of w[l] x[t - l],  with w summing to 1 and proportional to
        geometric  r^l
        delayed    r^((l - delay)^2)                 (Jin et al., 2017)
        binomial   (1 - l / lags)^(1 / r - 1)
    saturation(u) = f(u / half) / f(1 / half),  with f(z) being
        Hill       z^n / (1 + z^n)
        logistic   tanh(z atanh(1/2))

Spend is relative to the channel's typical week, and saturation is 1 there. The coefficient in
front of it is therefore a return on spend, the unit in which priors and experiments are stated.

Nearly all of Liftline's time goes into these loops. Results call them directly, and the sampler's
graph through `inference.ops`. A pullback is a reverse-mode derivative: it turns the gradient with
respect to a result into gradients with respect to the inputs.
"""

from math import atanh

import numpy as np
from numba import njit

from liftline.model.jit import cached_njit
from liftline.model.vector_math import OPTIONS, vector_exp, vector_log

kernel = cached_njit(**OPTIONS)

GEOMETRIC, DELAYED, BINOMIAL = range(3)
HILL, LOGISTIC = range(2)
LOGISTIC_HALF_WAY = atanh(0.5)


@kernel
def respond(
    spend: np.ndarray,
    efficiency: np.ndarray,
    has_frequency: np.ndarray,
    channel: np.ndarray,
    forms: np.ndarray,
    n_lags: int,
    retention: np.ndarray,
    delay: np.ndarray,
    half: np.ndarray,
    exponent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The response (row, series * week) to `spend` (row, series, n_lags - 1 + week).

    `efficiency` multiplies the rows that have a frequency, and has one row for each of those.
    `channel` (row,) indexes the parameters, and `forms` (channel, 2), which names an adstock and a
    saturation. Also returns each row's ceiling, and the adstock and weights for the pullback.
    """
    n_rows, n_weeks = len(channel), spend.shape[2] - n_lags + 1
    adstocked = np.zeros((n_rows, spend.shape[1] * n_weeks))
    response, ceiling = np.empty(adstocked.shape), np.empty(n_rows)
    weights = np.empty((n_rows, n_lags))
    for row in range(n_rows):
        j = channel[row]
        _lag_weights(forms[j, 0], retention[j], delay[j], weights[row])
        effective = _effective_spend(spend, efficiency, has_frequency, row)
        for series in range(spend.shape[1]):
            _adstock(effective[series], weights[row], adstocked[row, series * n_weeks :])
        ceiling[row] = _saturate(
            forms[j, 1], half[j], exponent[j], 1.0, adstocked[row], response[row]
        )
    return response, ceiling, adstocked, weights


@kernel
def respond_pullback(
    spend: np.ndarray,
    response: np.ndarray,
    adstocked: np.ndarray,
    grad_response: np.ndarray,
    efficiency: np.ndarray,
    has_frequency: np.ndarray,
    channel: np.ndarray,
    forms: np.ndarray,
    retention: np.ndarray,
    delay: np.ndarray,
    half: np.ndarray,
    exponent: np.ndarray,
    ceiling: np.ndarray,
    weights: np.ndarray,
    grad_ceiling: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients in the efficiency, and (4, channel) in the retention, delay, half and exponent."""
    grad_efficiency = np.zeros(efficiency.shape)
    gradient, slope = np.zeros((4, len(half))), np.empty(response.shape[1])
    n_lags, n_weeks = weights.shape[1], response.shape[1] // spend.shape[1]
    for row in range(len(channel)):
        j, top = channel[row], ceiling[row]
        form, per_half, power = forms[j, 1], 1 / half[j], exponent[j]
        # Every gradient follows from the slope in the log of the adstock.
        total, grad_log_ceiling = 0.0, grad_ceiling[row] * top
        for point in range(len(slope)):
            steepness = _log_slope(
                form, response[row, point] / top, per_half * adstocked[row, point]
            )
            slope[point] = grad_response[row, point] * top * power * steepness
            total += slope[point]
            grad_log_ceiling += grad_response[row, point] * response[row, point]
        at_typical = -grad_log_ceiling * top * power * _log_slope(form, 1 / top, per_half)
        gradient[2, j] -= per_half * (total + at_typical)
        if power != 1:  # an exponent of exactly 1 is a fixed one
            grad_power = (total + at_typical) * np.log(per_half)
            for point in range(len(slope)):
                grad_power += slope[point] * vector_log(adstocked[row, point])
            gradient[3, j] += grad_power / power

        # Below exponent 1 the slope at no spend is infinite, but no parameter moves that zero.
        for point in range(len(slope)):
            slope[point] /= adstocked[row, point] if adstocked[row, point] > 0 else 1.0
        if has_frequency[row]:
            grad_row = grad_efficiency[has_frequency[:row].sum()]
            for series, lag, week in np.ndindex(len(grad_row), n_lags, n_weeks):
                source_week, grad_adstock = n_lags - 1 - lag + week, slope[series * n_weeks + week]
                grad_row[series, source_week] += (
                    grad_adstock * weights[row, lag] * spend[row, series, source_week]
                )
        effective = _effective_spend(spend, efficiency, has_frequency, row)
        for lag in range(n_lags):
            grad_weight = 0.0
            for series in range(spend.shape[1]):
                later, earlier = slope[series * n_weeks :], effective[series, n_lags - 1 - lag :]
                for week in range(n_weeks):
                    grad_weight += later[week] * earlier[week]
            # The weights sum to 1, so what one gains the others lose.
            grad_log_weight = weights[row, lag] * (grad_weight - total)
            of_log, of_odds, per_delay = _powers(forms[j, 0], lag, n_lags, delay[j])
            gradient[0, j] += grad_log_weight * (of_log - of_odds / retention[j]) / retention[j]
            if per_delay:
                gradient[1, j] += grad_log_weight * per_delay * np.log(retention[j])
    return grad_efficiency, gradient


@kernel
def _effective_spend(
    spend: np.ndarray, efficiency: np.ndarray, has_frequency: np.ndarray, row: int
) -> np.ndarray:
    """One row's spend (series, week), times its efficiency if it has a frequency."""
    if not has_frequency[row]:
        return spend[row]
    effective, row_efficiency = spend[row].copy(), efficiency[has_frequency[:row].sum()]
    for series, week in np.ndindex(effective.shape):
        effective[series, week] *= row_efficiency[series, week]
    return effective


@kernel
def adstock_draws(
    spend: np.ndarray, form: int, n_lags: int, retention: np.ndarray, delay: np.ndarray
) -> np.ndarray:
    """One channel's (draw or 1, n_lags - 1 + week) spend to its adstock (draw, week)."""
    adstocked, weights = np.zeros((len(retention), spend.shape[1] - n_lags + 1)), np.empty(n_lags)
    for draw in range(len(retention)):
        _lag_weights(form, retention[draw], delay[draw], weights)
        _adstock(spend[draw % len(spend)], weights, adstocked[draw])
    return adstocked


@kernel
def saturate_draws(
    adstocked: np.ndarray, form: int, half: np.ndarray, exponent: np.ndarray, typical: float
) -> np.ndarray:
    """One channel's adstock (draw or 1, point) to (draw, point), in the units of `typical`."""
    response = np.empty((len(half), adstocked.shape[1]))
    for draw in range(len(half)):
        row = adstocked[draw % len(adstocked)]
        _saturate(form, half[draw], exponent[draw], typical, row, response[draw])
    return response


@kernel
def _powers(form: int, lag: int, n_lags: int, delay: float) -> tuple[float, float, float]:
    """A log weight's multiples of log r and of 1 / r - 1, and the first's slope in the delay."""
    if form == BINOMIAL:
        return 0.0, np.log1p(-lag / n_lags), 0.0
    if form == DELAYED:
        # Less delay^2, which cancels in the sum, so that the weights cannot all underflow.
        return lag * (lag - 2 * delay), 0.0, -2.0 * lag
    return float(lag), 0.0, 0.0


@kernel
def _lag_weights(form: int, retention: float, delay: float, weights: np.ndarray) -> None:
    weights[0] = total = 1.0
    for lag in range(1, len(weights)):
        if form == GEOMETRIC:
            weights[lag] = weights[lag - 1] * retention
        else:
            of_log, of_odds, _ = _powers(form, lag, len(weights), delay)
            weights[lag] = np.exp(of_log * np.log(retention) + of_odds * (1 / retention - 1))
        total += weights[lag]
    for lag in range(len(weights)):
        weights[lag] /= total


@kernel
def _adstock(spend: np.ndarray, weights: np.ndarray, adstocked: np.ndarray) -> None:
    """Add the convolution of `spend` with the lag `weights` to `adstocked`."""
    max_lag = len(weights) - 1
    for lag in range(len(weights)):
        weight, earlier = weights[lag], spend[max_lag - lag :]
        for week in range(len(spend) - max_lag):
            adstocked[week] += weight * earlier[week]


@kernel
def _saturate(
    form: int, half: float, exponent: float, typical: float, spend: np.ndarray, response: np.ndarray
) -> float:
    """Fill `response`: exactly 0 at no spend, `typical` at typical spend. Returns its ceiling."""
    ceiling, per_half = typical / _share(form, 1 / half, exponent), 1 / (half * typical)
    # A loop for each case, so that it vectorises.
    if form == LOGISTIC:
        for point in range(len(spend)):
            response[point] = ceiling * _share(LOGISTIC, per_half * spend[point], 1.0)
    elif exponent == 1:
        for point in range(len(spend)):
            response[point] = ceiling * _share(HILL, per_half * spend[point], 1.0)
    else:
        for point in range(len(spend)):
            response[point] = ceiling * _share(HILL, per_half * spend[point], exponent)
    return ceiling


@njit(forceinline=True, **OPTIONS)
def _share(form: int, ratio: float, exponent: float) -> float:
    """The response as a share of its ceiling, at `ratio` times half-saturation."""
    if form == LOGISTIC:
        return np.tanh(LOGISTIC_HALF_WAY * ratio)
    if exponent != 1:
        power = vector_exp(exponent * vector_log(ratio))
        ratio = power if ratio > 0 else ratio
    return ratio / (1 + ratio)


@kernel
def _log_slope(form: int, share: float, ratio: float) -> float:
    """The derivative of `_share` with respect to log `ratio`, divided by the exponent."""
    return LOGISTIC_HALF_WAY * ratio * (1 - share**2) if form == LOGISTIC else share * (1 - share)
