"""How a panel's cells differ in their returns, and how far they are pooled.

    return[j, cell, t] = effect[j, t] * multiple[j, cell],    multiple ~ exp(N(0, spread[j]^2))

The multiples are scaled to a spend-weighted mean of 1, so `effect` is the whole business's return,
and its priors and studies mean what they do without a panel. The bias takes the same multiples.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from liftline.model.history import History
from liftline.model.priors import cell_priors
from liftline.model.transforms import Tensor

# In logs. Channels' spreads are alike, and so inform each other.
COMMON_SPREAD_SD, OWN_SPREAD_SD = 0.6, 0.4
UNPOOLED_SPREAD = 1.0  # for a cell with a prior of its own, which should dominate


class PoolingArrays(NamedTuple):
    """(channel, cell), unless they say otherwise."""

    share: Tensor  # of the channel's media
    information: Tensor  # roughly, the precision that the weekly data gives a log multiple
    given_mean: Tensor  # of the log return, where the user gave its prior
    given_precision: Tensor  # 0 elsewhere
    is_on_ceiling: Tensor
    centre: Tensor  # of the log multiple
    spread: Tensor  # (): the prior's median, or 0 for one return in all cells


def pooling_arrays(history: History, responses: list[np.ndarray]) -> PoolingArrays:
    """`responses` are each cell's (channel, week), whitened, at the prior's median shapes."""
    media = history.media.sum(axis=-1)
    media = np.where(media.any(axis=1, keepdims=True), media, 1)
    mean, sd, is_on_ceiling = cell_priors(history.data, history.model, history.prior_units)
    return PoolingArrays(
        share=media / media.sum(axis=1, keepdims=True),
        information=_information(history, responses),
        given_mean=mean,
        given_precision=1 / sd**2,
        is_on_ceiling=is_on_ceiling,
        centre=np.isfinite(sd)
        * (1 - is_on_ceiling)
        * (mean - history.priors.log_return[0, :, None]),
        spread=np.array(history.data.is_panel * history.model.priors.cell_log_sd, float),
    )


def _information(history: History, responses: list[np.ndarray]) -> np.ndarray:
    """(channel, cell): rough precision of a log multiple, from a ridge regression of the target."""
    targets = history.scales.scale_target(history.data.target)
    target = np.hstack([history.whitened(cell, of_cell) for cell, of_cell in enumerate(targets)])
    stacked = np.hstack(responses)
    covariance = np.linalg.inv(stacked @ stacked.T + np.diag(1 / history.priors.apparent_variance))
    squared_return = (covariance @ stacked @ target) ** 2 + np.diag(covariance)
    return np.transpose([squared_return * (of_cell**2).sum(axis=1) for of_cell in responses])


def cell_multiples(
    free: dict[str, Tensor], arrays: PoolingArrays, xp: ModuleType
) -> tuple[Tensor, Tensor, Tensor]:
    """The multiples (..., channel, cell), then their spread and log prior (..., channel).

    Each coordinate is scaled by its multiple's approximate posterior SD. That partial non-centring
    avoids a funnel, whether the prior or the cell's own data is the more informative.
    """
    is_pooled, is_given = arrays.spread > 0, arrays.given_precision > 0
    factor = xp.exp(COMMON_SPREAD_SD * free["shared_spread"] + OWN_SPREAD_SD * free["spread"])
    spread = (arrays.spread + ~is_pooled) * factor
    prior_precision = xp.where(is_given, UNPOOLED_SPREAD, spread[..., None]) ** -2.0
    posterior_precision = prior_precision + arrays.information + arrays.given_precision
    deviation = free["cell_returns"] / xp.sqrt(posterior_precision)
    raw = xp.exp(arrays.centre + deviation)
    multiple = raw / (arrays.share * raw).sum(axis=-1)[..., None]

    def common_shift_term(precision: Tensor) -> Tensor:
        total = precision.sum(axis=-1)
        return 0.5 * (xp.log(total) - (precision * deviation).sum(axis=-1) ** 2 / total)

    by_cell = (
        (is_pooled | is_given)
        * 0.5
        * (xp.log(prior_precision / posterior_precision) - prior_precision * deviation**2)
    )
    # Shifting all cells changes no multiple, so that direction gets a prior as narrow as the rest.
    log_prior = by_cell.sum(axis=-1) + is_pooled * (
        common_shift_term(posterior_precision) - common_shift_term(prior_precision)
    )
    return multiple, is_pooled * spread, log_prior


def given_log_prior(
    first_return: Tensor, ceiling: Tensor, arrays: PoolingArrays, xp: ModuleType
) -> Tensor:
    """The user's priors on `first_return` (channel, cell), or on it at the `ceiling` (channel,)."""
    log_return = xp.log(first_return) + arrays.is_on_ceiling * xp.log(ceiling)[:, None]
    return -0.5 * arrays.given_precision * (log_return - arrays.given_mean) ** 2
