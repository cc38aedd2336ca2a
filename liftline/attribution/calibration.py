"""Calibrate every attributed channel: score the methods, choose one, and draw its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from liftline.attribution.anchors import Anchors, sort_holdouts
from liftline.attribution.baselines import static_multiplier
from liftline.attribution.fit import Path, Posterior, fit
from liftline.attribution.folds import Choice, Drifting, anchor_folds
from liftline.attribution.process import Process
from liftline.attribution.recent import Recent
from liftline.attribution.sequential import filter_anchors
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution
from liftline.evidence.study import Study
from liftline.fingerprint import fingerprint
from liftline.weeks import generator_for

UNCALIBRATED = Choice("uncalibrated", "No holdout of this channel can be used yet.")
ZERO_REPORT_SHAPE = 0.2  # Gamma shape for a zero report, whose true rate need not be zero
PROCESSES: dict[str, Callable[[Signal, Anchors, Attribution], Process]] = {
    "dynamic": Process.of,
    "experiments_only": Process.without_reports,
}


@dataclass(frozen=True)
class Calibration:
    """One channel's results. Without an anchor it has no paths, and one draw that is all NaN."""

    signal: Signal
    anchors: Anchors  # those in use
    unusable: dict[str, str]  # why, by study
    incremental: np.ndarray  # (draw, week)
    multiplier: np.ndarray  # (draw, week); NaN where the method gives none
    choice: Choice = UNCALIBRATED
    folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    dynamic: Path | None = None  # fitted whatever the choice, since the assumptions concern it
    path: Path | None = None  # of the chosen method, or the dynamic one if that has none


class ChannelFit(NamedTuple):
    """One channel's folds, chosen method and posteriors, which depend only on its holdouts."""

    folds: pd.DataFrame
    choice: Choice
    posteriors: dict[str, Posterior]  # by method


# Sampling is needed only when a holdout arrives, or the weeks up to the last one are restated.
_recent_fits: Recent[list[ChannelFit]] = Recent(2)


# One BLAS thread gives the same sums on any core count.
@threadpool_limits.wrap(limits=1)
def calibrate(
    signals: Sequence[Signal], studies: Sequence[Study], settings: Attribution, seed: int
) -> list[Calibration]:
    """`studies` are all that were known by the signals' last week, of any channel and kind."""
    results, anchored = {}, []
    for signal in signals:
        holdouts, unusable = sort_holdouts(signal, studies)
        anchors = Anchors.of(signal, holdouts, signal.channel in settings.count_anchors)
        unknown = np.full((1, signal.n_weeks), np.nan)
        results[signal.channel] = Calibration(signal, anchors.in_use(), unusable, unknown, unknown)
        if anchors.weight.any():
            anchored.append((signal, anchors))
    if not anchored:
        return list(results.values())

    tested = [(signal.through(max(s.end for s in a.studies)), a.studies) for signal, a in anchored]
    weekly = (values.tobytes() for s, _ in tested for values in (s.spend, s.attributed))
    key = fingerprint(repr((tested, settings, seed)), *weekly)  # a repr rounds its arrays
    fits = _recent_fits.get(key, lambda: _fit_channels(tested, settings, seed))
    for (signal, anchors), (folds, choice, posteriors) in zip(anchored, fits, strict=True):
        rng = generator_for(seed, signal.first_week, f"multiplier of {signal.channel}")
        paths = {
            method: Path.of(posterior, PROCESSES[method](signal, anchors, settings), method_rng)
            for (method, posterior), method_rng in zip(
                posteriors.items(), rng.spawn(2), strict=False
            )
        }
        path = paths.get(choice.method, paths["dynamic"])
        result = replace(results[signal.channel], choice=choice, folds=folds)
        result = replace(result, dynamic=paths["dynamic"], path=path)
        results[signal.channel] = _with_draws(result, path, rng)
    return list(results.values())


def _fit_channels(
    tested: Sequence[tuple[Signal, Sequence[Study]]], settings: Attribution, seed: int
) -> list[ChannelFit]:
    channels: list[Drifting] = []
    for signal, holdouts in tested:
        anchors = Anchors.of(signal, holdouts, signal.channel in settings.count_anchors)
        processes = {method: of(signal, anchors, settings) for method, of in PROCESSES.items()}
        channels.append({method: (p, filter_anchors(p)) for method, p in processes.items()})

    rng = generator_for(seed, max(signal.last_week for signal, _ in tested), "attribution")
    pooled = fit([drifting["dynamic"] for drifting in channels], rng)
    fits = []
    for (signal, _), drifting, dynamic in zip(tested, channels, pooled, strict=True):
        folds, choice = anchor_folds(signal, drifting, settings, seed)
        posteriors = {"dynamic": dynamic}
        if choice.method == "experiments_only":
            (posteriors[choice.method],) = fit([drifting[choice.method]], rng)
        fits.append(ChannelFit(folds, choice, posteriors))
    return fits


def _with_draws(result: Calibration, path: Path, rng: np.random.Generator) -> Calibration:
    """Fill in `incremental` and `multiplier`, by the chosen method."""
    signal, multiplier = result.signal, np.exp(path.log_multiplier)
    if result.choice.method == "experiments_only":
        incremental = path.process.base * multiplier
        multiplier = incremental / np.where(signal.attributed > 0, signal.attributed, np.nan)
        return replace(result, incremental=incremental, multiplier=multiplier)

    if result.choice.method == "static":
        for regime in np.unique(signal.regime):
            weeks = signal.regime == regime
            mean, sd = static_multiplier(result.anchors, signal.attributed[weeks], regime)
            multiplier[:, weeks] = mean + sd * rng.standard_normal((len(multiplier), 1))
        # The holdouts support a steady multiplier only up to the last of them.
        last = np.flatnonzero(result.anchors.weights.any(axis=0))[-1]
        drift = path.drift[:, last:]
        multiplier[:, last:] *= np.exp(drift - drift[:, :1])
    incremental = _expected_reports(signal, len(multiplier), rng.spawn(1)[0]) * multiplier
    return replace(result, incremental=incremental, multiplier=multiplier)


def _expected_reports(signal: Signal, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draw, week): the Gamma posterior of each week's rate, given that its report is noisy."""
    reports = np.tile(np.where(signal.unreported, np.nan, signal.attributed), (n_draws, 1))
    if signal.noise > 0:
        on = (signal.attributed > 0) | ((reports[0] == 0) & (signal.spend > 0))
        shape = np.where(reports[0, on] > 0, reports[0, on] / signal.noise, ZERO_REPORT_SHAPE)
        reports[:, on] = signal.noise * rng.gamma(shape[:, None], size=(len(shape), n_draws)).T
    return reports
