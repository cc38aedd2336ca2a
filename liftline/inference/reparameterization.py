"""How a channel's return must change with its curve's shape to fit the weekly data as well.

The data identifies how much a channel's contribution varies. A flatter curve or a longer carry-over
varies less, and so needs a higher return. Building that trade-off into the sampler's coordinates
straightens a ridge in the posterior, without changing the posterior.
"""

import numpy as np
from scipy.special import expit

from liftline.model.history import History
from liftline.model.kernels import adstock_draws, saturate_draws
from liftline.model.priors import PriorArrays
from liftline.model.transforms import kernel_array

# The prior's median, then one SD either side in retention, half-saturation and exponent.
PROBES = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]).T


def reparameterization_terms(responses: list[np.ndarray], priors: PriorArrays) -> np.ndarray:
    """(3, channel): change in log return per prior SD of retention, half-saturation, exponent."""
    information = np.sum([(of_cell**2).sum(axis=-1) for of_cell in responses], axis=0)
    slopes = -np.log((information[1:4] + 1e-12) / (information[4:] + 1e-12)) / 4
    # Where the prior is more informative about the return than the data, there is no such ridge.
    return slopes * information[0] / (information[0] + 1 / priors.apparent_variance)


def whitened_responses(history: History) -> list[np.ndarray]:
    """For each cell, (probe, channel, week): what a return of 1 adds, in the residual's SDs."""
    priors, n_lags = history.priors, int(history.forms.n_lags)
    odds, half, exponent = (
        mean[:, None] + sd[:, None] * probes
        for (mean, sd), probes in zip(
            (priors.retention, priors.half_saturation, priors.exponent), PROBES, strict=True
        )
    )
    delay = np.exp(priors.delay[0, :, None]).repeat(PROBES.shape[1], axis=1)

    def response(j: int, cell: int) -> np.ndarray:
        (adstock, saturation), typical = history.forms.codes[j], history.typical_spend[j, cell]
        media = kernel_array(history.media[j, cell, None])
        adstocked = adstock_draws(media, adstock, n_lags, expit(odds[j]), delay[j])
        return saturate_draws(adstocked, saturation, np.exp(half[j]), np.exp(exponent[j]), typical)

    return [
        history.whitened(cell, np.stack([response(j, cell) for j in range(len(odds))], 1) / scale)
        for cell, scale in enumerate(history.scales.target)
    ]
