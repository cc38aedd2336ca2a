"""What spend in the coming weeks would cause, draw by draw.

Planned spend is credited with all that it causes: on top of the carry-over from past weeks, and
with its own carry-over beyond the horizon. Each draw's effects continue their fitted random walk.

An option is what a plan can move: a channel in a cell, or the whole of a national channel.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from liftline.config.plan import ChannelLimits, ChannelPlan, Plan
from liftline.errors import InputError, suggest
from liftline.model.dataset import Dataset
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.history import History
from liftline.model.state import State
from liftline.names import name_key
from liftline.weeks import generator_for

PLAN_DRAWS = 1000
FARTHEST_WEEKS = 260  # covers any horizon or test, with its carry-over


@dataclass(frozen=True)
class PlannedResponse:
    state: State  # its draws weigh the same
    reference: np.ndarray  # (channel, cell, week): what counts as current spend
    horizon_weeks: int
    knots: np.ndarray  # (draw, channel, knot): effects, walked on past the data
    media_per_spend: np.ndarray  # (channel, cell): the media that a unit of spend buys
    frequency: np.ndarray  # (channel, cell), relative to the typical

    @classmethod
    def of(cls, state: State, reference: np.ndarray, plan: Plan, seed: int = 0) -> Self:
        state = state.resampled(PLAN_DRAWS)
        data, effect = state.history.data, state.parameters.effect
        n_knots = len(knot_basis(data.first_week, data.n_weeks + FARTHEST_WEEKS))
        rng = generator_for(seed, data.last_week, "plan")
        knots = extend_knots(effect, state.parameters.drift_sd, n_knots, rng)
        response = cls(
            state, reference, plan.horizon_weeks, knots, *_planned_delivery(state.history, plan)
        )
        for channel, spend in enumerate(reference):
            response.require_history(channel, spend.sum())
        return response

    @property
    def data(self) -> Dataset:
        return self.state.history.data

    @property
    def max_lag_weeks(self) -> int:
        return self.state.history.adstock_tail.shape[-1]

    @cached_property
    def current(self) -> np.ndarray:
        """(channel, cell) weekly means, dark weeks included."""
        return self.reference.mean(axis=-1)

    @cached_property
    def flights(self) -> np.ndarray:
        """(channel, cell, week) with a mean of 1; flat where there is no spend to follow."""
        weeks = np.arange(self.horizon_weeks) % self.reference.shape[-1]
        return _over_mean(self.reference[..., weeks])

    @cached_property
    def cell_shares(self) -> np.ndarray:
        """(channel, cell) of current spend, or of past spend for a dormant channel."""
        is_on = self.current.any(axis=1, keepdims=True)
        spend = np.where(is_on, self.current, self.data.spend.sum(axis=-1))
        return _over_mean(spend) / len(self.data.cells)

    @cached_property
    def options(self) -> np.ndarray:
        """(channel, cell): the option that each belongs to."""
        is_first = np.ones(self.current.shape, bool)
        is_first[np.isin(self.data.channels, self.data.national), 1:] = False
        return is_first.cumsum().reshape(is_first.shape) - 1

    def by_option(self, by_cell: np.ndarray) -> np.ndarray:
        """Amounts (channel, cell), summed to (option,)."""
        return np.bincount(self.options.ravel(), by_cell.ravel())

    def by_cell(self, by_option: np.ndarray) -> np.ndarray:
        """Amounts (..., option), shared out to (..., channel, cell)."""
        return by_option[..., self.options] * self._shares_of_option

    @cached_property
    def _shares_of_option(self) -> np.ndarray:
        return np.where(
            np.isin(self.data.channels, self.data.national)[:, None], self.cell_shares, 1
        )

    @cached_property
    def observed_range(self) -> np.ndarray:
        """(2, channel, cell): weekly means at which the on-air weeks match the data's extremes."""
        least = self.data.spend.min(axis=-1, where=self.data.is_seen, initial=np.inf)
        extremes = np.stack([least, self.data.spend.max(axis=-1)])
        return extremes * (self.flights > 0).mean(axis=-1)

    def require_history(self, channel: int, spend: float) -> None:
        if spend > 0 and not self.data.spend[channel].any():
            raise InputError(
                f"{self.data.channels[channel]} has no spend in the data, so nothing is known of "
                "its return. Plan none for it."
            )

    def effect(self, channel: int, n_weeks: int) -> np.ndarray:
        """(draw, week) from the first planned week, before any cell's multiple."""
        basis = knot_basis(self.data.first_week, self.data.n_weeks + n_weeks)[:, -n_weeks:]
        return self.knots[:, channel, : len(basis)] @ basis

    def adstocked(self, channel: int, cell: int, spend: np.ndarray, past: bool) -> np.ndarray:
        """(draw, week + max_lag_weeks) adstock of planned `spend`, with or without the past's."""
        curve, tail = self.state.curve(channel, cell), slice(self.data.n_weeks, None)
        planned = np.pad(spend * self.media_per_spend[channel, cell], (0, self.max_lag_weeks))
        frequency = np.full(len(planned), self.frequency[channel, cell])
        media = np.append(past * curve.media[tail], planned)
        return curve.adstocked(media, np.append(curve.frequency[tail], frequency))

    def incremental(self, channel: int, cell: int, levels: np.ndarray) -> np.ndarray:
        """(draw, level): the target per planned week that each mean weekly spend causes."""
        curve, flights = self.state.curve(channel, cell), self.flights[channel, cell]
        past_adstock = self.adstocked(channel, cell, np.zeros_like(flights), past=True)
        per_unit = self.adstocked(channel, cell, flights, past=False)
        effect = self.effect(channel, per_unit.shape[1])
        totals = np.array(
            [
                np.einsum("dw,dw->d", effect, curve.saturated(past_adstock + level * per_unit))
                for level in (0, *levels)
            ]
        )
        return curve.multiple * (totals[1:] - totals[0]).T / self.horizon_weeks

    def option_curves(self, grid: np.ndarray) -> np.ndarray:
        """(draw, option, point): `incremental` at the spend in `grid` (option, point)."""
        curves, levels = np.zeros((self.state.n_draws, *grid.shape)), self.by_cell(grid.T)
        for (channel, cell), option in np.ndenumerate(self.options):
            curves[:, option] += self.incremental(channel, cell, levels[:, channel, cell])
        return curves


def channel_index(name: str, channels: Sequence[str], place: str) -> int:
    keys = [name_key(channel) for channel in channels]
    if name_key(name) not in keys:
        raise InputError(f"{place}: there is no channel '{name}'. {suggest(name, channels)}")
    return keys.index(name_key(name))


def by_channel_index[T: ChannelLimits](
    given: Mapping[str, T], channels: Sequence[str], place: str
) -> dict[int, T]:
    by_index = {channel_index(name, channels, place): settings for name, settings in given.items()}
    if len(by_index) < len(given):
        raise InputError(f"{place} names one channel twice. Put its limits together.")
    return by_index


def _planned_delivery(history: History, plan: Plan) -> np.ndarray:
    """(2, channel, cell): media per unit of spend, and relative frequency.

    A figure stated in the plan sets the mean over cells, which keep their relative differences.
    """
    data, prior_scales = history.data, history.prior_scales
    delivery = np.stack([history.recent_delivery(j) for j in range(len(data.channels))], axis=1)
    given: dict[int, ChannelPlan] = by_channel_index(plan.channels, data.channels, "plan.channels")
    for channel, settings in given.items():
        name, weights = data.channels[channel], history.typical_spend[channel]
        for row, key, role in ((0, "cost_per_unit", "exposure"), (1, "frequency", "frequency")):
            if (figure := getattr(settings, key)) is None:
                continue
            if (role, name) not in data.series:
                raise InputError(
                    f"plan.channels: {name} has no {role} in the data. Remove `{key}`."
                )
            wanted = prior_scales.unit_cost / figure, figure / prior_scales.typical_frequency
            usual = np.average(delivery[row, channel], weights=weights)
            delivery[row, channel] *= wanted[row][channel] / usual
    return delivery


def _over_mean(values: np.ndarray) -> np.ndarray:
    mean = values.mean(axis=-1, keepdims=True)
    return np.divide(values, mean, out=np.ones_like(values), where=mean > 0)
