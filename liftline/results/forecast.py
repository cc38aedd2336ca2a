"""The target over the plan's horizon, at stated spend and controls."""

from dataclasses import replace

import numpy as np
import pandas as pd

from liftline.model.dataset import Dataset
from liftline.model.forecast import forecast
from liftline.model.state import State
from liftline.results.summary import summarise, with_whole_business
from liftline.weeks import WEEKS_PER_YEAR

FORECAST_DRAWS = 1000
SHOCKS_PER_DRAW = 4


def usual_future(data: Dataset, reference: np.ndarray, n_weeks: int) -> Dataset:
    """`data` with `n_weeks` more, whose target means nothing.

    Spend repeats `reference` (channel, cell, week). A control that is only ever 0 or 1 repeats last
    year, as a holiday does, unless it switched just once. Any other holds its last value.
    """
    longer, ahead = data.head(data.n_weeks + n_weeks), np.arange(n_weeks)
    longer.spend[..., data.n_weeks :] = reference[..., ahead % reference.shape[-1]]
    switches = np.count_nonzero(np.diff(data.controls), axis=-1)
    recurs = np.isin(data.controls, (0, 1)).all(axis=-1) & (switches > 1)
    last_year = data.controls[..., -WEEKS_PER_YEAR:].take(ahead, axis=-1, mode="wrap")
    longer.controls[recurs, data.n_weeks :] = last_year[recurs]
    return longer


def with_given(usual: Dataset, given: pd.DataFrame) -> Dataset:
    """`given` has weeks as its index and variables as its columns; NaN keeps the usual value."""

    def overlaid(names: tuple[str, ...], values: np.ndarray) -> np.ndarray:
        wanted = given.reindex(index=usual.weeks, columns=names).to_numpy(float).T[:, None]
        return np.where(np.isnan(wanted), values, wanted)

    return replace(
        usual,
        spend=overlaid(usual.channels, usual.spend),
        controls=overlaid(usual.control_names, usual.controls),
    )


def forecast_table(
    state: State, usual: Dataset, given: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    state, seen = state.resampled(FORECAST_DRAWS), state.history.data.n_weeks
    given = given.reindex(usual.weeks[seen:])
    longer = with_given(usual, given)
    # Drift and noise have a stream each, week by week, so that a longer forecast begins the same.
    for_drift, for_noise = rng.spawn(2)
    predicted = forecast(state, longer, for_drift)
    mean = predicted.mean.transpose(1, 0, 2)  # (cell, draw, week)
    sd = np.sqrt(np.einsum("dcww->cdw", predicted.covariance))
    shocks = for_noise.standard_normal((*mean.T.shape[:2], len(mean), SHOCKS_PER_DRAW // 2)).T
    draws = mean + sd * np.concatenate([shocks, -shocks])
    by_cell = draws.transpose(1, 0, 2, 3).reshape(len(mean), -1, mean.shape[-1])

    names, assumed = (*longer.channels, *longer.control_names), []
    for _, row in given.reindex(columns=names).iterrows():
        assumed.append("usual" if row.isna().all() else "file" if row.notna().all() else "mixed")
    return pd.concat(
        pd.DataFrame({"date": longer.weeks[seen:], "cell": cell, **summarise(target)}).assign(
            spend=spend, inputs_from=assumed
        )
        for (cell, target), (_, spend) in zip(
            with_whole_business(longer.cells, by_cell),
            with_whole_business(longer.cells, longer.spend[..., seen:].sum(axis=0)),
            strict=True,
        )
    )
