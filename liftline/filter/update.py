"""One step of a Rao-Blackwellised particle filter.

    predict   effects continue their fitted random walk; adstock carries over from recorded spend
    update    weight[i] *= p(this week | earlier weeks, draw i)

Given a draw, the baseline is linear and Gaussian, so that density is exact. The weighted draws
therefore target the same posterior that a refit on the same scales would sample.
"""

import numpy as np
from scipy.special import log_softmax

from liftline.model.dataset import Dataset
from liftline.model.explained import last_baselines
from liftline.model.forecast import extend_state, forecast_from
from liftline.model.state import State, effective_sample_size

RESAMPLE_BELOW = 0.5  # ESS, as a share of the draws


def absorb_week(state: State, longer: Dataset, rng: np.random.Generator) -> tuple[State, float]:
    """Take in the weeks that `longer` adds. Also returns the weights' ESS before any resampling."""
    history, parameters, explained = extend_state(state, longer, rng)
    predicted = forecast_from(state.history, history, parameters, explained)
    conditioned, density = predicted.given(longer.target[:, state.history.data.n_weeks :])
    shared_time = np.hstack([parameters.shared_time, conditioned.draw_shared(rng)])
    parameters = parameters._replace(shared_time=shared_time)
    level, coefficients = last_baselines(history, parameters, explained, rng)
    log_weights = log_softmax(state.log_weights + density)
    state = State(
        history, parameters, log_weights, level, coefficients, state.ancestors, state.chains
    )
    ess = effective_sample_size(log_weights)
    if ess < RESAMPLE_BELOW * state.n_draws:
        state = state.resampled(state.n_draws, offset=rng.random())
    return state, ess


def ancestral_ess(state: State) -> float:
    """ESS over the last refit's distinct draws. Resampling resets the plain ESS, but not this."""
    weights = np.bincount(state.ancestors, np.exp(log_softmax(state.log_weights)))
    return float(1 / (weights**2).sum())
