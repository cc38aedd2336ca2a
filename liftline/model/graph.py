"""The model, in PyMC.

    target[t] = level[t] + seasonality[t] + controls[t] + noise
              + sum over channels j of (effect[j, t] + bias[j]) * saturation(adstock(spend[j]))[t]

The weekly data sees effect + bias. Each study adds a factor on the effect alone. The first line
is integrated out (see `baseline`), and `parameters` holds the priors that need no density here.
"""

from collections.abc import Callable

import pymc as pm
import pytensor
import pytensor.compile
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import graph_replace

from liftline.evidence.likelihood import expected_lift, log_factors
from liftline.model.design import Design
from liftline.model.ops import Respond, WeeklyDensity
from liftline.model.parameters import parameters_from
from liftline.model.priors import BIAS_DEGREES_OF_FREEDOM, return_scores

PRIOR_ON_WHAT_THEY_BECOME = ("strength", "split")


def build_model(design: Design) -> pm.Model:
    """`design` may hold arrays, or symbolic inputs that stand for them."""
    weekly, studies, forms, priors = design
    with pm.Model(check_bounds=False) as model:
        free = {
            name: (pm.Flat if name in PRIOR_ON_WHAT_THEY_BECOME else pm.Normal)(name, shape=shape)
            for name, shape in design.shapes.items()
        }
        parameters, log_jacobian = parameters_from(free, design, pt)
        response, ceiling, *_ = Respond()(weekly.spend, weekly.channel, *forms, *parameters.shapes)
        pm.Potential("coordinates", log_jacobian)
        score, loading = return_scores(parameters.effect[:, 0], ceiling, priors, pt)
        pm.Potential("returns", pm.logp(pm.Normal.dist(loading * free["shared_return"]), score))
        bias = parameters.bias / priors.bias_scale
        pm.Potential("bias", pm.logp(pm.StudentT.dist(BIAS_DEGREES_OF_FREEDOM), bias))

        density, *_ = WeeklyDensity()(
            response,
            parameters.effect + parameters.bias[:, None],
            parameters.noise_sd,
            parameters.level_sd,
            *(weekly.basis, weekly.rotation, weekly.unit, weekly.target, weekly.eigenvalues),
        )
        pm.Potential("weekly_data", density)
        tested, *_ = Respond()(studies.spend, studies.channel, *forms, *parameters.shapes)
        lift = expected_lift(studies, tested, parameters.effect)
        pm.Potential(
            "experiments", log_factors(studies, lift, parameters.between_sd, pt, pt.gammaln)
        )
    return model


def density_and_gradient(like: Design) -> Callable:
    """A Numba function of the position and a flattened design, for designs of any size."""
    inputs = [pt.tensor(dtype=a.dtype.name, shape=(None,) * a.ndim) for a in like.flatten()]
    design = Design.unflatten(inputs)
    position = pt.dvector("position")
    with build_model(design) as model:
        parts = design.split(position)
        values = [model.rvs_to_values[model[name]] for name in parts]
        density = rewrite_pregrad(model.logp())
        gradient = pt.concatenate([part.ravel() for part in pytensor.grad(density, values)])
        given = {
            value: pt.specify_shape(part, value.type.shape)
            for value, part in zip(values, parts.values(), strict=True)
        }
        function = compile_graph(
            [position, *inputs],
            graph_replace([density, gradient], given, strict=False),
            mode=pytensor.compile.get_mode("NUMBA").including("local_remove_all_assert"),
            on_unused_input="ignore",
        )
    return function.vm.jit_fn
