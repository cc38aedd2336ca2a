"""Fit the mix model: run NUTS, retry until it converges, and turn the draws into a state."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from liftline.config.model import Gates, Sampler
from liftline.evidence.store import weigh
from liftline.evidence.study import Study
from liftline.inference.convergence import Diagnostics
from liftline.inference.coordinates import parameters_from
from liftline.inference.design import Design, design_of
from liftline.model.drift import knot_basis
from liftline.model.explained import explained_by, last_baselines
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.shared_time import has_shared_time, shared_effects
from liftline.model.state import State
from liftline.sampling.interface import Density, NutsSettings
from liftline.sampling.run import run_nuts

GRAPH = "liftline.inference.graph:density_and_gradient"
# By attempt. Smaller steps cure divergences; each retry also doubles tuning and draws.
TARGET_ACCEPT = (0.88, 0.95, 0.99, 0.995)
MAX_TREE_DEPTH = 8  # sound fits need 4 to 6; this bounds the time that a hopeless one takes
# A mean, an SD or a predictive density needs far fewer draws than the tails of a return do.
QUICK_SAMPLER = Sampler(chains=2, draws=500, tune=300)


def fit(
    history: History,
    studies: Sequence[Study],
    sampler: Sampler,
    gates: Gates,
    rng: np.random.Generator,
) -> tuple[State, Diagnostics]:
    """Retry with more effort until the chains converge. Returns the last attempt either way."""
    for attempt in range(sampler.retries + 1):
        state, divergences = sample(history, studies, sampler, rng, attempt)
        diagnostics = Diagnostics.measure(state, divergences, attempts=attempt + 1)
        if diagnostics.converged(gates):
            break
    return state, diagnostics


def quick_state(history: History, studies: Sequence[Study], rng: np.random.Generator) -> State:
    """A small fit with no convergence check, to compare with the week's main fit."""
    return sample(history, studies, QUICK_SAMPLER, rng)[0]


# Chains run on threads of their own, and one BLAS thread gives the same sums on any core count.
@threadpool_limits.wrap(limits=1)
def sample(
    history: History,
    studies: Sequence[Study],
    sampler: Sampler,
    rng: np.random.Generator,
    attempt: int = 0,
) -> tuple[State, int]:
    """One run of the chains. Returns the state and the number of divergences."""
    design = design_of(history, [weigh(study, history.data, history.model) for study in studies])
    settings = NutsSettings(
        chains=sampler.chains,
        draws=sampler.draws * 2**attempt,
        tune=sampler.tune * 2**attempt,
        target_accept=TARGET_ACCEPT[attempt],
        max_tree_depth=MAX_TREE_DEPTH,
    )
    position, divergences = run_nuts(density_of(design), settings, rng)
    parameters, explained = parameters_at(position, design, history)
    return state_from(history, parameters, explained, sampler.chains, rng), divergences


def density_of(design: Design) -> Density:
    """The mix model's posterior, as the sampler takes it."""
    is_sampled = design.is_sampled()
    jitter = np.ones(len(is_sampled))
    # A chain that starts with a wild drift can settle where a strong channel is all bias.
    design.split(jitter)["drift_steps"][:] = 0.1
    return Density(GRAPH, design, np.zeros(len(is_sampled)), jitter, is_sampled)


def parameters_at(
    position: np.ndarray, design: Design, history: History
) -> tuple[Parameters, np.ndarray]:
    """The parameters at `position` (draw, coordinate), and their `explained_by` array."""
    free = design.split(position)
    parameters = parameters_from(free, design, np)[0].completed()
    # Without drift there is one knot, which stands for them all.
    n_knots = len(knot_basis(history.data.first_week, history.data.n_weeks))
    effect = parameters.effect.repeat(n_knots // parameters.effect.shape[-1], axis=-1)
    parameters = parameters._replace(effect=effect)
    explained = explained_by(history, parameters)
    if design.extras and has_shared_time(history):
        arrays = design.extras.shared_time
        mean = np.einsum("cw,cdw->dw", arrays.weights, explained)
        shared, sd, _ = shared_effects(free, mean, arrays, np)
        parameters = parameters._replace(shared_time=shared, shared_time_sd=sd)
    return parameters, explained


def state_from(
    history: History,
    parameters: Parameters,
    explained: np.ndarray,
    chains: int,
    rng: np.random.Generator,
) -> State:
    """Complete equally weighted draws with the parts that were integrated out."""
    level, coefficients = last_baselines(history, parameters, explained, rng)
    ancestors = np.arange(len(level))
    return State(history, parameters, np.zeros(len(level)), level, coefficients, ancestors, chains)
