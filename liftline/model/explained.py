"""The part of the target that sampled parameters explain, and the baseline given the residual."""

from collections.abc import Iterator

import numpy as np

from liftline.model.baseline import LEVEL_TERMS
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import curves_of


def explained_by(history: History, parameters: Parameters) -> np.ndarray:
    """(cell, draw, week), scaled: signed controls and all that moves with media, bias included."""
    explained = np.zeros((len(history.data.cells), len(parameters.bias), history.data.n_weeks))
    for curve in curves_of(history, parameters):
        explained[curve.cell] += curve.contribution(bias=parameters.bias[:, curve.channel, None])
    explained /= history.scales.target[:, None, None]
    for cell, of_cell in enumerate(explained if history.signs.any() else ()):
        of_cell += parameters.signed[..., cell] @ history.terms(cell).T[history.signs != 0]
    return explained


def residual_of(
    history: History, parameters: Parameters, explained: np.ndarray, cell: int
) -> np.ndarray:
    """(draw, week) since the cell started: what is left for its baseline and noise."""
    data = history.data
    residual = data.target[cell] / history.scales.target[cell] - explained[cell, :, : data.n_weeks]
    if parameters.shared_time.size:
        residual -= history.prior_scales.size[cell] * parameters.shared_time
    return residual[:, data.seen(cell)]


def draw_baselines(
    history: History, parameters: Parameters, explained: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each cell's coefficients (draw, term) and level (draw, week since it started), scaled."""
    for cell, baseline in enumerate(history.baselines):
        noise_sd, level_sd = parameters.noise_sd[:, cell], parameters.level_sd[:, cell]
        residual = residual_of(history, parameters, explained, cell)
        coefficients, walk = baseline.draw(residual, noise_sd, level_sd, rng)
        coefficients[:, history.signs != 0] = parameters.signed[..., cell]
        yield coefficients, walk + coefficients[:, LEVEL_TERMS] @ baseline.terms[:, LEVEL_TERMS].T


def last_baselines(
    history: History, parameters: Parameters, explained: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a state's `level` (draw, cell) in the last week, and its `coefficients`."""
    drawn = draw_baselines(history, parameters, explained, rng)
    level, coefficients = zip(*((path[:, -1].copy(), terms) for terms, path in drawn), strict=True)
    return np.stack(level, 1), np.stack(coefficients, 1)
