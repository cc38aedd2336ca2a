"""The predictive distribution of weeks that a state has not seen."""

from dataclasses import dataclass

import numpy as np

from liftline.model.dataset import Dataset
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.state import State, apparent_media


@dataclass(frozen=True)
class Forecast:
    """Given a draw, a cell's next weeks are jointly Normal. In business units."""

    mean: np.ndarray  # (draw, cell, week)
    covariance: np.ndarray  # (draw, cell, week, week)

    def one_step(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and SD (draw, cell, week) of each week, given `target` in the weeks before it."""
        factor = np.linalg.cholesky(self.covariance)
        sd = np.einsum("...ii->...i", factor)
        mean = self.mean.copy()
        for week in range(target.shape[-1] - 1):
            surprise = (target[:, week] - mean[..., week]) / sd[..., week]
            mean[..., week + 1 :] += factor[..., week + 1 :, week] * surprise[..., None]
        return mean, sd


def forecast(state: State, longer: Dataset, rng: np.random.Generator) -> Forecast:
    """Predict the weeks by which `longer` extends the state's data, from its spend and controls."""
    history, seen = state.history, state.history.data.n_weeks
    n_knots = len(knot_basis(longer.first_week, longer.n_weeks))
    parameters = state.parameters._replace(
        effect=extend_knots(state.parameters.effect, state.parameters.drift_sd, n_knots, rng)
    )
    spend = np.concatenate([history.spend_with_lead_in, longer.spend[..., seen:]], axis=-1)
    media = apparent_media(history, parameters, spend)
    target = history.scales.scale_target(history.data.target)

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
