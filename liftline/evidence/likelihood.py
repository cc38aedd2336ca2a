"""How studies enter the likelihood: one factor each, on the quantity that it measured.

    lift ~ family(expected lift, sqrt(se^2 + between-study variance)) ^ weight

Where a channel has several studies, each one's market and period may return a little more or less
than the channel does. That relative spread is learned: near zero for studies that agree, and wide
enough to pool those that conflict. Lifts here are in their study's standard errors.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np

from liftline.evidence.arms import arms_of, cell_shares
from liftline.evidence.store import WeightedStudy
from liftline.evidence.study import Study
from liftline.model.history import History
from liftline.model.transforms import MediaArrays, Tensor

STUDENT_T_DEGREES_OF_FREEDOM = 4
# Two arms measured against one control of their own size share half of their error variance.
SHARED_CONTROL_CORRELATION = 0.5


class StudyArrays(NamedTuple):
    """A row is one channel of one study. A series is one arm in one cell."""

    media: MediaArrays  # padded to the longest read-out
    series_weight: Tensor  # (row, series): typical spend, negated for the control arm
    read_out: Tensor  # (row, knot, week): weights on effect times response that total the lift
    is_pooled: Tensor  # (row,): 1 where other studies have the same channel
    rows: Tensor  # (study, row): 1 for a study's own
    lift: Tensor  # (study,)
    weight: Tensor  # (study,)
    partner: Tensor  # (study,) index of an earlier study with the same control
    correlation: Tensor  # (study,) of its error with that study's; 0 if there is none
    is_student_t: Tensor  # (study,)
    is_gamma: Tensor  # (study,)


def study_arrays(weighted: Sequence[WeightedStudy], history: History) -> StudyArrays:
    data, max_lag = history.data, history.model.max_lag_weeks
    studies = [entry.study for entry in weighted]
    rows = [(study, change) for study in studies for change in study.changes]
    all_arms = [arms_of(study, change, data, max_lag) for study, change in rows]
    n_series = 2 * len(data.cells)
    n_weeks = max((len(arms.weeks) for arms in all_arms), default=1)
    basis = history.basis
    n_studies_of = Counter(change.channel for _, change in rows)
    partners = [_partner(index, studies) for index in range(len(studies))]

    channels = np.array([data.channels.index(c.channel) for _, c in rows], dtype=np.int64)
    amount, frequency = np.zeros((2, len(rows), 2, len(data.cells), max_lag + n_weeks))
    series_weight = np.zeros(amount.shape[:-1])
    read_out = np.zeros((len(rows), len(basis), n_weeks))
    for row, ((study, _), arms, channel) in enumerate(zip(rows, all_arms, channels, strict=True)):
        shares, typical = cell_shares(study, channel, data), history.typical_spend[channel]
        # Convert the study's spend to media at the cost and frequency of its own dates.
        media_per_spend, recent_frequency = history.recent_delivery(
            channel, until=max(arms.weeks[-1] + 1, 1)
        )
        frequency[row] = recent_frequency[:, None]
        spend = np.stack([arms.treated, arms.control])[:, None]
        amount[row, ..., : spend.shape[-1]] = spend * (media_per_spend * shares / typical)[:, None]
        series_weight[row] = np.outer([1, -1], typical * (shares > 0))
        knots = basis[:, arms.weeks.clip(0, data.n_weeks - 1)]
        read_out[row, :, : len(arms.weeks)] = knots * arms.read_out / study.se

    shape, has_frequency = (len(rows), n_series, max_lag + n_weeks), history.has_frequency[channels]
    amount, frequency = amount.reshape(shape), frequency.reshape(shape)[has_frequency]
    return StudyArrays(
        media=MediaArrays(amount, channels, frequency, has_frequency),
        series_weight=series_weight.reshape(shape[:2]),
        read_out=read_out,
        is_pooled=np.array([n_studies_of[c.channel] > 1 for _, c in rows], dtype=float),
        rows=np.eye(len(studies)).repeat([len(s.changes) for s in studies], axis=1).copy(),
        lift=np.array([study.lift / study.se for study in studies], dtype=float),
        weight=np.array([entry.weight for entry in weighted], dtype=float),
        partner=np.array([index for index, _ in partners], dtype=np.int64),
        correlation=np.array([correlation for _, correlation in partners], dtype=float),
        is_student_t=np.array([s.likelihood == "student_t" for s in studies], dtype=float),
        is_gamma=np.array([s.likelihood == "gamma" for s in studies], dtype=float),
    )


def expected_lift(studies: StudyArrays, response: Tensor, effect: Tensor) -> Tensor:
    """(..., row), from the `response` (..., row, week) summed over series. It has no bias."""
    effect = effect[..., studies.media.channel, :, None]
    return (studies.read_out * effect * response[..., None, :]).sum(axis=(-2, -1))


def log_factors(
    studies: StudyArrays, by_row: Tensor, between_sd: Tensor, xp: ModuleType, gammaln: Callable
) -> Tensor:
    """(..., study) weighted log densities, up to a constant. `xp` is NumPy or PyTensor."""
    spread = studies.is_pooled * between_sd[..., studies.media.channel] * by_row
    mean = (studies.rows * by_row[..., None, :]).sum(axis=-1)
    variance = 1 + (studies.rows * spread[..., None, :] ** 2).sum(axis=-1)

    # Tests with a shared control have correlated errors, so condition the second on the first.
    gain = studies.correlation / variance[..., studies.partner]
    mean = mean + gain * (studies.lift - mean)[..., studies.partner]
    variance = variance - gain * studies.correlation

    squared_z = (studies.lift - mean) ** 2 / variance
    normal = -0.5 * (squared_z + xp.log(variance))
    degrees = STUDENT_T_DEGREES_OF_FREEDOM
    student_t = -0.5 * ((degrees + 1) * xp.log1p(squared_z / degrees) + xp.log(variance))

    # A Gamma's shape from the expected lift alone leaves a false mode near zero for chains to stick
    # in; from the measured lift alone, it barely limits a large return. So it takes both.
    # Studies with another likelihood get placeholder ones here, to keep this term finite.
    others = 1 - studies.is_gamma
    size, mean_size = (studies.is_gamma * abs(lift) + others for lift in (studies.lift, mean))
    shape = (size**2 + mean_size**2) / (2 * variance)
    scaled = shape * size / mean_size
    gamma = shape * xp.log(scaled) - scaled - gammaln(shape)

    density = (others - studies.is_student_t) * normal + studies.is_student_t * student_t
    return studies.weight * (density + studies.is_gamma * gamma)


def _partner(index: int, studies: list[Study]) -> tuple[int, float]:
    """The earlier study with the same control and their errors' correlation, or itself and 0."""
    study = studies[index]
    for earlier, other in enumerate(studies[:index] if study.shared_control else []):
        if other.pair == study.pair:
            return earlier, SHARED_CONTROL_CORRELATION * study.sign * other.sign
    return index, 0.0
