"""The model, in PyMC.

    target[t] = level[t] + seasonality[t] + controls[t] + noise
              + sum over channels j of (effect[j, t] + bias[j]) * saturation(adstock(spend[j]))[t]

The weekly data sees effect + bias. Each study adds a factor on the effect alone. The first line
is integrated out (see `baseline`), and `coordinates` defines the priors that need no density here.
A panel has that equation in each cell, with `pooling` and `shared_time` between them.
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
from liftline.inference.coordinates import PRIOR_ON_TRANSFORMED, parameters_from
from liftline.inference.design import Design, Extras
from liftline.inference.ops import Respond, TotalMedia, WeeklyDensity
from liftline.model.delivery import efficiency
from liftline.model.parameters import Parameters
from liftline.model.pooling import given_log_prior
from liftline.model.priors import BIAS_DEGREES_OF_FREEDOM, return_scores
from liftline.model.shared_time import shared_effects
from liftline.model.transforms import Forms, MediaArrays, Tensor
from liftline.sampling.interface import leaves, map_leaves


def build_model(design: Design) -> pm.Model:
    """`design` may hold arrays, or symbolic inputs that stand for them."""
    weekly, studies, forms, priors, extras = design
    with pm.Model(check_bounds=False) as model:
        free = {
            name: (pm.Flat if name in PRIOR_ON_TRANSFORMED else pm.Normal)(name, shape=shape)
            for name, shape in design.shapes.items()
        }
        parameters, log_terms = parameters_from(free, design, pt)
        for name, term in log_terms.items():
            pm.Potential(name, term)
        response, ceiling = _respond(weekly.media, forms, parameters)
        score, loading = return_scores(parameters.effect[:, 0], ceiling, priors, pt)
        pm.Potential("returns", pm.logp(pm.Normal.dist(loading * free["shared_return"]), score))
        bias = parameters.bias / priors.bias_scale
        pm.Potential("bias", pm.logp(pm.StudentT.dist(BIAS_DEGREES_OF_FREEDOM), bias))

        unit = weekly.unit * parameters.cell_multiple if extras else weekly.unit
        apparent = parameters.effect + parameters.bias[:, None]
        explained, _ = TotalMedia()(response, apparent, unit, weekly.basis)
        if extras:
            first = parameters.effect[:, 0, None] * parameters.cell_multiple
            pm.Potential("given_cells", given_log_prior(first, ceiling, extras.pooling, pt))
            explained = _with_signed_and_shared(explained, free, parameters, extras)
        density, *_ = WeeklyDensity()(
            *(explained, parameters.noise_sd, parameters.level_sd),
            *(weekly.rotation, weekly.target, weekly.eigenvalues, weekly.n_seen),
        )
        pm.Potential("weekly_data", density)

        tested, _ = _respond(studies.media, forms, parameters)
        weights = studies.series_weight
        if extras:
            multiple = parameters.cell_multiple[studies.media.channel]
            weights = weights * pt.concatenate([multiple, multiple], axis=1)
        tested = tested.reshape((*weights.shape, studies.read_out.shape[-1]))
        by_week = (tested * weights[..., None]).sum(axis=1)
        lift = expected_lift(studies, by_week, parameters.effect)
        pm.Potential(
            "experiments", log_factors(studies, lift, parameters.between_sd, pt, pt.gammaln)
        )
    return model


def _respond(media: MediaArrays, forms: Forms, parameters: Parameters) -> list[Tensor]:
    """The response (row, series * week), and its ceiling (row,)."""
    relative_efficiency = media.frequency  # it has no rows in a model without extras
    if parameters.frequency_half is not None:
        channel = media.channel[media.has_frequency]
        half, exponent = parameters.frequency_half[channel], parameters.frequency_exponent[channel]
        relative_efficiency = efficiency(
            relative_efficiency, half[:, None, None], exponent[:, None, None], pt
        )
    rows = media.amount, relative_efficiency, media.has_frequency, media.channel
    return Respond()(*rows, *forms, *parameters.shape_parameters)[:2]


def _with_signed_and_shared(
    explained: Tensor, free: dict[str, Tensor], parameters: Parameters, extras: Extras
) -> Tensor:
    """Add a panel's shared time effects, and the controls of known sign, to `explained`."""
    explained += (parameters.signed[..., None] * extras.signs.controls).sum(axis=0)
    arrays = extras.shared_time
    shared, _, log_prior = shared_effects(free, (arrays.weights * explained).sum(0), arrays, pt)
    pm.Potential("shared_effects", log_prior)
    return explained + arrays.size[:, None] * shared


def density_and_gradient(like: Design) -> Callable:
    """A Numba function of the position and a design's `leaves`, for designs of any size."""
    design = map_leaves(lambda a: pt.tensor(dtype=a.dtype.name, shape=(None,) * a.ndim), like)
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
            [position, *leaves(design)],
            graph_replace([density, gradient], given, strict=False),
            mode=pytensor.compile.get_mode("NUMBA").including("local_remove_all_assert"),
            on_unused_input="ignore",
        )
    return function.vm.jit_fn
