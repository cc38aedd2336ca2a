"""Controls whose sign is known. Their prior is half of a Normal, so they are sampled."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from liftline.model.history import History
from liftline.model.transforms import Tensor, log_normal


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
    """(..., signed, cell), and their log prior. A softplus is linear where the data agrees."""
    size = xp.logaddexp(0, free)
    coefficients = arrays.step * size
    return coefficients, log_normal(coefficients / arrays.prior_sd) + free - size
