"""Leave-future-out folds on one channel's anchors, and the method that they choose.

A fold is given the spend, reports and tracking changes up to the end of its holdout, and only the
results that were reported before the holdout began.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liftline.attribution.anchors import Anchors
from liftline.attribution.baselines import naive_return, static_multiplier
from liftline.attribution.process import Process
from liftline.attribution.sampler.inputs import Readings
from liftline.attribution.sequential import Filtered
from liftline.attribution.signal import Signal
from liftline.config.attribution import Attribution
from liftline.weeks import generator_for

DRAWS = 2000
# The dynamic method contains the static one, and is the safer when the folds cannot tell.
MIN_FOLDS_TO_CHOOSE = 5
LEAD_IN_SES = 2.0
LEAST_LEAD = 2.0  # of ELPD; smaller gaps are immaterial, however steady
NAMES = {"static": "a static multiplier", "experiments_only": "experiments alone"}

type Row = dict[str, Any]
type Drifting = Mapping[str, tuple[Process, Filtered]]  # by method, for those that drift


class Choice(NamedTuple):
    method: str
    reason: str


def anchor_folds(
    signal: Signal, drifting: Drifting, settings: Attribution, seed: int
) -> tuple[pd.DataFrame, Choice]:
    """The rows of `attribution_folds`, and the choice that all of them support."""
    anchors = drifting["dynamic"][0].anchors
    density = np.full((len(anchors), 1 + len(NAMES)), np.nan)  # dynamic first
    rows = []
    for index, n_known in enumerate(anchors.known_before):
        if not len(known := anchors.in_use(n_known)):
            continue
        study = anchors.studies[index]
        rng = generator_for(seed, study.start, "attribution fold")
        fold = dict(_predictions(signal, drifting, index, known, rng))
        choice_at_origin = choose(density[:n_known], settings)
        density[index] = [fold[method]["log_density"] for method in ("dynamic", *NAMES)]
        days_ahead = (study.end - max(earlier.end for earlier in known.studies)).days
        labels = {
            "channel": signal.channel,
            "id": study.id,
            "origin": study.start,
            "horizon_weeks": max(round(days_ahead / 7), 1),
            "anchors": len(known),
        }
        rows += [
            labels | {"model": model} | scores
            for model, scores in (fold | {"liftline": fold[choice_at_origin.method]}).items()
        ]
    return pd.DataFrame(rows), choose(density, settings)


def choose(density: np.ndarray, settings: Attribution) -> Choice:
    """From (anchor, method) log densities: dynamic, then `NAMES`. NaN where there is no fold."""
    if settings.method != "auto":
        return Choice(settings.method, "It is set by `attribution.method`.")
    density = density[~np.isnan(density[:, 0])]
    if len(density) < MIN_FOLDS_TO_CHOOSE:
        return Choice(
            "dynamic",
            f"Comparing methods takes {MIN_FOLDS_TO_CHOOSE} holdouts predicted from earlier ones, "
            f"and this channel has {len(density)}. Until then the multiplier is allowed to drift.",
        )
    difference = density[:, 1:] - density[:, :1]
    lead, se = difference.sum(axis=0), difference.std(axis=0, ddof=1) * np.sqrt(len(difference))
    is_clear = lead > np.maximum(LEAD_IN_SES * se, LEAST_LEAD)
    best = np.lexsort((lead, is_clear))[-1]
    method, name = list(NAMES.items())[best]
    fact = (
        f"Over {len(difference)} holdouts predicted ahead, its best rival, {name}, "
        f"{'leads' if lead[best] > 0 else 'trails'} by {abs(lead[best]):.1f} of ELPD "
        f"(SE {se[best]:.1f})."
    )
    if is_clear[best]:
        return Choice(method, f"A drifting multiplier is clearly beaten. {fact}")
    return Choice("dynamic", f"Nothing clearly beats a drifting multiplier. {fact}")


def _predictions(
    signal: Signal, drifting: Drifting, index: int, known: Anchors, rng: np.random.Generator
) -> Iterator[tuple[str, Row]]:
    for method, (process, filtered) in drifting.items():
        forecast = filtered.forecasts[index]
        reading, reported = process.anchors.reading(index), process.anchors.reported[index]
        lifts = _measure(reported * np.exp(forecast.draw(DRAWS, rng)), reading, rng)
        yield method, _scores(reading.lift, lifts, forecast.log_density(reading, reported))

    held_out = drifting["dynamic"][0].anchors.take(np.array([index]))
    reading, weights = held_out.reading(0), held_out.weights[0]
    level, regime = held_out.reported / held_out.market_weeks, held_out.regime[0]
    n_weeks = np.flatnonzero(weights)[-1] + 1
    for method, estimate, size in (
        ("static", static_multiplier(known, level, regime), held_out.reported),
        ("naive", naive_return(signal, known, n_weeks), held_out.withheld),
    ):
        mean, sd = size * np.ravel(estimate)
        sd = np.hypot(sd, reading.se)
        log_density = -0.5 * (((reading.lift - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2))
        yield method, _scores(reading.lift, rng.normal(mean, sd, DRAWS), log_density)


def _measure(expected: np.ndarray, reading: Readings, rng: np.random.Generator) -> np.ndarray:
    """Simulate what a holdout like this one would measure, for each `expected` lift."""
    if not reading.is_count:
        return expected + reading.se * rng.standard_t(reading.degrees, len(expected))
    rate = rng.gamma(reading.shape, expected / reading.unit / reading.shape)
    return reading.unit * rng.poisson(np.minimum(rate, 1e15))


def _scores(actual: float, draws: np.ndarray, log_density: float) -> Row:
    draws = np.sort(draws)
    ranks = (np.arange(len(draws)) + 0.5) / len(draws)
    lower, upper = np.interp([0.025, 0.975], ranks, draws)
    return {
        "actual": actual,
        "mean": draws.mean(),
        "lower_95": lower,
        "upper_95": upper,
        "covered": lower <= actual <= upper,
        "log_density": log_density,
        "crps": 2 * np.mean(((actual < draws) - ranks) * (draws - actual)),
        "pit": np.mean(draws < actual) + np.mean(draws == actual) / 2,
    }
