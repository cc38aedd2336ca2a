"""One channel's anchors, absorbed one at a time in the order in which they were reported.

Each point of a grid over the drift's persistence and SD keeps a Gaussian posterior of every window.
An anchor reweights the points by its likelihood, and updates each Gaussian by matching moments
(assumed-density filtering). One pass therefore gives every leave-future-out forecast.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from liftline.attribution.process import Process
from liftline.attribution.sampler.inputs import Readings, drift_multiple

# In SDs of the prior, and closest where a step multiplies the drift most.
DRIFT_GRID = np.array([-1, -0.7, -0.5, -0.35, -0.2, -0.05, 0.1, 0.3, 0.55, 0.9, 1.4, 2, 2.8, 4])
DRIFT_PROBABILITIES = np.diff(ndtr((DRIFT_GRID[1:] + DRIFT_GRID[:-1]) / 2), prepend=0, append=1)
NODES = np.linspace(-6, 6, 25)  # of quadrature, in SDs


class Forecast(NamedTuple):
    """(grid point,) a mixture of Normals for one window's log multiplier."""

    log_weights: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    def log_density(self, reading: Readings, reported: float) -> float:
        evidence, _, _ = _absorb(self.mean, self.variance, reading, reported, weight=1)
        total = np.logaddexp.reduce
        return float(total(self.log_weights + evidence) - total(self.log_weights))

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        point = rng.choice(len(self.mean), size, p=softmax(self.log_weights))
        return self.mean[point] + np.sqrt(self.variance[point]) * rng.standard_normal(size)


@dataclass(frozen=True)
class Filtered:
    forecasts: dict[int, Forecast]  # by anchor, from those reported before it began
    probabilities: np.ndarray  # (persistence, drift) of each grid point, given all anchors
    log_multiplier: np.ndarray  # (anchor,) mean of its window, just after it was absorbed


def filter_anchors(process: Process) -> Filtered:
    anchors, known_before = process.anchors, process.anchors.known_before
    terms = anchors.weights @ process.terms
    steady = terms @ terms.T
    loadings = map(process.loadings, process.persistences)
    drifting = np.stack([each @ each.T for each in loadings])[:, None]
    typical = list(map(process.typical_drift, process.persistences))
    drift_variance = np.outer(typical, drift_multiple(DRIFT_GRID, np))[..., None] ** 2

    def by_grid_point(of_steady: np.ndarray, of_drifting: np.ndarray) -> np.ndarray:
        return (of_steady + drift_variance * of_drifting).reshape(-1, len(anchors))

    prior = np.log(np.outer(list(process.persistences.values()), DRIFT_PROBABILITIES))
    log_weights = prior.ravel()
    variance = by_grid_point(steady.diagonal(), drifting.diagonal(axis1=2, axis2=3))
    mean = np.tile(anchors.weights @ process.centre, (len(variance), 1))
    # The covariance is the prior's less one outer product for each anchor so far. It is never
    # formed, and only windows that are still to come are kept up to date.
    columns = np.zeros((len(mean), len(anchors), len(anchors)))
    shrinks = np.zeros_like(mean)
    forecasts = {}
    for now in range(len(anchors)):
        for index in np.flatnonzero(known_before == now).tolist():
            forecasts[index] = Forecast(
                log_weights, mean[:, index].copy(), variance[:, index].copy()
            )
        column = by_grid_point(steady[now], drifting[:, :, now])[:, now:]
        earlier = shrinks[:, :now] * columns[:, now, :now]
        column -= (columns[:, now:, :now] @ earlier[..., None])[..., 0]

        before = np.maximum(variance[:, now], 1e-14)
        reading = anchors.reading(now), anchors.reported[now], anchors.weight[now]
        evidence, new_mean, after = _absorb(mean[:, now], before, *reading)
        log_weights = log_weights + evidence
        columns[:, now:, now], shrinks[:, now] = column, (before - after) / before**2
        mean[:, now:] += column * ((new_mean - mean[:, now]) / before)[:, None]
        variance[:, now:] = np.maximum(variance[:, now:] - shrinks[:, [now]] * column**2, 1e-14)

    probabilities = softmax(log_weights)
    return Filtered(forecasts, probabilities.reshape(prior.shape), probabilities @ mean)


def _absorb(
    mean: np.ndarray, variance: np.ndarray, reading: Readings, reported: float, weight: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(grid point,) log evidence, and the Normal's mean and variance after one anchor."""
    if weight == 0:
        return np.zeros_like(mean), mean, variance
    # Nodes cover the prior, the likelihood and the gap between: either may be far the narrower.
    of_prior = mean[:, None] + np.sqrt(variance)[:, None] * NODES
    lifts = max(reading.lift, 0) + reading.se / np.sqrt(weight) * NODES
    of_reading = np.log(lifts[lifts > 0] / reported)
    between = np.linspace(mean, np.median(of_reading), len(NODES) // 2, axis=1)
    nodes = np.sort(np.hstack([of_prior, np.tile(of_reading, (len(mean), 1)), between]))

    log_mass = weight * reading.log_density(reported * np.exp(nodes), np)
    log_mass -= 0.5 * (nodes - mean[:, None]) ** 2 / variance[:, None]
    peak = log_mass.max(axis=1)
    mass = np.exp(log_mass - peak[:, None]) * np.gradient(nodes, axis=1)
    total = mass.sum(axis=1)
    new_mean = (mass * nodes).sum(axis=1) / total
    new_variance = (mass * (nodes - new_mean[:, None]) ** 2).sum(axis=1) / total
    return peak + np.log(total / np.sqrt(2 * np.pi * variance)), new_mean, new_variance
