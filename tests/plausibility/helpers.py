"""Small weekly tables, and accidents to put in them."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.settings import settings_with
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.values import doubtful_values
from liftline.weeks import WEEK

FIRST_WEEK = date(2022, 1, 3)
N_WEEKS = 130  # to late June, far from any holiday
LAST = N_WEEKS - 1


def day(week: int) -> date:
    return FIRST_WEEK + int(week) * WEEK


def rows(variable: str, role: str, values: Any, cell: str = "all", start: int = 0) -> pd.DataFrame:
    dates = [day(start + week) for week in range(len(values))]
    named = {"date": dates, "cell": cell, "variable": variable, "role": role}
    return pd.DataFrame(named | {"value": np.asarray(values, float)})


def joined(*tables: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def business(seed: int = 0, cell: str = "all", size: float = 1) -> pd.DataFrame:
    """Revenue with 4% noise, always-on search, flighted TV with impressions, and the rest."""
    rng = np.random.default_rng(seed)

    def about(level: float, noise: float) -> np.ndarray:
        return level * rng.lognormal(0, noise, N_WEEKS)

    tv = about(9000 * size, 0.15) * (np.arange(N_WEEKS) % 10 >= 5)
    return joined(
        rows("revenue", "target", about(100_000 * size, 0.04), cell),
        rows("search", "spend", about(5000 * size, 0.12), cell),
        rows("tv", "spend", tv, cell),
        rows("tv", "exposure", tv * about(100, 0.05), cell),
        rows("email", "organic", about(40_000 * size, 0.1), cell),
        rows("price", "control", about(20, 0.02), cell),
        rows("people", "population", np.full(N_WEEKS, 1e6 * size), cell),
    )


def panel(n_cells: int = 6) -> pd.DataFrame:
    return joined(*(business(n, f"c{n}", size=1 + n) for n in range(n_cells)))


def spoilt(
    table: pd.DataFrame,
    variable: str,
    factor: float,
    weeks: int | Iterable[int] = LAST,
    cells: Iterable[str] = (),
    role: str = "",
) -> pd.DataFrame:
    days = [day(week) for week in ([weeks] if isinstance(weeks, int) else weeks)]
    is_hit = (table["variable"] == variable) & table["date"].isin(days)
    if cells:
        is_hit &= table["cell"].isin(cells)
    if role:
        is_hit &= table["role"] == role
    return table.assign(value=table["value"] * np.where(is_hit, factor, 1))


def until(table: pd.DataFrame, week: int) -> pd.DataFrame:
    return table[table["date"] <= day(week)]


def judged(
    table: pd.DataFrame,
    accepted: pd.DataFrame | None = None,
    confirmed: Iterable[DoubtfulValue] = (),
    **settings: Any,
) -> list[DoubtfulValue]:
    def row(doubt: DoubtfulValue) -> tuple[Any, ...]:
        return doubt.variable, doubt.cell, doubt.week, doubt.value

    real = set(map(row, confirmed))
    return doubtful_values(table, accepted, lambda d: row(d) in real, settings_with(**settings))


def held(*arguments: Any, **settings: Any) -> list[tuple[str, str, int]]:
    """The variable, cell and week of each hold."""
    doubts = [doubt for doubt in judged(*arguments, **settings) if doubt.holds]
    return [(d.variable, d.cell, (d.week - FIRST_WEEK) // WEEK) for d in doubts]
