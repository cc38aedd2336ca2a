"""Draws from the prior, before any weekly data or study."""

from weakref import WeakKeyDictionary

import numpy as np

from liftline.inference.coordinates import parameters_from
from liftline.inference.design import design_of
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.priors import BIAS_DEGREES_OF_FREEDOM
from liftline.model.state import ceilings

PRIOR_DRAWS = 2000

_drawn: WeakKeyDictionary[History, Parameters] = WeakKeyDictionary()


def prior_draws_of(history: History) -> Parameters:
    """Drawn once for a history, and shared by the tables that compare prior and posterior.

    The seed is fixed, since the draws only describe the settings.
    """
    if history not in _drawn:
        _drawn[history] = draw_prior(history, PRIOR_DRAWS, np.random.default_rng(0))
    return _drawn[history]


def draw_prior(history: History, n_draws: int, rng: np.random.Generator) -> Parameters:
    design, priors = design_of(history, []), history.priors
    design = design._replace(extras=None)  # these draws describe whole channels
    is_sampled = design.is_sampled()
    free = design.split(is_sampled * rng.standard_normal((n_draws, len(is_sampled))))
    parameters = parameters_from(free, design, np)[0].completed()

    # The effect and the bias have their priors on the transformed scale, so are drawn directly.
    shape = parameters.bias.shape
    shared = priors.is_pooled * priors.typical_return_log_sd * free["shared_return"]
    first = np.exp(rng.normal(priors.log_return[0] + shared, priors.log_return[1], shape))
    first /= ceilings(history, parameters) ** priors.is_on_ceiling
    bias = priors.bias_scale * rng.standard_t(BIAS_DEGREES_OF_FREEDOM, shape)
    return parameters._replace(
        effect=first[..., None] * parameters.effect / parameters.effect[..., :1],
        bias=priors.has_bias * bias,
    )
