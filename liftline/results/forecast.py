"""The target over the plan's horizon, at stated spend and controls."""

import numpy as np
import pandas as pd

from liftline.model.dataset import Dataset
from liftline.model.delivery import with_future_media
from liftline.model.forecast import forecast
from liftline.model.state import State
from liftline.results.future import origins, with_given
from liftline.results.summary import summarise, with_whole_business

FORECAST_DRAWS = 1000
SHOCKS_PER_DRAW = 4


def forecast_table(
    state: State, usual: Dataset, given: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """`usual` is the data extended by `usual_future`; `given` overrides its coming weeks."""
    state, seen = state.resampled(FORECAST_DRAWS), state.history.data.n_weeks
    longer = with_future_media(with_given(usual, given, usual.n_weeks - seen), seen)
    # One random stream per kind of shock, so that a longer forecast starts like a shorter one.
    for_drift, for_noise, for_shared = rng.spawn(3)
    predicted = forecast(state, longer, for_drift)
    n_draws, n_cells, n_weeks = predicted.mean.shape
    cell_shocks = for_noise.standard_normal((n_weeks, n_draws, n_cells, SHOCKS_PER_DRAW // 2))
    common = for_shared.standard_normal(
        (predicted.loading.shape[-1], n_draws, cell_shocks.shape[-1])
    )
    shocks = np.sqrt(predicted.own_variance)[..., None] * cell_shocks.transpose(1, 2, 0, 3)
    shocks += predicted.loading @ common.swapaxes(0, 1)[:, None]
    draws = predicted.mean[..., None] + np.concatenate([shocks, -shocks], axis=-1)
    by_cell = draws.transpose(1, 0, 3, 2).reshape(n_cells, -1, n_weeks)

    assumed = origins(usual, given, usual.n_weeks - seen)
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
