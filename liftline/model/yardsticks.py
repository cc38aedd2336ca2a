"""The sizes in a data set that default priors are stated against.

Priors speak of returns on spend, of typical spend and of the target's own noise. The yardsticks
carry those to the model scale. Like the scales, they are measured at a fit and frozen with it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from liftline.config.model import ModelSettings
from liftline.model.baseline import regressors
from liftline.model.dataset import Dataset
from liftline.model.scales import Scales

MONEY_RETURN = 1.35
MAX_MEDIA_SHARE = 0.4
INTERCEPT_SD = 1.0  # the target's maximum
TERM_SD_IN_TARGET_SDS = 0.5
MIN_NOISE = 1e-4  # keeps the decomposition well conditioned on noiseless data
MIN_SWING = 0.1  # as a share of typical spend
MIN_SPARE_WEEKS = 10  # a regression with fewer degrees of freedom says little about noise


@dataclass(frozen=True)
class Yardsticks:
    """On the model scale, unless they say otherwise."""

    typical_spend: np.ndarray  # (channel, cell): the median week on air, which no spike moves
    typical_return: np.ndarray  # (): the prior's median, in business units
    telling_return: np.ndarray  # (channel,): at this return, its swings would match the noise
    noise: np.ndarray  # (cell,): a rough noise SD
    term_sd: np.ndarray  # (cell, term): prior SDs of baseline coefficients at that noise

    @classmethod
    def measure(cls, data: Dataset, scales: Scales, model: ModelSettings) -> Self:
        harmonics = model.harmonics
        spend = scales.scale_spend(data.spend)
        target = scales.scale_target(data.target)
        controls = scales.scale_controls(data.controls)
        noise = [
            _rough_noise(
                target[cell],
                regressors(
                    data.first_week, np.vstack([controls[:, cell], spend[:, cell]]), harmonics
                ),
            )
            for cell in range(len(data.cells))
        ]
        seasonal = 1 / np.sqrt(np.arange(1, harmonics + 1))
        shape = np.concatenate([[1.0], seasonal, seasonal, np.ones(len(controls))])
        spread = TERM_SD_IN_TARGET_SDS * np.maximum(target.std(axis=-1), MIN_NOISE)
        typical = np.reshape([_median_on_air(s) for cells in spend for s in cells], spend.shape[:2])
        return cls(
            typical_spend=typical,
            typical_return=np.array(model.priors.typical_return or _default_return(data)),
            telling_return=_telling_return(
                spend / typical[..., None], typical * scales.spend, np.array(noise) * scales.target
            ),
            noise=np.array(noise),
            term_sd=np.insert(np.outer(spread, shape), 0, INTERCEPT_SD, axis=1),
        )


def _default_return(data: Dataset) -> float:
    """The usual return on money, unless the target is too small for that, as conversions are."""
    target, spend = np.abs(data.target).sum(), data.spend.sum()
    return min(MONEY_RETURN, MAX_MEDIA_SHARE * target / spend) if target and spend else MONEY_RETURN


def _telling_return(relative: np.ndarray, typical: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """From `relative` spend (channel, cell, week), and the others in business units."""
    saturated = 2 * relative / (1 + relative)  # so that no spike counts for much
    swing = typical * np.maximum(saturated.std(axis=-1), MIN_SWING)
    return relative.any(axis=(1, 2)) * np.linalg.norm(noise) / np.linalg.norm(swing, axis=1)


def _median_on_air(spend: np.ndarray) -> float:
    return float(np.median(spend[spend > 0])) if spend.any() else 1.0


def _rough_noise(target: np.ndarray, terms: np.ndarray) -> float:
    """From week-to-week changes, which a moving level hardly affects."""
    changes, term_changes = np.diff(target), np.diff(terms, axis=0)
    coefficients, _, rank, _ = np.linalg.lstsq(term_changes, changes)
    spare_weeks = len(changes) - rank
    variance = np.mean(changes**2)
    if spare_weeks >= MIN_SPARE_WEEKS:
        variance = np.sum((changes - term_changes @ coefficients) ** 2) / spare_weeks
    return max(float(np.sqrt(variance / 2)), MIN_NOISE)
