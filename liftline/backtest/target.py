"""Leave-future-out folds of the target, 1, 4 and 13 weeks ahead.

A fold is given the realised spend and controls of the weeks that it predicts. Nothing else after
its origin reaches it. Each model is refitted, scales and all, on fixed calendar weeks. In between,
its draws are reweighted by each week as it passes (Bürkner, Gabry and Vehtari, 2020), until too
few carry the weight or a new study or channel arrives. So a fold is the same whichever later week
computes it, and can be reused for as long as its inputs stand.

A panel's weights would collapse within a week or two. Its draws keep theirs until the next refit,
and only its baselines and shared time effects learn from the weeks in between.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liftline.backtest.mixture import mixture_scores
from liftline.backtest.rivals import (
    MIN_TRAINING_WEEKS,
    FitCache,
    as_seen_by,
    inputs_fingerprint,
    side_fit,
)
from liftline.config.settings import Settings
from liftline.evidence.study import Study, known_by
from liftline.filter.triggers import firsts
from liftline.model.dataset import Dataset
from liftline.model.drift import KNOT_SPACING_WEEKS, weeks_past_knot
from liftline.model.forecast import forecast
from liftline.model.state import effective_sample_size
from liftline.weeks import WEEKS_PER_YEAR, generator_for, last_day

HORIZONS = (1, 4, 13)
MIN_SEASONAL_ERRORS = 8  # fewer cannot size the seasonal-naive interval
MIN_ESS_SHARE = 0.1

type Scores = dict[str, Any]


class Fold(NamedTuple):
    seen: int  # weeks up to its origin
    horizon: int


def backtest_folds(
    data: Dataset,
    studies: Sequence[Study],
    settings: Settings,
    earlier: pd.DataFrame | None = None,
    fit_cache: FitCache = lambda key, make: make(),
) -> pd.DataFrame:
    """`earlier` is another week's folds; those whose inputs are unchanged are kept."""
    weeks, key_of = data.weeks, inputs_fingerprint(data, studies, settings)
    inputs = {
        Fold(seen, horizon): f"{key_of(seen + horizon, last_day(weeks[seen - 1]))}-{horizon}"
        for seen in range(max(len(weeks) - settings.backtest.folds, MIN_TRAINING_WEEKS), len(weeks))
        for horizon in HORIZONS
        if seen + horizon <= len(weeks)
    }
    kept = (
        []
        if earlier is None
        else earlier[earlier["inputs"].isin(inputs.values())].to_dict("records")
    )
    kept_keys = {row["inputs"] for row in kept}
    missing = [fold for fold, key in inputs.items() if key not in kept_keys]

    rows = [
        scores
        | {
            "origin": weeks[fold.seen - 1],
            "horizon_weeks": fold.horizon,
            "model": model,
            "date": weeks[fold.seen - 1 + fold.horizon],
            "inputs": inputs[fold],
        }
        for _, stretch in groupby(missing, key=lambda fold: _last_scheduled_refit(data, fold.seen))
        for model, fold, scores in _stretch_folds(list(stretch), data, studies, settings, fit_cache)
    ]
    rows = sorted(kept + rows, key=lambda row: (row["origin"], row["horizon_weeks"], row["model"]))
    return pd.DataFrame(rows)


def _last_scheduled_refit(data: Dataset, seen: int) -> int:
    return max(seen - weeks_past_knot(data.week(seen - 1)), MIN_TRAINING_WEEKS)


def _stretch_folds(
    wanted: list[Fold],
    data: Dataset,
    studies: Sequence[Study],
    settings: Settings,
    fit_cache: FitCache,
) -> Iterator[tuple[str, Fold, Scores]]:
    has_studies = bool(known_by(studies, last_day(data.week(wanted[-1].seen - 1))))
    for model in ("liftline", "static", "no_media", *["uncalibrated"] * has_studies):
        for fold, scores in _model_folds(
            wanted, *as_seen_by(model, data, studies, settings), fit_cache
        ):
            yield model, fold, scores
            if model == "liftline" and not has_studies:
                yield "uncalibrated", fold, scores
    for fold in wanted:
        total = data.target[data.is_seen[:, fold.seen - 1]].sum(axis=0)
        yield "seasonal_naive", fold, _seasonal_naive(total, *fold)


def _model_folds(
    wanted: list[Fold],
    data: Dataset,
    studies: Sequence[Study],
    settings: Settings,
    fit_cache: FitCache,
) -> Iterator[tuple[Fold, Scores]]:
    """`wanted` are in order, and follow the same scheduled refit."""
    seen, key_of = (
        _last_scheduled_refit(data, wanted[0].seen),
        inputs_fingerprint(data, studies, settings),
    )
    while seen <= wanted[-1].seen:
        past = data.head(seen)
        known = known_by(studies, last_day(past.last_week))
        key = key_of(seen, last_day(past.last_week))
        state = fit_cache(key, partial(side_fit, past, known, settings))
        # Always a whole stretch, so that not even rounding depends on where the data ends.
        stretch = data.head(seen + KNOT_SPACING_WEEKS - 1 + max(HORIZONS)).of_cells(past.cells)
        predicted = forecast(state, stretch, generator_for(settings.seed, past.last_week, "folds"))

        log_weights = state.log_weights
        for eve, density in predicted.unfolding(stretch.target[:, seen:]):
            mean, sd = eve.total()
            for fold in (fold for fold in wanted if fold.seen == seen):
                ahead = fold.horizon - 1
                actual = stretch.target[:, seen + ahead].sum()
                yield fold, mixture_scores(actual, mean[:, ahead], sd[:, ahead], log_weights)
            seen, log_weights = seen + 1, log_weights + (0 if past.is_panel else density)
            if (
                seen > wanted[-1].seen
                or effective_sample_size(log_weights) < MIN_ESS_SHARE * state.n_draws
                or known_by(studies, last_day(data.week(seen - 1))) != known
                or any(firsts(data.head(seen)))
            ):
                break


def _seasonal_naive(target: np.ndarray, seen: int, horizon: int) -> Scores:
    """The same week last year, or the origin's week while the history is too short for that."""
    lag = WEEKS_PER_YEAR if seen >= WEEKS_PER_YEAR + MIN_SEASONAL_ERRORS else horizon
    errors, week = target[lag:seen] - target[: seen - lag], seen + horizon - 1
    sd = max(np.sqrt(np.mean(errors**2)), 1e-9 * (np.abs(target[:seen]).max() or 1))
    return mixture_scores(target[week], target[[week - lag]], np.array([sd]), np.zeros(1))
