"""The two spend histories that a study compared, week by week.

A study measured  share * sum over its read-out of (response(treated) - response(control)),
with both arms scaled up to the whole market and preceded by the spend that really came before.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from liftline.evidence.study import Change, Study
from liftline.model.dataset import Dataset
from liftline.model.transforms import with_lead_in
from liftline.weeks import WEEKS_PER_YEAR

# A tangent is the secant over this fraction of its change, scaled back up.
TANGENT_STEP = 1e-5


@dataclass(frozen=True)
class Arms:
    """One channel's spend with and without a study's change."""

    weeks: np.ndarray  # (week,) of the read-out, counted from the data's first week
    control: np.ndarray  # (max_lag_weeks + week,) whole-market spend, in business units
    treated: np.ndarray
    read_out: np.ndarray  # (week,) weights on treated less control
    recorded_spend: float | None  # the data's weekly mean during the test, if it covers it


def arms_of(study: Study, change: Change, data: Dataset, max_lag_weeks: int) -> Arms:
    study, data = in_own_market(study, data)
    first, last = ((day - data.first_week).days // 7 for day in (study.start, study.read_out_end))
    weeks = np.arange(first - max_lag_weeks, last + 1)
    tested = _fraction_within(weeks, data, study.start, study.end)
    recorded = _recorded(study, change, data, weeks, tested)

    rate = _recorded_rate(change, recorded, tested)
    pattern = np.ones(len(weeks))
    if rate > 0:
        # If most spend was cut, the remainder is a poor guide to its weekly pattern: flatten it.
        pattern_weight = min(rate / -change.spend_change, 1) if change.spend_change < 0 else 1
        pattern[tested == 1] += pattern_weight * (recorded[tested == 1] / rate - 1)

    control = np.maximum(recorded - tested * pattern * change.spend_change, 0)
    if change.spend is not None:
        control = (1 - tested) * control + tested * pattern * change.spend / study.share

    # A read-out that stops mid-week counts that fraction of a week, as if treated throughout.
    observed = _fraction_within(weeks, data, date.min, study.read_out_end)
    exposure = tested / observed if study.cooldown_weeks == 0 else tested
    step = TANGENT_STEP if study.kind == "tangent" else 1
    treated = np.maximum(control + step * exposure * pattern * change.spend_change / study.share, 0)
    return Arms(
        weeks=weeks[max_lag_weeks:],
        control=control,
        treated=treated,
        read_out=study.sign * study.share * observed[max_lag_weeks:] / step,
        recorded_spend=rate if is_within_data(study, data) else None,
    )


def tested_range(study: Study, change: Change, data: Dataset) -> tuple[float, float]:
    """The lower and higher arm's mean weekly spend, for the whole market."""
    whole_share = study.share if study.cells else 1
    study, data = in_own_market(study, data)
    arms = arms_of(study, change, data, max_lag_weeks=0)
    tested = _fraction_within(arms.weeks, data, study.start, study.end)
    control = np.average(arms.control, weights=tested)
    shift = 0 if study.kind == "tangent" else change.spend_change / study.share
    return max(control + min(shift, 0), 0) / whole_share, (control + max(shift, 0)) / whole_share


def in_own_market(study: Study, data: Dataset) -> tuple[Study, Dataset]:
    """Restate a study on named cells as a whole-market study on only those cells' data."""
    if not study.cells:
        return study, data
    return replace(study, cells=(), share=1.0), data.of_cells(study.cells)


def cell_shares(study: Study, channel: int, data: Dataset) -> np.ndarray:
    """(cell,) shares of an arm's spend: as in the year before the test, or else in all the data."""
    start = max((study.start - data.first_week).days // 7, 0)
    is_tested = np.isin(data.cells, study.cells or data.cells)
    for weeks in (slice(max(start - WEEKS_PER_YEAR, 0), start), slice(None)):
        if (spend := is_tested * data.spend[channel, :, weeks].sum(axis=1)).any():
            return spend / spend.sum()
    size = is_tested * np.abs(data.target).sum(axis=1).clip(1e-12)
    return size / size.sum()


def is_within_data(study: Study, data: Dataset) -> bool:
    first = data.week(max((data.late_starts.get(cell, 0) for cell in study.cells), default=0))
    return study.start >= first and (study.end - data.last_week).days < 7


def _fraction_within(weeks: np.ndarray, data: Dataset, start: date, end: date) -> np.ndarray:
    """(week,) the fraction of its days from `start` to `end`."""
    days = data.first_week.toordinal() + 7 * weeks[:, None] + np.arange(7)
    return ((days >= start.toordinal()) & (days <= end.toordinal())).mean(axis=1)


def _recorded(
    study: Study, change: Change, data: Dataset, weeks: np.ndarray, tested: np.ndarray
) -> np.ndarray:
    """Spend in `weeks`: from the data, or outside it, as implied by the study's own figures."""
    spend = data.spend[data.channels.index(change.channel)].sum(axis=0)
    usual = with_lead_in(spend, 1)[0] if change.spend is None else change.spend / study.share
    recorded = usual + tested * change.spend_change
    inside = (weeks >= 0) & (weeks < data.n_weeks)
    recorded[inside] = spend[weeks[inside]]
    return recorded


def _recorded_rate(change: Change, recorded: np.ndarray, tested: np.ndarray) -> float:
    """Mean recorded weekly spend during the test."""
    if (tested == 1).any():
        return float(recorded[tested == 1].mean())
    # Only part weeks: take their untested days to have run at the control's rate.
    control = (recorded - tested * change.spend_change)[tested > 0].mean()
    return float(control + change.spend_change)
