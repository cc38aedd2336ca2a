"""The PyMC model's log density and gradient, as machine code that is kept on disk.

`nutpie.compile_pymc_model` rebuilds its code in every process and fixes the number of parameters.
Here every array and every size is an argument, and Numba caches the result. A process that finds
the cache filled neither imports PyMC nor compiles anything.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from numba.np.unsafe.ndarray import to_fixed_tuple
from nutpie.compile_pymc import CompiledPyMCModel, address_as_void_pointer

from liftline.fingerprint import code_fingerprint, fingerprint
from liftline.inference.design import Design
from liftline.sampling.precompile import NotCached, in_child

MAX_DIMENSIONS = 3
NOT_FINITE = 3  # nutpie treats a positive status as a divergence
DOUBLES = types.CPointer(types.double)

_pending: dict[str, Design] = {}


def _fill_cache(design: Design) -> None:
    _pending[key := _cache_key(design.extras is None)] = design
    _log_density_callback(key)


def _from_the_cache(design: Design) -> Any:
    key = _cache_key(design.extras is None)
    try:
        return _log_density_callback(key)
    except NotCached:
        in_child(partial(_fill_cache, design))
    _pending[key] = design  # should the cache not have kept it
    return _log_density_callback(key)


def compiled_model(design: Design) -> CompiledPyMCModel:
    """A model for `nutpie.sample`, whose one variable, `position`, joins the moving coordinates."""
    arrays = _arguments(design)
    addresses = np.zeros((len(arrays), 1 + MAX_DIMENSIONS), dtype=np.int64)
    for row, array in zip(addresses, arrays, strict=True):
        row[: 1 + array.ndim] = array.ctypes.data, *array.shape
    size, reach = int(design.moving().sum()), np.ones(len(design.moving()))
    # A chain that starts with a wild drift can settle where a strong channel is all bias.
    design.split(reach)["drift_steps"][:] = 0.1
    reach = reach[design.moving()]

    return CompiledPyMCModel(
        compiled_logp_func=_from_the_cache(design),
        compiled_expand_func=_copy_callback(),
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-reach, reach),
        user_data=addresses,
        # Holding the arrays keeps their addresses valid.
        shared_data={str(index): array for index, array in enumerate(arrays)},
        shared_var_keys={},
        n_expanded=size,
        shape_info=(["position"], [slice(size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        dims={},
        _n_dim=size,
        _shapes={"position": (size,)},
        _coords={},
    )


def _arguments(design: Design) -> tuple[np.ndarray, ...]:
    return design.moving(), *design.flatten()


@cache
def _cache_key(is_plain: bool) -> str:
    libraries = [version(name) for name in ("pymc", "pytensor", "numba", "nutpie")]
    return fingerprint(code_fingerprint(__name__), str(is_plain), *libraries)


@cache
def _log_density_callback(key: str) -> Any:
    def callback(size: int, position: Any, gradient: Any, density: Any, addresses: Any) -> int:
        try:
            value, slope = _evaluate(key, numba.carray(position, (size,)), addresses)
        except Exception:
            return NOT_FINITE
        density[0] = total = value.item()
        for index in range(size):
            gradient[index] = slope[index]
            total += slope[index]
        return 0 if np.isfinite(total) else NOT_FINITE

    # Numba names cache files after the function, so each version gets its own.
    callback.__qualname__ = f"log_density_{key}"
    signature = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
    return numba.cfunc(signature, cache=True)(callback)


@cache
def _copy_callback() -> Any:
    def callback(size: int, _size: int, position: Any, stored: Any, _addresses: Any) -> int:
        for index in range(size):
            stored[index] = position[index]
        return 0

    signature = types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, types.voidptr)
    return numba.cfunc(signature, cache=True)(callback)


def _evaluate(key: str, position: np.ndarray, addresses: Any) -> tuple[np.ndarray, np.ndarray]:
    raise TypeError("Only compiled code calls this; `_build` supplies its body.")


@overload(_evaluate, prefer_literal=True)
def _build(key: Any, position: Any, addresses: Any) -> Callable:
    """Numba asks for this body only when its cache misses."""
    if key.literal_value not in _pending:
        raise NotCached
    from liftline.inference.graph import density_and_gradient

    design = _pending[key.literal_value]
    graph = density_and_gradient(design)
    arrays = _arguments(design)
    read_arrays = _array_reader(arrays)
    shape = len(arrays), 1 + MAX_DIMENSIONS

    def evaluate(key: Any, position: Any, addresses: Any) -> Any:
        arguments = read_arrays(numba.carray(addresses, shape, np.int64))
        moving = arguments[0]
        everything = np.zeros(len(moving))
        everything[moving] = position
        density, gradient = graph(everything, *arguments[1:])
        return density, gradient[moving]

    return evaluate


def _array_reader(arrays: tuple[np.ndarray, ...]) -> Callable:
    """Compiled code that turns a table of addresses and shapes back into arrays like these.

    Numba has no loop that builds a tuple of mixed types, and a recursion took minutes to compile.
    """
    kinds = [types.Array(numba.from_dtype(a.dtype), a.ndim, "C") for a in arrays]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = []
        for row, (array, kind) in enumerate(zip(arrays, kinds, strict=True)):
            read, own = _row_reader(array.ndim, array.dtype), kind(*signature.args, types.intp)
            where = context.get_constant(types.intp, row)
            rows.append(context.compile_internal(builder, read, own, [*arguments, where]))
        return context.make_tuple(builder, signature.return_type, rows)

    return intrinsic(lambda _context, table: (types.Tuple(kinds)(table), generate))


@cache
def _row_reader(ndim: int, dtype: np.dtype) -> Callable:
    def read(table: np.ndarray, row: int) -> np.ndarray:
        shape = to_fixed_tuple(table[row, 1:], ndim)
        return numba.carray(address_as_void_pointer(table[row, 0]), shape, dtype)

    return read
