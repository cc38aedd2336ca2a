"""The linear-Gaussian part of one cell's model, integrated out exactly.

    residual = X b + level + noise,    residual being the scaled target less media
    b ~ N(0, noise_sd^2 L),  level[0] = 0,  level[t] - level[t - 1] ~ N(0, level_sd^2)

X holds the level's start and slope, seasonality and controls. The residual's covariance is
noise_sd^2 (I + X L X') + level_sd^2 K, with K[s, t] = min(s, t). One generalised
eigendecomposition makes both terms diagonal whatever the two SDs, so the sampler sees
independent Normals and never samples b or the level. They are drawn afterwards, given the rest.
"""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from scipy.linalg import eigh

from liftline.model.transforms import Tensor

DAYS_PER_YEAR = 365.2425
LEVEL_TERMS = slice(2)


def regressors(first_week: date, controls: np.ndarray, harmonics: int) -> np.ndarray:
    """(week, term): 1, years gone by, sines, cosines, then scaled `controls` (control, week)."""
    days = first_week.toordinal() + 7 * np.arange(controls.shape[-1])
    angle = 2 * np.pi * np.outer(days / DAYS_PER_YEAR, np.arange(1, harmonics + 1))
    # Without a slope of its own, steady growth is explained as drifting returns.
    years = (days - days[0]) / DAYS_PER_YEAR
    return np.column_stack([np.ones(len(days)), years, np.sin(angle), np.cos(angle), controls.T])


def term_names(control_names: tuple[str, ...], harmonics: int) -> list[str]:
    waves = [f"{wave}_{order + 1}" for wave in ("sin", "cos") for order in range(harmonics)]
    return ["intercept", "slope", *waves, *(f"control_{name}" for name in control_names)]


def rotated_variance(noise_sd: Tensor, level_sd: Tensor, eigenvalues: Tensor) -> Tensor:
    """(..., week) variances of the rotated residual."""
    return noise_sd[..., None] ** 2 + level_sd[..., None] ** 2 * eigenvalues


@dataclass(frozen=True)
class Baseline:
    terms: np.ndarray  # X, (week, term)
    relative_variance: np.ndarray  # the diagonal of L, (term,)
    rotation: np.ndarray  # (week, week); residual @ rotation has independent entries
    eigenvalues: np.ndarray  # (week,)

    @classmethod
    def decompose(cls, terms: np.ndarray, relative_variance: np.ndarray) -> Self:
        weeks = np.arange(len(terms), dtype=float)
        with_noise = np.eye(len(terms)) + (terms * relative_variance) @ terms.T
        eigenvalues, rotation = eigh(np.minimum.outer(weeks, weeks), with_noise)
        return cls(terms, relative_variance, rotation, np.maximum(eigenvalues, 0))

    def draw(
        self,
        residual: np.ndarray,
        noise_sd: np.ndarray,
        level_sd: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients (draw, term) and level (draw, week), given each draw's residual.

        By Matheron's rule: a prior draw, corrected for its error on the data, is a posterior draw.
        """
        noise_sd, level_sd = noise_sd[:, None], level_sd[:, None]
        coefficient_sd = noise_sd * np.sqrt(self.relative_variance)
        coefficients = coefficient_sd * rng.standard_normal(coefficient_sd.shape)
        steps = level_sd * rng.standard_normal(residual.shape)
        steps[:, 0] = 0
        noise = noise_sd * rng.standard_normal(residual.shape)

        error = residual - coefficients @ self.terms.T - steps.cumsum(axis=1) - noise
        variance = rotated_variance(noise_sd[:, 0], level_sd[:, 0], self.eigenvalues)
        weighted_error = (error @ self.rotation / variance) @ self.rotation.T
        coefficients += coefficient_sd**2 * (weighted_error @ self.terms)
        # A step moves its own week and every later one.
        steps[:, 1:] += level_sd**2 * weighted_error[:, ::-1].cumsum(axis=1)[:, -2::-1]
        return coefficients, steps.cumsum(axis=1)

    def predict(
        self,
        residual: np.ndarray,
        noise_sd: np.ndarray,
        level_sd: np.ndarray,
        future_terms: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean (draw, week) and covariance (draw, week, week) of the next weeks' residuals."""
        past = np.arange(len(self.terms))
        future = len(past) + np.arange(len(future_terms))
        weighted = future_terms * self.relative_variance

        def mix(with_noise: np.ndarray, with_level: np.ndarray) -> np.ndarray:
            return np.multiply.outer(noise_sd**2, with_noise) + np.multiply.outer(
                level_sd**2, with_level
            )

        prior = mix(
            np.eye(len(future)) + weighted @ future_terms.T, np.minimum.outer(future, future)
        )
        cross = mix(
            weighted @ self.terms.T @ self.rotation, np.minimum.outer(future, past) @ self.rotation
        )
        gain = cross / rotated_variance(noise_sd, level_sd, self.eigenvalues)[:, None, :]
        mean = np.einsum("dfw,dw->df", gain, residual @ self.rotation)
        return mean, prior - gain @ cross.swapaxes(1, 2)
