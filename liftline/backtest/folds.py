"""Leave-future-out folds: each week of the target, predicted from the week before.

A fold is given the realised spend and controls of the week that it predicts. Nothing else after
its origin reaches it. The model is refitted, scales and all, on fixed calendar weeks. In between,
its draws are reweighted by each week as it passes (Bürkner, Gabry and Vehtari, 2020), until too
few carry the weight or a new study or channel arrives. So a fold is the same whichever later week
computes it, and can be reused for as long as its inputs stand.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import log_softmax, logsumexp, ndtr
from scipy.stats import norm

from liftline.config.settings import Settings
from liftline.evidence.study import Study, known_by
from liftline.fingerprint import code_fingerprint, fingerprint
from liftline.model.dataset import Dataset
from liftline.model.drift import KNOT_SPACING_WEEKS, weeks_past_knot
from liftline.model.fit import quick_state
from liftline.model.forecast import forecast
from liftline.model.history import History
from liftline.model.state import effective_sample_size
from liftline.weeks import WEEK, WEEKS_PER_YEAR, generator_for, last_day

MIN_TRAINING_WEEKS = 39
MIN_SEASONAL_ERRORS = 8  # fewer cannot size the seasonal-naive interval
MIN_ESS_SHARE = 0.1

type Row = dict[str, Any]


def backtest_folds(
    data: Dataset, studies: Sequence[Study], settings: Settings, earlier: pd.DataFrame | None = None
) -> pd.DataFrame:
    """`earlier` is another week's folds; those whose inputs are unchanged are kept."""
    kept = {} if earlier is None else dict(iter(earlier.groupby("inputs")))
    origins = range(max(data.n_weeks - settings.backtest.folds, MIN_TRAINING_WEEKS), data.n_weeks)
    inputs = {seen: _fold_fingerprint(data, seen, studies, settings) for seen in origins}
    frames = {seen: kept[key] for seen, key in inputs.items() if key in kept}

    missing = [seen for seen in origins if seen not in frames]
    for start, stretch in groupby(missing, key=lambda seen: _last_scheduled_refit(data, seen)):
        wanted = list(stretch)
        for seen, row in _model_folds(data.head(wanted[-1] + 1), start, studies, settings):
            if seen in wanted:
                origin = data.weeks[seen - 1]
                frames[seen] = pd.DataFrame([row, _seasonal_naive_fold(data, seen)]).assign(
                    origin=origin, date=origin + WEEK, horizon_weeks=1, inputs=inputs[seen]
                )
    return pd.concat([frames[seen] for seen in origins]) if origins else pd.DataFrame()


def _last_scheduled_refit(data: Dataset, seen: int) -> int:
    return max(seen - weeks_past_knot(data.weeks[seen - 1]), MIN_TRAINING_WEEKS)


def _model_folds(
    data: Dataset, seen: int, studies: Sequence[Study], settings: Settings
) -> Iterator[tuple[int, Row]]:
    """A fold for every origin from `seen` weeks to the end of `data`."""
    while seen < data.n_weeks:
        past = data.head(seen)
        known = known_by(studies, last_day(past.last_week))
        rng = generator_for(settings.seed, past.last_week, "backtest")
        state = quick_state(History.of(past, settings.model), known, rng)
        target = data.target[:, seen:]
        # Always a whole stretch, so that not even rounding depends on where the data ends.
        stretch = data.head(seen + KNOT_SPACING_WEEKS)
        mean, sd = forecast(state, stretch, rng).one_step(stretch.target[:, seen:])

        log_weights = state.log_weights
        for step in range(target.shape[-1]):
            total = mean[..., step].sum(axis=1), np.linalg.norm(sd[..., step], axis=1)
            yield seen, _score("liftline", target[:, step].sum(), *total, log_weights)

            seen += 1
            density = norm.logpdf(target[:, step], mean[..., step], sd[..., step])
            log_weights = log_weights + density.sum(axis=1)
            if (
                effective_sample_size(log_weights) < MIN_ESS_SHARE * state.n_draws
                or known_by(studies, last_day(data.weeks[seen - 1])) != known
                or (data.spend[..., :seen].any(axis=-1) != past.spend.any(axis=-1)).any()
            ):
                break


def _seasonal_naive_fold(data: Dataset, seen: int) -> Row:
    """The same week last year, or last week while the history is too short for that."""
    target = data.target.sum(axis=0)
    lag = WEEKS_PER_YEAR if seen >= WEEKS_PER_YEAR + MIN_SEASONAL_ERRORS else 1
    errors = target[lag:seen] - target[: seen - lag]
    sd = max(np.sqrt(np.mean(errors**2)), 1e-9 * (np.abs(target[:seen]).max() or 1))
    return _score("seasonal_naive", target[seen], target[[seen - lag]], np.array([sd]), np.zeros(1))


def _score(
    model: str, actual: float, mean: np.ndarray, sd: np.ndarray, log_weights: np.ndarray
) -> Row:
    """One week against a weighted mixture of Normals, in business units."""
    log_weights = log_softmax(log_weights)
    weights = np.exp(log_weights)

    def quantile(share: float) -> float:
        low, high = (mean - 3 * sd).min(), (mean + 3 * sd).max()
        return brentq(lambda value: weights @ ndtr((value - mean) / sd) - share, low, high)

    lower, upper = quantile(0.025), quantile(0.975)
    return {
        "model": model,
        "actual": actual,
        "mean": weights @ mean,
        "lower_95": lower,
        "upper_95": upper,
        "covered": lower <= actual <= upper,
        "log_density": logsumexp(log_weights + norm.logpdf(actual, mean, sd)),
    }


def _fold_fingerprint(
    data: Dataset, seen: int, studies: Sequence[Study], settings: Settings
) -> str:
    visible = data.head(seen + 1)
    return fingerprint(
        repr((data.first_week, data.cells, data.channels, data.control_names, settings.seed)),
        *(array.tobytes() for array in (visible.target, visible.spend, visible.controls)),
        repr(known_by(studies, last_day(data.weeks[seen - 1]))),
        settings.model.model_dump_json(),
        code_fingerprint("backtest", "evidence", "model"),
    )
