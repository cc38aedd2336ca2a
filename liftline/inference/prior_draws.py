"""Draws from the prior: what the model believes before any week or study."""

import numpy as np

from liftline.inference.coordinates import parameters_from
from liftline.inference.design import design_of
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.priors import BIAS_DEGREES_OF_FREEDOM
from liftline.model.state import ceilings


def draw_prior(history: History, n_draws: int, rng: np.random.Generator) -> Parameters:
    design, priors = design_of(history, []), history.priors
    design = design._replace(extras=None)  # these draws describe whole channels
    moving = design.moving()
    free = design.split(moving * rng.standard_normal((n_draws, len(moving))))
    parameters = parameters_from(free, design, np)[0].completed()

    # The effect and the bias have priors of their own, not those of their coordinates.
    shape = parameters.bias.shape
    shared = priors.is_pooled * priors.typical_return_log_sd * free["shared_return"]
    first = np.exp(rng.normal(priors.log_return[0] + shared, priors.log_return[1], shape))
    first /= ceilings(history, parameters) ** priors.is_on_ceiling
    bias = priors.bias_scale * rng.standard_t(BIAS_DEGREES_OF_FREEDOM, shape)
    return parameters._replace(
        effect=first[..., None] * parameters.effect / parameters.effect[..., :1],
        bias=priors.has_bias * bias,
    )
