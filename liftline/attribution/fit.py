"""The posterior of the multiplier, for several channels at once.

Persistence takes one of a few values, which NUTS cannot move between. So each chain holds it at
one quantile of its posterior from the filter, and together the chains average over it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from liftline.attribution.process import LEVEL, Process
from liftline.attribution.sampler.inputs import (
    SHARED_VARIANCE,
    MultiplierInputs,
    Readings,
    density_of,
    drift_multiple,
)
from liftline.attribution.sequential import DRIFT_GRID, Filtered
from liftline.sampling.interface import NutsSettings, Samples
from liftline.sampling.run import run_nuts

CHAINS, DRAWS, TUNE = 4, 300, 100
TARGET_ACCEPT = (0.8, 0.95, 0.99)  # by attempt; each retry also doubles tuning and thinning
MIN_ESS_SHARE = 0.15
MAX_DIVERGENCE_RATE = 0.01


@dataclass(frozen=True)
class Posterior:
    """One channel's posterior at its anchors. Weeks after the last anchor do not change it."""

    anchored: np.ndarray  # (draw, anchor) the log multiplier of its window
    coefficients: np.ndarray  # (draw, term)
    drift_sd: np.ndarray  # (draw,)
    persistence: np.ndarray  # (draw,)
    ess: float  # bulk, of the worst anchor of any channel in the fit
    converged: bool

    @property
    def usual_persistence(self) -> float:
        return float(np.quantile(self.persistence, 0.5, method="higher"))


@dataclass(frozen=True)
class Path(Posterior):
    """A posterior with the multiplier drawn for every week."""

    process: Process  # with only the anchors in use
    log_multiplier: np.ndarray  # (draw, week)

    @property
    def drift(self) -> np.ndarray:
        """(draw, week) the log multiplier less its regression terms."""
        return self.log_multiplier - self.process.centre - self.coefficients @ self.process.terms.T

    @classmethod
    def of(cls, posterior: Posterior, process: Process, rng: np.random.Generator) -> Self:
        # Drawn week by week, so that one more week leaves the earlier ones as they were.
        shocks = (rng.standard_normal((len(process.base), CHAINS * DRAWS)) * posterior.drift_sd).T
        process, log_multiplier = process.in_use(), np.empty(shocks.shape)
        for persistence in np.unique(posterior.persistence):
            rows = posterior.persistence == persistence
            log_multiplier[rows] = process.path(
                persistence, shocks[rows], posterior.coefficients[rows], posterior.anchored[rows]
            )
        return cls(**vars(posterior), process=process, log_multiplier=log_multiplier)


def fit(channels: Sequence[tuple[Process, Filtered]], rng: np.random.Generator) -> list[Posterior]:
    """Sample all channels together, so that their levels and drift are partly pooled."""
    processes = [process.in_use() for process, _ in channels]
    rough = [filtered.log_multiplier[process.anchors.weight > 0] for process, filtered in channels]
    sizes = np.array([(process.terms.shape[1], len(process.anchors)) for process in processes])
    term_ends, anchor_ends = sizes.cumsum(axis=0).T
    by_chain, ess, converged = [], 0.0, True

    for quantile in (np.arange(CHAINS) + 0.5) / CHAINS:
        persistence, drift = np.transpose(
            [_grid_point_at(quantile, *channel) for channel in channels]
        )
        inputs, to_coefficients = _inputs(processes, rough, persistence, drift)
        chain, chain_ess, has_mixed = _sample(inputs, drift, rng)
        ess, converged = ess + chain_ess, converged and has_mixed
        drift_sd, rotated, anchored = np.hsplit(chain.draws, [len(channels), -anchor_ends[-1]])
        held = np.tile(persistence, (DRAWS, 1))
        by_chain.append((anchored, rotated @ to_coefficients.T, drift_sd, held))

    anchored, coefficients, drift_sd, held = map(np.concatenate, zip(*by_chain, strict=True))
    return [
        Posterior(
            np.hsplit(anchored, anchor_ends)[index] + process.anchors.weights @ process.centre,
            np.hsplit(coefficients, term_ends)[index],
            drift_sd[:, index],
            held[:, index],
            ess,
            converged,
        )
        for index, process in enumerate(processes)
    ]


def _grid_point_at(quantile: float, process: Process, filtered: Filtered) -> tuple[float, float]:
    """The persistence at `quantile` of its posterior, and the mean drift given it, in prior SDs."""
    row = np.searchsorted(filtered.probabilities.sum(axis=1).cumsum(), quantile)
    return list(process.persistences)[row], np.average(
        DRIFT_GRID, weights=filtered.probabilities[row]
    )


def _inputs(
    processes: Sequence[Process],
    rough: Sequence[np.ndarray],
    persistence: np.ndarray,
    drift: np.ndarray,
) -> tuple[MultiplierInputs, np.ndarray]:
    """Also returns the matrix from the sampler's coefficients to all channels' own."""
    blocks = []
    for process, log_multiplier, held in zip(processes, rough, persistence, strict=True):
        anchors = process.anchors
        value, sd = anchors.linearised(log_multiplier)
        loadings = process.loadings(held) / sd[:, None]
        variance, modes = np.linalg.eigh(loadings @ loadings.T)
        centre = anchors.weights @ process.centre
        blocks.append((sd, (value - centre) / sd, variance.clip(1e-12), centre, modes))
    *vectors, all_modes = zip(*blocks, strict=True)
    sd, value, variance, centre = map(np.concatenate, vectors)
    modes = block_diag(*all_modes)
    channel = np.repeat(np.arange(len(processes)), [len(p.anchors) for p in processes])
    weekly_drift = np.array(list(map(Process.typical_drift, processes, persistence)))

    is_level = np.concatenate([np.arange(p.terms.shape[1]) == LEVEL for p in processes])
    correlation = SHARED_VARIANCE * np.outer(is_level, is_level)
    np.fill_diagonal(correlation, 1)
    pooling = np.linalg.cholesky(correlation)
    terms = block_diag(*(p.anchors.weights @ p.terms for p in processes)) @ pooling

    # Rotated so that the anchors, like the prior, leave the coefficients uncorrelated.
    mode_terms, mode_readings = modes.T @ (terms / sd[:, None]), modes.T @ value
    prior_share = 1 / (1 + (weekly_drift * drift_multiple(drift, np))[channel] ** 2 * variance)
    precision, rotation = np.linalg.eigh(mode_terms.T * prior_share @ mode_terms)
    mode_terms = mode_terms @ rotation
    readings = zip(*(process.anchors.readings for process in processes), strict=True)
    inputs = MultiplierInputs(
        readings=Readings(*map(np.concatenate, readings)),
        weight=np.concatenate([p.anchors.weight for p in processes]),
        expected=np.concatenate([p.anchors.reported for p in processes]) * np.exp(centre),
        terms=terms @ rotation,
        modes=sd[:, None] * modes,
        mode_variance=variance,
        mode_channel=channel,
        weekly_drift=weekly_drift,
        mode_readings=mode_readings,
        mode_terms=mode_terms,
        rough_coefficients=(prior_share * mode_readings) @ mode_terms / (1 + precision),
    )
    return inputs, pooling @ rotation


def _sample(
    inputs: MultiplierInputs, drift: np.ndarray, rng: np.random.Generator
) -> tuple[Samples, float, bool]:
    """Retry with more effort until the chain mixes. Returns the last, its ESS and if it did."""
    import arviz as az  # slow to import, and only a fit needs it

    n_anchors, n_terms = inputs.terms.shape
    density = density_of(inputs, start=np.concatenate([drift, np.zeros(n_terms + n_anchors)]))
    for attempt, target_accept in enumerate(TARGET_ACCEPT):
        effort = 2**attempt
        settings = NutsSettings(1, DRAWS * effort, TUNE * effort, target_accept)
        chain = run_nuts(density, settings, rng)
        chain = chain._replace(draws=chain.draws[::effort])
        by_anchor = np.ascontiguousarray(chain.draws[:, -n_anchors:].T)[:, None]
        ess = float(az.ess(by_anchor, method="bulk", chain_axis=1, draw_axis=2).min())
        has_mixed = (
            ess >= MIN_ESS_SHARE * DRAWS
            and chain.divergences <= MAX_DIVERGENCE_RATE * DRAWS * effort
        )
        if has_mixed:
            break
    return chain, ess, has_mixed
