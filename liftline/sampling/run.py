"""The entry to the sampler. Importing it is quick; nutpie is loaded by the first run."""

import numpy as np

from liftline.sampling.interface import Density, NutsSettings, Samples


def run_nuts(density: Density, settings: NutsSettings, rng: np.random.Generator) -> Samples:
    """Sample `density`, compiling it first if its machine code is not yet on disk."""
    from liftline.sampling import nuts  # nutpie imports ArviZ, which takes seconds

    return nuts.sample(density, settings, seed=int(rng.integers(2**62)))
