"""The reparameterization: from the sampler's unconstrained coordinates to the parameters.

The coordinates are chosen so that what the weekly data identifies lies along one axis, and what it
cannot identify along another. Most are standard Normals, and their transforms here define their
priors. Those in `PRIOR_ON_TRANSFORMED` have a prior on the transformed value, and need a Jacobian.
"""

from math import e, log1p
from types import ModuleType

from liftline.inference.design import Design
from liftline.model.drift import KNOT_SPACING_WEEKS
from liftline.model.parameters import Parameters
from liftline.model.pooling import cell_multiples
from liftline.model.signs import signed_coefficients
from liftline.model.transforms import Tensor

PRIOR_ON_TRANSFORMED = ("strength", "split", "cell_returns", "shared_time", "signed")
BETWEEN_SD = 0.03  # prior median; small, so that studies that agree keep their precision
BETWEEN_LOG_SD = 1.5
NOISE_LOG_SD = 0.5
LEVEL_TO_NOISE_LOG_SD = 0.7
# At these medians the typical frequency is optimal, so any other advice comes from the data.
FREQUENCY_HALF_LOG_SD, FREQUENCY_EXPONENT, FREQUENCY_EXPONENT_LOG_SD = 0.6, 2.0, 0.35

# These affect only sampling efficiency, not the posterior. Units: the prior's median return.
STRENGTH_KNEE = 0.2  # with little bias, the total is linear in `strength` below this
EFFECT_FLOOR = 0.3  # about where the effect sits when the total is zero or negative
SPLIT_TAIL = 0.5  # log effect per unit of `split`, far from zero


def parameters_from(
    free: dict[str, Tensor], design: Design, xp: ModuleType
) -> tuple[Parameters, dict[str, Tensor]]:
    """The parameters at the coordinates `free`, and the log density terms that they add.

    `xp` is NumPy or PyTensor. The term `coordinates` is the log Jacobian to (log first effect, bias
    over its scale). Shared time effects are left out, since they depend on the media contributions.
    """
    priors = design.priors

    def normal(name: str, pair: Tensor) -> Tensor:
        return pair[0] + pair[1] * free[name]

    shared = priors.shared_drift
    drift_score = xp.sqrt(shared) * free["shared_drift"] + xp.sqrt(1 - shared) * free["drift"]
    drift_sd = priors.fixed_drift + priors.learned_drift * _drift_multiple(drift_score, xp)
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

    multiple, cell_sd, cells_log_prior = cell_multiples(free, design.extras.pooling, xp)
    signed, signs_log_prior = signed_coefficients(free["signed"], design.extras.signs, xp)
    steepness = xp.exp(FREQUENCY_EXPONENT_LOG_SD * free["frequency_steepness"])
    parameters = parameters._replace(
        frequency_half=xp.exp(FREQUENCY_HALF_LOG_SD * free["frequency_bend"]),
        frequency_exponent=FREQUENCY_EXPONENT * steepness,
        cell_multiple=multiple,
        cell_sd=cell_sd,
        signed=signed,
    )
    log_terms = {"coordinates": log_jacobian, "cells": cells_log_prior, "signs": signs_log_prior}
    return parameters, log_terms


def _drift_multiple(standard_normal: Tensor, xp: ModuleType) -> Tensor:
    """The drift SD over its prior median. Its distribution is much like a half-Normal.

    It must allow values near zero. Otherwise a steady return could be explained only as bias, which
    does not drift.
    """
    return xp.log1p(xp.exp(1 + 2 * standard_normal)) / log1p(e)


def _split_total(
    free: dict[str, Tensor], design: Design, xp: ModuleType
) -> tuple[Tensor, Tensor, Tensor]:
    """The effect, the bias and the log Jacobian. The weekly data identifies only their total.

    `strength` sets the total and `split` divides it: near zero it moves the bias, and far from zero
    the log effect. Sampled directly, effect and bias form an L-shaped ridge on which NUTS diverges.
    """
    priors, slopes, split = design.priors, design.weekly.reparameterization, free["split"]
    unit, has_bias = xp.exp(priors.log_return[0]), priors.has_bias
    scale = priors.bias_scale / unit
    log_height = (
        slopes[0] * free["carry_over"]
        + slopes[1] * free["saturation"]
        + slopes[2] * free["steepness"]
    )
    knee = xp.sqrt(STRENGTH_KNEE**2 + (2 * scale) ** 2) * xp.exp(log_height)
    total = knee * xp.sinh(free["strength"])

    # The wider the bias's prior, the less the effect follows the total and the more other channels.
    bias_share = scale**2 / (2 + scale**2)
    positive_part = (1 - bias_share) * (total + xp.sqrt(total**2 + scale**2)) / 2
    pooled_shift = (
        bias_share * priors.is_pooled * priors.typical_return_log_sd * free["shared_return"]
    )
    centre = xp.sqrt(positive_part**2 + EFFECT_FLOOR**2)
    width = 1 / xp.sqrt(scale**2 + (SPLIT_TAIL * centre) ** 2)
    offset = scale * width * xp.sinh(split)
    log_effect = xp.log(centre) + pooled_shift + SPLIT_TAIL * xp.arcsinh(offset)
    jacobian = knee * xp.cosh(free["strength"]) * width * xp.cosh(split) / xp.sqrt(1 + offset**2)

    effect = xp.exp(has_bias * log_effect + (1 - has_bias) * (free["strength"] + log_height))
    return unit * effect, unit * has_bias * (total - effect), has_bias * xp.log(jacobian)
