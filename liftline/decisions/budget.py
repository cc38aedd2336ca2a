"""A budget problem, and its best plan."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from liftline.decisions.greedy import greedy_splits
from liftline.decisions.limits import Limits
from liftline.decisions.optimiser import best_splits, values_at
from liftline.decisions.planned_response import PlannedResponse


class Effort(NamedTuple):
    """How finely the optimiser searches."""

    lattice_steps: int
    precision: float  # the smallest exchange, as a share of the free budget
    greedy: tuple[int, int]  # pieces of each curve, and passes


# A plan's value is flat at its best, so a rough search loses about the square of its precision.
FINE, ROUGH = Effort(500, 1e-7, (96, 4)), Effort(48, 1e-3, (8, 2))
STEPS_PER_OPTION = 3
MOST_OPTIONS_ON_A_LATTICE = 100  # its time grows with their square
SLOPE_STEP = 1e-4  # relative


@dataclass(frozen=True)
class BudgetProblem:
    """Options are as in `PlannedResponse`. Spend and response are weekly, in business units."""

    planned_response: PlannedResponse
    limits: Limits
    grid: np.ndarray  # (option, point) spend, evenly spaced in its root
    curves: np.ndarray  # (draw, option, point)
    budget: float | None  # None spends for as long as a unit returns `price`
    price: float = 0.0

    @cached_property
    def current(self) -> np.ndarray:
        return self.planned_response.by_option(self.planned_response.current)

    @property
    def lower(self) -> np.ndarray:
        return self.limits.lower

    @property
    def upper(self) -> np.ndarray:
        return self.limits.upper

    def best_plan(self) -> np.ndarray:
        """(option,) spend that maximises the objective: here, the posterior mean."""
        return self.expected_plan

    def with_budget(self, budget: float) -> Self:
        problem = replace(self, budget=budget)
        vars(problem)["mean_curves"] = self.mean_curves  # keeps the cached value
        return problem

    def response(self, spend: np.ndarray) -> np.ndarray:
        """(draw, option) response to `spend`, which is (option,) or (draw, option)."""
        return self.values(self.curves, spend)

    def mean_response(self, spend: np.ndarray) -> float:
        return float(self.values(self.mean_curves[None], spend).sum())

    def net_response(self, spend: np.ndarray) -> np.ndarray:
        """(draw,) total response, less `price` for each unit of spend."""
        return (self.response(spend) - self.price * spend).sum(axis=1)

    def net_response_of_each(self, plans: np.ndarray) -> np.ndarray:
        """(draw, plan) `net_response` of `plans` (plan, option).

        Interpolation is linear in a curve's points, so one tensor product serves all draws.
        """
        shape = len(plans), *self.grid.shape
        weights = [self.values(np.zeros(shape) + one, plans) for one in np.eye(shape[-1])]
        response = np.tensordot(self.curves, weights, ((1, 2), (2, 0)))
        return response - self.price * plans.sum(axis=1)

    def slopes(self, spend: np.ndarray) -> np.ndarray:
        """(draw, option) marginal returns. The best plan equalises their means, within limits."""
        step = SLOPE_STEP * self.grid[:, -1]
        less, more = np.maximum(spend - step, 0), spend + step
        return (self.response(more) - self.response(less)) / (more - less)

    @cached_property
    def shadow_price(self) -> float:
        """What one more unit of budget would return; NaN where the limits fix the budget."""
        budget = self.expected_plan.sum()
        less, more = np.clip(budget * (1 + np.array([-1, 1]) * SLOPE_STEP), *self.limits.budgets)
        if more - less <= SLOPE_STEP * budget / 2:
            return np.nan
        low, high = (self.mean_response(self.with_budget(b).expected_plan) for b in (less, more))
        return float((high - low) / (more - less))

    @cached_property
    def mean_curves(self) -> np.ndarray:
        return self.curves.mean(axis=0)

    @cached_property
    def expected_plan(self) -> np.ndarray:
        """(option,) spend that maximises the posterior mean."""
        return self.solve(self.mean_curves[None], self.current, FINE)[0]

    @cached_property
    def draw_optima(self) -> np.ndarray:
        """(draw, option): each draw's own best plan, under the same limits."""
        return self.solve(self.curves, self.expected_plan)

    def values(self, curves: np.ndarray, spend: np.ndarray) -> np.ndarray:
        """(n, option) for any `curves` (n, option, point) on this problem's grid."""
        return values_at(curves, self._span[:-1], np.broadcast_to(spend, curves.shape[:2]).copy())

    def solve(self, curves: np.ndarray, start: np.ndarray, effort: Effort = ROUGH) -> np.ndarray:
        """(n, option) best plans for any such `curves`. None is worse than a feasible `start`."""
        parent, low, high = self.limits.tree(self.budget)
        # Unspent money is one more option, which brings nothing and costs nothing.
        net = np.zeros((len(curves), len(start) + 1, curves.shape[-1]))
        np.subtract(curves, self.price * self.grid, out=net[:, :-1])
        start = np.append(start, high[-1] - start.sum())
        if len(self.lower) > MOST_OPTIONS_ON_A_LATTICE:
            return greedy_splits(net, self._span, parent, low, high, start, *effort.greedy)[:, :-1]
        steps = max(effort.lattice_steps, STEPS_PER_OPTION * len(start))
        precision = min(effort.precision, 0.1 / steps)
        return best_splits(net, self._span, parent, low, high, start, steps, precision)[:, :-1]

    @cached_property
    def _span(self) -> np.ndarray:
        """(option + 1, 2): the grid as `optimiser` describes it. The last row is unspent money."""
        roots = np.sqrt(self.grid)
        return np.vstack([np.c_[roots[:, 0], 1 / (roots[:, 1] - roots[:, 0])], [0, 0]])
