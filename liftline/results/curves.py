"""Response curves: the weekly target that steady spend would bring at today's effects."""

import numpy as np
import pandas as pd

from liftline.model.dataset import usual_peak
from liftline.model.state import State
from liftline.results.summary import summarise, with_whole_business

# In multiples of the biggest week so far, spikes aside.
SPEND_GRID = np.arange(61) / 40


def response_curves_table(state: State) -> pd.DataFrame:
    state = state.resampled()
    data = state.history.data
    frames, effects = [], state.current_effect
    for index, channel in enumerate(data.channels):
        spend = data.spend[index]
        # The whole business's curve moves every cell's spend in step.
        grids = np.outer([*map(usual_peak, spend)], SPEND_GRID if spend.any() else [0])
        effect = effects[:, index, None]
        responses = (
            effect * state.curve(index, cell).saturated(grid) for cell, grid in enumerate(grids)
        )
        for (cell, draws), (_, grid), (_, seen) in zip(
            with_whole_business(data.cells, responses),
            with_whole_business(data.cells, grids),
            with_whole_business(data.cells, spend),
            strict=True,
        ):
            frame = pd.DataFrame({"channel": channel, "cell": cell, "weekly_spend": grid})
            in_range = (seen.min() <= grid) & (grid <= seen.max())
            frames.append(frame.assign(**summarise(draws), in_observed_range=in_range))
    return pd.concat(frames)
