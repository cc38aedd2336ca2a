"""The sizes in a data set that default priors are stated against.

Priors are stated in terms of return on spend, typical spend and the target's noise. These sizes
convert them to the model scale. Like `Scales`, they are measured at a fit and frozen with it.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from liftline.config.model import ModelSettings, Priors
from liftline.model.baseline import regressors
from liftline.model.dataset import Dataset
from liftline.model.delivery import reach_of
from liftline.model.scales import Scales
from liftline.weeks import WEEKS_PER_QUARTER

MONEY_RETURN = 1.35  # the prior's median ROAS when the target is money
MAX_MEDIA_SHARE = 0.4
USUAL_MEDIA_SHARE = 0.2
COUNTED = re.compile(
    r"conversions|orders|units|leads|installs|sign.?ups|subscriptions|bookings|transactions"
    r"|visits|sessions|customers|registrations|applications|downloads|purchases",
    re.I,
)
PRICED = re.compile(r"revenue|value|amount|turnover|profit|usd|eur|gbp|[$€£¥]", re.I)
INTERCEPT_SD = 1.0  # the target's maximum
TERM_SD_IN_TARGET_SDS = 0.5
MIN_NOISE = 1e-4  # keeps the decomposition well conditioned on noiseless data
MIN_VARIATION = 0.1  # as a share of typical spend
MIN_SPARE_WEEKS = 10  # a regression with fewer degrees of freedom says little about noise
# The per-head estimate of a cell's typical media is kept within this factor of its own median.
MAX_PER_HEAD_RATIO = 2


@dataclass(frozen=True)
class PriorScales:
    """On the model scale, unless they say otherwise."""

    typical_media: np.ndarray  # (channel, cell): the median week on air, which no spike moves
    unit_cost: np.ndarray  # (channel,): turns exposure into spend at its mean price; 1 for spend
    typical_frequency: np.ndarray  # (channel,): 1 where none is given
    typical_return: np.ndarray  # (): the prior's median, in business units
    unit_value: np.ndarray  # (): money per unit of the target, as given or as the prior implies
    telling_return: np.ndarray  # (channel,): at this return, its variation would match the noise
    size: np.ndarray  # (cell,): the mean target
    noise: np.ndarray  # (cell,): a rough noise SD
    term_sd: np.ndarray  # (cell, term): prior SDs of baseline coefficients at that noise

    @classmethod
    def measure(cls, data: Dataset, scales: Scales, model: ModelSettings) -> Self:
        media, target = data.media, scales.scale_target(data.target)
        size = np.abs(target).mean(axis=1, where=data.is_seen)
        noise, spread = _noise_and_spread(data, scales, size, model.harmonics)
        seasonal = 1 / np.sqrt(np.arange(1, model.harmonics + 1))
        shape = np.concatenate([[1.0], seasonal, seasonal, np.ones(len(data.controls))])
        typical = np.array(
            [_typical(of_channel, data, size * scales.target) for of_channel in media]
        )
        unit_cost = _unit_costs(data, media, typical)
        typical_return, unit_value = typical_return_and_value(data, model.priors)
        return cls(
            typical_media=typical / scales.media,
            unit_cost=unit_cost,
            typical_frequency=np.array([_mean_frequency(data, n) for n in data.media_names]),
            typical_return=np.array(typical_return),
            unit_value=np.array(unit_value),
            telling_return=_detectable_return(
                media / typical[..., None], typical * unit_cost[:, None], noise * scales.target
            ),
            size=size,
            noise=noise,
            term_sd=np.insert(np.outer(TERM_SD_IN_TARGET_SDS * spread, shape), 0, INTERCEPT_SD, 1),
        )


def names_a_count(target_name: str) -> bool:
    return bool(COUNTED.search(target_name) and not PRICED.search(target_name))


def typical_return_and_value(data: Dataset, priors: Priors) -> tuple[float, float]:
    """The prior's median return, and the money value of one unit of the target.

    For a count of unknown value, the return is the one that gives media a usual share of the
    target.
    """
    weights, spend = np.abs(data.target), data.spend.sum()
    at_whole_share = weights.sum() / spend if weights.any() and spend else np.inf
    given = [np.average(v, weights=weights) for v in data.of_role("value_per_unit").values()]
    value = given[0] if given else 1.0
    if priors.typical_return:
        return priors.typical_return, value
    is_counted = names_a_count(data.target_name)
    if np.isfinite(at_whole_share) and (priors.media_share or (is_counted and not given)):
        typical = (priors.media_share or USUAL_MEDIA_SHARE) * at_whole_share
        return typical, value if given or not is_counted else MONEY_RETURN / typical
    return min(MONEY_RETURN / value, MAX_MEDIA_SHARE * at_whole_share), value


def _typical(media: np.ndarray, data: Dataset, size: np.ndarray) -> np.ndarray:
    """(cell,) in the channel's units. With a population, the same amount per head in each cell."""
    if not media.any():
        return np.ones(len(media))
    population = [values.mean(axis=1) for values in data.of_role("population").values()]
    size = population[0] if population else np.where(size > 0, size, size.max() or 1)
    by_size = size * _median_on_air(media / size[:, None])
    cell_median = np.array(
        [_median_on_air(m) or usual for m, usual in zip(media, by_size, strict=True)]
    )
    return (
        by_size.clip(cell_median / MAX_PER_HEAD_RATIO, cell_median * MAX_PER_HEAD_RATIO)
        if population
        else cell_median
    )


def _median_on_air(media: np.ndarray) -> float:
    return float(np.median(media[media > 0])) if media.any() else 0.0


def _unit_costs(data: Dataset, media: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """(channel,) mean prices. A typical organic week is valued as the median paid channel's."""
    n_paid, weekly = len(data.channels), typical.sum(axis=1)
    spend, units = data.spend.sum(axis=(1, 2)), media[:n_paid].sum(axis=(1, 2))
    has_both = (spend > 0) & (units > 0)
    paid = np.divide(spend, units, out=np.ones(n_paid), where=has_both)
    median_week = np.median((paid * weekly[:n_paid])[has_both]) if has_both.any() else 1
    return np.append(paid, median_week / weekly[n_paid:])


def _mean_frequency(data: Dataset, name: str) -> float:
    if ("frequency", name) not in data.series or not (reach := reach_of(data, name)).any():
        return 1.0
    return data.series["exposure", name].sum() / reach.sum()


def _detectable_return(relative: np.ndarray, typical: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(channel,): the return at which a channel's variation would be as large as the noise.

    `relative` is spend (channel, cell, week) over typical; the rest are in business units. It is
    for the whole business, in which the cells' noise partly cancels.
    """
    saturated = 2 * relative / (1 + relative)  # so that no spike counts for much
    variation = typical * np.maximum(saturated.std(axis=-1), MIN_VARIATION)
    return relative.any(axis=(1, 2)) * np.linalg.norm(noise) / variation.sum(axis=1)


def _noise_and_spread(
    data: Dataset, scales: Scales, size: np.ndarray, harmonics: int
) -> np.ndarray:
    """(2, cell): rough noise SD, and the target's SD. A new or constant cell takes the others'."""
    target, media = scales.scale_target(data.target), data.media / scales.media[..., None]
    # Shocks that all cells share are not a cell's own noise; the other cells' changes show them.
    is_pair = data.is_seen[:, :-1]
    changes = is_pair * np.diff(target) / np.where(size > 0, size, 1)[:, None]
    of_others = (changes.sum(axis=0) - changes) / np.maximum(is_pair.sum(axis=0) - is_pair, 1)

    measured = np.full((2, len(size)), np.nan)
    for cell, cell_target in enumerate(target):
        seen = data.seen(cell)
        if data.is_panel and (
            len(cell_target[seen]) < WEEKS_PER_QUARTER or not np.ptp(cell_target[seen])
        ):
            continue
        known = np.vstack([scales.scale_controls(data.controls, cell), media[:, cell]])
        terms = np.diff(regressors(data.first_week, known, harmonics), axis=0)
        terms = np.c_[terms, of_others[cell]]
        measured[:, cell] = (
            _rough_noise(np.diff(cell_target)[seen], terms[seen]),
            cell_target[seen].std(),
        )
    if (is_known := ~np.isnan(measured[0])).any():
        relative = np.median(measured[:, is_known] / size[is_known].clip(MIN_NOISE), axis=1)
        usual_size = np.median((size * scales.target)[is_known])
        borrowed = np.outer(relative, np.where(size > 0, size, usual_size))
        measured = np.where(is_known, measured, borrowed)
    return np.fmax(measured, MIN_NOISE)


def _rough_noise(changes: np.ndarray, term_changes: np.ndarray) -> float:
    """The noise SD, from a regression of weekly changes, which a moving level hardly affects."""
    coefficients, _, rank, _ = np.linalg.lstsq(term_changes, changes)
    spare_weeks = len(changes) - rank
    variance = np.mean(changes**2)
    if spare_weeks >= MIN_SPARE_WEEKS:
        variance = np.sum((changes - term_changes @ coefficients) ** 2) / spare_weeks
    return float(np.sqrt(variance / 2))
