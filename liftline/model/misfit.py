"""The weekly data's log density, with the baseline integrated out as `baseline` explains."""

import numpy as np

from liftline.model.kernels import kernel
from liftline.model.vector_math import vector_log


@kernel
def weekly_density(
    response: np.ndarray,
    apparent_return: np.ndarray,
    noise_sd: np.ndarray,
    level_sd: np.ndarray,
    basis: np.ndarray,
    rotation: np.ndarray,
    unit: np.ndarray,
    target: np.ndarray,
    eigenvalues: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log density, then its gradients in the first four arguments.

    `response` is (channel, cell * week) and `apparent_return` (channel, knot); the rest are as in
    `WeeklyArrays`.
    """
    n_cells, n_weeks = target.shape
    density, by_noise, by_level = 0.0, np.zeros(n_cells), np.zeros(n_cells)
    by_response, by_return = np.empty(response.shape), np.zeros(apparent_return.shape)
    weekly_return = apparent_return @ basis
    by_weekly_return, residual = np.empty(weekly_return.shape), np.empty(n_weeks)
    for cell in range(n_cells):
        start = cell * n_weeks
        for week in range(n_weeks):
            residual[week] = target[cell, week]
        for channel in range(len(response)):
            own, size = response[channel, start:], unit[channel, cell]
            for week in range(n_weeks):
                residual[week] -= size * weekly_return[channel, week] * own[week]

        noise, level = noise_sd[cell], level_sd[cell]
        rotated = residual.astype(np.float32) @ rotation[cell]
        density -= n_weeks * np.log(noise)
        for index in range(n_weeks):
            eigenvalue = eigenvalues[cell, index]
            inflation = 1 + (level / noise) ** 2 * eigenvalue
            precision = 1 / (noise**2 * inflation)
            score = rotated[index] * precision
            density -= 0.5 * (score * rotated[index] + vector_log(inflation))
            by_noise[cell] += (score**2 - precision) * noise
            by_level[cell] += (score**2 - precision) * level * eigenvalue
            rotated[index] = score

        pull = rotation[cell] @ rotated
        for channel in range(len(response)):
            own, by_own = response[channel, start:], by_response[channel, start:]
            for week in range(n_weeks):
                push = unit[channel, cell] * pull[week]
                by_own[week] = push * weekly_return[channel, week]
                by_weekly_return[channel, week] = push * own[week]
        by_return += by_weekly_return @ basis.T
    return np.asarray(density), by_response, by_return, by_noise, by_level
