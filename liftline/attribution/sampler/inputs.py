"""What the compiled models read. Sizes are inputs too, so new data never needs new code.

The formulas here take `xp`, NumPy or PyTensor, so that the sampler and the folds share them.
"""

from math import e, log1p
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from liftline.sampling.interface import Density

type Tensor = Any  # a NumPy array or a PyTensor variable

# The share of a prior's variance that all channels have in common. This is what pools them.
SHARED_VARIANCE = 0.5
GRAPH = "liftline.attribution.sampler.graph:density_gradient_and_draw"
START_JITTER = 0.3


class Readings(NamedTuple):
    """(anchor,) what each holdout measured, and the distribution of its error."""

    lift: Tensor
    se: Tensor
    degrees: Tensor  # of a Student-t error; huge for a Normal one
    is_count: Tensor  # 1 for a Negative Binomial in its place
    unit: Tensor  # the lift that one counted result is worth
    shape: Tensor  # of the Negative Binomial; huge for a Poisson
    log_constant: Tensor  # makes the density one of the lift, in the target's units

    def log_density(self, expected: Tensor, xp: ModuleType) -> Tensor:
        squared_z = ((self.lift - expected) / self.se) ** 2
        measured = -0.5 * (self.degrees + 1) * xp.log1p(squared_z / self.degrees)
        count, mean = self.lift / self.unit, expected / self.unit
        counted = count * xp.log(mean) - (count + self.shape) * xp.log1p(mean / self.shape)
        return self.log_constant + self.is_count * counted + (1 - self.is_count) * measured


class MultiplierInputs(NamedTuple):
    """All channels' anchors. A mode is a pattern of drift across one channel's anchors."""

    readings: Readings
    weight: Tensor  # (anchor,) power on its likelihood
    expected: Tensor  # (anchor,) its lift at the prior's centre
    terms: Tensor  # (anchor, term): log multiplier per standard Normal coefficient
    modes: Tensor  # (anchor, mode): log multiplier per SE of the mode
    mode_variance: Tensor  # (mode,) at a weekly drift of 1, in those SEs
    mode_channel: Tensor  # (mode,) indices
    weekly_drift: Tensor  # (channel,) prior median
    # The rest only shape the sampler's coordinates.
    mode_readings: Tensor  # (mode,): roughly what the anchors say of it
    mode_terms: Tensor  # (mode, term)
    rough_coefficients: Tensor  # (term,)


class CurveInputs(NamedTuple):
    """A point is one channel's week with spend. A regime is its time between tracking changes."""

    log_spend: Tensor  # (point,) relative to typical
    results: Tensor  # (point,) in units whose noise is Poisson
    point_channel: Tensor  # (point,) indices
    regimes: Tensor  # (regime, point): 1 for its own
    typical_spend: Tensor  # (channel,)


def density_of(inputs: MultiplierInputs | CurveInputs, start: np.ndarray) -> Density:
    """The type of `inputs` picks the model. `start` joins its free variables, in their order."""
    jitter, is_sampled = np.full(len(start), START_JITTER), np.ones(len(start), bool)
    return Density(GRAPH, inputs, start, jitter, is_sampled, has_transform=True)


def drift_multiple(standard_normal: Tensor, xp: ModuleType) -> Tensor:
    """Median 1, with a light upper tail, as m is exponentiated.

    A quarter of it is below 0.1, so that holdouts can find that nothing drifts.
    """
    return xp.logaddexp(0, 2 + 6 * standard_normal) / log1p(e**2)


def hill(log_spend: Tensor, exponent: Tensor, headroom: Tensor, xp: ModuleType) -> Tensor:
    """1 at typical spend, where `headroom` is the share of the ceiling that is still unreached."""
    return 1 / (1 - headroom + headroom * xp.exp(-exponent * log_spend))
