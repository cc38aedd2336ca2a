"""The weekly data's log likelihood and its gradients. `model.baseline` explains the algebra."""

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
        cell_response, size = response[channel, cell * basis.shape[1] :], unit[channel, cell]
        cell_total, returns = total[cell], weekly_return[channel]
        for week in range(len(cell_total)):
            cell_total[week] += size * returns[week] * cell_response[week]
    return total, weekly_return


@kernel
def total_media_pullback(
    response: np.ndarray,
    weekly_return: np.ndarray,
    unit: np.ndarray,
    basis: np.ndarray,
    grad_total: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gradients in the response, the apparent return and the unit."""
    grad_response, grad_unit = np.empty(response.shape), np.empty(unit.shape)
    grad_weekly_return = np.zeros(weekly_return.shape)
    for channel, cell in np.ndindex(unit.shape):
        start, size, grad_cell_total = cell * basis.shape[1], unit[channel, cell], grad_total[cell]
        cell_response = response[channel, start:]
        grad_cell_response = grad_response[channel, start:]
        returns, grad_returns, grad_size = weekly_return[channel], grad_weekly_return[channel], 0.0
        for week in range(len(grad_cell_total)):
            grad_cell_response[week] = size * grad_cell_total[week] * returns[week]
            grad_returns[week] += size * grad_cell_total[week] * cell_response[week]
            grad_size += grad_cell_total[week] * returns[week] * cell_response[week]
        grad_unit[channel, cell] = grad_size
    return grad_response, grad_weekly_return @ basis.T, grad_unit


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
    density, grad_noise, grad_level = 0.0, np.zeros(n_cells), np.zeros(n_cells)
    grad_explained, residual = np.empty(target.shape), np.empty(n_weeks, np.float32)
    for cell in range(n_cells):
        for week in range(n_weeks):
            residual[week] = target[cell, week] - explained[cell, week]
        noise, level, spectrum = noise_sd[cell], level_sd[cell], eigenvalues[cell]
        rotated = residual @ rotation[cell]
        density -= n_seen[cell] * np.log(noise)
        excess, weighted_excess = 0.0, 0.0
        for index in range(n_seen[cell]):
            inflation = 1 + (level / noise) ** 2 * spectrum[index]
            precision = 1 / (noise**2 * inflation)
            score = rotated[index] * precision
            density -= 0.5 * (score * rotated[index] + vector_log(inflation))
            excess += score**2 - precision
            weighted_excess += (score**2 - precision) * spectrum[index]
            rotated[index] = score
        grad_noise[cell], grad_level[cell] = excess * noise, weighted_excess * level

        unrotated = rotation[cell] @ rotated
        for week in range(n_weeks):
            grad_explained[cell, week] = unrotated[week]
    return np.asarray(density), grad_explained, grad_noise, grad_level
