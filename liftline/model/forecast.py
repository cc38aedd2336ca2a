"""The predictive distribution of weeks that a state has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from liftline.model.dataset import Dataset
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.explained import explained_by, residual_of
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import State


@dataclass(frozen=True)
class Forecast:
    """Given a draw, the next weeks are jointly Normal. In business units.

        target[cell] = mean[cell] + factor[cell] @ own shocks + loading[cell] @ common shocks

    The shocks are standard Normals. Without shared time effects there are no common ones.
    """

    mean: np.ndarray  # (draw, cell, week)
    factor: np.ndarray  # (draw, cell, week, week), lower triangular
    loading: np.ndarray  # (draw, cell, week, common)
    shared_mean: np.ndarray  # (draw, common): the shared effects, of the weeks since seen too
    shared_loading: np.ndarray  # (draw, common, common)

    @property
    def own_variance(self) -> np.ndarray:
        """(draw, cell, week), without the common shocks."""
        return np.einsum("...ij,...ij->...i", self.factor, self.factor)

    def total(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and SD (draw, week) of all cells together."""
        common = (self.loading.sum(axis=1) ** 2).sum(axis=-1)
        return self.mean.sum(axis=1), np.sqrt(self.own_variance.sum(axis=1) + common)

    def after(self, target: np.ndarray) -> tuple["Forecast", np.ndarray]:
        """The later weeks once the first has brought `target` (cell,), and its log density."""
        sd = self.factor[..., 0, 0]
        surprise, through = (target - self.mean[..., 0]) / sd, self.loading[:, :, 0] / sd[..., None]
        density = -0.5 * (surprise**2 + np.log(2 * np.pi * sd**2)).sum(axis=1)
        gain = self.factor[..., 1:, 0]
        mean = self.mean[..., 1:] + gain * surprise[..., None]
        loading = self.loading[:, :, 1:] - gain[..., None] * through[:, :, None]

        # What the cells' surprises have in common tells of the common shocks: shift + root z.
        lower = np.linalg.cholesky(np.eye(through.shape[-1]) + through.mT @ through)
        root = np.linalg.inv(lower).mT
        score = np.vecmat(np.vecmat(surprise, through), root)
        shift = np.matvec(root, score)
        density += 0.5 * (score**2).sum(axis=1) - np.log(lower.diagonal(0, 1, 2)).sum(axis=1)
        later = Forecast(
            mean + np.matvec(loading, shift[:, None]),
            self.factor[..., 1:, 1:],
            loading @ root[:, None],
            self.shared_mean + np.matvec(self.shared_loading, shift),
            self.shared_loading @ root,
        )
        return later, density

    def unfolding(self, target: np.ndarray) -> Iterator[tuple["Forecast", np.ndarray]]:
        """For each week of `target` (cell, week): the forecast on its eve, and its log density."""
        eve = self
        for week in target.T:
            later, density = eve.after(week)
            yield eve, density
            eve = later

    def given(self, target: np.ndarray) -> tuple["Forecast", np.ndarray]:
        """As `after`, for several weeks (cell, week) together."""
        later, total = self, np.zeros(len(self.mean))
        for week in target.T:
            later, density = later.after(week)
            total += density
        return later, total

    def draw_shared(self, rng: np.random.Generator) -> np.ndarray:
        """(draw, common)"""
        shocks = rng.standard_normal(self.shared_mean.shape)
        return self.shared_mean + np.matvec(self.shared_loading, shocks)


def forecast(state: State, longer: Dataset, rng: np.random.Generator) -> Forecast:
    """Predict the weeks by which `longer` extends the state's data, from its media and controls."""
    return given_explained(state.history, *carried_on(state, longer, rng))


def carried_on(
    state: State, longer: Dataset, rng: np.random.Generator
) -> tuple[History, Parameters, np.ndarray]:
    """The longer history, the draws drifted to its end, and what is `explained_by` them."""
    history, parameters = replace(state.history, data=longer), state.parameters
    n_knots = len(knot_basis(longer.first_week, longer.n_weeks))
    parameters = parameters._replace(
        effect=extend_knots(parameters.effect, parameters.drift_sd, n_knots, rng)
    )
    return history, parameters, explained_by(history, parameters)


def given_explained(
    past: History, longer: History, parameters: Parameters, explained: np.ndarray
) -> Forecast:
    seen, (n_cells, n_draws, n_weeks) = past.data.n_weeks, explained.shape
    mean = np.empty((n_draws, n_cells, n_weeks - seen))
    factor = np.empty((*mean.shape, mean.shape[-1]))
    for cell, (baseline, scale) in enumerate(zip(past.baselines, past.scales.target, strict=True)):
        own, covariance = baseline.predict(
            residual_of(past, parameters, explained, cell),
            parameters.noise_sd[:, cell],
            parameters.level_sd[:, cell],
            longer.terms(cell)[seen:],
        )
        mean[:, cell] = (own + explained[cell, :, seen:]) * scale
        factor[:, cell] = np.linalg.cholesky(covariance) * scale

    if not parameters.shared_time.size:
        none = np.zeros((n_draws, 0))
        return Forecast(mean, factor, np.zeros((*mean.shape, 0)), none, np.zeros((n_draws, 0, 0)))
    shock_sd, step_sd = parameters.shared_time_sd.T
    shared, covariance = past.shared_baseline.predict(
        parameters.shared_time, shock_sd, step_sd, np.zeros((n_weeks - seen, 0))
    )
    size, root = (
        (past.prior_scales.size * past.scales.target)[:, None],
        np.linalg.cholesky(covariance),
    )
    return Forecast(
        mean + size * shared[:, None], factor, size[..., None] * root[:, None], shared, root
    )
