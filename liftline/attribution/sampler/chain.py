"""One NUTS chain on a model whose machine code is kept on disk.

A process that finds Numba's cache filled neither imports PyMC nor compiles anything.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numba
import numpy as np
import nutpie
import pyarrow as pa
from numba.extending import overload
from nutpie.compiled_pyfunc import from_pyfunc

from liftline.fingerprint import code_fingerprint, fingerprint
from liftline.sampling.precompile import NotCached, in_child

_examples: dict[str, tuple] = {}


class Chain(NamedTuple):
    draws: np.ndarray  # (draw, value) of the model's `draw`
    divergences: int


def run_chain(
    inputs: tuple,
    start: np.ndarray,
    n_draws: int,
    tune: int,
    target_accept: float,
    rng: np.random.Generator,
) -> Chain:
    """The type of `inputs` names the model. `start` joins its free variables, in their order."""
    libraries = [version(name) for name in ("pymc", "pytensor", "numba")]
    key = fingerprint(type(inputs).__name__, code_fingerprint(__name__), *libraries)
    compiled, arrays = _compiled(key), tuple(_arrays_within(inputs))
    try:
        compiled(start, arrays)
    except NotCached:
        in_child(partial(_compile, key, inputs, start))
        _compile(key, inputs, start)  # loads it, unless the cache could not keep it

    def density_and_gradient(position: np.ndarray) -> tuple[float, np.ndarray]:
        return compiled(position, arrays)[:2]

    def report(position: np.ndarray) -> dict[str, np.ndarray]:
        return {"draw": compiled(position, arrays)[2]}

    model = from_pyfunc(
        len(start),
        lambda: density_and_gradient,
        lambda *seeds: report,
        [np.dtype(float)],
        [report(start)["draw"].shape],
        ["draw"],
        make_initial_point_fn=lambda seed: (
            start + np.random.default_rng(seed).uniform(-0.3, 0.3, len(start))
        ),
    )
    running = nutpie.sample(
        model,
        chains=1,
        draws=n_draws,
        tune=tune,
        target_accept=target_accept,
        seed=int(rng.integers(2**62)),
        save_warmup=False,
        progress_bar=False,
        blocking=False,  # a blocking call would swallow Ctrl-C
        return_raw_trace=True,  # labelling the draws would take as long as making them
    )
    try:
        (draws,), (statistics,) = running.wait().get_arrow_trace()
    except BaseException:
        running.cancel()
        raise
    values = pa.array(draws.column("draw"))[-n_draws:].flatten().to_numpy()
    diverged = pa.array(statistics.column("diverging"))[-n_draws:]
    return Chain(values.reshape(n_draws, -1), diverged.true_count)


def _compile(key: str, inputs: tuple, start: np.ndarray) -> None:
    _examples[key] = inputs
    _compiled(key)(start, tuple(_arrays_within(inputs)))


def _arrays_within(inputs: tuple) -> Iterator[np.ndarray]:
    for part in inputs:
        # One memory layout, so one compiled signature.
        yield from _arrays_within(part) if isinstance(part, tuple) else [np.array(part, order="C")]


@cache
def _compiled(key: str) -> Callable:
    def evaluate(position: np.ndarray, arrays: tuple) -> tuple[float, np.ndarray, np.ndarray]:
        density, gradient, draw = _graph(key, position, arrays)
        return density.item(), gradient, draw

    # Numba names cache files after the function, so each model gets its own.
    evaluate.__qualname__ = f"attribution_{key}"
    return numba.njit(cache=True)(evaluate)


def _graph(key: str, position: np.ndarray, arrays: tuple) -> tuple[np.ndarray, ...]:
    raise TypeError("Only compiled code calls this; `_build` supplies its body.")


@overload(_graph, prefer_literal=True)
def _build(key: Any, position: Any, arrays: Any) -> Callable:
    """Numba asks for this body only when its cache misses."""
    if key.literal_value not in _examples:
        raise NotCached
    from liftline.attribution.sampler.graph import density_gradient_and_draw

    graph = density_gradient_and_draw(_examples[key.literal_value])

    def evaluate(key: Any, position: Any, arrays: Any) -> Any:
        return graph(position, *arrays)

    return evaluate
