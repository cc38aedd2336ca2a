"""What one platform reported, week by week."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from liftline.config.settings import Settings
from liftline.weeks import WEEK, last_day


@dataclass(frozen=True)
class Signal:
    """One channel, for the whole business, in business units."""

    channel: str
    first_week: date
    spend: np.ndarray  # (week,)
    attributed: np.ndarray  # (week,) in the target's units
    value_per_unit: float = 1.0  # of one reported result
    changes: tuple[date, ...] = ()  # first days of new tracking, within the data

    @property
    def n_weeks(self) -> int:
        return len(self.spend)

    @property
    def weeks(self) -> list[date]:
        return [self.first_week + index * WEEK for index in range(self.n_weeks)]

    def share_within(self, start: date, end: date = date.max) -> np.ndarray:
        """(week,) the share of its days from `start` to `end`."""
        first_days = self.first_week.toordinal() + 7 * np.arange(self.n_weeks)
        stop = np.minimum(first_days + 7, end.toordinal() + 1)
        return (stop - np.maximum(first_days, start.toordinal())).clip(0) / 7

    @property
    def steps(self) -> np.ndarray:
        """(week, change) the share of the week that came after it."""
        return np.reshape([self.share_within(day) for day in self.changes], (-1, self.n_weeks)).T

    @property
    def regime(self) -> np.ndarray:
        """(week,) how many tracking changes most of it came after."""
        return (self.steps > 0.5).sum(axis=1)


def signals_from(observations: pd.DataFrame, settings: Settings) -> list[Signal]:
    """Holdouts measure the whole business, so a panel's cells are summed."""
    totals = observations.groupby(["role", "variable", "date"])["value"].sum()
    channels = sorted(observations.loc[observations["role"] == "attributed", "variable"].unique())
    first, last = observations["date"].min(), last_day(observations["date"].max())
    return [
        Signal(
            channel,
            first,
            totals["spend", channel].to_numpy(),
            totals["attributed", channel].to_numpy(),
            settings.channels[channel].value_per_unit,
            tuple(
                day
                for day in sorted(set(settings.attribution.changes.get(channel, ())))
                if first < day <= last
            ),
        )
        for channel in channels
    ]
