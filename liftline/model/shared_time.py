"""Time effects that all of a panel's cells share, in proportion to their size.

    shared[t] = level[t] + shock[t],  with Normal steps and shocks whose SDs are learned

Without them, one national surge in demand would count as many independent pieces of evidence for
whichever channel was on air. They tie the cells together, so they are sampled. The coordinates
are centred and scaled by a Gaussian approximation of their posterior, along modes in which both the
prior and the data are nearly independent. That removes ridges without changing the posterior.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from liftline.model.baseline import rotated_variance
from liftline.model.history import History
from liftline.model.transforms import Tensor, standard_normal_logpdf

# Medians, as multiples of a typical cell's noise.
SHOCK_TO_NOISE, STEP_TO_NOISE = 0.3, 0.1
LOG_SD = 1.0


class SharedTimeArrays(NamedTuple):
    size: Tensor  # (cell,): the scaled target that a shared effect of 1 adds
    sd: Tensor  # (2,): medians of the shocks' and the steps'
    eigenvalues: Tensor  # (mode,) of the prior
    to_weeks: Tensor  # (mode, week)
    to_prior: Tensor  # (mode, mode): to the prior's independent parts
    precision: Tensor  # (mode,) from the weekly data
    score: Tensor  # (mode,): the target, weighted by precision and projected on each mode
    mean_to_score: Tensor  # (week, mode): that projection, for a series shared by all cells
    weights: Tensor  # (cell, week), which average the cells into such a series


def has_shared_time(history: History) -> bool:
    return history.data.is_panel and history.model.shared_time


def shared_time_arrays(history: History) -> SharedTimeArrays:
    data, size, noise = history.data, history.prior_scales.size, history.prior_scales.noise
    sd = np.median(noise / size.clip(noise)) * np.array([SHOCK_TO_NOISE, STEP_TO_NOISE])
    weights = data.is_seen * (size / noise**2)[:, None]
    weights /= np.maximum(size @ weights, 1e-12)
    if not has_shared_time(history):  # one mode, which affects no week
        return SharedTimeArrays(
            size=size,
            sd=sd,
            eigenvalues=np.zeros(1),
            to_weeks=np.zeros((1, data.n_weeks)),
            to_prior=np.zeros((1, 1)),
            precision=np.ones(1),
            score=np.zeros(1),
            mean_to_score=np.zeros((data.n_weeks, 1)),
            weights=weights,
        )

    precision, score = np.zeros((data.n_weeks, data.n_weeks)), np.zeros(data.n_weeks)
    for cell, target in enumerate(history.scales.scale_target(data.target)):
        unit = history.whitened(cell, size[cell] * np.eye(data.n_weeks))
        precision += unit @ unit.T
        score += unit @ history.whitened(cell, target)
    process = history.shared_baseline
    prior = (
        process.rotation
        / rotated_variance(sd[:1], sd[1:], process.eigenvalues)
        @ process.rotation.T
    )
    mode_precision, modes = eigh(precision, prior)
    return SharedTimeArrays(
        size=size,
        sd=sd,
        eigenvalues=process.eigenvalues,
        to_weeks=modes.T,
        to_prior=modes.T @ process.rotation,
        precision=mode_precision.clip(0),
        score=score @ modes,
        mean_to_score=precision @ modes,
        weights=weights,
    )


def shared_effects(
    free: dict[str, Tensor], mean_explained: Tensor, arrays: SharedTimeArrays, xp: ModuleType
) -> tuple[Tensor, Tensor, Tensor]:
    """The effects (..., week), the two SDs (..., 2) and the log prior (..., mode).

    `mean_explained` (..., week) is what media and signed controls bring, averaged by `weights`.
    """
    sd = arrays.sd * xp.exp(LOG_SD * free["shared_time_sd"])
    variance = rotated_variance(sd[..., 0], sd[..., 1], arrays.eigenvalues)
    step = 1 / xp.sqrt(arrays.precision + (1 / variance) @ (arrays.to_prior**2).T)
    modes = step**2 * (arrays.score - mean_explained @ arrays.mean_to_score)
    modes = modes + step * free["shared_time"]
    z = modes @ arrays.to_prior / xp.sqrt(variance)
    log_prior = standard_normal_logpdf(z) + xp.log(step) - 0.5 * xp.log(variance)
    return modes @ arrays.to_weeks, sd, log_prior
