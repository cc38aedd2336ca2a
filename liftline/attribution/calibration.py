"""Calibrate every attributed channel: score the methods, choose one, and draw its results."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from liftline.attribution.anchors import Anchors, sort_holdouts
from liftline.attribution.fit import CHAINS, DRAWS, Path, fit_paths
from liftline.attribution.folds import Choice, Drifting, anchor_folds
from liftline.attribution.process import Process
from liftline.attribution.rivals import static_multiplier
from liftline.attribution.sequential import filter_anchors
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution
from liftline.evidence.study import Study
from liftline.weeks import generator_for

UNCALIBRATED = Choice("uncalibrated", "No holdout of this channel can be used yet.")


@dataclass(frozen=True)
class Calibration:
    """One channel's. Without an anchor it has no paths, and one draw that is all NaN."""

    signal: Signal
    anchors: Anchors  # those in use
    unusable: dict[str, str]  # why, by study
    incremental: np.ndarray  # (draw, week)
    multiplier: np.ndarray  # (draw, week); NaN where the method gives none
    choice: Choice = UNCALIBRATED
    folds: pd.DataFrame = field(default_factory=pd.DataFrame)
    dynamic: Path | None = None  # fitted whatever the choice, since the assumptions concern it
    path: Path | None = None  # of the chosen method, or the dynamic one if that has none


# One BLAS thread gives the same sums on any core count.
@threadpool_limits.wrap(limits=1)
def calibrate(
    signals: Sequence[Signal], studies: Sequence[Study], settings: Attribution, seed: int
) -> list[Calibration]:
    """`studies` are all that were known by the signals' last week, of any channel and kind."""
    results: list[Calibration] = []
    anchored: dict[int, Drifting] = {}
    for index, signal in enumerate(signals):
        holdouts, unusable = sort_holdouts(signal, studies)
        anchors = Anchors.of(signal, holdouts, signal.channel in settings.count_anchors)
        unknown = np.full((1, signal.n_weeks), np.nan)
        results.append(Calibration(signal, anchors.in_use(), unusable, unknown, unknown))
        if anchors.weight.any():
            processes = {
                "dynamic": Process.of(signal, anchors, settings),
                "experiments_only": Process.without_reports(signal, anchors, settings),
            }
            anchored[index] = {name: (p, filter_anchors(p)) for name, p in processes.items()}
    if not anchored:
        return results

    rng = generator_for(seed, signals[0].weeks[-1], "attribution")
    paths = fit_paths([drifting["dynamic"] for drifting in anchored.values()], rng)
    for (index, drifting), path in zip(anchored.items(), paths, strict=True):
        folds, choice = anchor_folds(signals[index], drifting, settings, seed)
        scored = replace(results[index], choice=choice, folds=folds, dynamic=path, path=path)
        results[index] = _with_draws(scored, path, drifting, rng)
    return results


def _with_draws(
    result: Calibration, path: Path, drifting: Drifting, rng: np.random.Generator
) -> Calibration:
    signal, method = result.signal, result.choice.method
    if method == "experiments_only":
        (path,) = fit_paths([drifting[method]], rng)
        incremental = path.process.base * np.exp(path.log_multiplier)
        multiplier = incremental / np.where(signal.attributed > 0, signal.attributed, np.nan)
        return replace(result, incremental=incremental, multiplier=multiplier, path=path)

    multiplier = np.exp(path.log_multiplier)
    if method == "static":
        for regime in np.unique(signal.regime):
            weeks = signal.regime == regime
            mean, sd = static_multiplier(signal, result.anchors, signal.attributed[weeks], regime)
            multiplier[:, weeks] = mean + sd * rng.standard_normal((CHAINS * DRAWS, 1))
    return replace(result, incremental=signal.attributed * multiplier, multiplier=multiplier)
