"""All that the report is made from, and the views of it that several sections share."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd

from liftline.config.settings import Settings
from liftline.evidence.study import Study, studies_from_table
from liftline.report.answer import Tables, whole
from liftline.report.layout import DARK_COLOURS, PALETTE, SLATE
from liftline.tables.inputs import OBSERVATIONS, PRIOR_STORE
from liftline.tables.results import CHANNEL_RETURNS, CONTRIBUTIONS


@dataclass(frozen=True)
class ReportData:
    week: date
    settings: Settings
    tables: Tables
    past_returns: pd.DataFrame  # `channel_returns` as published up to this week
    last_week: Tables | None = None  # if it passed the gates
    notice: str = ""  # what the reader must be told first

    @cached_property
    def target(self) -> str:
        return self._target_rows["variable"].iloc[0]

    @cached_property
    def actual(self) -> pd.Series:
        """The whole business's target, by week."""
        return self._target_rows.groupby("date")["value"].sum()

    @cached_property
    def components(self) -> pd.DataFrame:
        """The whole business's mean contributions: (week, component)."""
        rows = whole(self.tables[CONTRIBUTIONS])
        return rows.pivot(index="date", columns="component", values="mean")

    @cached_property
    def studies(self) -> list[Study]:
        """Oldest first."""
        return sorted(studies_from_table(self.tables[PRIOR_STORE]), key=lambda study: study.end)

    @cached_property
    def paid(self) -> list[str]:
        """Channels that have a cost, the largest of the last year first."""
        year = whole(self.tables[CHANNEL_RETURNS]).query("window == '52w'")
        return list(year.sort_values("spend", ascending=False, kind="stable")["channel"])

    @cached_property
    def organic(self) -> list[str]:
        rows = self.tables[OBSERVATIONS]
        names = rows.loc[rows["role"] == "organic", "variable"].unique()
        return sorted(set(names) & set(self.components))

    @cached_property
    def colours(self) -> dict[str, str]:
        """Colours of the largest channels, assigned in name order to stay stable over weeks."""
        names = [*self.paid, *self.organic][: len(PALETTE)]
        names = sorted(names[:DARK_COLOURS]) + sorted(names[DARK_COLOURS:])
        return dict(zip(names, PALETTE, strict=False))

    def colour(self, channel: str) -> str:
        return self.colours.get(channel, SLATE)

    @cached_property
    def _target_rows(self) -> pd.DataFrame:
        return self.tables[OBSERVATIONS].query("role == 'target'")
