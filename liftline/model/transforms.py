"""Array types and helpers that the sampler's graph and the results share."""

from typing import Any, NamedTuple

import numpy as np

type Tensor = Any  # a NumPy array or a PyTensor variable

LEAD_IN_SOURCE_WEEKS = 4


class MediaArrays(NamedTuple):
    """Rows of media for the kernels, each of one channel."""

    amount: Tensor  # (row, series, max_lag_weeks + week), relative to typical
    channel: Tensor  # (row,) indices
    frequency: Tensor  # the same for the rows that have one, in their order
    has_frequency: Tensor  # (row,)


class Forms(NamedTuple):
    """The choice of formulas, as numbers, so that one compiled model has them all."""

    codes: Tensor  # (channel, 2): an adstock and a saturation of `kernels`
    n_lags: Tensor  # (): the week itself counts


def with_lead_in(spend: np.ndarray, max_lag_weeks: int) -> np.ndarray:
    """Prepend the weeks before the data began, which still carry over into it.

    Zeros would make an always-on channel seem to ramp up. The minimum of the first few weeks
    keeps such a channel running, and adds nothing for one that was dark.
    """
    level = spend[..., :LEAD_IN_SOURCE_WEEKS].min(axis=-1, keepdims=True)
    return np.concatenate([np.repeat(level, max_lag_weeks, axis=-1), spend], axis=-1)


def kernel_array(values: np.ndarray) -> np.ndarray:
    """Contiguous, writable doubles, so that each kernel is compiled for one signature only."""
    return np.require(values, float, ["C_CONTIGUOUS", "WRITEABLE"])


def standard_normal_logpdf(score: Tensor) -> Tensor:
    """A standard Normal's log density, up to a constant."""
    return -0.5 * score**2
