"""Sample the posterior with nutpie."""

from collections.abc import Sequence

import numpy as np
import nutpie
import pyarrow as pa
from threadpoolctl import threadpool_limits

from liftline.config.model import Gates, Sampler
from liftline.evidence.store import weigh
from liftline.evidence.study import Study
from liftline.inference.compiled import compiled_model
from liftline.inference.convergence import Diagnostics
from liftline.inference.coordinates import parameters_from
from liftline.inference.design import Design, design_of
from liftline.model.drift import knot_basis
from liftline.model.explained import explained_by, last_baselines
from liftline.model.history import History
from liftline.model.parameters import Parameters
from liftline.model.shared_time import has_shared_time, shared_effects
from liftline.model.state import State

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
    """Try harder until the chains converge; return the last attempt whether they did or not."""
    for attempt in range(sampler.retries + 1):
        state, divergences = sample(history, studies, sampler, rng, attempt)
        diagnostics = Diagnostics.measure(state, divergences, attempts=attempt + 1)
        if diagnostics.converged(gates):
            break
    return state, diagnostics


def quick_state(history: History, studies: Sequence[Study], rng: np.random.Generator) -> State:
    """A small fit that no gate judges, for comparisons with the week's own."""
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
    tune = sampler.tune * 2**attempt
    running = nutpie.sample(
        compiled_model(design),
        chains=sampler.chains,
        draws=sampler.draws * 2**attempt,
        tune=tune,
        target_accept=TARGET_ACCEPT[attempt],
        maxdepth=MAX_TREE_DEPTH,
        seed=int(rng.integers(2**62)),
        progress_bar=False,
        # A blocking call swallows Ctrl-C and returns half-finished chains as if all were well.
        blocking=False,
        return_raw_trace=True,
    )
    try:
        draws, statistics = running.wait().get_arrow_trace()
    except BaseException:
        running.cancel()
        raise

    moving = design.moving()
    sampled = pa.concat_arrays([pa.array(chain["position"])[tune:] for chain in draws])
    position = np.zeros((len(sampled), len(moving)))
    position[:, moving] = sampled.flatten().to_numpy().reshape(len(position), -1)
    divergences = sum(pa.array(chain["diverging"])[tune:].true_count for chain in statistics)
    parameters, explained = parameters_at(position, design, history)
    return state_from(history, parameters, explained, sampler.chains, rng), divergences


def parameters_at(
    position: np.ndarray, design: Design, history: History
) -> tuple[Parameters, np.ndarray]:
    """Of `position` (draw, coordinate), with what is `explained_by` them."""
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
