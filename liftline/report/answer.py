"""One short answer, as the terminal and the report both show it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from liftline.model.dataset import WHOLE_BUSINESS
from liftline.rounding import rounded
from liftline.tables.schema import Table

type Tables = Mapping[Table, pd.DataFrame]


@dataclass(frozen=True)
class Answer:
    """Plain text throughout: whoever shows it must escape it."""

    title: str
    text: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    figure_columns: range = range(0)


def ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.1 else rounded(value)


def whole(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["cell"] == WHOLE_BUSINESS]
