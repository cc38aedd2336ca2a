"""Response curves: the weekly target that steady spend brings at today's effects and prices."""

from collections.abc import Iterator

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
        grids = np.outer([*map(usual_peak, spend)], SPEND_GRID)
        responses = (
            effects[:, index, None] * response for response in steady_responses(state, index, grids)
        )
        for (cell, draws), (_, grid), (_, observed) in zip(
            with_whole_business(data.cells, responses),
            with_whole_business(data.cells, grids),
            with_whole_business(data.cells, spend),
            strict=True,
        ):
            frame = pd.DataFrame({"channel": channel, "cell": cell, "weekly_spend": grid})
            in_range = (observed.min() <= grid) & (grid <= observed.max())
            frames.append(frame.assign(**summarise(draws), in_observed_range=in_range))
    # Where a channel never ran, its curve is the one point of no spend.
    return pd.concat(frames).drop_duplicates(["channel", "cell", "weekly_spend"])


def steady_responses(state: State, channel: int, levels: np.ndarray) -> Iterator[np.ndarray]:
    """Each cell's (draw, level) at its weekly spend `levels` (cell, level), for an effect of 1."""
    media_per_spend, frequency = state.history.recent_delivery(channel)
    for cell, spend in enumerate(levels):
        curve = state.curve(channel, cell)
        yield curve.multiple * curve.saturated(
            curve.effective_media(media_per_spend[cell] * spend, frequency[cell])
        )
