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

from liftline.inference.likelihood import total_media, total_media_pullback, weekly_density
from liftline.model.kernels import respond, respond_pullback
from liftline.model.transforms import Tensor


class Kernel(Op):
    """An operation that runs the Numba function `call`, whose outputs have `output_ndims`."""

    __props__ = ()
    output_ndims: tuple[int, ...]
    call: Callable

    def make_node(self, *inputs: Tensor) -> Apply:
        outputs = [pt.tensor(dtype="float64", shape=(None,) * n) for n in self.output_ndims]
        return Apply(self, [pt.as_tensor(given) for given in inputs], outputs)

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: Sequence[list]) -> None:
        for output, result in zip(outputs, self.call(*inputs), strict=True):
            output[0] = result

    def no_gradients(self, inputs: Sequence[Tensor], indices: range) -> list[Tensor]:
        """Gradients for the inputs that are data, which are never needed."""
        return [grad_undefined(self, index, inputs[index]) for index in indices]


@numba_funcify.register(Kernel)
def _compile_kernel(op: Kernel, **_: Any) -> Callable:
    return numba.njit(op.call, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Respond(Kernel):
    output_ndims = (2, 1, 2, 2)

    @staticmethod
    def call(
        spend: Any, efficiency: Any, has_frequency: Any, channel: Any, forms: Any, *rest: Any
    ) -> Any:
        spend, efficiency = np.ascontiguousarray(spend), np.ascontiguousarray(efficiency)
        return respond(spend, efficiency, has_frequency, channel, forms, rest[0].item(), *rest[1:])

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        grad_response, grad_ceiling = cotangents[:2]
        if isinstance(grad_ceiling.type, DisconnectedType):
            grad_ceiling = pt.zeros_like(outputs[1])
        arrays = inputs[0], outputs[0], outputs[2], grad_response
        others = *inputs[1:5], *inputs[6:], outputs[1], outputs[3], grad_ceiling
        grad_efficiency, *grad_shape = RespondPullback()(*arrays, *others)
        data = self.no_gradients(inputs, range(6))
        return [data[0], grad_efficiency, *data[2:], *grad_shape]


class RespondPullback(Kernel):
    output_ndims = (3, 1, 1, 1, 1)

    @staticmethod
    def call(
        spend: Any, response: Any, adstocked: Any, grad_response: Any, efficiency: Any, *others: Any
    ) -> Any:
        spend, response = np.ascontiguousarray(spend), np.ascontiguousarray(response)
        adstocked, grad_response = (
            np.ascontiguousarray(adstocked),
            np.ascontiguousarray(grad_response),
        )
        grad_efficiency, grad_shape = respond_pullback(
            spend, response, adstocked, grad_response, np.ascontiguousarray(efficiency), *others
        )
        return grad_efficiency, grad_shape[0], grad_shape[1], grad_shape[2], grad_shape[3]


class TotalMedia(Kernel):
    output_ndims = (2, 2)

    @staticmethod
    def call(response: Any, returns: Any, unit: Any, basis: Any) -> Any:
        response, returns = np.ascontiguousarray(response), np.ascontiguousarray(returns)
        return total_media(response, returns, unit, np.ascontiguousarray(basis))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        gradients = TotalMediaPullback()(inputs[0], outputs[1], *inputs[2:], cotangents[0])
        return [*gradients, *self.no_gradients(inputs, range(3, 4))]


class TotalMediaPullback(Kernel):
    output_ndims = (2, 2, 2)

    @staticmethod
    def call(response: Any, returns: Any, unit: Any, basis: Any, grad_total: Any) -> Any:
        response, returns = np.ascontiguousarray(response), np.ascontiguousarray(returns)
        basis, grad_total = np.ascontiguousarray(basis), np.ascontiguousarray(grad_total)
        return total_media_pullback(response, returns, unit, basis, grad_total)


class WeeklyDensity(Kernel):
    output_ndims = (0, 2, 1, 1)

    @staticmethod
    def call(
        explained: Any, noise: Any, level: Any, rotation: Any, target: Any, spectra: Any, seen: Any
    ) -> Any:
        explained, rotation = np.ascontiguousarray(explained), np.ascontiguousarray(rotation)
        target, spectra = np.ascontiguousarray(target), np.ascontiguousarray(spectra)
        return weekly_density(explained, noise, level, rotation, target, spectra, seen)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        gradients = [cotangents[0] * gradient for gradient in outputs[1:]]
        return [*gradients, *self.no_gradients(inputs, range(3, len(inputs)))]
