"""The data that a fit has seen, with the scales and settings that were frozen at that fit.

From here on, media is counted in money: exposure is valued at its channel's mean price, so that
every coefficient is a return on spend.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from liftline.config.model import ChannelModel, ModelSettings
from liftline.model.baseline import Baseline, regressors
from liftline.model.dataset import Dataset
from liftline.model.delivery import cost_per_unit, recent_frequency
from liftline.model.drift import knot_basis
from liftline.model.prior_scales import PriorScales
from liftline.model.priors import PriorArrays, PriorUnits, forms_of, priors_of
from liftline.model.scales import Scales
from liftline.model.transforms import Forms, with_lead_in


@dataclass(frozen=True, eq=False)  # compared and hashed by identity, since it holds arrays
class History:
    data: Dataset
    scales: Scales
    prior_scales: PriorScales
    model: ModelSettings

    @classmethod
    def of(cls, data: Dataset, model: ModelSettings) -> Self:
        scales = Scales.measure(data)
        return cls(data, scales, PriorScales.measure(data, scales, model), model)

    @cached_property
    def channel_models(self) -> list[ChannelModel]:
        return [self.model.of_channel(name) for name in self.data.media_names]

    @cached_property
    def forms(self) -> Forms:
        return forms_of(self.channel_models, self.model.max_lag_weeks)

    @cached_property
    def priors(self) -> PriorArrays:
        return priors_of(self.data, self.model, self.prior_units)

    @property
    def prior_units(self) -> PriorUnits:
        return PriorUnits(
            typical_spend=self.typical_spend,
            peak_spend=self.peak_spend,
            peak_target=self.scales.target,
            typical_return=self.prior_scales.typical_return,
            detectable_return=self.prior_scales.telling_return,
        )

    @cached_property
    def basis(self) -> np.ndarray:
        """(knot, week). Without drift, one knot serves every week."""
        basis = knot_basis(self.data.first_week, self.data.n_weeks)
        return basis if self.model.drift else np.ones((1, self.data.n_weeks))

    @cached_property
    def typical_spend(self) -> np.ndarray:
        """(channel, cell) in business units."""
        return self.prior_scales.typical_media * self.peak_spend

    @property
    def peak_spend(self) -> np.ndarray:
        """(channel, cell): what 1 on the model scale costs."""
        return self.scales.media * self.prior_scales.unit_cost[:, None]

    @cached_property
    def media(self) -> np.ndarray:
        """(channel, cell, max_lag_weeks + week), after a lead-in."""
        valued = self.data.media * self.prior_scales.unit_cost[:, None, None]
        return with_lead_in(valued, self.model.max_lag_weeks)

    @property
    def adstock_tail(self) -> np.ndarray:
        """(channel, cell, max_lag_weeks): the media that still carries over into next week."""
        return self.media[..., self.data.n_weeks :]

    @cached_property
    def has_frequency(self) -> np.ndarray:
        """(channel,)"""
        return np.isin(self.data.media_names, [*self.data.of_role("frequency")])

    @cached_property
    def frequency(self) -> np.ndarray:
        """Of `media`, in multiples of the typical frequency; 1 where there is none."""
        relative = np.ones(self.media.shape)
        for name, values in self.data.of_role("frequency").items():
            channel, max_lag = self.data.channels.index(name), self.model.max_lag_weeks
            ratio = values / self.prior_scales.typical_frequency[channel]
            relative[channel, :, max_lag:] = np.where(values > 0, ratio, 1)
        return relative

    def recent_delivery(
        self, channel: int, until: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(cell,) each: recent media per unit of spend, and its relative frequency."""
        data, prior_scales = self.data, self.prior_scales
        frequency = recent_frequency(data, data.channels[channel], until)
        return (
            prior_scales.unit_cost[channel] / cost_per_unit(data, channel, until),
            frequency / prior_scales.typical_frequency[channel],
        )

    @cached_property
    def signs(self) -> np.ndarray:
        """(term,): 1 or -1 for a control of known sign, and otherwise 0."""
        signs = [self.model.sign_of(name) for name in self.data.control_names]
        return np.pad(np.array(signs, float), (self.prior_scales.term_sd.shape[1] - len(signs), 0))

    def terms(self, cell: int) -> np.ndarray:
        """(week, term) baseline regressors."""
        controls = self.scales.scale_controls(self.data.controls, cell)
        return regressors(self.data.first_week, controls, self.model.harmonics)

    @cached_property
    def baselines(self) -> list[Baseline]:
        """One for each cell, over the weeks since it started. Signed controls are no part of it."""
        relative_sd = (
            (self.signs == 0) * self.prior_scales.term_sd / self.prior_scales.noise[:, None]
        )
        return [
            Baseline.decompose(self.terms(cell)[self.data.seen(cell)], sd**2)
            for cell, sd in enumerate(relative_sd)
        ]

    @cached_property
    def shared_baseline(self) -> Baseline:
        """The prior covariance of a panel's shared time effects: shocks plus a random walk."""
        return Baseline.decompose(np.zeros((self.data.n_weeks, 0)), np.zeros(0))

    def whitened(self, cell: int, values: np.ndarray) -> np.ndarray:
        """Scaled `values` (..., week), transformed so that the residual would be white noise.

        It uses the rough noise SD, since the fitted one is not yet known.
        """
        baseline, ratio = self.baselines[cell], self.priors.level_to_noise
        sd = self.prior_scales.noise[cell] * np.sqrt(1 + ratio**2 * baseline.eigenvalues)
        return values[..., self.data.seen(cell)] @ baseline.rotation / sd
