"""The predictive distribution of weeks that a state has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from liftline.model.dataset import Dataset
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import State, apparent_media


@dataclass(frozen=True)
class Forecast:
    """Given a draw, a cell's next weeks are jointly Normal. In business units."""

    mean: np.ndarray  # (draw, cell, week)
    covariance: np.ndarray  # (draw, cell, week, week)

    def unfolding(self, target: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """As each week of `target` (cell, week) is about to be seen.

        Yields the mean and variance (draw, cell, week) of that week and the later ones, then the
        log density (draw,) of what it brought.
        """
        factor, mean = np.linalg.cholesky(self.covariance), self.mean
        for week in range(target.shape[-1]):
            rest = factor[..., week:, week:]
            sd = rest[..., 0, 0]
            surprise = (target[:, week] - mean[..., 0]) / sd
            density = -0.5 * (surprise**2 + np.log(2 * np.pi * sd**2)).sum(axis=1)
            yield mean, np.einsum("...ij,...ij->...i", rest, rest), density
            mean = mean[..., 1:] + rest[..., 1:, 0] * surprise[..., None]

    def log_density(self, target: np.ndarray) -> np.ndarray:
        """(draw,) of all its weeks together."""
        return np.sum([density for *_, density in self.unfolding(target)], axis=0)


def forecast(state: State, longer: Dataset, rng: np.random.Generator) -> Forecast:
    """Predict the weeks by which `longer` extends the state's data, from its spend and controls."""
    parameters, media = carried_on(state, longer, rng)
    return given_media(state.history, parameters, media, longer)


def carried_on(
    state: State, longer: Dataset, rng: np.random.Generator
) -> tuple[Parameters, np.ndarray]:
    """The draws with their effects drifted to the end of `longer`, and their `apparent_media`."""
    history, parameters = state.history, state.parameters
    n_knots = len(knot_basis(longer.first_week, longer.n_weeks))
    parameters = parameters._replace(
        effect=extend_knots(parameters.effect, parameters.drift_sd, n_knots, rng)
    )
    new_spend = longer.spend[..., history.data.n_weeks :]
    spend = np.concatenate([history.spend_with_lead_in, new_spend], axis=-1)
    return parameters, apparent_media(history, parameters, spend)


def given_media(
    history: History, parameters: Parameters, media: np.ndarray, longer: Dataset
) -> Forecast:
    seen, target = history.data.n_weeks, history.scales.scale_target(history.data.target)
    means, covariances = [], []
    for cell, baseline in enumerate(history.baselines):
        mean, covariance = baseline.predict(
            target[cell] - media[cell, :, :seen],
            parameters.noise_sd[:, cell],
            parameters.level_sd[:, cell],
            history.terms(longer, cell)[seen:],
        )
        scale = history.scales.target[cell]
        means.append((mean + media[cell, :, seen:]) * scale)
        covariances.append(covariance * scale**2)
    return Forecast(np.stack(means, axis=1), np.stack(covariances, axis=1))
