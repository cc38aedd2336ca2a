"""What one platform reported, week by week."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from liftline.config.settings import Settings
from liftline.weeks import WEEK, last_day, week_range

SURELY_SOME_RESULTS = 7  # a Poisson with this mean is zero once in a thousand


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
    def last_week(self) -> date:
        return self.first_week + (self.n_weeks - 1) * WEEK

    @property
    def weeks(self) -> list[date]:
        return week_range(self.first_week, self.last_week)

    def through(self, day: date) -> Self:
        """Up to the week that holds `day`. Later tracking changes stay, and touch no week."""
        weeks = slice((day - self.first_week).days // 7 + 1)
        return replace(self, spend=self.spend[weeks], attributed=self.attributed[weeks])

    def share_within(self, start: date, end: date = date.max) -> np.ndarray:
        """(week,) the share of its days from `start` to `end`."""
        first_days = self.first_week.toordinal() + 7 * np.arange(self.n_weeks)
        stop = np.minimum(first_days + 7, end.toordinal() + 1)
        return (stop - np.maximum(first_days, start.toordinal())).clip(0) / 7

    @property
    def steps(self) -> np.ndarray:
        """(week, change) the share of the week that came after it."""
        return np.reshape([self.share_within(day) for day in self.changes], (-1, self.n_weeks)).T

    @cached_property
    def regime(self) -> np.ndarray:
        """(week,) how many tracking changes most of it came after."""
        return (self.steps > 0.5).sum(axis=1)

    @cached_property
    def unreported(self) -> np.ndarray:
        """(week,) it has no results, and too much spend for that to be chance: tracking was off."""
        reporting = (self.spend > 0) & (self.attributed > 0)
        if reporting.sum() < 2:
            return np.zeros(self.n_weeks, bool)
        expected = self.spend * self.attributed[reporting].sum() / self.spend[reporting].sum()
        # One result's worth, from the weekly scatter. Differences leave out the slow drift.
        errors = (self.attributed - expected)[reporting] / np.sqrt(expected[reporting])
        one_result = max(np.mean(np.diff(errors) ** 2) / 2, self.value_per_unit)
        # Where results are rare, most weeks that have any have one, and show no scatter.
        rarest = self.attributed[reporting].min()
        if np.mean(self.attributed[reporting] == rarest) > 0.5:
            one_result = max(one_result, rarest)
        return (self.attributed == 0) & (expected > SURELY_SOME_RESULTS * one_result)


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
