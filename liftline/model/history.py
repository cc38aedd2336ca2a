"""The weeks that a fit has seen, with everything that was frozen when it was made."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from liftline.config.model import ChannelModel, ModelSettings
from liftline.model.baseline import Baseline, regressors
from liftline.model.dataset import Dataset
from liftline.model.drift import knot_basis
from liftline.model.priors import PriorArrays, forms_of, priors_of
from liftline.model.scales import Scales
from liftline.model.transforms import Forms, with_lead_in
from liftline.model.yardsticks import Yardsticks


@dataclass(frozen=True)
class History:
    data: Dataset
    scales: Scales
    yardsticks: Yardsticks
    model: ModelSettings

    @classmethod
    def of(cls, data: Dataset, model: ModelSettings) -> Self:
        scales = Scales.measure(data)
        return cls(data, scales, Yardsticks.measure(data, scales, model), model)

    @cached_property
    def channel_models(self) -> list[ChannelModel]:
        return [self.model.of_channel(name) for name in self.data.channels]

    @cached_property
    def forms(self) -> Forms:
        return forms_of(self.channel_models, self.model.max_lag_weeks)

    @cached_property
    def priors(self) -> PriorArrays:
        return priors_of(self)

    @cached_property
    def basis(self) -> np.ndarray:
        """(knot, week). Without drift, one knot serves every week."""
        basis = knot_basis(self.data.first_week, self.data.n_weeks)
        return basis if self.model.drift else np.ones((1, self.data.n_weeks))

    @property
    def typical_spend(self) -> np.ndarray:
        """(channel, cell) in business units."""
        return self.yardsticks.typical_spend * self.scales.spend

    def relative(self, spend: np.ndarray) -> np.ndarray:
        """Business units (channel, cell, week) to multiples of typical spend."""
        return self.scales.scale_spend(spend) / self.yardsticks.typical_spend[..., None]

    @cached_property
    def spend_with_lead_in(self) -> np.ndarray:
        """(channel, cell, max_lag_weeks + week) in business units."""
        return with_lead_in(self.data.spend, self.model.max_lag_weeks)

    @property
    def adstock_tail(self) -> np.ndarray:
        """(channel, cell, max_lag_weeks): the spend that still carries over into next week."""
        return self.spend_with_lead_in[..., self.data.n_weeks :]

    def terms(self, data: Dataset, cell: int) -> np.ndarray:
        """(week, term) baseline regressors of `data`, which may run past this history."""
        controls = self.scales.scale_controls(data.controls)[:, cell]
        return regressors(data.first_week, controls, self.model.harmonics)

    @cached_property
    def baselines(self) -> list[Baseline]:
        """One for each cell."""
        relative_sd = self.yardsticks.term_sd / self.yardsticks.noise[:, None]
        return [
            Baseline.decompose(self.terms(self.data, cell), sd**2)
            for cell, sd in enumerate(relative_sd)
        ]
