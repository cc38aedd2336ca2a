"""Cost per unit and frequency, for channels that are modelled on exposure rather than spend."""

from dataclasses import replace
from types import ModuleType

import numpy as np

from liftline.model.dataset import Dataset
from liftline.model.transforms import Tensor
from liftline.weeks import WEEKS_PER_QUARTER


def efficiency(frequency: Tensor, half: Tensor, exponent: Tensor, xp: ModuleType) -> Tensor:
    """The effect of an impression at `frequency`, relative to one at the typical frequency.

    A person's response is a Hill curve of how often they are reached (Zhang et al., 2023), so the
    effect per impression is that curve over the frequency. `frequency` and `half` are multiples of
    the typical frequency.
    """
    bend = half**exponent
    power = xp.exp(exponent * xp.log(frequency))
    return power / frequency * (bend + 1) / (bend + power)


def recent_ratio(
    numerator: np.ndarray, denominator: np.ndarray, until: int | None = None
) -> np.ndarray:
    """(cell,): the ratio of two (cell, week) series over the last 13 weeks on air before `until`.

    Weeks are summed first, since billing and delivery need not fall in the same week. A cell that
    was not yet on air takes the ratio over all cells and weeks.
    """
    overall = numerator.sum() / denominator.sum() if numerator.any() and denominator.any() else 1.0
    numerator, denominator = numerator[:, :until], denominator[:, :until]
    weeks_on_since = np.cumsum(((numerator > 0) & (denominator > 0))[:, ::-1], axis=1)[:, ::-1]
    is_recent = weeks_on_since <= WEEKS_PER_QUARTER
    top, bottom = (numerator * is_recent).sum(axis=1), (denominator * is_recent).sum(axis=1)
    return np.divide(top, bottom, out=np.full(len(top), overall), where=(top > 0) & (bottom > 0))


def cost_per_unit(data: Dataset, channel: int, until: int | None = None) -> np.ndarray:
    """(cell,) recent spend per unit of exposure; 1 for a channel that is modelled on spend."""
    exposure = data.of_role("exposure").get(data.channels[channel])
    if exposure is None:
        return np.ones(len(data.cells))
    return recent_ratio(data.spend[channel], exposure, until)


def reach_of(data: Dataset, name: str) -> np.ndarray:
    """(cell, week) people reached: impressions over frequency."""
    frequency = data.series["frequency", name]
    return data.series["exposure", name] / np.where(frequency > 0, frequency, np.inf)


def recent_frequency(data: Dataset, name: str, until: int | None = None) -> np.ndarray:
    """(cell,); 1 for a channel without reach and frequency."""
    if ("frequency", name) not in data.series:
        return np.ones(len(data.cells))
    return recent_ratio(data.series["exposure", name], reach_of(data, name), until)


def with_future_media(longer: Dataset, seen: int) -> Dataset:
    """Fill in media after the first `seen` weeks, for a forecast.

    Spend buys exposure at the recent cost and frequency, and organic media repeat their last
    quarter.
    """
    series = {key: values.copy() for key, values in longer.series.items()}
    for (role, name), values in series.items():
        if role == "exposure":
            channel = longer.channels.index(name)
            cost = cost_per_unit(longer, channel, seen)
            values[:, seen:] = longer.spend[channel, :, seen:] / cost[:, None]
        elif role == "frequency":
            values[:, seen:] = recent_frequency(longer, name, seen)[:, None]
        elif role == "organic":
            last_quarter = values[:, max(seen - WEEKS_PER_QUARTER, 0) : seen]
            values[:, seen:] = last_quarter.take(range(longer.n_weeks - seen), 1, mode="wrap")
    return replace(longer, series=series)
