"""The frequency at which a channel's impressions would bring the most."""

from dataclasses import replace

import numpy as np
import pandas as pd

from liftline.model.delivery import reach_of
from liftline.model.state import State
from liftline.results.returns import RETURN_DRAWS, recent_return
from liftline.results.summary import summarise
from liftline.weeks import WEEKS_PER_YEAR

N_FREQUENCIES = 60


def best_frequency_table(state: State) -> pd.DataFrame:
    """Over the last year, with the same impressions and spend, at frequencies that were seen."""
    state = state.resampled(RETURN_DRAWS)
    data, rows = state.history.data, []
    for name, observed in data.of_role("frequency").items():
        channel = data.channels.index(name)
        impressions = data.series["exposure", name][:, -WEEKS_PER_YEAR:].sum()
        if not (impressions and data.spend[channel, :, -WEEKS_PER_YEAR:].any()):
            continue
        options = np.geomspace(observed[observed > 0].min(), observed.max(), N_FREQUENCIES)
        best = options[_relative_return(state, channel, options).argmax()]
        today, at_best = (
            recent_return(one, channel, WEEKS_PER_YEAR)
            for one in (state, _with_frequency(state, name, best))
        )
        mean, lower, upper = summarise(at_best).values()
        rows.append(
            {
                "channel": name,
                "current_frequency": impressions / reach_of(data, name)[:, -WEEKS_PER_YEAR:].sum(),
                "best_frequency": best,
                "roas": today.mean(),
                "roas_at_best": mean,
                "roas_at_best_lower": lower,
                "roas_at_best_upper": upper,
                "chance_of_gain": (at_best > today).mean(),
            }
        )
    return pd.DataFrame(rows)


def _relative_return(state: State, channel: int, frequencies: np.ndarray) -> np.ndarray:
    """The mean return on a typical week at each of them, up to a factor."""
    history, curve = state.history, state.curve(channel, 0)
    relative = frequencies / history.prior_scales.typical_frequency[channel]
    effective = curve.effective_media(history.typical_spend[channel, :1], relative)
    return state.current_effect[:, channel] @ curve.saturated(effective)


def _with_frequency(state: State, name: str, frequency: float) -> State:
    """The state as if the last year's impressions had been delivered at `frequency`."""
    data = state.history.data
    changed = data.series["frequency", name].copy()
    changed[:, -WEEKS_PER_YEAR:] = frequency
    data = replace(data, series={**data.series, ("frequency", name): changed})
    return replace(state, history=replace(state.history, data=data))
