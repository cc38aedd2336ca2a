"""Campaigns that an export seems to have lost, as when it was cut at a row limit.

Campaigns end all the time, so an absence counts only if the campaign was always on, stops at full
spend with nothing in its place, and is either large or the one that the file breaks off in.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.cells import WHOLE_BUSINESS
from liftline.ingest.campaign_breaks import Break, Stream
from liftline.ingest.source_values import SourceValues
from liftline.ingest.variables import Variable
from liftline.ingest.weekly_table import WeeklyTable
from liftline.names import name_key
from liftline.plausibility.doubt import DoubtfulValue
from liftline.readers.dates import NO_DAY
from liftline.readers.totals import CAMPAIGN_COLUMN
from liftline.weeks import last_day

# The least share of the channel's spend: of one campaign, of several, and where the file ends.
LARGE, SEVERAL, AT_FILE_END = 0.2, 0.1, 0.03
HABIT = 3  # other such breaks in a channel show that it is run in flights
EXPECTED = (0.5, 1.5)  # the range of what is missing, as shares of the usual
SPREADSHEET_LIMITS = (2**16, 2**20)
ROUND_ROWS = 500
MAX_VALUES = 20_000_000  # campaigns x dates; past it, those with fewest rows are passed over
MAX_NAMED = 5


class _Loss(NamedTuple):
    variable: Variable
    cell: int  # a position among the source's cells
    day: date  # the first without the campaigns
    missing: float  # their usual spend, over the days of that week that lack them
    cause: str
    holds: bool


class _FileEnd(NamedTuple):
    """The last row of a file that is sorted by campaign."""

    campaign: int
    day: int
    round_rows: int  # the file's length, if that looks like a limit; or 0


@dataclass(frozen=True)
class CampaignHistory:
    values: SourceValues
    column: str

    @classmethod
    def of(cls, values: SourceValues) -> "CampaignHistory | None":
        """None unless the source names its campaigns, or else their ad sets."""
        columns = list(values.rows.sheet.frame.columns)
        named = [name for name in columns if CAMPAIGN_COLUMN.fullmatch(name)]
        named += [name for name in columns if name_key(name) == "campaign id"]
        named.sort(key=lambda name: "campaign" not in name_key(name))
        return cls(values, named[0]) if values.rows.source.is_long and named else None

    def doubts(self, weekly: WeeklyTable) -> Iterator[DoubtfulValue]:
        """One for each break, so that confirming an old one does not hide a new one."""
        coverage = self.values.coverage
        in_source = dict(zip(coverage.panel.names, coverage.cells.of_panel, strict=True))
        rows = {in_source[name]: (row, name) for row, name in enumerate(weekly.cells)}
        for loss in self._losses(last_day(weekly.weeks[-1])):
            name, week = loss.variable.name, (loss.day - weekly.weeks[0]).days // 7
            spend, cell = weekly.values[name, "spend"], WHOLE_BUSINESS
            if spend.ndim > 1:
                if loss.cell not in rows or not weekly.is_seen[rows[loss.cell][0], week]:
                    continue
                spend, cell = spend[rows[loss.cell][0]], rows[loss.cell][1]
            value = float(spend[week])
            lower, upper = (value + share * loss.missing for share in EXPECTED)
            yield DoubtfulValue(
                name, "spend", cell, weekly.weeks[week], value, lower, upper, loss.cause, loss.holds
            )

    def _losses(self, until: date) -> Iterator[_Loss]:
        coverage = self.values.coverage
        n_dates = int(coverage.calendar.searchsorted(until.toordinal(), "right"))
        series, spend, has_row = self._series
        totals = self.values.campaign_spend(until)[1]
        for variable in (v for v in self.values.variables if v.role == "spend" and not v.national):
            label = self.values.rows.labels.position(variable.label)
            for _, own in series[series["label"] == label].groupby("cell"):
                cell = int(own["cell"].iloc[0])
                stream = Stream(
                    own["campaign"].to_numpy(),
                    spend[own.index, :n_dates],
                    has_row[own.index, :n_dates],
                    totals[:n_dates, cell, label],
                    7 // self.values.rows.days_per_row,
                )
                yield from self._losses_in(stream, variable, cell)

    def _losses_in(self, stream: Stream, variable: Variable, cell: int) -> Iterator[_Loss]:
        calendar = self.values.coverage.calendar
        breaks = [(gap, share) for gap in stream.breaks() if (share := stream.lost_share(gap))]
        is_flighted = sum(share >= SEVERAL for _, share in breaks) > HABIT
        for gap, _ in breaks:
            edge = calendar[gap.start - 1 if gap.start else gap.end]
            campaigns = stream.campaigns[gap.series]
            end = next((e for e in self._ends if e.day == edge and e.campaign in campaigns), None)
            if not (end and end.round_rows):
                gap = gap._replace(series=[s for s in gap.series if stream.is_always_on(s, gap)])
            if not gap.series or not (share := stream.lost_share(gap)):
                continue
            end = end if end and end.campaign in stream.campaigns[gap.series] else None
            is_large = share >= (LARGE if len(gap.series) == 1 else SEVERAL)
            is_telling = is_large and stream.others_go_on(gap) and stream.is_long(gap)
            if end and (end.round_rows or share >= (AT_FILE_END if gap.start else LARGE)):
                holds = True
            elif is_telling:
                # A late start is as likely a launch, so it is only pointed out.
                holds = bool(gap.start) and not is_flighted
            else:
                continue
            days = min(gap.end - gap.start, stream.per_week - gap.start % stream.per_week)
            day = date.fromordinal(calendar[gap.start])
            cause = self._cause(stream, gap, share, end)
            yield _Loss(variable, cell, day, stream.usual(gap) * days, cause, holds)

    def _cause(self, stream: Stream, gap: Break, share: float, end: _FileEnd | None) -> str:
        rows, calendar = self.values.rows, self.values.coverage.calendar
        text = rows.column(self.column).text
        names = ", ".join(f"'{text.iloc[c]}'" for c in stream.campaigns[gap.series][:MAX_NAMED])
        if len(gap.series) > MAX_NAMED:
            names += f" and {len(gap.series) - MAX_NAMED:,} more"
        when = []
        if gap.start:
            when.append(f"after {date.fromordinal(calendar[gap.start - 1])}")
        if gap.end < len(stream.total):
            when.append(
                f"{'until' if gap.start else 'before'} {date.fromordinal(calendar[gap.end])}"
            )
        who, they = ("campaign", "It") if len(gap.series) == 1 else ("campaigns", "They")
        shape = ""
        if end:
            limit = f", after {end.round_rows:,} rows" if end.round_rows else ""
            shape = f" The file is sorted by campaign and breaks off there{limit}."
        return (
            f"The export may have been cut short: it has no rows for the {who} {names} "
            f"{' '.join(when)}. {they} had {share:.0%} of the channel's spend, and nothing makes "
            f"up for it.{shape} If spend is missing, export it again in full."
        )

    @cached_property
    def _series(self) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """Each campaign of a channel and cell, with (series, date) spend and flags for its rows."""
        coverage, campaigns = self.values.coverage, self.values.rows.column(self.column)
        n_dates, n_cells, n_labels = coverage.shape
        spenders = [v for v in self.values.variables if v.role == "spend"]
        used = self.values.rows_of(spenders)
        dates, streams = np.divmod(coverage.slots[used].astype(np.int32), n_cells * n_labels)
        names = campaigns.codes[used]
        if campaigns.is_by_row:  # ids that were saved as floats
            codes = pd.factorize(campaigns.distinct, use_na_sentinel=False)[0]
            names = np.unique(codes, return_index=True)[1][codes[names]]
        series, keys = pd.factorize(streams.astype(np.int64) * len(campaigns.distinct) + names)
        spend = self.values.campaign_spend(date.fromordinal(coverage.calendar[-1]))[0][used]
        if len(keys) * n_dates > MAX_VALUES:
            kept = np.argsort(-np.bincount(series), kind="stable")[: MAX_VALUES // n_dates]
            series, keys = pd.Index(kept).get_indexer(pd.Index(series)), keys[kept]
            series, dates, spend = series[series >= 0], dates[series >= 0], spend[series >= 0]
        series *= n_dates
        series += dates
        has_row = np.zeros((len(keys), n_dates), bool)
        has_row.ravel()[series] = True
        amounts = np.bincount(series, spend, has_row.size).reshape(has_row.shape)
        stream, campaign = np.divmod(keys, len(campaigns.distinct))
        table = {"cell": stream // n_labels, "label": stream % n_labels, "campaign": campaign}
        return pd.DataFrame(table), amounts.astype(np.float32), has_row

    @cached_property
    def _ends(self) -> list[_FileEnd]:
        rows, found = self.values.rows, []
        starts = [start for _, start in rows.sheet.files][1:]
        campaigns = rows.column(self.column).codes
        for days, names in zip(
            np.split(rows.days, starts), np.split(campaigns, starts), strict=True
        ):
            days, names = days[days != NO_DAY], names[days != NO_DAY]
            is_sorted = np.count_nonzero(names[1:] != names[:-1]) < len(names) / 5
            if is_sorted and days.min() < days[-1] < days.max():
                # A limit may or may not count the header.
                lengths = (len(days), len(days) + 1)
                is_round = any(n % ROUND_ROWS == 0 or n in SPREADSHEET_LIMITS for n in lengths)
                found.append(_FileEnd(int(names[-1]), int(days[-1]), len(days) * is_round))
        return found
