"""The call to nutpie.

`nutpie.compile_pymc_model` compiles again in every process and fixes the number of parameters. So
this builds its private `CompiledPyMCModel` directly: check here first when upgrading nutpie.
"""

import numpy as np
import nutpie
import pyarrow as pa
from nutpie.compile_pymc import CompiledPyMCModel

from liftline.sampling.addresses import address_table
from liftline.sampling.compiled import arguments_of, callbacks_of
from liftline.sampling.interface import Density, NutsSettings, Samples


def sample(density: Density, settings: NutsSettings, seed: int) -> Samples:
    running = nutpie.sample(
        nutpie_model(density),
        chains=settings.chains,
        draws=settings.draws,
        tune=settings.tune,
        target_accept=settings.target_accept,
        maxdepth=settings.max_tree_depth,
        seed=seed,
        progress_bar=False,
        # A blocking call swallows Ctrl-C and returns half-finished chains as if all were well.
        blocking=False,
        return_raw_trace=True,  # labelling the draws can take as long as making them
    )
    try:
        chains, statistics = running.wait().get_arrow_trace()
    except BaseException:
        running.cancel()
        raise

    kept = slice(settings.tune, None)
    sampled = pa.concat_arrays([pa.array(chain["draw"])[kept] for chain in chains])
    draws = np.zeros((len(sampled), len(density.is_sampled)))
    draws[:, density.is_sampled] = sampled.flatten().to_numpy().reshape(len(draws), -1)
    divergences = sum(pa.array(chain["diverging"])[kept].true_count for chain in statistics)
    return Samples(draws, divergences)


def nutpie_model(density: Density) -> CompiledPyMCModel:
    """A model whose one variable, `draw`, holds the coordinates that are sampled."""
    arrays, callbacks = arguments_of(density), callbacks_of(density)
    start, jitter = density.start[density.is_sampled], density.jitter[density.is_sampled]
    size = len(start)

    def initial_point(seed: int) -> np.ndarray:
        return start + np.random.default_rng(seed).uniform(-jitter, jitter)

    return CompiledPyMCModel(
        compiled_logp_func=callbacks.log_density,
        compiled_expand_func=callbacks.record,
        initial_point_func=initial_point,
        user_data=address_table(arrays),
        # Holding the arrays keeps their addresses valid.
        shared_data={str(index): array for index, array in enumerate(arrays)},
        shared_var_keys={},
        n_expanded=size,
        shape_info=(["draw"], [slice(size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        dims={},
        _n_dim=size,
        _shapes={"draw": (size,)},
        _coords={},
    )
