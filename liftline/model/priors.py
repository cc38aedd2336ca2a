"""The priors as numbers: defaults in business terms, overridden channel by channel.

Every positive parameter is log-normal, and retention is logit-normal. Each is held as the mean
and SD of that Normal. An SD of 0 fixes the parameter, or switches its part of the model off.
"""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from liftline.config.model import CellPrior, ChannelModel, Interval, ModelSettings
from liftline.model import kernels
from liftline.model.dataset import Dataset
from liftline.model.transforms import Forms, Tensor

ADSTOCKS = {
    "geometric": kernels.GEOMETRIC,
    "delayed": kernels.DELAYED,
    "binomial": kernels.BINOMIAL,
}
SATURATIONS = {"hill": kernels.HILL, "logistic": kernels.LOGISTIC}

Z_90 = ndtri(0.95)
RETENTION = (-0.8, 1.0)  # median 0.31, and 90% within 0.08 to 0.70
DELAYED_RETENTION = (0.8, 0.8)  # a peak two or three weeks wide
DELAY_WEEKS = (0.4, 0.6)  # median 1.5, and 90% within 0.6 to 4
# At a median of 1 for both, curves rise so steeply from zero that always-on channels are credited
# with a quarter too much.
LOG_HALF_SATURATION = 0.26  # median 1.3 times typical spend
LEARNED_EXPONENT = (0.26, 0.25)  # median 1.3, and 90% within 0.86 to 1.96
SHARED_DRIFT = 0.5  # the correlation between channels' drift rates, before they are transformed
# Tails heavy enough for one study to overrule any amount of data. Heavier still, and they would
# explain away a strong channel that no study contradicts.
BIAS_DEGREES_OF_FREEDOM = 4
LEVEL_TO_NOISE = 0.2
ORGANIC_LOG_SD = 1.2  # no price says how big an organic channel is


class PriorUnits(NamedTuple):
    """The sizes, in business units, that turn a stated prior into one on the model's parameters."""

    typical_spend: np.ndarray  # (channel, cell)
    peak_spend: np.ndarray  # (channel, cell)
    peak_target: np.ndarray  # (cell,)
    typical_return: np.ndarray  # ()
    detectable_return: np.ndarray  # (channel,): at which its variation would match the noise


class PriorArrays(NamedTuple):
    """A pair is (2, channel): the mean and the SD."""

    retention: Tensor  # pair
    delay: Tensor  # pair
    half_saturation: Tensor  # pair, in multiples of typical spend
    exponent: Tensor  # pair
    log_return: Tensor  # pair; about the shared mean where pooled
    is_pooled: Tensor  # (channel,): 0 where the user gave the return's prior
    is_on_ceiling: Tensor  # (channel,): 1 where that prior is on the return at full saturation
    typical_return_log_sd: Tensor  # (): of the shared mean
    fixed_drift: Tensor  # (): weekly SD
    learned_drift: Tensor  # (): the median weekly SD
    shared_drift: Tensor  # ()
    has_bias: Tensor  # ()
    bias_scale: Tensor  # (channel,), as a return
    level_to_noise: Tensor  # (): median ratio of the level's weekly step to the noise

    @property
    def apparent_variance(self) -> np.ndarray:
        """(channel,): roughly, of the effect plus the bias."""
        return np.exp(2 * self.log_return[0]) + 2 * self.has_bias * self.bias_scale**2


def forms_of(channels: Sequence[ChannelModel], max_lag_weeks: int) -> Forms:
    codes = [(ADSTOCKS[str(each.adstock)], SATURATIONS[str(each.saturation)]) for each in channels]
    return Forms(np.array(codes, np.int64).reshape(-1, 2), np.array(max_lag_weeks + 1))


def priors_of(data: Dataset, model: ModelSettings, units: PriorUnits) -> PriorArrays:
    by_channel = [_channel_priors(data, model, units, j) for j in range(len(data.media_names))]
    retention, delay, half_saturation, exponent, log_return = np.transpose(by_channel, (1, 2, 0))
    given = [model.of_channel(name).prior for name in data.media_names]
    rate = model.drift_rate
    is_fixed = not isinstance(rate, str)
    priors = PriorArrays(
        retention,
        delay,
        half_saturation,
        exponent,
        log_return,
        is_pooled=[
            index < len(data.channels) and not (prior.roas or prior.coefficient)
            for index, prior in enumerate(given)
        ],
        is_on_ceiling=[bool(prior.coefficient) for prior in given],
        typical_return_log_sd=model.priors.typical_return_log_sd,
        fixed_drift=rate if model.drift and is_fixed else 0,
        learned_drift=model.priors.weekly_drift if model.drift and not is_fixed else 0,
        shared_drift=SHARED_DRIFT,
        has_bias=model.bias,
        bias_scale=np.hypot(
            model.priors.bias_scale * units.typical_return,
            model.priors.confounding * units.detectable_return,
        ),
        level_to_noise=LEVEL_TO_NOISE if model.moving_level else 0,
    )
    return PriorArrays._make(np.array(values, float, order="C") for values in priors)


def _channel_priors(
    data: Dataset, model: ModelSettings, units: PriorUnits, channel: int
) -> list[tuple[float, float]]:
    """The mean and SD for its retention, delay, half-saturation, exponent and return."""
    settings, defaults = model.of_channel(data.media_names[channel]), model.priors
    prior, is_delayed = settings.prior, settings.adstock == "delayed"
    typical = units.typical_spend[channel].sum()

    half_saturation = (
        _normal(prior.half_saturation, lambda spend: np.log(spend / typical))
        or _normal(
            prior.scaled_half_saturation,
            lambda scaled: np.log(scaled * units.peak_spend[channel].sum() / typical),
        )
        or (LOG_HALF_SATURATION, defaults.half_saturation_log_sd)
    )
    log_return = _given_return(prior, units.peak_target.sum() / typical) or (
        np.log(units.typical_return.item()),
        defaults.channel_log_sd if channel < len(data.channels) else ORGANIC_LOG_SD,
    )
    exponent = (settings.saturation == "hill" and settings.hill_exponent) or 1
    return [
        _normal(prior.retention, logit) or (DELAYED_RETENTION if is_delayed else RETENTION),
        (_normal(prior.delay_weeks, np.log) or DELAY_WEEKS) if is_delayed else (0, 0),
        half_saturation,
        LEARNED_EXPONENT if exponent == "learned" else (np.log(exponent), 0),
        log_return,
    ]


def cell_priors(data: Dataset, model: ModelSettings, units: PriorUnits) -> np.ndarray:
    """(3, channel, cell): a log return's mean and SD, and whether it is at full saturation.

    The SD is infinite where the user gave none.
    """
    priors = np.zeros((3, *units.typical_spend.shape))
    for channel, cell in np.ndindex(priors.shape[1:]):
        prior = model.of_cell(data.cells[cell], data.media_names[channel])
        per_spend = units.peak_target[cell] / units.typical_spend[channel, cell]
        normal = _given_return(prior, per_spend) or (0, np.inf)
        priors[:, channel, cell] = *normal, bool(prior.coefficient)
    return priors


def _given_return(prior: CellPrior, per_spend: float) -> tuple[float, float] | None:
    """`per_spend` is the target's scale over typical spend."""
    return _normal(prior.roas, np.log) or _normal(
        prior.coefficient, lambda top: np.log(top * per_spend)
    )


def _normal(interval: Interval | None, transform: Callable) -> tuple[float, float] | None:
    """The Normal that has this central 90% interval once it is transformed."""
    if interval is None:
        return None
    low, high = transform(np.array(interval))
    return (low + high) / 2, (high - low) / (2 * Z_90)


def return_scores(
    first_effect: Tensor, ceiling: Tensor, priors: PriorArrays, xp: ModuleType
) -> tuple[Tensor, Tensor]:
    """Log returns (..., channel) in prior SDs, and their move for one SD of the shared mean."""
    mean, sd = priors.log_return[0], priors.log_return[1]
    score = (xp.log(first_effect) + priors.is_on_ceiling * xp.log(ceiling) - mean) / sd
    return score, priors.is_pooled * priors.typical_return_log_sd / sd
