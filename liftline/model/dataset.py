"""Weekly data as arrays with a panel-cell axis."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from liftline.weeks import WEEK, week_range

WHOLE_BUSINESS = "all"
SPIKE_RATIO = 2.5  # times the 95th percentile of the weeks on air


@dataclass(frozen=True)
class Dataset:
    """Consecutive weeks in business units. A business without a panel is one cell."""

    first_week: date
    cells: tuple[str, ...]
    target_name: str
    channels: tuple[str, ...]
    control_names: tuple[str, ...]
    target: np.ndarray  # (cell, week)
    spend: np.ndarray  # (channel, cell, week)
    controls: np.ndarray  # (control, cell, week)

    @classmethod
    def from_observations(cls, observations: pd.DataFrame) -> Self:
        """Names are sorted, so that the order of a user's columns changes no result."""
        cells = tuple(sorted(observations["cell"].unique()))
        dates = observations["date"]

        def block(role: str) -> tuple[tuple[str, ...], np.ndarray]:
            rows = observations[observations["role"] == role]
            names = tuple(sorted(rows["variable"].unique()))
            values = rows.sort_values(["variable", "cell", "date"])["value"].to_numpy(float)
            return names, values.reshape(len(names), len(cells), dates.nunique())

        (target_name,), (target,) = block("target")
        channels, spend = block("spend")
        control_names, controls = block("control")
        return cls(
            dates.min(), cells, target_name, channels, control_names, target, spend, controls
        )

    @property
    def n_weeks(self) -> int:
        return self.target.shape[-1]

    @property
    def last_week(self) -> date:
        return self.week(self.n_weeks - 1)

    def week(self, index: int) -> date:
        return self.first_week + index * WEEK

    @property
    def weeks(self) -> list[date]:
        return week_range(self.first_week, self.last_week)

    def head(self, n_weeks: int) -> Self:
        """The data as it stood after its first `n_weeks`. Any that it lacks repeat its last."""
        weeks = np.minimum(np.arange(n_weeks), self.n_weeks - 1)
        return replace(
            self,
            target=self.target.take(weeks, axis=-1),
            spend=self.spend.take(weeks, axis=-1),
            controls=self.controls.take(weeks, axis=-1),
        )


def usual_peak(spend: np.ndarray) -> float:
    """The biggest week that is not a spike."""
    if not spend.any():
        return 0.0
    ceiling = SPIKE_RATIO * np.quantile(spend[spend > 0], 0.95, method="lower")
    return float(spend[spend <= ceiling].max())
