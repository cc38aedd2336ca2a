"""Weekly data as arrays with a panel-cell axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS as WHOLE_BUSINESS
from liftline.weeks import WEEK, WEEKS_PER_QUARTER, week_range

SPIKE_RATIO = 2.5  # times the 95th percentile of the weeks on air
MEDIA_ROLES = ("spend", "exposure", "reach", "frequency", "organic")
SERIES_ROLES = (*MEDIA_ROLES[1:], "population", "value_per_unit")

type Series = Mapping[tuple[str, str], np.ndarray]  # (cell, week), by role and name


@dataclass(frozen=True)
class Dataset:
    """Consecutive weeks in business units. A business without a panel is one cell.

    Before a cell starts, its target and media are 0 and the rest hold their first values.
    """

    first_week: date
    cells: tuple[str, ...]
    target_name: str
    channels: tuple[str, ...]  # the paid ones
    control_names: tuple[str, ...]
    target: np.ndarray  # (cell, week)
    spend: np.ndarray  # (channel, cell, week)
    controls: np.ndarray  # (control, cell, week)
    series: Series = field(default_factory=dict)  # of `SERIES_ROLES`, with reach as exposure
    national: tuple[str, ...] = ()  # media bought for all cells at once, and spread over them
    late_starts: Mapping[str, int] = field(default_factory=dict)  # by cell: its first week's index

    @classmethod
    def from_observations(cls, observations: pd.DataFrame) -> Self:
        """Names are sorted, so that the order of a user's columns changes no result."""
        cells = tuple(sorted(observations.loc[observations["role"] == "target", "cell"].unique()))
        series, national = _by_role_and_name(observations, cells)
        ((_, target_name),) = (key for key in series if key[0] == "target")
        starts = np.isnan(series["target", target_name]).argmin(axis=1)
        for (role, name), values in series.items():
            first = np.take_along_axis(values, np.isnan(values).argmin(axis=1)[:, None], axis=1)
            is_amount = role in ("target", *MEDIA_ROLES)
            series[role, name] = np.where(np.isnan(values), 0 if is_amount else first, values)

        target = series["target", target_name]
        shares = _market_shares(series, target, starts)
        for role, name in national:
            series[role, name] = series[role, name] * (
                shares > 0 if role == "frequency" else shares
            )
        for role, name in [key for key in series if key[0] == "reach"]:
            series["exposure", name] = series.pop((role, name)) * series["frequency", name]

        def block(role: str) -> tuple[tuple[str, ...], np.ndarray]:
            by_name = _of_role(series, role)
            return tuple(by_name), np.reshape([*by_name.values()], (len(by_name), *target.shape))

        (channels, spend), (control_names, controls) = block("spend"), block("control")
        return cls(
            first_week=observations["date"].min(),
            cells=cells,
            target_name=target_name,
            channels=channels,
            control_names=control_names,
            target=target,
            spend=spend,
            controls=controls,
            series={key: series[key] for key in sorted(series) if key[0] in SERIES_ROLES},
            national=tuple(name for role, name in national if role in ("spend", "organic")),
            late_starts={c: int(start) for c, start in zip(cells, starts, strict=True) if start},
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

    @property
    def is_panel(self) -> bool:
        return len(self.cells) > 1

    def seen(self, cell: int) -> slice:
        """The weeks since a cell started."""
        return slice(self.late_starts.get(self.cells[cell], 0), None)

    @property
    def is_seen(self) -> np.ndarray:
        """(cell, week): whether the cell had started."""
        return np.arange(self.n_weeks) >= np.c_[[self.late_starts.get(c, 0) for c in self.cells]]

    def of_role(self, role: str) -> dict[str, np.ndarray]:
        return _of_role(self.series, role)

    @property
    def media_names(self) -> tuple[str, ...]:
        """The model's channel axis: paid channels, then organic ones."""
        return *self.channels, *self.of_role("organic")

    @property
    def media(self) -> np.ndarray:
        """(channel, cell, week) of what drives the target, each in its own units."""
        exposure = self.of_role("exposure")
        paid = (exposure.get(n, spend) for n, spend in zip(self.channels, self.spend, strict=True))
        return np.stack([*paid, *self.of_role("organic").values()])

    @property
    def variables(self) -> dict[tuple[str, str], np.ndarray]:
        """Every (cell, week) array, by role and name."""
        return {
            ("target", self.target_name): self.target,
            **{("spend", name): self.spend[j] for j, name in enumerate(self.channels)},
            **{("control", name): self.controls[k] for k, name in enumerate(self.control_names)},
            **self.series,
        }

    def head(self, n_weeks: int) -> Self:
        """The data as it stood after its first `n_weeks`. Weeks past its end repeat the last."""
        started = [cell for cell in self.cells if self.late_starts.get(cell, 0) < n_weeks]
        weeks = np.minimum(np.arange(n_weeks), self.n_weeks - 1)
        return self.of_cells(started)._taken(weeks, axis=-1)

    def of_cells(self, cells: Sequence[str]) -> Self:
        if tuple(cells) == self.cells:
            return self
        return replace(
            self._taken(np.array([self.cells.index(cell) for cell in cells]), axis=-2),
            cells=tuple(cells),
            late_starts={cell: at for cell, at in self.late_starts.items() if cell in cells},
        )

    def _taken(self, indices: np.ndarray, axis: int) -> Self:
        return replace(
            self,
            target=self.target.take(indices, axis),
            spend=self.spend.take(indices, axis),
            controls=self.controls.take(indices, axis),
            series={key: values.take(indices, axis) for key, values in self.series.items()},
        )


def usual_peak(spend: np.ndarray) -> float:
    """The biggest week that is not a spike."""
    if not spend.any():
        return 0.0
    ceiling = SPIKE_RATIO * np.quantile(spend[spend > 0], 0.95, method="lower")
    return float(spend[spend <= ceiling].max())


def _of_role(series: Series, role: str) -> dict[str, np.ndarray]:
    return {name: values for (its_role, name), values in series.items() if its_role == role}


def _by_role_and_name(
    observations: pd.DataFrame, cells: tuple[str, ...]
) -> tuple[dict[tuple[str, str], np.ndarray], list[tuple[str, str]]]:
    """(cell, week) arrays with NaN for a missing row, and which repeat one national figure."""
    weeks, dates = pd.factorize(observations["date"], sort=True)
    rows = pd.Index(cells).get_indexer(observations["cell"])
    values = observations["value"].to_numpy(float)
    series, national = {}, []
    for key, members in sorted(observations.groupby(["role", "variable"]).indices.items()):
        series[key] = np.full((len(cells), len(dates)), np.nan)
        if (rows[members] < 0).all():
            series[key][:, weeks[members]] = values[members]
            national += [key] * (key[0] in MEDIA_ROLES)
        else:
            series[key][rows[members], weeks[members]] = values[members]
    return series, national


def _market_shares(series: Series, target: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(cell, week): by population, or else by the mean target of each cell's first quarter.

    Using later weeks would make a cell's share of media depend on the sales that it is to explain.
    """
    age = 1 + np.arange(target.shape[1]) - starts[:, None]
    early = np.cumsum(np.abs(target) * (age <= WEEKS_PER_QUARTER), axis=1)
    size = next(iter(_of_role(series, "population").values()), None)
    if size is None:
        size = early / age.clip(1, WEEKS_PER_QUARTER)
    size = (age > 0) * np.where(size.any(axis=0), size, 1)
    return size / size.sum(axis=0)
