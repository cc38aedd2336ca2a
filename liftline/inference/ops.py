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
    def call(
        spend: Any, efficiency: Any, has_frequency: Any, channel: Any, forms: Any, *rest: Any
    ) -> Any:
        spend, efficiency = np.ascontiguousarray(spend), np.ascontiguousarray(efficiency)
        return respond(spend, efficiency, has_frequency, channel, forms, rest[0].item(), *rest[1:])

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        by_response, by_ceiling = cotangents[:2]
        if isinstance(by_ceiling.type, DisconnectedType):
            by_ceiling = pt.zeros_like(outputs[1])
        arrays = inputs[0], outputs[0], outputs[2], by_response
        others = *inputs[1:5], *inputs[6:], outputs[1], outputs[3], by_ceiling
        by_efficiency, *by_shape = RespondPullback()(*arrays, *others)
        data = self.of_data(inputs, range(6))
        return [data[0], by_efficiency, *data[2:], *by_shape]


class RespondPullback(Kernel):
    output_ndims = (3, 1, 1, 1, 1)

    @staticmethod
    def call(
        spend: Any, response: Any, carried: Any, by_response: Any, efficiency: Any, *others: Any
    ) -> Any:
        spend, response = np.ascontiguousarray(spend), np.ascontiguousarray(response)
        carried, by_response = np.ascontiguousarray(carried), np.ascontiguousarray(by_response)
        by_efficiency, by_shape = respond_pullback(
            spend, response, carried, by_response, np.ascontiguousarray(efficiency), *others
        )
        return by_efficiency, by_shape[0], by_shape[1], by_shape[2], by_shape[3]


class TotalMedia(Kernel):
    output_ndims = (2, 2)

    @staticmethod
    def call(response: Any, returns: Any, unit: Any, basis: Any) -> Any:
        response, returns = np.ascontiguousarray(response), np.ascontiguousarray(returns)
        return total_media(response, returns, unit, np.ascontiguousarray(basis))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        gradients = TotalMediaPullback()(inputs[0], outputs[1], *inputs[2:], cotangents[0])
        return [*gradients, *self.of_data(inputs, range(3, 4))]


class TotalMediaPullback(Kernel):
    output_ndims = (2, 2, 2)

    @staticmethod
    def call(response: Any, returns: Any, unit: Any, basis: Any, by_total: Any) -> Any:
        response, returns = np.ascontiguousarray(response), np.ascontiguousarray(returns)
        basis, by_total = np.ascontiguousarray(basis), np.ascontiguousarray(by_total)
        return total_media_pullback(response, returns, unit, basis, by_total)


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
        return [*gradients, *self.of_data(inputs, range(3, len(inputs)))]
