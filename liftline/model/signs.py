"""Controls whose sign is known. Their prior is half-Normal, so they cannot be integrated out."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from liftline.model.history import History
from liftline.model.transforms import Tensor, standard_normal_logpdf


class SignArrays(NamedTuple):
    controls: Tensor  # (signed, cell, week), scaled
    step: Tensor  # (signed, cell): about the coefficient's posterior SD, with its sign
    prior_sd: Tensor  # (signed, cell)


def sign_arrays(history: History) -> SignArrays:
    signed, cells = history.signs != 0, range(len(history.data.cells))
    controls = np.stack([history.terms(cell).T[signed] for cell in cells], axis=1)
    information = [(history.whitened(c, controls[:, c]) ** 2).sum(axis=1) for c in cells]
    prior_sd = history.prior_scales.term_sd.T[signed]
    step = history.signs[signed, None] / np.sqrt(np.transpose(information) + 1 / prior_sd**2)
    return SignArrays(controls, step, prior_sd)


def signed_coefficients(free: Tensor, arrays: SignArrays, xp: ModuleType) -> tuple[Tensor, Tensor]:
    """Coefficients (..., signed, cell) and their log prior, Jacobian included.

    A softplus enforces the sign, and is nearly linear where the data agrees with that sign.
    """
    size = xp.logaddexp(0, free)
    coefficients = arrays.step * size
    return coefficients, standard_normal_logpdf(coefficients / arrays.prior_sd) + free - size
