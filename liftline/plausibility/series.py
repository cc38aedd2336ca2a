"""The long weekly table as one array a variable, beside what was accepted before."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.plausibility.doubt import DoubtfulValue

SAME_VALUE = 1e-9  # relative: a sum taken in another order is no restatement


@dataclass(frozen=True)
class Series:
    variable: str
    role: str
    cells: tuple[str, ...]
    weeks: tuple[date, ...]
    values: np.ndarray  # (cell, week), NaN without a row
    accepted: np.ndarray  # the same, as the newest good week saw them
    per: np.ndarray | None = None  # what the values are judged per unit of, such as impressions

    @cached_property
    def amounts(self) -> np.ndarray:
        """(cell, week): what is judged."""
        return self.values if self.per is None else self.values / self.per

    @cached_property
    def is_fresh(self) -> np.ndarray:
        """(cell, week): new or restated."""
        return ~np.isclose(self.values, self.accepted, rtol=SAME_VALUE, atol=0, equal_nan=True)

    @property
    def is_panel(self) -> bool:
        return len(self.cells) > 1

    def as_accepted(self) -> Self:
        return replace(self, values=self.accepted, accepted=np.full(self.values.shape, np.nan))

    def total(self) -> Self:
        def summed(values: np.ndarray) -> np.ndarray:
            return np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))[None]

        return replace(
            self,
            cells=(WHOLE_BUSINESS,),
            values=summed(self.values),
            accepted=summed(self.accepted),
            per=None if self.per is None else summed(self.per),
        )

    def doubt(self, cell: int, week: int, lower: float, upper: float, cause: str) -> DoubtfulValue:
        """`lower` and `upper` are amounts."""
        named = self.variable, self.role, self.cells[cell], self.weeks[week]
        unit = 1 if self.per is None else self.per[cell, week]
        numbers = float(self.values[cell, week]), float(unit * lower), float(unit * upper)
        return DoubtfulValue(*named, *numbers, cause)


def series_of(observations: pd.DataFrame, accepted: pd.DataFrame | None) -> list[Series]:
    """Names and cells are sorted, so that the order of rows changes nothing."""
    now, before = _Coded(observations), None if accepted is None else _Coded(accepted)
    weeks = tuple(now.weeks.date)
    found = []
    for (role, variable), rows in sorted(now.rows.items()):
        cells = now.cells[np.unique(now.cell[rows])]
        at = (role, variable), cells, now.weeks
        values = now.array(*at)
        old = before.array(*at) if before else np.full(values.shape, np.nan)
        found.append(Series(variable, role, tuple(cells), weeks, values, old))
    return found


class _Coded:
    def __init__(self, table: pd.DataFrame) -> None:
        self.week, weeks = pd.factorize(table["date"], sort=True)
        self.weeks = pd.DatetimeIndex(weeks)
        self.cell, self.cells = pd.factorize(table["cell"], sort=True)
        self.value = table["value"].to_numpy(float)
        (role, roles), (name, names) = (pd.factorize(table[key]) for key in ("role", "variable"))
        codes = role * len(names) + name
        order = np.argsort(codes, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
        self.rows = {(roles[role[rows[0]]], names[name[rows[0]]]): rows for rows in groups}

    def array(self, key: tuple[str, str], cells: pd.Index, weeks: pd.Index) -> np.ndarray:
        # Rows of other cells and weeks land in a spare last row and column.
        values = np.full((len(cells) + 1, len(weeks) + 1), np.nan)
        if (rows := self.rows.get(key)) is not None:
            cell, week = cells.get_indexer(self.cells), weeks.get_indexer(self.weeks)
            values[cell[self.cell[rows]], week[self.week[rows]]] = self.value[rows]
        return values[:-1, :-1]
