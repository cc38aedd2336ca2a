"""Leave-future-out folds of the target, 1, 4 and 13 weeks ahead.

A fold is given the realised spend and controls of the weeks that it predicts. Nothing else after
its origin reaches it. Each model is refitted, scales and all, on fixed calendar weeks. In between,
its draws are reweighted by each week as it passes (Bürkner, Gabry and Vehtari, 2020), until the
ESS is too low or a new study or channel arrives. So a fold is the same whichever later week
computes it, and can be reused for as long as its inputs stand.

A panel's weights would collapse within a week or two. So they stay fixed until the next refit,
and only its baselines and shared time effects learn from the weeks in between.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liftline.backtest.baselines import MIN_TRAINING_WEEKS, FitCache, FitInputs, backtest_fit
from liftline.backtest.mixture import mixture_scores
from liftline.config.settings import Settings
from liftline.evidence.study import Study, known_by
from liftline.filter.triggers import first_occurrences
from liftline.model.dataset import Dataset
from liftline.model.drift import KNOT_SPACING_WEEKS, weeks_past_knot
from liftline.model.forecast import forecast
from liftline.model.state import effective_sample_size
from liftline.weeks import WEEKS_PER_YEAR, generator_for, last_day

HORIZONS = (1, 4, 13)
MODELS = ("liftline", "static", "no_media", "uncalibrated")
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
    weeks, inputs = data.weeks, FitInputs(data, studies, settings)
    keys = {
        Fold(
            seen, horizon
        ): f"{inputs.fingerprint(seen + horizon, last_day(weeks[seen - 1]))}-{horizon}"
        for seen in range(max(len(weeks) - settings.backtest.folds, MIN_TRAINING_WEEKS), len(weeks))
        for horizon in HORIZONS
        if seen + horizon <= len(weeks)
    }
    kept = (
        [] if earlier is None else earlier[earlier["inputs"].isin(keys.values())].to_dict("records")
    )
    kept_keys = {row["inputs"] for row in kept}
    missing = [fold for fold, key in keys.items() if key not in kept_keys]

    rows = [
        scores
        | {
            "origin": weeks[fold.seen - 1],
            "horizon_weeks": fold.horizon,
            "model": model,
            "date": weeks[fold.seen - 1 + fold.horizon],
            "inputs": keys[fold],
        }
        for _, quarter in groupby(missing, key=lambda fold: _last_scheduled_refit(data, fold.seen))
        for model, fold, scores in _quarter_folds(list(quarter), inputs, fit_cache)
    ]
    rows = sorted(kept + rows, key=lambda row: (row["origin"], row["horizon_weeks"], row["model"]))
    return pd.DataFrame(rows)


def _last_scheduled_refit(data: Dataset, seen: int) -> int:
    return max(seen - weeks_past_knot(data.week(seen - 1)), MIN_TRAINING_WEEKS)


def _quarter_folds(
    wanted: list[Fold], inputs: FitInputs, fit_cache: FitCache
) -> Iterator[tuple[str, Fold, Scores]]:
    """Every model's scores. Models with the same inputs, as before any study, share them."""
    data, by_fingerprint = inputs.data, dict[str, list[tuple[Fold, Scores]]]()
    last_cut_off = last_day(data.week(wanted[-1].seen - 1))
    for model in MODELS:
        model_inputs = inputs.for_model(model)
        if (key := model_inputs.fingerprint(data.n_weeks, last_cut_off)) not in by_fingerprint:
            by_fingerprint[key] = list(_model_folds(wanted, model_inputs, fit_cache))
        yield from ((model, fold, scores) for fold, scores in by_fingerprint[key])
    for fold in wanted:
        total = data.target[data.is_seen[:, fold.seen - 1]].sum(axis=0)
        yield "seasonal_naive", fold, _seasonal_naive(total, *fold)


def _model_folds(
    wanted: list[Fold], inputs: FitInputs, fit_cache: FitCache
) -> Iterator[tuple[Fold, Scores]]:
    """`wanted` are in order, and follow the same scheduled refit."""
    data, studies, settings = inputs.data, inputs.studies, inputs.settings
    seen = _last_scheduled_refit(data, wanted[0].seen)
    while seen <= wanted[-1].seen:
        past = data.head(seen)
        known = known_by(studies, last_day(past.last_week))
        key = inputs.fingerprint(seen, last_day(past.last_week))
        state = fit_cache(key, partial(backtest_fit, FitInputs(past, known, settings)))
        # The forecast always has this length, so that not even rounding depends on the data's end.
        longer = data.head(seen + KNOT_SPACING_WEEKS - 1 + max(HORIZONS)).of_cells(past.cells)
        predicted = forecast(state, longer, generator_for(settings.seed, past.last_week, "folds"))

        log_weights = state.log_weights
        for before, _, density in predicted.steps(longer.target[:, seen:]):
            mean, sd = before.total()
            for fold in (fold for fold in wanted if fold.seen == seen):
                ahead = fold.horizon - 1
                actual = longer.target[:, seen + ahead].sum()
                yield fold, mixture_scores(actual, mean[:, ahead], sd[:, ahead], log_weights)
            seen, log_weights = seen + 1, log_weights + (0 if past.is_panel else density)
            if (
                seen > wanted[-1].seen
                or effective_sample_size(log_weights) < MIN_ESS_SHARE * state.n_draws
                or known_by(studies, last_day(data.week(seen - 1))) != known
                or any(first_occurrences(data.head(seen)))
            ):
                break


def _seasonal_naive(target: np.ndarray, seen: int, horizon: int) -> Scores:
    """The same week last year, or the origin's week while the history is too short for that."""
    lag = WEEKS_PER_YEAR if seen >= WEEKS_PER_YEAR + MIN_SEASONAL_ERRORS else horizon
    errors, week = target[lag:seen] - target[: seen - lag], seen + horizon - 1
    sd = max(np.sqrt(np.mean(errors**2)), 1e-9 * (np.abs(target[:seen]).max() or 1))
    return mixture_scores(target[week], target[[week - lag]], np.array([sd]), np.zeros(1))
