"""A density as the C callbacks that nutpie takes, with their machine code kept on disk.

Every array and every size is an argument, so one compilation serves all data. The callbacks call
`_evaluate`, whose body Numba asks for only when its cache misses. A process that finds the cache
filled therefore neither imports PyMC nor compiles anything.
"""

import pickle
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import overload

from liftline.fingerprint import code_fingerprint, fingerprint
from liftline.sampling.addresses import TABLE_COLUMNS, table_reader
from liftline.sampling.interface import Density, leaves

LIBRARIES = ("pymc", "pytensor", "numba", "nutpie")
NOT_FINITE = 3  # nutpie treats a positive status as a divergence
DOUBLES = types.CPointer(types.double)
LOG_DENSITY_SIGNATURE = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
RECORD_SIGNATURE = types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, types.voidptr)
CHILD_SCRIPT = "import pickle, sys; pickle.load(sys.stdin.buffer)()"

_may_compile: dict[str, Density] = {}  # by cache key: the example to build the graph from


class Callbacks(NamedTuple):
    log_density: Any  # writes the log density and its gradient at a position
    record: Any  # writes what is stored for a draw


class NotCached(Exception):
    """Raised in place of compiling."""


def callbacks_of(density: Density) -> Callbacks:
    """Load them from the cache, which a child process fills if need be.

    Code that Numba has just compiled rounds differently from its cached copy. Compiling in a child
    gives the first run the same draws as every later one.
    """
    try:
        return _callbacks(cache_key(density), density.has_transform)
    except NotCached:
        task = pickle.dumps(partial(_load_or_compile, density))
        subprocess.run([sys.executable, "-P", "-c", CHILD_SCRIPT], input=task, check=True)
    return _load_or_compile(density)  # compiles only if the cache could not be written


def arguments_of(density: Density) -> list[np.ndarray]:
    """The arrays that the callbacks read, in one memory layout."""
    arrays = density.is_sampled, *leaves(density.inputs)
    return [np.asarray(array, order="C") for array in arrays]


def keyed_modules(density: Density) -> tuple[str, ...]:
    """An edit of these, or of anything that they import, compiles the density again."""
    return density.graph_module, "liftline.sampling"


def cache_key(density: Density) -> str:
    """Covers the source, the libraries and the arrays' types, but no values or sizes."""
    return fingerprint(
        density.graph,
        type(density.inputs).__name__,
        repr([(array.dtype.name, array.ndim) for array in arguments_of(density)]),
        code_fingerprint(*keyed_modules(density)),
        _library_versions(),
    )


@cache
def _library_versions() -> str:
    return " ".join(map(version, LIBRARIES))


def _load_or_compile(density: Density) -> Callbacks:
    _may_compile[key := cache_key(density)] = density
    return _callbacks(key, density.has_transform)


@cache
def _callbacks(key: str, has_transform: bool) -> Callbacks:
    def log_density(size: int, position: Any, gradient: Any, density: Any, addresses: Any) -> int:
        try:
            results, is_sampled = _evaluate(key, numba.carray(position, (size,)), addresses)
        except Exception:
            return NOT_FINITE
        slope = results[1][is_sampled]
        density[0] = total = results[0].item()
        for index in range(size):
            gradient[index] = slope[index]
            total += slope[index]
        return 0 if np.isfinite(total) else NOT_FINITE

    def record_transform(size: int, _size: int, position: Any, draw: Any, addresses: Any) -> int:
        results, is_sampled = _evaluate(key, numba.carray(position, (size,)), addresses)
        for index, value in enumerate(results[2][is_sampled]):
            draw[index] = value
        return 0

    def record_position(size: int, _size: int, position: Any, draw: Any, _addresses: Any) -> int:
        for index in range(size):
            draw[index] = position[index]
        return 0

    def cached(callback: Callable, signature: Any) -> Any:
        # Numba names cache files after the function, so each key gets its own.
        callback.__qualname__ = f"{callback.__name__}_{key}"
        return numba.cfunc(signature, cache=True)(callback)

    return Callbacks(
        cached(log_density, LOG_DENSITY_SIGNATURE),
        cached(record_transform if has_transform else record_position, RECORD_SIGNATURE),
    )


def _evaluate(key: str, position: np.ndarray, addresses: Any) -> tuple[tuple, np.ndarray]:
    """The graph's results, given the sampled coordinates, and the mask of those coordinates."""
    raise TypeError("Only compiled code calls this; `_build` supplies its body.")


@overload(_evaluate, prefer_literal=True)
def _build(key: Any, position: Any, addresses: Any) -> Callable:
    if key.literal_value not in _may_compile:
        raise NotCached
    density = _may_compile[key.literal_value]
    graph = pkgutil.resolve_name(density.graph)(density.inputs)
    arrays = arguments_of(density)
    read_arrays, shape = table_reader(arrays), (len(arrays), TABLE_COLUMNS)

    def evaluate(key: Any, position: Any, addresses: Any) -> Any:
        arguments = read_arrays(numba.carray(addresses, shape, np.int64))
        is_sampled = arguments[0]
        full_position = np.zeros(len(is_sampled))
        full_position[is_sampled] = position
        return graph(full_position, *arguments[1:]), is_sampled

    return evaluate
