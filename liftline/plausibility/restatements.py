"""Accepted weeks that come back changed by more than late bookings and refunds explain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from liftline.plausibility.causes import times, weeks
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.levels import LEVEL_WEEKS
from liftline.plausibility.limits import LEAST_JUMP, MIN_COUNT, TARGET_RISE
from liftline.plausibility.series import Series

LEAST_CHANGE = 0.03  # less is rounding, or a credit
SETTLING_WEEKS = 2  # the newest accepted weeks are expected to change
MANY_WEEKS = 6  # beyond those; a month's invoices reach fewer
MANY_EMPTIED_WEEKS = 3  # a flight that was moved or cancelled empties fewer
SUMMED_ROLES = ("target", "spend", "exposure")  # whose size goes straight into a return
LEAST_LOSS = 0.07  # of many weeks of those
LEAST_RESCALING = np.log(1.07)  # of all weeks of those
ONE_FACTOR = 0.01  # the range of log factors that rounding leaves in a rescaled column
SLIGHT_WEEK = 0.1  # of the median week: too little to matter, whatever becomes of it
LEAST_ACCIDENT = np.log(1.5)  # from their neighbours, for the accepted weeks to need mending


@dataclass(frozen=True)
class Restatement:
    doubt: DoubtfulValue
    series: Series

    def starts_with(self, jump: DoubtfulValue) -> bool:
        return (jump.cell, jump.week) == (self.doubt.cell, self.doubt.week)

    def makes(self, jump: DoubtfulValue) -> bool:
        """Whether the jump is in a restated week."""
        series, week = self.series, self.series.weeks.index(jump.week)
        is_restated = series.is_fresh & np.isfinite(series.accepted)
        cells = series.cells.index(jump.cell) if jump.cell in series.cells else slice(None)
        return bool(is_restated[cells, week].any())


def doubtful_restatement(series: Series) -> Restatement | None:
    """Named by its first week, and in a panel by the total if that shows it."""
    has_changed = (series.is_fresh & np.isfinite(series.accepted + series.values)).any(axis=1)
    found = [
        doubt for cell in np.flatnonzero(has_changed).tolist() if (doubt := _in_cell(series, cell))
    ]
    if not found:
        return None
    if len(found) == 1:
        return Restatement(found[0], series)
    doubt = _in_cell(_total_of_common_rows(series), 0) or found[0]
    cause = f"{doubt.cause} It shows in {len(found)} of {len(series.cells)} cells."
    return Restatement(replace(doubt, cause=cause), series)


def _total_of_common_rows(series: Series) -> Series:
    """A cell that was added is no restatement, so it counts as it is on both sides."""
    is_added = np.isnan(series.accepted) & ~np.isnan(series.accepted).all(axis=0)
    accepted = np.where(is_added | np.isnan(series.values), series.values, series.accepted)
    return replace(series, accepted=accepted).total()


def _in_cell(series: Series, cell: int) -> DoubtfulValue | None:
    new, old = np.abs(series.values[cell]), np.abs(series.accepted[cell])
    for is_changed, guess in _suspect_changes(series, cell):
        if _mends(new, old, is_changed):
            continue
        factor, week = new[is_changed].sum() / old[is_changed].sum(), int(is_changed.argmax())
        now = f"{times(factor)} what was published before" if factor else "nothing"
        cause = (
            f"It was restated. In {weeks(int(is_changed.sum()))} it is now {now}, as if {guess}."
        )
        ends = series.accepted[cell, week] * np.array([1 - LEAST_CHANGE, 1 + LEAST_CHANGE])
        return series.doubt(cell, week, ends.min(), ends.max(), cause)
    return None


def _suspect_changes(series: Series, cell: int) -> Iterator[tuple[np.ndarray, str]]:
    """The weeks that fell, then those that rose, each with a guess at the accident."""
    new, old = np.abs(series.values[cell]), np.abs(series.accepted[cell])
    was_on = np.isfinite(new) & (old > 0)
    if not was_on.any():
        return
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.where(was_on, np.log(new / old), 0)
    is_signed, is_count = (series.accepted[cell] < 0).any(), (old[was_on] % 1 == 0).all()
    slight = max((1 if is_signed else SLIGHT_WEEK) * np.median(old[was_on]), MIN_COUNT * is_count)
    is_material = was_on & (old >= slight)
    is_settled = np.arange(len(old)) <= np.flatnonzero(np.isfinite(old))[-1] - SETTLING_WEEKS
    is_summed = series.role in SUMMED_ROLES

    for moved in (-change, change):
        is_changed = moved > LEAST_CHANGE
        if (is_changed & is_material & is_settled).sum() >= MANY_WEEKS:
            factor = new[is_changed].sum() / old[is_changed].sum()
            least = LEAST_RESCALING if is_summed else TARGET_RISE
            smallest, largest = moved[is_material].min(), moved[is_material].max()
            if smallest > least and largest < smallest + ONE_FACTOR:
                yield is_changed, "the column were in another unit or currency"
            elif is_summed and factor < 1 - LEAST_LOSS:
                yield is_changed, "the export had lost campaigns or other rows"
            elif is_summed and np.log(factor) > TARGET_RISE:
                yield is_changed, "rows were counted twice"
        least = np.where(is_settled & (series.role == "target"), TARGET_RISE, LEAST_JUMP)
        is_far = is_material & (moved > least)
        if is_far.any() and not _is_moved(series, new[is_far]):
            yield is_far, "the export had failed"


def _is_moved(series: Series, new: np.ndarray) -> bool:
    """Weeks are emptied when a flight or an event gets other dates."""
    is_few = series.role != "target" and len(new) < MANY_EMPTIED_WEEKS
    return not new.any() and (is_few or series.role == "control")


def _mends(new: np.ndarray, old: np.ndarray, is_changed: np.ndarray) -> bool:
    """The accepted weeks stood apart from their neighbours, and the new ones stand much nearer."""
    changed, kept = np.flatnonzero(is_changed), np.flatnonzero(~is_changed & (old > 0) & (new > 0))
    before, after = kept[kept < changed[0]][-LEVEL_WEEKS:], kept[kept > changed[0]][:LEVEL_WEEKS]
    outside, inside = (
        (before, changed[:LEVEL_WEEKS]) if len(before) else (after, changed[-LEVEL_WEEKS:])
    )
    if not len(outside) or not np.median(new[inside]):
        return False
    was, now = (abs(np.log(np.median(v[inside]) / np.median(new[outside]))) for v in (old, new))
    return bool(was > LEAST_ACCIDENT and now < was / 2)
