"""What a model gives the sampler, and what it gets back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Density:
    """A log density with its data, and where chains start on it.

    Attributes
    ----------
    graph
        ``module:function``, given by name so that PyMC is imported only to compile. The function
        takes `inputs` as an example. It returns a Numba function of ``(position, *leaves(inputs))``
        that gives the log density and its gradient, for arrays of any size.
    inputs
        Nested named tuples of arrays. New values or sizes need no compiling.
    start, jitter
        (coordinate,). Each chain starts at a uniform draw within `jitter` of `start`.
    is_sampled
        (coordinate,). The other coordinates are held at 0.
    has_transform
        Whether the Numba function has a third result, of the position's shape, that is to be
        recorded in place of the position.
    """

    graph: str
    inputs: tuple
    start: np.ndarray
    jitter: np.ndarray
    is_sampled: np.ndarray
    has_transform: bool = False

    @property
    def graph_module(self) -> str:
        return self.graph.partition(":")[0]


class NutsSettings(NamedTuple):
    chains: int
    draws: int  # per chain, after tuning
    tune: int
    target_accept: float
    max_tree_depth: int = 10


class Samples(NamedTuple):
    draws: np.ndarray  # (draw, coordinate), chain after chain
    divergences: int


def leaves(inputs: Any) -> Iterator[Any]:
    """The arrays within nested named tuples, depth first. None is skipped."""
    if isinstance(inputs, tuple):
        for part in inputs:
            yield from leaves(part)
    elif inputs is not None:
        yield inputs


def map_leaves(function: Callable[[Any], Any], inputs: Any) -> Any:
    """The same nested named tuples, with `function` applied to each array."""
    if isinstance(inputs, tuple):
        return type(inputs)(*(map_leaves(function, part) for part in inputs))
    return None if inputs is None else function(inputs)
