"""A budget problem: its best plan, and the value of perfect information about it."""

from dataclasses import dataclass

import numpy as np

from liftline.decisions.optimiser import best_splits, values_at

PLAN_LATTICE_STEPS = 1000
DRAW_LATTICE_STEPS = 100
SLOPE_STEP = 1e-5  # as a share of an option's room


@dataclass(frozen=True)
class BudgetProblem:
    """An option is a channel in a cell. Spend and response are weekly, in business units."""

    current: np.ndarray  # (option,): within the limits; its total is the budget
    lower: np.ndarray  # (option,)
    upper: np.ndarray  # (option,)
    curves: np.ndarray  # (draw, option, point), evenly spaced from lower to upper

    @property
    def room(self) -> np.ndarray:
        return self.upper - self.lower

    def best_plan(self) -> np.ndarray:
        """(option,) spend that maximises the posterior mean response."""
        mean_curves = self.curves.mean(axis=0, keepdims=True)
        split = best_splits(mean_curves, self.room, self.current - self.lower, PLAN_LATTICE_STEPS)
        return np.clip(self.lower + split[0], self.lower, self.upper)

    def response(self, spend: np.ndarray) -> np.ndarray:
        """(draw, option) response to `spend`, which is (option,) or (draw, option)."""
        splits = np.broadcast_to(spend - self.lower, self.curves.shape[:2]).copy()
        return values_at(self.curves, self.room, splits)

    def marginal_return(self, spend: np.ndarray) -> np.ndarray:
        """(option,) mean slopes. At the best plan, those inside their limits share one."""
        step = np.where(self.room > 0, SLOPE_STEP * self.room, np.nan)
        nudge = np.nan_to_num(step)
        rise = self.response(spend + nudge) - self.response(spend - nudge)
        return rise.mean(axis=0) / (2 * step)

    def evpi(self, plan: np.ndarray) -> float:
        """How much more each draw's own best plan would bring, under the same limits."""
        ideal = self.lower + best_splits(
            self.curves, self.room, plan - self.lower, DRAW_LATTICE_STEPS
        )
        regret = (self.response(ideal) - self.response(plan)).sum(axis=1)
        return max(float(regret.mean()), 0.0)
