"""The prior on the log multiplier m, where  incremental[t] = attributed[t] * exp(m[t]).

    m[t] = level + slope * log spend[t] + a step at each tracking change + drift[t]
    drift[t] = persistence * drift[t - 1] + weekly SD * shock[t]

Persistence 1 is a random walk; less is an Ornstein-Uhlenbeck process. Given those two figures m is
Gaussian, so only its means over the anchors' windows need inferring, and the weeks follow.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy  # loads its slow submodules on first use
from scipy.linalg import pinvh

from liftline.attribution.anchors import Anchors
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution

LEVEL_SD = 1.0  # 90% of multipliers lie within a factor of five of the typical one
STEP_SD = 0.5
# Mean and SD. Reports saturate with spend much as true results do, so their ratio barely moves.
SLOPE = (0.0, 0.15)
SLOPE_WITHOUT_REPORTS = (-0.3, 0.25)
LARGEST_LOG_SPEND = 1.5  # the slope is not extrapolated further than this from typical spend
HALF_LIVES_WEEKS = (32, 16, 8, 4)
RANDOM_WALK_PROBABILITY = 0.4
MATCHED_SPAN_WEEKS = 26
LEVEL, SPEND, STEPS = 0, 1, slice(2, None)  # columns of `terms`


@dataclass(frozen=True)
class Process:
    base: np.ndarray  # (week,) what exp(m) multiplies
    anchors: Anchors
    centre: np.ndarray  # (week,) prior mean of m
    terms: np.ndarray  # (week, term): m per standard Normal coefficient
    weekly_drift: float  # prior median, of a random walk
    persistences: dict[float, float]  # each with its prior probability

    @classmethod
    def of(
        cls, signal: Signal, anchors: Anchors, settings: Attribution, slope: tuple = SLOPE
    ) -> Self:
        # Typical spend is settled by the first anchor's end, so that no fold sees later weeks.
        spend = anchors.planned_spend(signal)
        early = spend[: np.flatnonzero(anchors.weights[0])[-1] + 1]
        log_spend = relative_log_spend(spend, np.median(early[early > 0]))
        level = np.full(signal.n_weeks, LEVEL_SD)
        return cls(
            signal.attributed,
            anchors,
            np.log(settings.typical_multiplier) + slope[0] * log_spend,
            np.column_stack([level, slope[1] * log_spend, STEP_SD * signal.steps]),
            settings.weekly_drift,
            _persistences(settings),
        )

    @classmethod
    def without_reports(cls, signal: Signal, anchors: Anchors, settings: Attribution) -> Self:
        """Experiments alone: the same process for the return on spend. Reports only scale it."""
        steady = signal.spend * anchors.reported[0] / anchors.withheld[0]
        blind = replace(signal, attributed=steady, changes=())
        anchors = Anchors.of(blind, anchors.studies, anchors.readings.is_count.any())
        return cls.of(blind, anchors, settings, SLOPE_WITHOUT_REPORTS)

    def in_use(self) -> Self:
        return replace(self, anchors=self.anchors.in_use())

    def typical_drift(self, persistence: float) -> float:
        """Prior median weekly SD, scaled to move as far in half a year as a random walk would."""
        relative_variance = (
            2 * np.mean(persistence ** np.arange(MATCHED_SPAN_WEEKS)) / (1 + persistence)
        )
        return self.weekly_drift / np.sqrt(relative_variance)

    def loadings(self, persistence: float) -> np.ndarray:
        """(anchor, week): its window's mean drift for each week's shock, at a weekly SD of 1."""
        loadings = _autoregress(self.anchors.weights[:, ::-1], persistence)[:, ::-1].copy()
        loadings[:, 0] *= _first_shock(persistence)
        return loadings

    def path(
        self, persistence: float, shocks: np.ndarray, coefficients: np.ndarray, anchored: np.ndarray
    ) -> np.ndarray:
        """(draw, week) of m, given draws of the log multiplier of each anchor's window.

        Prior paths, made from `shocks`, are conditioned on them by Matheron's rule.
        """
        weights, loadings = self.anchors.weights, self.loadings(persistence)
        gain = pinvh(loadings @ loadings.T, rtol=1e-10) @ drift_from(loadings, persistence)
        path = self.centre + coefficients @ self.terms.T + drift_from(shocks, persistence)
        path += (anchored - path @ weights.T) @ gain
        # A holdout measures the mean of exp(m), which is a little above exp of the mean of m.
        return path + (anchored - np.log(np.exp(path) @ weights.T)) @ gain


def drift_from(shocks: np.ndarray, persistence: float) -> np.ndarray:
    """The AR(1) drift (..., week) that `shocks` (..., week) produce."""
    shocks = shocks.copy()
    shocks[..., 0] *= _first_shock(persistence)
    return _autoregress(shocks, persistence)


def relative_log_spend(spend: np.ndarray, typical: float) -> np.ndarray:
    """Log spend relative to typical; 0 in a dark week."""
    log_spend = np.log(np.where(spend > 0, spend / typical, 1))
    return log_spend.clip(-LARGEST_LOG_SPEND, LARGEST_LOG_SPEND)


def _autoregress(shocks: np.ndarray, persistence: float) -> np.ndarray:
    return scipy.signal.lfilter([1], [1, -persistence], shocks)


def _first_shock(persistence: float) -> float:
    """The multiple of the first shock that starts mean-reverting drift at its stationary SD."""
    return 1 if persistence == 1 else (1 - persistence**2) ** -0.5


def _persistences(settings: Attribution) -> dict[float, float]:
    if settings.drift == "random_walk":
        return {1.0: 1.0}
    if settings.half_life_weeks:
        return {2 ** (-1 / settings.half_life_weeks): 1.0}
    walk = RANDOM_WALK_PROBABILITY if settings.drift == "auto" else 0
    each = (1 - walk) / len(HALF_LIVES_WEEKS)
    reverting = {2 ** (-1 / half_life): each for half_life in HALF_LIVES_WEEKS}
    return {1.0: walk} | reverting if walk else reverting
