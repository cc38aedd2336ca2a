"""The kernels as PyTensor operations, so that PyMC can differentiate through them.

Arrays are made contiguous on the way in: Numba vectorises only what it knows to be.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_undefined
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from liftline.model.kernels import respond, respond_pullback
from liftline.model.misfit import weekly_density
from liftline.model.transforms import Tensor


class Kernel(Op):
    __props__ = ()
    output_ndims: tuple[int, ...]
    call: Callable

    def make_node(self, *inputs: Tensor) -> Apply:
        outputs = [pt.tensor(dtype="float64", shape=(None,) * n) for n in self.output_ndims]
        return Apply(self, [pt.as_tensor(given) for given in inputs], outputs)

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: Sequence[list]) -> None:
        for output, result in zip(outputs, self.call(*inputs), strict=True):
            output[0] = result

    def of_data(self, inputs: Sequence[Tensor], indices: range) -> list[Tensor]:
        return [grad_undefined(self, index, inputs[index]) for index in indices]


@numba_funcify.register(Kernel)
def _compile_kernel(op: Kernel, **_: Any) -> Callable:
    return numba.njit(op.call, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Respond(Kernel):
    output_ndims = (2, 1, 2, 2)

    @staticmethod
    def call(spend: Any, channel: Any, forms: Any, n_lags: Any, *parameters: Any) -> Any:
        return respond(np.ascontiguousarray(spend), channel, forms, n_lags.item(), *parameters)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        by_response, by_ceiling = cotangents[:2]
        if isinstance(by_ceiling.type, DisconnectedType):
            by_ceiling = pt.zeros_like(outputs[1])
        arrays = inputs[0], outputs[0], outputs[2], by_response
        others = *inputs[1:3], *inputs[4:], outputs[1], outputs[3], by_ceiling
        return [*self.of_data(inputs, range(4)), *RespondPullback()(*arrays, *others)]


class RespondPullback(Kernel):
    output_ndims = (1, 1, 1, 1)

    @staticmethod
    def call(spend: Any, response: Any, carried: Any, by_response: Any, *others: Any) -> Any:
        spend, response = np.ascontiguousarray(spend), np.ascontiguousarray(response)
        carried, by_response = np.ascontiguousarray(carried), np.ascontiguousarray(by_response)
        gradient = respond_pullback(spend, response, carried, by_response, *others)
        return gradient[0], gradient[1], gradient[2], gradient[3]


class WeeklyDensity(Kernel):
    output_ndims = (0, 2, 2, 1, 1)

    @staticmethod
    def call(
        response: Any, returns: Any, noise: Any, level: Any, basis: Any, rotation: Any, *others: Any
    ) -> Any:
        response, returns = np.ascontiguousarray(response), np.ascontiguousarray(returns)
        basis, rotation = np.ascontiguousarray(basis), np.ascontiguousarray(rotation)
        return weekly_density(response, returns, noise, level, basis, rotation, *others)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        gradients = [cotangents[0] * gradient for gradient in outputs[1:]]
        return [*gradients, *self.of_data(inputs, range(4, len(inputs)))]
