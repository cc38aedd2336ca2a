"""Numba's disk cache, made safe for functions that call into other files."""

from collections.abc import Callable
from typing import Any

from numba import njit

from liftline.fingerprint import code_fingerprint


def cached_njit(**options: Any) -> Callable[[Callable], Any]:
    """As `njit(cache=True)`, but an edit of any imported module also invalidates the cache.

    Numba watches only the function's own file, though it compiles in what the function calls. It
    names cache files after the function, so the name carries a fingerprint of all that source.
    """

    def decorate(function: Callable) -> Any:
        function.__qualname__ += f"_{code_fingerprint(function.__module__)}"
        return njit(cache=True, **options)(function)

    return decorate
