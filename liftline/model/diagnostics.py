"""Whether the chains converged, by ArviZ's rank-normalised R-hat and bulk ESS."""

from dataclasses import dataclass
from typing import Self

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
        """The worst over everything stored, bar the parts that are switched off."""
        import arviz as az  # slow to import, and only a fit needs it

        variables = state.parameters._asdict() | {"level": state.level, "terms": state.coefficients}
        if not state.history.model.drift:
            del variables["drift_sd"]
        if not state.history.model.bias:
            del variables["bias"]
        draws = np.hstack([values.reshape(state.n_draws, -1) for values in variables.values()])
        by_chain = np.ascontiguousarray(draws.T).reshape(draws.shape[1], state.chains, -1)
        rhat = az.rhat(by_chain, chain_axis=1, draw_axis=2)
        ess = az.ess(by_chain, method="bulk", chain_axis=1, draw_axis=2)
        return cls(float(rhat.max()), float(ess.min()), divergences, state.n_draws, attempts)

    def converged(self, gates: Gates) -> bool:
        """A diagnostic that could not be computed is NaN, and so misses its gate."""
        return (
            self.max_rhat <= gates.max_rhat
            and self.min_ess >= gates.min_ess
            and self.divergences < gates.max_divergence_rate * self.draws
        )
