"""One short answer, as the terminal and the report both show it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import Any, Literal, NamedTuple, Self

import pandas as pd

from liftline.model.dataset import WHOLE_BUSINESS
from liftline.tables.schema import Table

type Tables = Mapping[Table, pd.DataFrame]

ALL_MEDIA = "All media"


class Span(NamedTuple):
    """An estimate within its interval."""

    lower: float
    middle: float
    upper: float
    channel: str | None = None  # whose colour it takes
    # `before` is what the estimate beside it is compared with; `amount`, a solid bar from zero.
    style: Literal["estimate", "before", "amount"] = "estimate"

    @classmethod
    def of(cls, row: Any, name: str, channel: str | None = None) -> Self:
        lower, middle, upper = (getattr(row, name + end) for end in ("_lower", "", "_upper"))
        return cls(lower, middle, upper, channel)

    @property
    def is_known(self) -> bool:
        return all(map(isfinite, self[:3]))


@dataclass(frozen=True)
class Bars:
    """A table's estimates on one scale that holds zero. Only the report draws them."""

    label: str
    rows: list[tuple[Span, ...]]
    reference: float | None = None  # a line to read them against
    first: int = 0  # where this table starts in `rows`; all rows set the scale

    @cached_property
    def limits(self) -> tuple[float, float]:
        ends = [end for row in self.rows for span in row if span.is_known for end in span[:3]]
        ends += [0, self.reference or 0]
        return min(ends), max(ends)

    def place(self, value: float) -> float:
        """A value's position, in percent of the scale's width."""
        low, high = self.limits
        return round(100 * (value - low) / (high - low or 1), 2)


@dataclass(frozen=True)
class Answer:
    """Plain text throughout: whoever shows it must escape it."""

    title: str
    text: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    figure_columns: range = range(0)
    bars: Bars | None = None
    is_folded: bool = False  # detail that the report shows on request

    def split(self, n_rows: int, title_of_rest: str) -> tuple[Self, Self]:
        """Its first rows, and the rest folded away. Their bars keep one scale."""
        rest = replace(self, title=title_of_rest, text="", rows=self.rows[n_rows:], is_folded=True)
        bars = self.bars and replace(self.bars, first=n_rows)
        return replace(self, rows=self.rows[:n_rows]), replace(rest, bars=bars)


def whole(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["cell"] == WHOLE_BUSINESS]


def by_cell(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["cell"] != WHOLE_BUSINESS]


def recent(returns: pd.DataFrame) -> pd.DataFrame:
    return returns[returns["window"] == "13w"]
