"""A fit's weighted draws, and the response curves that they imply."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from liftline.model.delivery import efficiency
from liftline.model.drift import knot_basis
from liftline.model.history import History
from liftline.model.kernels import adstock_draws, saturate_draws
from liftline.model.parameters import Parameters
from liftline.model.transforms import kernel_array

SUMMARY_DRAWS = 2000  # more would cost time and add little: they are autocorrelated
SATURATING_SPEND = 1e50  # a multiple of typical spend at which any curve has reached its ceiling


@dataclass(frozen=True)
class State:
    """Weighted draws, chain after chain, with the history that they were fitted to.

    The history holds the scales and the adstock tail. With it, `forecast` gives each draw's exact
    density of new weeks, which is all that a filter needs to reweight them.
    """

    history: History
    parameters: Parameters  # (draw, ...)
    log_weights: np.ndarray  # (draw,)
    level: np.ndarray  # (draw, cell): in the last week, on the model scale
    coefficients: np.ndarray  # (draw, cell, term): of the baseline, on the model scale
    ancestors: np.ndarray  # (draw,): which of the last refit's draws each descends from
    chains: int

    @property
    def n_draws(self) -> int:
        return len(self.log_weights)

    @property
    def current_effect(self) -> np.ndarray:
        """(draw, channel): the whole business's return on typical spend in the last week."""
        data = self.history.data
        return self.parameters.effect @ knot_basis(data.first_week, data.n_weeks)[:, -1]

    def resampled(self, n_draws: int = SUMMARY_DRAWS, offset: float = 0.25) -> Self:
        """At most `n_draws` of equal weight, taken systematically from `offset` in [0, 1)."""
        n_draws = min(n_draws, self.n_draws)
        if n_draws == self.n_draws and not self.log_weights.any():
            return self
        marks = (np.arange(n_draws) + offset) / n_draws
        chosen = np.searchsorted(np.cumsum(softmax(self.log_weights))[:-1], marks)
        return replace(
            self,
            parameters=Parameters._make(values[chosen] for values in self.parameters),
            log_weights=np.zeros(n_draws),
            level=self.level[chosen],
            coefficients=self.coefficients[chosen],
            ancestors=self.ancestors[chosen],
            chains=self.chains if n_draws == self.n_draws else 1,
        )

    def curve(self, channel: int, cell: int) -> "Curve":
        return Curve(self.history, self.parameters, channel, cell)

    def curves(self) -> Iterator["Curve"]:
        return curves_of(self.history, self.parameters)


@dataclass(frozen=True)
class Curve:
    """One channel in one cell, evaluated in business units with the fit's scales."""

    history: History
    parameters: Parameters
    channel: int
    cell: int

    @property
    def media(self) -> np.ndarray:
        """(max_lag_weeks + week,) as recorded, after its lead-in."""
        return self.history.media[self.channel, self.cell]

    @property
    def frequency(self) -> np.ndarray:
        """Of that media, relative to the typical."""
        return self.history.frequency[self.channel, self.cell]

    @property
    def multiple(self) -> np.ndarray:
        """(draw, 1): this cell's return over the channel's."""
        return self.parameters.cell_multiple[:, self.channel, self.cell, None]

    def effect(self, n_weeks: int, bias: np.ndarray | float = 0) -> np.ndarray:
        """(draw, week) from the first week. Past the last knot's week, it holds its value."""
        knots = (self.parameters.effect[:, self.channel] + bias) * self.multiple
        basis = knot_basis(self.history.data.first_week, n_weeks)
        basis[knots.shape[1] - 1] = basis[knots.shape[1] - 1 :].sum(axis=0)
        return knots @ basis[: knots.shape[1]]

    def effective_media(self, media: np.ndarray, frequency: np.ndarray | float) -> np.ndarray:
        """(draw or 1, point): the media with the same effect at the typical frequency."""
        if not self.history.has_frequency[self.channel]:
            return np.atleast_2d(media)
        half = self.parameters.frequency_half[:, self.channel, None]
        exponent = self.parameters.frequency_exponent[:, self.channel, None]
        return media * efficiency(frequency, half, exponent, np)

    def adstocked(self, media: np.ndarray, frequency: np.ndarray | float = 1.0) -> np.ndarray:
        """(max_lag_weeks + week,) media to its adstock (draw, week)."""
        (form, _), (retention, delay, _, _) = self._form_and_shape
        effective, n_lags = (
            kernel_array(self.effective_media(media, frequency)),
            int(self.history.forms.n_lags),
        )
        return adstock_draws(effective, form, n_lags, retention, delay)

    def saturated(self, adstocked: np.ndarray) -> np.ndarray:
        """(draw, point): the target that adstocked spend brings, at a return of 1."""
        (_, form), (_, _, half, exponent) = self._form_and_shape
        typical = self.history.typical_spend[self.channel, self.cell]
        return saturate_draws(kernel_array(np.atleast_2d(adstocked)), form, half, exponent, typical)

    def response(self, media: np.ndarray, frequency: np.ndarray | float = 1.0) -> np.ndarray:
        """(max_lag_weeks + week,) media to (draw, week), at a return of 1."""
        return self.saturated(self.adstocked(media, frequency))

    def contribution(self, bias: np.ndarray | float = 0) -> np.ndarray:
        """(draw, week): the recorded media's contribution, with `bias` added to the effect."""
        contribution = self.response(self.media, self.frequency)
        contribution *= self.effect(self.history.data.n_weeks, bias)
        return contribution

    @cached_property
    def _form_and_shape(self) -> tuple[np.ndarray, list[np.ndarray]]:
        shape = [
            kernel_array(values[:, self.channel]) for values in self.parameters.shape_parameters
        ]
        return self.history.forms.codes[self.channel], shape


def effective_sample_size(log_weights: np.ndarray) -> float:
    return float(1 / (softmax(log_weights) ** 2).sum())


def curves_of(history: History, parameters: Parameters) -> Iterator[Curve]:
    """Channel by channel, and within each cell by cell."""
    for channel, cell in np.ndindex(history.typical_spend.shape):
        yield Curve(history, parameters, channel, cell)


def ceilings(history: History, parameters: Parameters) -> np.ndarray:
    """(draw, channel): the response at full saturation, over the response to typical spend."""
    by_channel = [
        Curve(history, parameters, channel, 0).saturated(SATURATING_SPEND * typical) / typical
        for channel, typical in enumerate(history.typical_spend[:, :1])
    ]
    return np.hstack(by_channel)
