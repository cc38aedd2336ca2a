"""The model, in PyMC.

    target[t] = level[t] + seasonality[t] + controls[t] + noise
              + sum over channels j of (effect[j, t] + bias[j]) * saturation(adstock(spend[j]))[t]

The weekly data sees effect + bias. Each study adds a factor on the effect alone. The first line
is integrated out (see `baseline`), and `parameters` holds the priors that need no density here.
"""

from collections.abc import Callable

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import graph_replace

from liftline.evidence.likelihood import expected_lift, log_factors
from liftline.model.baseline import rotated_variance
from liftline.model.design import Design, PriorArrays, Structure, WeeklyArrays
from liftline.model.parameters import Parameters, parameters_from
from liftline.model.transforms import Tensor, adstock, geometric_weights, hill

# Tails heavy enough for one study to overrule any amount of data. Heavier still, and they would
# explain away a strong channel that no study contradicts.
BIAS_DEGREES_OF_FREEDOM = 4
PRIOR_ON_WHAT_THEY_BECOME = ("strength", "split")


def build_model(structure: Structure, design: Design) -> pm.Model:
    """`design` may hold arrays, or symbolic inputs that stand for them."""
    weekly, studies, priors = design
    with pm.Model(check_bounds=False) as model:
        free = {
            name: (pm.Flat if name in PRIOR_ON_WHAT_THEY_BECOME else pm.Normal)(
                name, shape=[design.sizes[dim] for dim in dims]
            )
            for name, dims in structure.free_variables.items()
        }
        parameters, log_jacobian = parameters_from(free, structure, design, pt)
        pm.Potential("coordinates", log_jacobian)
        pm.Potential("return_prior", _pooled_return_prior(parameters.effect[:, 0], priors))
        if structure.bias:
            scaled_bias = parameters.bias / (priors.bias_scale * priors.typical_return)
            bias_prior = pm.StudentT.dist(BIAS_DEGREES_OF_FREEDOM)
            pm.Potential("bias_prior", pm.logp(bias_prior, scaled_bias))

        lag_weights = geometric_weights(parameters.retention, pt.arange(weekly.lagged.shape[1]))
        pm.Potential("weekly_data", _weekly_density(weekly, parameters, lag_weights, structure))
        lift = expected_lift(
            studies,
            lag_weights,
            parameters.half_saturation,
            parameters.effect,
            structure.hill_exponent,
        )
        pm.Potential(
            "experiments", log_factors(studies, lift, parameters.between_sd, pt, pt.gammaln)
        )
    return model


def density_and_gradient(structure: Structure, like: Design) -> Callable:
    """A Numba function of the position and a flattened design, for designs of any size."""
    inputs = [pt.tensor(dtype=a.dtype.name, shape=(None,) * a.ndim) for a in like.flatten()]
    design = Design.unflatten(inputs)
    position = pt.dvector("position")
    free = structure.split(position, design.sizes)
    with build_model(structure, design) as model:
        values = [model.rvs_to_values[model[name]] for name in free]
        density = rewrite_pregrad(model.logp())
        gradient = pt.concatenate([part.ravel() for part in pytensor.grad(density, values)])
        outputs = graph_replace([density, gradient], dict(zip(values, free.values(), strict=True)))
        function = compile_graph(
            [position, *inputs], outputs, mode="NUMBA", on_unused_input="ignore"
        )
    return function.vm.jit_fn


def _pooled_return_prior(first_effect: Tensor, priors: PriorArrays) -> Tensor:
    """Log returns are Normal about a shared mean, itself Normal and here integrated out."""
    log_return = pt.log(first_effect / priors.typical_return)
    mean = log_return.mean()
    mean_variance = priors.typical_return_log_sd**2 + priors.channel_log_sd**2 / log_return.size
    spread = ((log_return - mean) ** 2).sum() / priors.channel_log_sd**2
    return -0.5 * (spread + mean**2 / mean_variance)


def _weekly_density(
    weekly: WeeklyArrays, parameters: Parameters, lag_weights: Tensor, structure: Structure
) -> Tensor:
    carried = adstock(weekly.lagged, lag_weights)
    saturated = hill(carried, parameters.half_saturation[:, None], structure.hill_exponent)
    apparent_return = (parameters.effect + parameters.bias[:, None]) @ weekly.basis
    media = (weekly.unit * apparent_return * saturated).sum(axis=0)
    residual = weekly.target - media.reshape(weekly.target.shape)
    rotated = (residual[:, None, :] @ weekly.rotation)[:, 0, :]
    variance = rotated_variance(parameters.noise_sd, parameters.level_sd, weekly.eigenvalues)
    return -0.5 * (rotated**2 / variance + pt.log(variance))
