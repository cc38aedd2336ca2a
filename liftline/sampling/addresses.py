"""Passing arrays to compiled code through the one pointer that nutpie's callbacks are given.

The pointer is to a table with a row for each array: its address, then its shape.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple

MAX_DIMENSIONS = 3
TABLE_COLUMNS = 1 + MAX_DIMENSIONS


def address_table(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The arrays must be C-contiguous, and must outlive the table."""
    table = np.zeros((len(arrays), TABLE_COLUMNS), dtype=np.int64)
    for row, array in zip(table, arrays, strict=True):
        row[: 1 + array.ndim] = array.ctypes.data, *array.shape
    return table


def table_reader(arrays: Sequence[np.ndarray]) -> Callable:
    """Compiled code that turns an address table back into a tuple of arrays like these.

    Numba has no loop that builds a tuple of mixed types, and a recursion took minutes to compile.
    """
    kinds = [types.Array(numba.from_dtype(a.dtype), a.ndim, "C") for a in arrays]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = []
        for row, (array, kind) in enumerate(zip(arrays, kinds, strict=True)):
            read, typed = _row_reader(array.ndim, array.dtype), kind(*signature.args, types.intp)
            index = context.get_constant(types.intp, row)
            rows.append(context.compile_internal(builder, read, typed, [*arguments, index]))
        return context.make_tuple(builder, signature.return_type, rows)

    return intrinsic(lambda _context, table: (types.Tuple(kinds)(table), generate))


@cache
def _row_reader(ndim: int, dtype: np.dtype) -> Callable:
    def read(table: np.ndarray, row: int) -> np.ndarray:
        shape = to_fixed_tuple(table[row, 1:], ndim)
        return numba.carray(_as_pointer(table[row, 0]), shape, dtype)

    return read


def _pointer_cast(_context: Any, address: Any) -> tuple[Any, Callable]:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(address), generate


_as_pointer = intrinsic(_pointer_cast)
