"""Leave-future-out folds on one channel's anchors, and the method that they choose.

A fold is given the spend, reports and tracking changes up to the end of its holdout, and only the
results that were reported before the holdout began.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liftline.attribution.anchors import Anchors
from liftline.attribution.process import Process
from liftline.attribution.rivals import naive_return, static_multiplier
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
NAMES = {"static": "A static multiplier", "experiments_only": "Ignoring the platform's reports"}

type Row = dict[str, Any]
type Drifting = Mapping[str, tuple[Process, Filtered]]  # by method


class Choice(NamedTuple):
    method: str
    reason: str


def anchor_folds(
    signal: Signal, drifting: Drifting, settings: Attribution, seed: int
) -> tuple[pd.DataFrame, Choice]:
    """The rows of `attribution_folds`, and the choice that all of them support."""
    anchors = drifting["dynamic"][0].anchors
    folds: dict[int, dict[str, Row]] = {}
    rows = []
    for index, n_known in enumerate(anchors.known_before):
        if not len(known := anchors.in_use(n_known)):
            continue
        study = anchors.studies[index]
        rng = generator_for(seed, study.start, "attribution fold")
        fold = dict(_predictions(signal, drifting, index, known, rng))
        then = _choose([scores for other, scores in folds.items() if other < n_known], settings)
        folds[index] = fold
        days_ahead = (study.end - max(earlier.end for earlier in known.studies)).days
        where = {
            "channel": signal.channel,
            "id": study.id,
            "origin": study.start,
            "horizon_weeks": max(round(days_ahead / 7), 1),
            "anchors": len(known),
        }
        rows += [
            where | {"model": model} | scores
            for model, scores in (fold | {"liftline": fold[then.method]}).items()
        ]
    return pd.DataFrame(rows), _choose(list(folds.values()), settings)


def _choose(folds: list[dict[str, Row]], settings: Attribution) -> Choice:
    if settings.method != "auto":
        return Choice(settings.method, "It is set by `attribution.method`.")
    if len(folds) < MIN_FOLDS_TO_CHOOSE:
        return Choice(
            "dynamic",
            f"Comparing methods takes {MIN_FOLDS_TO_CHOOSE} holdouts predicted from earlier ones, "
            f"and this channel has {len(folds)}. Until then the multiplier is allowed to drift.",
        )
    leads = {}
    for method in NAMES:
        ahead = np.array([f[method]["log_density"] - f["dynamic"]["log_density"] for f in folds])
        leads[method] = ahead.sum(), ahead.std(ddof=1) * np.sqrt(len(ahead))
    clear = [m for m, (lead, se) in leads.items() if lead > max(LEAD_IN_SES * se, LEAST_LEAD)]
    best = max(clear or leads, key=lambda method: leads[method][0])
    lead, se = leads[best]
    scores = f"ELPD {lead:+.1f}, SE {se:.1f}, over {len(folds)} holdouts"
    if clear:
        return Choice(best, f"{NAMES[best]} predicts better than a drifting multiplier ({scores}).")
    return Choice(
        "dynamic",
        f"Nothing clearly beats a drifting multiplier. {NAMES[best]} comes nearest ({scores}).",
    )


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
    level, regime = held_out.reported / held_out.market_weeks, round(weights @ signal.regime)
    n_weeks = np.flatnonzero(weights)[-1] + 1
    for method, estimate, size in (
        ("static", static_multiplier(signal, known, level, regime), held_out.reported),
        ("naive", naive_return(signal, known, n_weeks), held_out.withheld),
    ):
        mean, sd = size * np.ravel(estimate)
        sd = np.hypot(sd, reading.se)
        log_density = -0.5 * (((reading.lift - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2))
        yield method, _scores(reading.lift, rng.normal(mean, sd, DRAWS), log_density)


def _measure(expected: np.ndarray, reading: Readings, rng: np.random.Generator) -> np.ndarray:
    """What a holdout like this one might read, for each true lift."""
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
