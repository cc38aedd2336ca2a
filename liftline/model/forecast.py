"""The predictive distribution of weeks that a state has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from liftline.model.dataset import Dataset
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.explained import explained_by, residual_of
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.state import State


class ForecastStep(NamedTuple):
    """A forecast before and after it is conditioned on one more week."""

    before: "Forecast"
    after: "Forecast"
    log_density: np.ndarray  # (draw,) of that week's target


@dataclass(frozen=True)
class Forecast:
    """Given a draw, the next weeks are jointly Normal. In business units.

        target[cell] = mean[cell] + factor[cell] @ own shocks + loading[cell] @ common shocks

    The shocks are standard Normals. Without shared time effects there are no common ones.
    """

    mean: np.ndarray  # (draw, cell, week)
    factor: np.ndarray  # (draw, cell, week, week), lower triangular
    loading: np.ndarray  # (draw, cell, week, common)
    shared_mean: np.ndarray  # (draw, common): shared time effects of all new weeks, past steps too
    shared_loading: np.ndarray  # (draw, common, common)

    @property
    def own_variance(self) -> np.ndarray:
        """(draw, cell, week), without the common shocks."""
        return np.einsum("...ij,...ij->...i", self.factor, self.factor)

    def total(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and SD (draw, week) of all cells together."""
        common = (self.loading.sum(axis=1) ** 2).sum(axis=-1)
        return self.mean.sum(axis=1), np.sqrt(self.own_variance.sum(axis=1) + common)

    def _step(self, target: np.ndarray) -> ForecastStep:
        """Condition on the first week's `target` (cell,)."""
        sd = self.factor[..., 0, 0]
        innovation, scaled_loading = (
            (target - self.mean[..., 0]) / sd,
            self.loading[:, :, 0] / sd[..., None],
        )
        density = -0.5 * (innovation**2 + np.log(2 * np.pi * sd**2)).sum(axis=1)
        gain = self.factor[..., 1:, 0]
        mean = self.mean[..., 1:] + gain * innovation[..., None]
        loading = self.loading[:, :, 1:] - gain[..., None] * scaled_loading[:, :, None]

        # Condition the common shocks on all cells' innovations: they become shift + root @ z.
        lower = np.linalg.cholesky(
            np.eye(scaled_loading.shape[-1]) + scaled_loading.mT @ scaled_loading
        )
        root = np.linalg.inv(lower).mT
        score = np.vecmat(np.vecmat(innovation, scaled_loading), root)
        shift = np.matvec(root, score)
        density += 0.5 * (score**2).sum(axis=1) - np.log(lower.diagonal(0, 1, 2)).sum(axis=1)
        later = Forecast(
            mean + np.matvec(loading, shift[:, None]),
            self.factor[..., 1:, 1:],
            loading @ root[:, None],
            self.shared_mean + np.matvec(self.shared_loading, shift),
            self.shared_loading @ root,
        )
        return ForecastStep(self, later, density)

    def steps(self, target: np.ndarray) -> Iterator[ForecastStep]:
        """Condition on each week of `target` (cell, week) in turn."""
        current = self
        for week in target.T:
            yield (step := current._step(week))
            current = step.after

    def given(self, target: np.ndarray) -> tuple["Forecast", np.ndarray]:
        """The forecast of the weeks after `target` (cell, week), and its joint log density."""
        later, total = self, np.zeros(len(self.mean))
        for step in self.steps(target):
            later, total = step.after, total + step.log_density
        return later, total

    def draw_shared(self, rng: np.random.Generator) -> np.ndarray:
        """(draw, common): one draw of the shared time effects for each posterior draw."""
        shocks = rng.standard_normal(self.shared_mean.shape)
        return self.shared_mean + np.matvec(self.shared_loading, shocks)


def forecast(state: State, longer: Dataset, rng: np.random.Generator) -> Forecast:
    """Predict the weeks by which `longer` extends the state's data, from its media and controls."""
    return forecast_from(state.history, *extend_state(state, longer, rng))


def extend_state(
    state: State, longer: Dataset, rng: np.random.Generator
) -> tuple[History, Parameters, np.ndarray]:
    """The history extended to `longer`, the draws drifted to its end, and `explained_by` them."""
    history, parameters = replace(state.history, data=longer), state.parameters
    n_knots = len(knot_basis(longer.first_week, longer.n_weeks))
    parameters = parameters._replace(
        effect=extend_knots(parameters.effect, parameters.drift_sd, n_knots, rng)
    )
    return history, parameters, explained_by(history, parameters)


def forecast_from(
    past: History, longer: History, parameters: Parameters, explained: np.ndarray
) -> Forecast:
    """The forecast of the weeks that `longer` adds, from the results of `extend_state`."""
    seen, (n_cells, n_draws, n_weeks) = past.data.n_weeks, explained.shape
    mean = np.empty((n_draws, n_cells, n_weeks - seen))
    factor = np.empty((*mean.shape, mean.shape[-1]))
    for cell, (baseline, scale) in enumerate(zip(past.baselines, past.scales.target, strict=True)):
        baseline_mean, covariance = baseline.predict(
            residual_of(past, parameters, explained, cell),
            parameters.noise_sd[:, cell],
            parameters.level_sd[:, cell],
            longer.terms(cell)[seen:],
        )
        mean[:, cell] = (baseline_mean + explained[cell, :, seen:]) * scale
        factor[:, cell] = np.linalg.cholesky(covariance) * scale

    if not parameters.shared_time.size:
        none = np.zeros((n_draws, 0))
        return Forecast(mean, factor, np.zeros((*mean.shape, 0)), none, np.zeros((n_draws, 0, 0)))
    shock_sd, step_sd = parameters.shared_time_sd.T
    shared, covariance = past.shared_baseline.predict(
        parameters.shared_time, shock_sd, step_sd, np.zeros((n_weeks - seen, 0))
    )
    size = (past.prior_scales.size * past.scales.target)[:, None]
    root = np.linalg.cholesky(covariance)
    return Forecast(
        mean + size * shared[:, None], factor, size[..., None] * root[:, None], shared, root
    )
