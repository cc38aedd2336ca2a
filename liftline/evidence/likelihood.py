"""What the model expects a study to have measured, and how that enters the likelihood."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from liftline.evidence.arms import arms_of
from liftline.evidence.store import Weighed
from liftline.model.drift import knot_basis
from liftline.model.history import History
from liftline.model.transforms import Tensor, adstock, hill, lag_matrix


class StudyArrays(NamedTuple):
    """A point is one week of one arm in one cell. Shorter studies are padded with zeros."""

    channel: Tensor  # (study,) indices
    lagged: Tensor  # (study, lag, point): spend relative to typical
    basis: Tensor  # (study, knot, point)
    read_out: Tensor  # (study, point): weights that total a study's lift, in its SEs
    lift: Tensor  # (study,) in its SEs
    weight: Tensor  # (study,)


def study_arrays(studies: Sequence[Weighed], history: History) -> StudyArrays:
    data, max_lag = history.data, history.model.max_lag_weeks
    basis = knot_basis(data.first_week, data.n_weeks)
    all_arms = [arms_of(weighed.study, data, max_lag) for weighed in studies]
    n_points = 2 * len(data.cells) * max((len(arms.weeks) for arms in all_arms), default=1)
    arrays = StudyArrays(
        channel=np.array([data.channels.index(w.study.channel) for w in studies], dtype=np.int64),
        lagged=np.zeros((len(studies), max_lag + 1, n_points)),
        basis=np.zeros((len(studies), len(basis), n_points)),
        read_out=np.zeros((len(studies), n_points)),
        lift=np.array([w.study.lift / w.study.se for w in studies], dtype=float),
        weight=np.array([w.weight for w in studies], dtype=float),
    )
    for index, (arms, channel) in enumerate(zip(all_arms, arrays.channel, strict=True)):
        typical = history.typical_spend[channel]
        cell_share = data.spend[channel].sum(axis=-1) / data.spend[channel].sum()
        spend = np.stack([arms.treated, arms.control])[:, None] * (cell_share / typical)[:, None]
        read_out = np.multiply.outer([1, -1], np.outer(typical, arms.read_out)).ravel()
        weeks = np.tile(arms.weeks.clip(0, data.n_weeks - 1), 2 * len(data.cells))

        used = slice(len(weeks))
        lagged = np.moveaxis(lag_matrix(spend, max_lag), -2, 0)
        arrays.lagged[index, :, used] = lagged.reshape(max_lag + 1, -1)
        arrays.basis[index, :, used] = basis[:, weeks]
        arrays.read_out[index, used] = read_out / studies[index].study.se
    return arrays


def expected_lift(
    studies: StudyArrays,
    lag_weights: Tensor,
    half_saturation: Tensor,
    effect: Tensor,
    exponent: float,
) -> Tensor:
    """(..., study) lifts in SEs. Experiments see the effect alone, never the bias."""
    carried = adstock(studies.lagged, lag_weights[..., studies.channel, :])
    saturated = hill(carried, half_saturation[..., studies.channel, None], exponent)
    effect_then = (effect[..., studies.channel, None, :] @ studies.basis)[..., 0, :]
    return (studies.read_out * effect_then * saturated).sum(axis=-1)


def log_factor(studies: StudyArrays, expected: Tensor) -> Tensor:
    """Each study's Normal log density, up to a constant, times its weight."""
    return -0.5 * (studies.weight * (studies.lift - expected) ** 2).sum(axis=-1)


def conflict_z(lift: float, se: float, mean: float, sd: float) -> float:
    """How far a study lies from a posterior, `mean` and `sd`, that has not seen it."""
    return float((lift - mean) / np.hypot(sd, se))
