"""The models, in PyMC. Each reports its draws as the one vector `draw`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import graph_replace

from liftline.attribution.sampler.inputs import (
    SHARED_VARIANCE,
    CurveInputs,
    MultiplierInputs,
    Tensor,
    drift_multiple,
    hill,
)
from liftline.sampling.interface import leaves, map_leaves

# Prior median and SD, in logs and logits: doubling spend brings about 60% more.
ELASTICITY = (np.log(0.7), 0.5)
HEADROOM = (0.7, 1.0)


def multiplier_model(inputs: MultiplierInputs) -> pm.Model:
    """The state-space model at its anchors, with the weeks between them integrated out.

    Drift is non-centred where the anchors say little and centred where they say much, by the
    weight that a Gaussian reading of them would get. The likelihood itself is exact.
    """
    with pm.Model(check_bounds=False) as model:
        drift_sd = inputs.weekly_drift * drift_multiple(_pooled("drift", inputs.weekly_drift), pt)
        variance = drift_sd[inputs.mode_channel] ** 2 * inputs.mode_variance
        prior_share = 1 / (1 + variance)

        width = 1 / pt.sqrt(1 + prior_share @ inputs.mode_terms**2)
        n_modes, n_terms = inputs.mode_terms.shape
        coefficients = _normal("coefficients", n_terms, inputs.rough_coefficients, width)
        unexplained = inputs.mode_readings - inputs.mode_terms @ coefficients
        mode_sd = pt.sqrt(variance)
        centre = mode_sd * prior_share * unexplained
        shocks = _normal("shocks", n_modes, centre, pt.sqrt(prior_share))

        log_multiplier = inputs.terms @ coefficients + inputs.modes @ (mode_sd * shocks)
        expected = inputs.expected * pt.exp(log_multiplier)
        pm.Potential("anchors", inputs.weight * inputs.readings.log_density(expected, pt))
        pm.Deterministic("draw", pt.concatenate([drift_sd, coefficients, log_multiplier]))
    return model


def curve_model(inputs: CurveInputs) -> pm.Model:
    """Poisson results about a Hill curve, with each regime's level integrated out."""
    with pm.Model(check_bounds=False) as model:
        like = inputs.typical_spend
        # The slope at typical spend is what the data fixes; the exponent follows from it.
        elasticity = pt.exp(ELASTICITY[0] + ELASTICITY[1] * _pooled("elasticity", like))
        headroom = pt.sigmoid(HEADROOM[0] + HEADROOM[1] * _pooled("headroom", like))
        exponent, own = elasticity / headroom, inputs.point_channel
        shape = hill(inputs.log_spend, exponent[own], headroom[own], pt)
        pm.Potential("weeks", inputs.results * pt.log(shape))
        pm.Potential("levels", -(inputs.regimes @ inputs.results) * pt.log(inputs.regimes @ shape))
        pm.Deterministic("draw", pt.concatenate([exponent, headroom]))
    return model


MODELS: dict[type, Callable[[Any], pm.Model]] = {
    MultiplierInputs: multiplier_model,
    CurveInputs: curve_model,
}


def density_gradient_and_draw(like: tuple) -> Callable:
    """A Numba function of the position and the arrays within `like`, whatever their sizes."""
    inputs = map_leaves(lambda a: pt.tensor(dtype=a.dtype.name, shape=(None,) * a.ndim), like)
    with MODELS[type(like)](inputs) as model:
        density = rewrite_pregrad(model.logp())
        gradient = pt.concatenate(pytensor.grad(density, model.value_vars))
        (draw,) = model.replace_rvs_by_values([model["draw"]])

        position, parts, start = pt.dvector("position"), {}, 0
        for variable in model.free_RVs:
            stop = start + variable.owner.op.size_param(variable.owner)[0]
            parts[model.rvs_to_values[variable]], start = position[start:stop], stop
        outputs = graph_replace([density, gradient, draw], parts)
        function = compile_graph(
            [position, *leaves(inputs)], outputs, mode="NUMBA", on_unused_input="ignore"
        )
    return function.vm.jit_fn


def _normal(name: str, size: Tensor, centre: Tensor, width: Tensor) -> Tensor:
    """Standard Normals, sampled in units of `width` about `centre`."""
    value = centre + width * pm.Flat(name, shape=[size])
    pm.Potential(f"{name}_prior", pm.logp(pm.Normal.dist(), value) + pt.log(width))
    return value


def _pooled(name: str, like: Tensor) -> Tensor:
    """A standard Normal for each channel, about a shared mean that is integrated out."""
    value = pm.Flat(name, shape=[like.shape[0]])
    own_variance = 1 - SHARED_VARIANCE
    shared = SHARED_VARIANCE * value.sum() ** 2 / (own_variance + SHARED_VARIANCE * value.size)
    pm.Potential(f"{name}_prior", -0.5 * ((value**2).sum() - shared) / own_variance)
    return value
