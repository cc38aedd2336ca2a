"""The weeks that a fit has seen, with everything that was frozen when it was made."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from liftline.config.model import ModelSettings
from liftline.model.baseline import Baseline, regressors
from liftline.model.dataset import Dataset
from liftline.model.scales import Scales
from liftline.model.transforms import with_lead_in
from liftline.model.yardsticks import Yardsticks


@dataclass(frozen=True)
class History:
    data: Dataset
    scales: Scales
    yardsticks: Yardsticks
    model: ModelSettings

    @classmethod
    def of(cls, data: Dataset, model: ModelSettings, scales: Scales | None = None) -> Self:
        scales = scales or Scales.measure(data)
        return cls(data, scales, Yardsticks.measure(data, scales, model), model)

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
