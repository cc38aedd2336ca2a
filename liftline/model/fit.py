"""Sample the posterior with nutpie."""

from collections.abc import Sequence

import numpy as np
import nutpie
from threadpoolctl import threadpool_limits

from liftline.config.model import Gates, Sampler
from liftline.evidence.store import weigh
from liftline.evidence.study import Study
from liftline.model.compiled import compiled_model
from liftline.model.design import design_of, structure_of
from liftline.model.diagnostics import Diagnostics
from liftline.model.history import History
from liftline.model.parameters import Parameters, parameters_from
from liftline.model.state import State, draw_baselines

# By attempt. Smaller steps cure divergences; each retry also doubles tuning and draws.
TARGET_ACCEPT = (0.88, 0.95, 0.99, 0.995)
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
    structure = structure_of(history)
    design = design_of(history, [weigh(study, history.data, history.model) for study in studies])
    running = nutpie.sample(
        compiled_model(structure, design),
        chains=sampler.chains,
        draws=sampler.draws * 2**attempt,
        tune=sampler.tune * 2**attempt,
        target_accept=TARGET_ACCEPT[attempt],
        seed=int(rng.integers(2**62)),
        save_warmup=False,
        progress_bar=False,
        # A blocking call swallows Ctrl-C and returns half-finished chains as if all were well.
        blocking=False,
    )
    try:
        trace = running.wait()
    except BaseException:
        running.cancel()
        raise

    position = np.concatenate(trace.posterior["position"].to_numpy())
    parameters, _ = parameters_from(structure.split(position, design.sizes), structure, design, np)
    state = state_from(history, parameters, sampler.chains, rng)
    return state, int(trace.sample_stats["diverging"].sum())


def state_from(
    history: History, parameters: Parameters, chains: int, rng: np.random.Generator
) -> State:
    """Complete equally weighted draws with the parts that were integrated out."""
    coefficients, level = zip(
        *((terms, path[:, -1].copy()) for terms, path in draw_baselines(history, parameters, rng)),
        strict=True,
    )
    log_weights = np.zeros(len(parameters.bias))
    return State(
        history, parameters, log_weights, np.stack(level, 1), np.stack(coefficients, 1), chains
    )
