"""Whether the chains converged, by ArviZ's rank-normalised R-hat and bulk ESS."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from liftline.config.model import Gates
from liftline.model.state import State


@dataclass(frozen=True)
class Diagnostics:
    max_rhat: float
    min_ess: float
    divergences: int
    draws: int
    attempts: int

    @classmethod
    def measure(cls, state: State, divergences: int, attempts: int) -> Self:
        """The worst values over all stored parameters, except those that are constant."""
        import arviz as az  # slow to import, and only a fit needs it

        variables = (*state.parameters, state.level, state.coefficients)
        draws = np.hstack([values.reshape(state.n_draws, -1) for values in variables])
        draws = np.unique(draws[:, np.ptp(draws, axis=0) != 0], axis=1)
        by_chain = np.ascontiguousarray(draws.T).reshape(draws.shape[1], state.chains, -1)
        rhat = az.rhat(by_chain, chain_axis=1, draw_axis=2)
        ess = az.ess(by_chain, method="bulk", chain_axis=1, draw_axis=2)
        return cls(float(rhat.max()), float(ess.min()), divergences, state.n_draws, attempts)

    @classmethod
    def from_run(cls, run: Mapping[str, Any]) -> Self:
        """From a row of `model_runs`."""
        return cls(*(run[field.name] for field in fields(cls)))

    def converged(self, gates: Gates) -> bool:
        """A diagnostic that could not be computed is NaN, which fails the gate."""
        return (
            self.max_rhat <= gates.max_rhat
            and self.min_ess >= gates.min_ess
            and self.divergences < gates.max_divergence_rate * self.draws
        )
