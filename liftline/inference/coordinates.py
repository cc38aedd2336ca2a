"""From the sampler's coordinates to the model's parameters.

The coordinates are chosen so that what the weekly data pins down lies along one axis, and what
it cannot tell apart along another. Most are standard Normals, whose transforms here are their
priors. Those of `PRIOR_ON_WHAT_THEY_BECOME` need a density and a Jacobian.
"""

from math import e, log1p
from types import ModuleType

from liftline.inference.design import Design
from liftline.model.drift import KNOT_SPACING_WEEKS
from liftline.model.parameters import Parameters
from liftline.model.pooling import cell_multiples
from liftline.model.signs import signed_coefficients
from liftline.model.transforms import Tensor

PRIOR_ON_WHAT_THEY_BECOME = ("strength", "split", "cell_returns", "shared_time", "signed")
BETWEEN_SD = 0.03  # median; slight, so that studies that agree lose next to nothing
BETWEEN_LOG_SD = 1.5
NOISE_LOG_SD = 0.5
LEVEL_TO_NOISE_LOG_SD = 0.7
# With these medians the typical frequency is the best, so only the data can advise another.
FREQUENCY_HALF_LOG_SD, FREQUENCY_EXPONENT, FREQUENCY_EXPONENT_LOG_SD = 0.6, 2.0, 0.35

# These shape the coordinates and leave the posterior as it is. Units: the prior's median return.
STRENGTH_KNEE = 0.2  # with little bias, the total is linear in `strength` below this
EFFECT_FLOOR = 0.3  # about where the effect sits when the total is nil or negative
SPLIT_TAIL = 0.5  # log effect per unit of `split`, far from zero


def parameters_from(
    free: dict[str, Tensor], design: Design, xp: ModuleType
) -> tuple[Parameters, dict[str, Tensor]]:
    """All but the shared time effects, which follow from what the rest explain.

    Also returns terms of the log density. The first is the Jacobian to (log first effect, bias
    over its scale).
    """
    priors = design.priors

    def normal(name: str, pair: Tensor) -> Tensor:
        return pair[0] + pair[1] * free[name]

    shared = priors.shared_drift
    pace = xp.sqrt(shared) * free["shared_drift"] + xp.sqrt(1 - shared) * free["drift"]
    drift_sd = priors.fixed_drift + priors.learned_drift * _drift_multiple(pace, xp)
    walk = free["drift_steps"].cumsum(axis=-1) * drift_sd[..., None] * KNOT_SPACING_WEEKS**0.5
    growth = xp.exp(xp.concatenate([xp.zeros_like(drift_sd)[..., None], walk], axis=-1))

    effect, bias, log_jacobian = _split_total(free, design, xp)

    # The data fixes the variance of weekly changes, 2 noise^2 + level^2, better than either part.
    ratio = priors.level_to_noise * xp.exp(LEVEL_TO_NOISE_LOG_SD * free["level_step"])
    noise_sd = (
        design.weekly.rough_noise * xp.exp(NOISE_LOG_SD * free["noise"]) / xp.sqrt(1 + ratio**2 / 2)
    )

    parameters = Parameters(
        retention=1 / (1 + xp.exp(-normal("carry_over", priors.retention))),
        delay=xp.exp(normal("delay", priors.delay)),
        half_saturation=xp.exp(normal("saturation", priors.half_saturation)),
        exponent=xp.exp(normal("steepness", priors.exponent)),
        # `effect` is the mean over time, which the data fixes better than the first knot.
        effect=(effect / growth.mean(axis=-1))[..., None] * growth,
        drift_sd=drift_sd,
        bias=bias,
        between_sd=BETWEEN_SD * xp.exp(BETWEEN_LOG_SD * free["between_studies"]),
        noise_sd=noise_sd,
        level_sd=ratio * noise_sd,
    )
    if not design.extras:
        return parameters, {"coordinates": log_jacobian}

    multiple, cell_sd, of_cells = cell_multiples(free, design.extras.pooling, xp)
    signed, of_signs = signed_coefficients(free["signed"], design.extras.signs, xp)
    steepness = xp.exp(FREQUENCY_EXPONENT_LOG_SD * free["frequency_steepness"])
    parameters = parameters._replace(
        frequency_half=xp.exp(FREQUENCY_HALF_LOG_SD * free["frequency_bend"]),
        frequency_exponent=FREQUENCY_EXPONENT * steepness,
        cell_multiple=multiple,
        cell_sd=cell_sd,
        signed=signed,
    )
    return parameters, {"coordinates": log_jacobian, "cells": of_cells, "signs": of_signs}


def _drift_multiple(standard_normal: Tensor, xp: ModuleType) -> Tensor:
    """Median 1, and shaped much like a half-Normal.

    It must reach down to nil. Otherwise a return that holds steady could only be bias, which
    does not drift.
    """
    return xp.log1p(xp.exp(1 + 2 * standard_normal)) / log1p(e)


def _split_total(
    free: dict[str, Tensor], design: Design, xp: ModuleType
) -> tuple[Tensor, Tensor, Tensor]:
    """Divide the total that the data sees into a positive effect and a heavy-tailed bias.

    Near zero, `split` moves the bias by its own scale. Far out, it moves the log effect. Sampled
    directly, the pair forms an L-shaped ridge on which NUTS diverges.
    """
    priors, tilt, split = design.priors, design.weekly.tilt, free["split"]
    unit, has_bias = xp.exp(priors.log_return[0]), priors.has_bias
    scale = priors.bias_scale / unit
    log_tilt = (
        tilt[0] * free["carry_over"] + tilt[1] * free["saturation"] + tilt[2] * free["steepness"]
    )
    knee = xp.sqrt(STRENGTH_KNEE**2 + (2 * scale) ** 2) * xp.exp(log_tilt)
    total = knee * xp.sinh(free["strength"])

    # The wider the bias may be, the less the effect follows the total, and the more its peers.
    unseen = scale**2 / (2 + scale**2)
    positive_part = (1 - unseen) * (total + xp.sqrt(total**2 + scale**2)) / 2
    with_peers = unseen * priors.is_pooled * priors.typical_return_log_sd * free["shared_return"]
    centre = xp.sqrt(positive_part**2 + EFFECT_FLOOR**2)
    width = 1 / xp.sqrt(scale**2 + (SPLIT_TAIL * centre) ** 2)
    offset = scale * width * xp.sinh(split)
    log_effect = xp.log(centre) + with_peers + SPLIT_TAIL * xp.arcsinh(offset)
    jacobian = knee * xp.cosh(free["strength"]) * width * xp.cosh(split) / xp.sqrt(1 + offset**2)

    effect = xp.exp(has_bias * log_effect + (1 - has_bias) * (free["strength"] + log_tilt))
    return unit * effect, unit * has_bias * (total - effect), has_bias * xp.log(jacobian)
