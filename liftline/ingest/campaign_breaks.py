"""The stretches in which some of a channel's campaigns have no rows, and how abrupt they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

ALWAYS_ON_WEEKS = 26
SINCE_THE_START_WEEKS = 8  # enough for one that was running when the data began
COMPARED_WEEKS = 4  # on each side of the break
MIN_DENSITY = 0.65  # of days with spend; it may rest at weekends
UNREPLACED = 0.6  # of its spend is missing from the channel's total
FULL_SPEND = 0.6  # of its usual, in its last week; one that winds down was ended on purpose


class Break(NamedTuple):
    """Dates from `start` and before `end` on which some campaigns of a channel have no row."""

    series: list[int]
    start: int
    end: int


@dataclass(frozen=True)
class Stream:
    """One channel's campaigns in one cell."""

    campaigns: np.ndarray  # (series,) positions among the column's values
    spend: np.ndarray  # (series, date)
    has_row: np.ndarray
    total: np.ndarray  # (date,)
    per_week: int

    def breaks(self) -> Iterator[Break]:
        """Absences of a week or more, or up to the last date. Those alike in dates are one."""
        series, edges = np.nonzero(np.diff(~self.has_row, prepend=False, append=False))
        series, starts, ends = series[::2], edges[::2], edges[1::2]
        is_open = ends == len(self.total)
        is_kept = np.where(is_open, starts > 0, ends - starts >= self.per_week)
        found: dict[tuple[int, int], list[int]] = {}
        for own, start, end in zip(series[is_kept], starts[is_kept], ends[is_kept], strict=True):
            found.setdefault((int(start), int(end)), []).append(int(own))
        return (Break(found[span], *span) for span in sorted(found))

    def is_long(self, gap: Break) -> bool:
        return gap.end - gap.start >= self.per_week

    def is_always_on(self, series: int, gap: Break) -> bool:
        """It spent every week for long before the break, or since a late start."""
        is_on = self.spend[series] > 0
        run = is_on[: gap.start][::-1] if gap.start else is_on[gap.end :]
        if gap.start and len(run) < SINCE_THE_START_WEEKS * self.per_week:
            run = np.append(run, is_on[gap.end :])
        needed = SINCE_THE_START_WEEKS if gap.start else ALWAYS_ON_WEEKS
        run = run[: min(len(run) // self.per_week, ALWAYS_ON_WEEKS) * self.per_week]
        weeks = run.reshape(-1, self.per_week)
        return len(weeks) >= needed and weeks.any(axis=1).all() and weeks.mean() >= MIN_DENSITY

    def usual(self, gap: Break) -> float:
        """The campaigns' spend a date, beside the break."""
        return float(self.spend[gap.series, self._beside(gap)].sum(axis=0).mean())

    def lost_share(self, gap: Break) -> float:
        """Their share of the channel, or 0 if they wound down or others took their place."""
        usual, before = self.usual(gap), self.total[self._beside(gap)].mean()
        if not (usual > 0 and before > 0):
            return 0
        # The week before a short absence says whether those weekdays usually have spend.
        n_dates = min(gap.end - gap.start, self.per_week)
        start = max(gap.start - self.per_week, 0) if gap.start else gap.end
        nearest = self.spend[gap.series, start : start + n_dates].sum(axis=0).mean()
        fall = before - self.total[self._within(gap)].mean()
        is_lost = nearest >= FULL_SPEND * usual and fall >= UNREPLACED * usual
        return usual / before if is_lost else 0

    def others_go_on(self, gap: Break) -> bool:
        """Or else the whole channel is off air, which its weekly spend shows."""
        return bool(self.total[self._within(gap)].any())

    def _beside(self, gap: Break) -> slice:
        width = COMPARED_WEEKS * self.per_week
        if gap.start:
            return slice(max(gap.start - width, 0), gap.start)
        return slice(gap.end, gap.end + width)

    def _within(self, gap: Break) -> slice:
        width = COMPARED_WEEKS * self.per_week
        if gap.start:
            return slice(gap.start, min(gap.start + width, gap.end))
        return slice(max(gap.end - width, 0), gap.end)
