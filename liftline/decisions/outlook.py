"""What spend in the coming weeks would cause, draw by draw.

Planned spend is worth all that it causes: on top of the carry-over from weeks past, and with its
own carry-over beyond the horizon. Each draw's effects drift onwards by the law that was fitted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from liftline.errors import InputError
from liftline.model.dataset import Dataset
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.state import State
from liftline.weeks import generator_for

PLAN_DRAWS = 1000
FARTHEST_WEEKS = 260  # covers any horizon or test, with its carry-over


@dataclass(frozen=True)
class Outlook:
    state: State  # its draws weigh the same
    reference: np.ndarray  # (channel, cell, week): what counts as current spend
    horizon_weeks: int
    knots: np.ndarray  # (draw, channel, knot): effects, walked on past the data

    @classmethod
    def of(cls, state: State, reference: np.ndarray, horizon_weeks: int, seed: int = 0) -> Self:
        state = state.resampled(PLAN_DRAWS)
        data, effect = state.history.data, state.parameters.effect
        n_knots = len(knot_basis(data.first_week, data.n_weeks + FARTHEST_WEEKS))
        rng = generator_for(seed, data.last_week, "plan")
        knots = extend_knots(effect, state.parameters.drift_sd, n_knots, rng)
        outlook = cls(state, reference, horizon_weeks, knots)
        for channel, spend in enumerate(reference):
            outlook.require_history(channel, spend.sum())
        return outlook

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
    def observed_range(self) -> np.ndarray:
        """(2, channel, cell): weekly means at which the on-air weeks match the data's extremes."""
        extremes = np.stack([self.data.spend.min(axis=-1), self.data.spend.max(axis=-1)])
        return extremes * (self.flights > 0).mean(axis=-1)

    def require_history(self, channel: int, spend: float) -> None:
        if spend > 0 and not self.data.spend[channel].any():
            raise InputError(
                f"{self.data.channels[channel]} has no spend in the data, so nothing is known of "
                "its return. Plan none for it."
            )

    def effect(self, channel: int, n_weeks: int) -> np.ndarray:
        """(draw, week) from the first planned week."""
        basis = knot_basis(self.data.first_week, self.data.n_weeks + n_weeks)[:, -n_weeks:]
        return self.knots[:, channel, : len(basis)] @ basis

    def carried(self, channel: int, cell: int, spend: np.ndarray, past: bool) -> np.ndarray:
        """(draw, week + max_lag_weeks) adstock of planned `spend`, with or without the past's."""
        tail = self.state.history.adstock_tail[channel, cell]
        weeks = np.concatenate([past * tail, spend, np.zeros_like(tail)])
        return self.state.curve(channel, cell).carried(weeks)

    def caused(self, channel: int, cell: int, levels: np.ndarray) -> np.ndarray:
        """(draw, level): the target per planned week that each mean weekly spend causes."""
        curve, flights = self.state.curve(channel, cell), self.flights[channel, cell]
        carried_in = self.carried(channel, cell, np.zeros_like(flights), past=True)
        per_unit = self.carried(channel, cell, flights, past=False)
        effect = self.effect(channel, per_unit.shape[1])
        totals = np.array(
            [
                np.einsum("dw,dw->d", effect, curve.saturated(carried_in + level * per_unit))
                for level in (0, *levels)
            ]
        )
        return (totals[1:] - totals[0]).T / self.horizon_weeks


def _over_mean(values: np.ndarray) -> np.ndarray:
    mean = values.mean(axis=-1, keepdims=True)
    return np.divide(values, mean, out=np.ones_like(values), where=mean > 0)
