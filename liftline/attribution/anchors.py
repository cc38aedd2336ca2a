"""Holdouts, as readings of the multiplier.

    lift = reported * (mean of exp(m) over the tested weeks) + error

`reported` is what the platform would have claimed for the withheld spend: that spend, times the
return that it reported for the rest of the market in the same weeks. A test that only raises or
trims spend measures a margin, which no platform reports, so it is no anchor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy  # loads its slow submodules on first use
from scipy.special import gammaln

from liftline.attribution.sampler.inputs import Readings
from liftline.attribution.signal import Signal
from liftline.evidence.likelihood import STUDENT_T_DEGREES_OF_FREEDOM
from liftline.evidence.study import Study
from liftline.weeks import last_day

HUGE = 1e8  # turns a Student-t into a Normal, and a Negative Binomial into a Poisson
# With less than this share of the withheld spend left running, what the platform reports is
# mostly late conversions of earlier spend.
LEAST_SPEND_LEFT = 0.25
STAND_IN_WEEKS = 8
KINDS = ("holdout", "secant", "validation")  # those that can switch one channel off


class Window(NamedTuple):
    """The weeks that a holdout covers, and what the platform would have reported for it."""

    weights: np.ndarray  # (week,) summing to 1
    reported: float
    relative_se: float  # of `reported`


@dataclass(frozen=True)
class Anchors:
    """One channel's usable holdouts, which anchor its multiplier, in order of reporting."""

    studies: tuple[Study, ...]
    weights: np.ndarray  # (anchor, week), each summing to 1
    reported: np.ndarray  # (anchor,)
    withheld: np.ndarray  # (anchor,) total spend
    market_weeks: np.ndarray  # (anchor,) its size, in weeks of the whole market
    regime: np.ndarray  # (anchor,) how many tracking changes came before it
    readings: Readings
    weight: np.ndarray  # (anchor,) power on its likelihood; at 0 it is predicted, never fitted

    @classmethod
    def of(cls, signal: Signal, studies: Sequence[Study], are_counts: bool = False) -> Self:
        """`studies` are the usable ones of `sort_holdouts`."""
        windows = [_window(study, signal) for study in studies]
        lift = np.array([-study.sign * study.lift for study in studies], float)
        se = np.hypot([study.se for study in studies], lift * [w.relative_se for w in windows])
        is_student_t = np.array([study.likelihood == "student_t" for study in studies], bool)
        weights = np.reshape([window.weights for window in windows], (-1, signal.n_weeks))
        count_unit = signal.value_per_unit if are_counts else None
        power = [0 if study.kind == "validation" else study.credibility for study in studies]
        return cls(
            studies=tuple(studies),
            weights=weights,
            reported=np.array([window.reported for window in windows]),
            withheld=np.array([_withheld(study) for study in studies]),
            market_weeks=np.array([s.share * ((s.end - s.start).days + 1) / 7 for s in studies]),
            regime=(weights @ signal.regime).round().astype(int),
            readings=_readings(lift, se, is_student_t, count_unit),
            weight=np.array(power, float),
        )

    def __len__(self) -> int:
        return len(self.studies)

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(
            tuple(self.studies[index] for index in indices),
            self.weights[indices],
            self.reported[indices],
            self.withheld[indices],
            self.market_weeks[indices],
            self.regime[indices],
            Readings(*(values[indices] for values in self.readings)),
            self.weight[indices],
        )

    def in_use(self, first: int | None = None) -> Self:
        """Those that carry weight, of all or of the `first` to be reported."""
        return self.take(np.flatnonzero(self.weight[:first]))

    def reading(self, index: int) -> Readings:
        return Readings(*(values[index] for values in self.readings))

    @property
    def known_before(self) -> np.ndarray:
        """(anchor,) how many of the others had been reported when it began."""
        reported = [study.reported_on.toordinal() for study in self.studies]
        known = np.searchsorted(reported, [s.start.toordinal() for s in self.studies], "right")
        return np.minimum(known, np.arange(len(self)))

    def planned_spend(self, signal: Signal) -> np.ndarray:
        """(week,) spend with the withheld part added back, as if no holdout had run."""
        planned = signal.spend.astype(float)
        for study in self.studies:
            tested = signal.share_within(study.start, study.end)
            weekly = -study.changes[0].spend_change
            # A platform's own test holds out people, and leaves the spend on record whole.
            if tested @ signal.spend / tested.sum() < weekly / study.share - weekly / 2:
                planned += weekly * tested
        return planned

    def linearised(self, log_multiplier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A Normal approximation of each anchor about `log_multiplier`: its value and SD."""
        lift, se, degrees = self.readings.lift, self.readings.se, self.readings.degrees
        expected = self.reported * np.exp(log_multiplier)
        weight = self.weight * (degrees + 1) / (degrees + ((lift - expected) / se) ** 2)
        return log_multiplier + lift / expected - 1, se / expected / np.sqrt(weight)


def sort_holdouts(signal: Signal, studies: Sequence[Study]) -> tuple[list[Study], dict[str, str]]:
    """The channel's usable holdouts in order of reporting, and why each other one is not."""
    usable, unusable = [], {}
    for study in sorted(studies, key=lambda study: (study.reported_on, study.id)):
        change = study.changes[0]
        switches_off = change.spend is not None and np.isclose(change.spend, -change.spend_change)
        if change.channel != signal.channel or not switches_off or study.kind not in KINDS:
            continue
        if study.start < signal.first_week or study.end > last_day(signal.last_week):
            unusable[study.id] = "the data does not cover its dates"
        elif (
            _window(study, signal).reported <= 0
            or signal.share_within(study.start, study.end) @ signal.unreported
        ):
            unusable[study.id] = "the platform's reports for its weeks are missing"
        else:
            usable.append(study)
    return usable, unusable


def _withheld(study: Study) -> float:
    return -study.sign * study.extra_spend


def _window(study: Study, signal: Signal) -> Window:
    tested = signal.share_within(study.start, study.end)
    withheld, attributed = _withheld(study), signal.attributed.clip(0)
    if tested @ signal.spend >= LEAST_SPEND_LEFT * withheld:
        claimed = tested * attributed
        reported = withheld * claimed.sum() / (tested @ signal.spend)
        total = claimed.sum() or 1
        return Window(claimed / total, reported, np.sqrt(signal.through(study.end).noise / total))

    # The whole market went dark, so the weeks before it stand in.
    earlier = np.flatnonzero(signal.spend[: tested.argmax()])[-STAND_IN_WEEKS:]
    if not attributed[earlier].any():
        return Window(tested, 0, 0)
    reported_return = attributed[earlier].sum() / signal.spend[earlier].sum()
    errors = attributed[earlier] / reported_return - signal.spend[earlier]
    spread = np.sqrt(np.mean(errors**2)) / signal.spend[earlier].mean()
    relative_se = spread * np.sqrt(1 / len(earlier) + 1 / np.count_nonzero(tested))
    return Window(tested / tested.sum(), withheld * reported_return, relative_se)


def _readings(
    lift: np.ndarray, se: np.ndarray, is_student_t: np.ndarray, count_unit: float | None
) -> Readings:
    """Each lift's error distribution.

    A count is Negative Binomial, with the overdispersion that matches its SE, or Poisson at least.
    """
    count = lift / (count_unit or np.nan)
    is_count = (count >= 0) & np.isclose(count, count.round())
    unit = np.where(is_count, count_unit or 1, se)
    count = np.where(is_count, count.round(), 0)
    size = np.maximum(count, 1)
    shape = 1 / np.maximum(((se / unit) ** 2 - size) / size**2, 1 / HUGE)
    se = np.where(is_count, np.maximum(se, unit * np.sqrt(size)), se)

    degrees = np.where(is_student_t, STUDENT_T_DEGREES_OF_FREEDOM, HUGE)
    counted = gammaln(count + shape) - gammaln(shape) - gammaln(count + 1) - count * np.log(shape)
    constant = np.where(is_count, counted, scipy.stats.t.logpdf(0, degrees)) - np.log(unit)
    return Readings(lift, se, degrees, is_count.astype(float), unit, shape, constant)
