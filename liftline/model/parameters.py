"""From the sampler's coordinates to the model's parameters.

The coordinates are chosen so that what the weekly data pins down lies along one axis, and what
it cannot tell apart along another. Only `strength` and `split` need a Jacobian; the rest are
standard Normals, whose transforms here are their priors.
"""

from math import e, log1p
from types import ModuleType
from typing import NamedTuple

from liftline.model.design import Design, Structure
from liftline.model.drift import KNOT_SPACING_WEEKS
from liftline.model.transforms import Tensor

RETENTION_LOGIT_MEAN = -0.8  # median retention 0.31, and 90% within 0.08 to 0.70
BETWEEN_SD = 0.03  # median; slight, so that studies that agree lose next to nothing
BETWEEN_LOG_SD = 1.5
NOISE_LOG_SD = 0.5
LEVEL_TO_NOISE = 0.2  # median ratio of the level's weekly step to the noise
LEVEL_TO_NOISE_LOG_SD = 0.7

# These shape the coordinates and leave the posterior as it is. Units: the typical return.
STRENGTH_KNEE = 0.5  # the total is linear in `strength` below this, exponential above
EFFECT_FLOOR = 0.3  # about where the effect sits when the total is nil or negative
SPLIT_TAIL = 0.5  # log effect per unit of `split`, far from zero


class Parameters(NamedTuple):
    """Leading axes, if any, are draws."""

    retention: Tensor  # (..., channel)
    half_saturation: Tensor  # (..., channel), in multiples of typical spend
    effect: Tensor  # (..., channel, knot): return on typical spend
    drift_sd: Tensor  # (..., channel): weekly SD of the log effect
    bias: Tensor  # (..., channel): apparent return that spend does not cause
    between_sd: Tensor  # (..., channel): relative spread of its studies' markets and periods
    noise_sd: Tensor  # (..., cell), on the model scale
    level_sd: Tensor  # (..., cell), on the model scale


def parameters_from(
    free: dict[str, Tensor], structure: Structure, design: Design, xp: ModuleType
) -> tuple[Parameters, Tensor]:
    """Also returns the log Jacobian to (log first effect, bias). `xp` is NumPy or PyTensor."""
    priors = design.priors
    zeros = xp.zeros_like(free["strength"])

    if structure.drift:
        drift_sd = priors.weekly_drift * drift_multiple(free["drift"], xp)
        walk = free["drift_steps"].cumsum(axis=-1) * drift_sd[..., None] * KNOT_SPACING_WEEKS**0.5
        growth = xp.exp(xp.concatenate([zeros[..., None], walk], axis=-1))
    else:
        drift_sd = zeros
        growth = zeros[..., None] + xp.ones_like(design.weekly.basis[:, 0])

    if structure.bias:
        effect, bias, log_jacobian = _split_total(
            free["strength"], free["split"], priors.bias_scale, xp
        )
    else:
        effect, bias, log_jacobian = xp.exp(free["strength"]), zeros, zeros

    # The data fixes the variance of weekly changes, 2 noise^2 + level^2, better than either part.
    ratio = LEVEL_TO_NOISE * xp.exp(LEVEL_TO_NOISE_LOG_SD * free["level_step"])
    roughness = design.weekly.rough_noise * xp.exp(NOISE_LOG_SD * free["noise"])
    noise_sd = roughness / xp.sqrt(1 + ratio**2 / 2)

    parameters = Parameters(
        retention=1 / (1 + xp.exp(-RETENTION_LOGIT_MEAN - free["carry_over"])),
        half_saturation=xp.exp(priors.half_saturation_log_sd * free["saturation"]),
        # `effect` is the mean over time, which the data fixes better than the first knot.
        effect=(priors.typical_return * effect / growth.mean(axis=-1))[..., None] * growth,
        drift_sd=drift_sd,
        bias=priors.typical_return * bias,
        between_sd=BETWEEN_SD * xp.exp(BETWEEN_LOG_SD * free["between_studies"]),
        noise_sd=noise_sd,
        level_sd=ratio * noise_sd,
    )
    return parameters, log_jacobian


def drift_multiple(standard_normal: Tensor, xp: ModuleType) -> Tensor:
    """Median 1, and shaped much like a half-Normal.

    It must reach down to nil. Otherwise a return that holds steady could only be bias, which
    does not drift.
    """
    return xp.logaddexp(0, 1 + 2 * standard_normal) / log1p(e)


def _split_total(
    strength: Tensor, split: Tensor, bias_scale: Tensor, xp: ModuleType
) -> tuple[Tensor, Tensor, Tensor]:
    """Divide the total that the data sees into a positive effect and a heavy-tailed bias.

    Near zero, `split` moves the bias by its own scale. Far out, it moves the log effect. Sampled
    directly, the pair forms an L-shaped ridge on which NUTS diverges.
    """
    total = STRENGTH_KNEE * xp.sinh(strength)
    positive_part = (total + xp.sqrt(total**2 + bias_scale**2)) / 2
    centre = xp.sqrt(positive_part**2 + EFFECT_FLOOR**2)
    width = bias_scale / xp.sqrt(bias_scale**2 + (SPLIT_TAIL * centre) ** 2)
    offset = width * xp.sinh(split)
    effect = centre * xp.exp(SPLIT_TAIL * xp.arcsinh(offset))
    jacobian = (STRENGTH_KNEE * xp.cosh(strength) * SPLIT_TAIL * width * xp.cosh(split)) / xp.sqrt(
        1 + offset**2
    )
    return effect, total - effect, xp.log(jacobian)
