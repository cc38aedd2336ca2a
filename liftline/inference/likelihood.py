"""The weekly data's log density, with the baseline integrated out as `baseline` explains."""

import numpy as np

from liftline.model.kernels import kernel
from liftline.model.vector_math import vector_log


@kernel
def total_media(
    response: np.ndarray, apparent_return: np.ndarray, unit: np.ndarray, basis: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scaled target (cell, week) that moves with media, and the returns (channel, week).

    `response` is (channel, cell * week), `apparent_return` (channel, knot) and `unit`
    (channel, cell).
    """
    weekly_return = apparent_return @ basis
    total = np.zeros((unit.shape[1], basis.shape[1]))
    for channel, cell in np.ndindex(unit.shape):
        own, size = response[channel, cell * basis.shape[1] :], unit[channel, cell]
        into, returns = total[cell], weekly_return[channel]
        for week in range(len(into)):
            into[week] += size * returns[week] * own[week]
    return total, weekly_return


@kernel
def total_media_pullback(
    response: np.ndarray,
    weekly_return: np.ndarray,
    unit: np.ndarray,
    basis: np.ndarray,
    by_total: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gradients in the response, the apparent return and the unit."""
    by_response, by_unit = np.empty(response.shape), np.empty(unit.shape)
    by_weekly_return = np.zeros(weekly_return.shape)
    for channel, cell in np.ndindex(unit.shape):
        start, size, pull = cell * basis.shape[1], unit[channel, cell], by_total[cell]
        own, by_own = response[channel, start:], by_response[channel, start:]
        returns, by_returns, by_size = weekly_return[channel], by_weekly_return[channel], 0.0
        for week in range(len(pull)):
            by_own[week] = size * pull[week] * returns[week]
            by_returns[week] += size * pull[week] * own[week]
            by_size += pull[week] * returns[week] * own[week]
        by_unit[channel, cell] = by_size
    return by_response, by_weekly_return @ basis.T, by_unit


@kernel
def weekly_density(
    explained: np.ndarray,
    noise_sd: np.ndarray,
    level_sd: np.ndarray,
    rotation: np.ndarray,
    target: np.ndarray,
    eigenvalues: np.ndarray,
    n_seen: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log density, then its gradients in the first three arguments.

    `explained` is (cell, week); the rest are as in `WeeklyArrays`.
    """
    n_cells, n_weeks = target.shape
    density, by_noise, by_level = 0.0, np.zeros(n_cells), np.zeros(n_cells)
    by_explained, residual = np.empty(target.shape), np.empty(n_weeks, np.float32)
    for cell in range(n_cells):
        for week in range(n_weeks):
            residual[week] = target[cell, week] - explained[cell, week]
        noise, level, own = noise_sd[cell], level_sd[cell], eigenvalues[cell]
        rotated = residual @ rotation[cell]
        density -= n_seen[cell] * np.log(noise)
        excess, weighted_excess = 0.0, 0.0
        for index in range(n_seen[cell]):
            inflation = 1 + (level / noise) ** 2 * own[index]
            precision = 1 / (noise**2 * inflation)
            score = rotated[index] * precision
            density -= 0.5 * (score * rotated[index] + vector_log(inflation))
            excess += score**2 - precision
            weighted_excess += (score**2 - precision) * own[index]
            rotated[index] = score
        by_noise[cell], by_level[cell] = excess * noise, weighted_excess * level

        pull = rotation[cell] @ rotated
        for week in range(n_weeks):
            by_explained[cell, week] = pull[week]
    return np.asarray(density), by_explained, by_noise, by_level
