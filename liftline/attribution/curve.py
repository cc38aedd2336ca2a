"""The attributed curve: what a platform reports at each level of spend.

    attributed[t] ~ Poisson(level[regime] * Hill(spend[t]))

Shapes are partly pooled across channels. Money, and counts that scatter more than a Poisson's, are
first divided by their dispersion, which also allows for errors that persist from week to week.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from liftline.attribution.sampler.inputs import CurveInputs, density_of, hill
from liftline.attribution.signal import MIN_WEEKS, Signal
from liftline.results.summary import summarise
from liftline.sampling.interface import NutsSettings
from liftline.sampling.run import run_nuts

NUTS = NutsSettings(chains=1, draws=600, tune=200, target_accept=0.9)
LARGEST_PERSISTENCE = 0.95
LEAST_RELATIVE_NOISE = 0.01
SPEND_GRID = np.linspace(0, 1.5, 31)  # as shares of the biggest week


class Points(NamedTuple):
    """One channel's weeks with spend."""

    signal: Signal
    typical_spend: float
    log_spend: np.ndarray  # (point,) relative to typical
    results: np.ndarray  # (point,) in multiples of `unit`
    unit: float  # in the target's units
    regimes: np.ndarray  # (regime, point), the latest last


@threadpool_limits.wrap(limits=1)
def attributed_curves(signals: Sequence[Signal], rng: np.random.Generator) -> pd.DataFrame:
    """The rows of `attribution_curves`. A channel that has hardly run has none."""
    channels = [
        _points(signal)
        for signal in signals
        if np.sum((signal.spend > 0) & (signal.attributed > 0)) >= MIN_WEEKS
    ]
    if not channels:
        return pd.DataFrame()
    inputs = CurveInputs(
        log_spend=np.concatenate([points.log_spend for points in channels]),
        results=np.concatenate([points.results for points in channels]),
        point_channel=np.repeat(np.arange(len(channels)), [len(p.results) for p in channels]),
        regimes=block_diag(*(points.regimes for points in channels)),
        typical_spend=np.array([points.typical_spend for points in channels]),
    )
    draws = run_nuts(density_of(inputs, np.zeros(2 * len(channels))), NUTS, rng).draws
    shapes = draws.reshape(NUTS.draws, 2, -1, 1)
    return pd.concat(
        _curve(points, shapes[:, 0, index], shapes[:, 1, index], rng)
        for index, points in enumerate(channels)
    )


def _points(signal: Signal) -> Points:
    reporting = np.unique(signal.regime[(signal.spend > 0) & (signal.attributed > 0)])
    on = (signal.spend > 0) & ~signal.unreported & np.isin(signal.regime, reporting)
    attributed, regimes = signal.attributed[on].clip(0), signal.regime[on] == reporting[:, None]
    typical = np.exp(np.average(np.log(signal.spend[on]), weights=attributed))
    log_spend = np.log(signal.spend[on] / typical)

    unit = max(_dispersion(attributed, log_spend, regimes), signal.count_unit)
    return Points(signal, typical, log_spend, attributed / unit, unit, regimes.astype(float))


def _dispersion(attributed: np.ndarray, log_spend: np.ndarray, regimes: np.ndarray) -> float:
    """Variance over mean about a rough Poisson fit, inflated for autocorrelated errors."""
    design = np.column_stack([regimes.T, log_spend, log_spend**2])
    mean = (attributed + attributed.mean()) / 2
    for _ in range(8):  # Poisson regression, by reweighted least squares
        working, root = np.log(mean) + attributed / mean - 1, np.sqrt(mean)
        coefficients = np.linalg.lstsq(design * root[:, None], working * root)[0]
        mean = np.maximum(np.exp(design @ coefficients), 1e-6 * attributed.mean())
    errors = (attributed - mean) / np.sqrt(mean)
    squares = max(errors @ errors, LEAST_RELATIVE_NOISE**2 * attributed.sum())
    persistence = np.clip(errors[1:] @ errors[:-1] / squares, 0, LARGEST_PERSISTENCE)
    return squares / max(len(errors) - design.shape[1], 1) * (1 + persistence) / (1 - persistence)


def _curve(
    points: Points, exponent: np.ndarray, headroom: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """`exponent` and `headroom` are (draw, 1)."""
    latest, spend = points.regimes[-1] > 0, points.signal.spend
    exposure = hill(points.log_spend[latest], exponent, headroom, np).sum(axis=1, keepdims=True)
    level = points.unit * rng.gamma(points.results[latest].sum(), 1 / exposure)
    grid = SPEND_GRID * spend.max()
    curve = level * hill(np.log(grid[1:] / points.typical_spend), exponent, headroom, np)
    return pd.DataFrame(
        {
            "channel": points.signal.channel,
            "weekly_spend": grid,
            **summarise(np.pad(curve, ((0, 0), (1, 0)))),
            "in_observed_range": (spend.min() <= grid) & (grid <= spend.max()),
        }
    )
