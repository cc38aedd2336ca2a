"""What one platform reported, week by week."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from liftline.config.settings import Settings
from liftline.weeks import WEEK, last_day, week_range

MIN_WEEKS = 8  # with spend and reports; fewer cannot size their scatter
MOST_CREDIBLE_RESULTS = 50  # a week, so that a trickle of spend may always report nothing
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

    @property
    def count_unit(self) -> float:
        """The value of one result if the reports are whole counts, or else 0."""
        counts = self.attributed / self.value_per_unit
        return self.value_per_unit * np.allclose(counts, counts.round(), rtol=0, atol=1e-6)

    @cached_property
    def noise(self) -> float:
        """Variance over mean of a week's report from sampling noise, in the target's units.

        Noise reverses the next week and drift does not, so this is minus the lag-1 covariance of
        weekly changes, after regressing out spend. For counts it is at least a Poisson's.
        """
        on = (self.spend > 0) & (self.attributed > 0)
        if on.sum() < MIN_WEEKS:
            return self.count_unit
        adstocked = np.convolve(self.spend, [1, 1])[:-1]
        changes = np.diff(np.log([self.attributed[on], self.spend[on], adstocked[on]])).T
        errors = residuals(changes[:, 0], changes[:, 1:])
        return max(-np.mean(errors[1:] * errors[:-1] * self.attributed[on][1:-1]), self.count_unit)

    @cached_property
    def unreported(self) -> np.ndarray:
        """(week,) whether tracking was off: no results, on too much spend for that to be chance."""
        on = (self.spend > 0) & (self.attributed > 0)
        if on.sum() < MIN_WEEKS:
            return np.zeros(self.n_weeks, bool)
        reports = self.attributed[on]
        expected = self.spend * reports.sum() / self.spend[on].sum()
        # Where results are rare, most weeks that have any have just one, and show no scatter.
        are_rare = np.mean(reports == reports.min()) > 0.5 and on[self.spend > 0].mean() < 0.8
        single = reports.min() if are_rare else reports.mean() / MOST_CREDIBLE_RESULTS
        one_result = max(self.noise, single)
        return (self.attributed == 0) & (expected > SURELY_SOME_RESULTS * one_result)


def residuals(values: np.ndarray, given: np.ndarray) -> np.ndarray:
    """What the columns of `given` leave unexplained, by least squares."""
    return values - given @ np.linalg.lstsq(given, values)[0]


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
