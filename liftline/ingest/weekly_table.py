"""The sources' weekly values by cell, checked against each other and laid out as `observations`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.config.inputs import MAX_CONTROLS
from liftline.config.settings import Settings
from liftline.errors import InputError
from liftline.ingest.calendar import calendar_controls
from liftline.ingest.panel import Panel
from liftline.ingest.source_values import SourceValues
from liftline.ingest.variables import POSITIVE_ROLES, Variable
from liftline.weeks import last_day

MAX_MEDIA_VALUES = 2_000_000  # cells x channels x weeks
MAX_VALUES = 10_000_000  # the same over every variable
SAME_FIGURE = 1e-6  # relative; one total may be rounded differently from row to row

type Key = tuple[str, str]  # a variable's name and role


@dataclass(frozen=True)
class WeeklyTable:
    settings: Settings
    weeks: list[date]
    cells: dict[str, tuple[str, ...]]  # those that have started, with their values in `panel`
    is_seen: np.ndarray  # (cell, week) since the cell's start
    values: dict[Key, np.ndarray]  # (cell, week), 0 before the start; or (week,) if national
    places: dict[Key, str]  # where each was read, for messages

    @classmethod
    def of(
        cls, settings: Settings, panel: Panel, source_values: list[SourceValues], weeks: list[date]
    ) -> Self:
        is_seen = panel.starts(weeks[0])[:, None] <= [week.toordinal() for week in weeks]
        started = is_seen[:, -1]
        cells = {name: panel.cells[name] for name in np.array(panel.names, object)[started]}
        is_seen = is_seen[started]
        values: dict[Key, np.ndarray] = {}
        places: dict[Key, str] = {}
        for source in source_values:
            for variable, own in source.weekly(last_day(weeks[-1])):
                key = variable.name, variable.role
                places[key] = f"{source.rows.label}, '{source.column_of(variable)}'"
                if source.is_national(variable):
                    figures = _one_figure(own, variable, source, weeks)
                else:
                    figures = np.where(is_seen, own[source.coverage.cells.of_panel[started]], 0)
                values[key] = figures + values.get(key, 0)
        if isinstance(worth := settings.value_per_unit, float):
            values["value_per_unit", "value_per_unit"] = worth * is_seen
        for name, flags in calendar_controls(settings, list(cells), weeks).items():
            if (name, "control") in values:
                raise InputError(
                    f"{places[name, 'control']}: `holidays` or `events` gives '{name}' too. "
                    "Remove one of them."
                )
            if name in settings.events or flags[is_seen].any():
                values[name, "control"] = flags * is_seen
        return cls(settings, weeks, cells, is_seen, values, places)

    @property
    def problems(self) -> list[str]:
        problems = [*self._not_positive(), *self._too_many_controls()]
        for name in self.settings.channels:
            problems += [*self._repeated_spend(name), *self._lone_measures(name)]
        return problems

    def _exposure(self, channel: str) -> np.ndarray | None:
        """A channel's exposure. In `values`, "frequency" holds reach times frequency."""
        return self.values.get((channel, "frequency"), self.values.get((channel, "exposure")))

    def table(self) -> pd.DataFrame:
        """Sorted by date, cell, variable and role, with national media first in each week."""
        values = dict(self.values)
        for name, channel in self.settings.channels.items():
            if channel.reach:
                reach = values[name, "reach"]
                values[name, "frequency"] = self._exposure(name) / np.where(reach, reach, np.inf)
                values.pop((name, "exposure"), None)
        keys = sorted(values)
        grid = np.zeros((len(self.weeks), 1 + len(self.cells), len(keys)))
        has_row = np.zeros(grid.shape, bool)
        for index, key in enumerate(keys):
            at, seen = (0, True) if values[key].ndim == 1 else (slice(1, None), self.is_seen.T)
            grid[:, at, index], has_row[:, at, index] = values[key].T, seen
        week, cell, variable = np.nonzero(has_row)
        names, roles = zip(*keys, strict=True)
        columns = {
            "date": np.array(self.weeks)[week],
            "cell": pd.Index([WHOLE_BUSINESS, *self.cells])[cell],
            "variable": pd.Index(names)[variable],
            "role": pd.Index(roles)[variable],
            "value": grid[has_row],
        }
        return pd.DataFrame(columns)

    def in_cell(self, cell: int, like: np.ndarray) -> str:
        """The cell's name for a message, or nothing if `like` is national or there is no panel."""
        return f" in '{list(self.cells)[cell]}'" if self.settings.panel and like.ndim > 1 else ""

    def _first_of(self, flags: np.ndarray) -> str:
        week, cell = np.argwhere(np.atleast_2d(flags).T)[0]
        return f"{self.in_cell(cell, flags)} in the week of {self.weeks[week]}"

    def _not_positive(self) -> Iterator[str]:
        for key, values in self.values.items():
            if key[1] in POSITIVE_ROLES and (is_bad := self.is_seen & (values <= 0)).any():
                yield (
                    f"{self.places[key]} is 0{self._first_of(is_bad)}. As `{key[1]}` it must be "
                    "above 0: put the usual figure in."
                )

    def _too_many_controls(self) -> Iterator[str]:
        if (n_controls := sum(role == "control" for _, role in self.values)) > MAX_CONTROLS:
            yield (
                f"With holidays, events and the levels of text there are {n_controls} controls, "
                f"over the limit of {MAX_CONTROLS}. Group or drop some."
            )

    def _lone_measures(self, channel: str) -> Iterator[str]:
        """Problems where a channel's spend, exposure and reach contradict each other."""
        if (exposure := self._exposure(channel)) is None:
            return
        spend, reach = self.values[channel, "spend"], self.values.get((channel, "reach"))
        role = "frequency" if (channel, "frequency") in self.values else "exposure"
        place = self.places[channel, role]
        driver, key = (exposure, role) if reach is None else (reach, "reach")
        if spend.any() and not driver.any():
            yield (
                f"{self.places[channel, key]} is 0 throughout, though '{channel}' has spend. "
                f"Fill it in, or remove the channel's `{key}` to model its spend."
            )
        elif driver.any() and not spend.any():
            yield (
                f"{self.places[channel, 'spend']} is 0 throughout, though '{channel}' has {key}. "
                "Fill it in, or if the channel is unpaid list that column under `organic`."
            )
        elif reach is not None and (is_bad := (reach > 0) & (exposure == 0)).any():
            yield f"{place} is 0{self._first_of(is_bad)}, though people were reached. Fill it in."
        elif reach is not None and exposure.sum() < reach.sum():
            yield (
                f"{place} gives a frequency of {exposure.sum() / reach.sum():.2g}, "
                "which is under 1. Check the columns and their units."
            )

    def _repeated_spend(self, channel: str) -> Iterator[str]:
        """One figure copied into several cells' rows would be counted once for each."""
        spend, target = self.values[channel, "spend"], self.values[self.settings.target, "target"]
        if spend.ndim == 1 or self.settings.channels[channel].national is not None:
            return
        for column, groups in self._groupings.items():
            if self._is_copied(spend, groups) and not self._is_copied(target, groups):
                mend = "divide it among them" if column else "set the channel's `national: true`"
                yield (
                    f"{self.places[channel, 'spend']} is the same for every {column or 'cell'} in "
                    f"each week. If that is one figure repeated, {mend}. If each really spent it, "
                    "set `national: false`."
                )
                return

    @cached_property
    def _groupings(self) -> dict[str, np.ndarray]:
        """Ways to group cells that might share a figure: all, or along one panel column."""
        panel, cells = self.settings.panel, self.cells.values()
        return {"": np.zeros(len(cells), int)} | {
            column: pd.factorize(pd.Series([(*c[:axis], *c[axis + 1 :]) for c in cells]))[0]
            for axis, column in enumerate(panel if len(panel) > 1 else ())
        }

    def _is_copied(self, values: np.ndarray, groups: np.ndarray) -> bool:
        by_group = pd.DataFrame(np.where(self.is_seen, values, np.nan)).groupby(groups)
        low, high = by_group.min().to_numpy(), by_group.max().to_numpy()
        counts = (by_group.count().to_numpy() > 1) & (high != 0)
        return bool(counts.any()) and np.allclose(low[counts], high[counts], SAME_FIGURE, 0)


def refuse_too_large(settings: Settings, n_cells: int, n_weeks: int, n_variables: int) -> None:
    n_channels = len(settings.channels) + len(settings.organic)
    sizes = {"channels": (n_channels, MAX_MEDIA_VALUES), "variables": (n_variables, MAX_VALUES)}
    for what, (count, limit) in sizes.items():
        if n_cells * count * n_weeks > limit:
            raise InputError(
                f"{n_cells:,} cells x {count} {what} x {n_weeks:,} weeks is over the limit of "
                f"{limit:,}. Group the cells or the {what}, or drop the oldest rows."
            )


def _one_figure(
    values: np.ndarray, variable: Variable, source: SourceValues, weeks: list[date]
) -> np.ndarray:
    """(week,) from the (cell, week) rows that carry a national figure: one, some or all."""
    holder = np.abs(values).argmax(axis=0)
    figure = values[holder, np.arange(len(weeks))]
    if (differs := (values != 0) & ~np.isclose(values, figure, SAME_FIGURE, 0)).any():
        (week, cell), names = np.argwhere(differs.T)[0], source.coverage.cells.names
        raise InputError(
            f"{source.rows.label}, '{source.column_of(variable)}': in the week of {weeks[week]} "
            f"'{variable.name}' has {figure[week]:,g} in '{names[holder[week]]}' and "
            f"{values[cell, week]:,g} in '{names[cell]}', so it is not one national figure. "
            "Mend it, or remove the channel's `national`."
        )
    return figure
