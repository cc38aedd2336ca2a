"""The plan whose gain over current spend is highest in the worst cases.

    CVaR(gain) = max over v of  v - mean(max(v - gain, 0)) / share   (Rockafellar and Uryasev)

That is not separable by option. So the hinge is smoothed, less at each pass, and maximised by SLSQP
from several starts: the plan for the mean, current spend, and the draws' optima with the best CVaR.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy  # loads its slow solvers on first use
from scipy.special import expit

from liftline.decisions.budget import BudgetProblem
from liftline.decisions.optimiser import within_limits

DRAWS_TRIED = 60
DRAWS_REFINED = 2
SMOOTHING = (0.1, 0.01, 0.001)  # as shares of the gain's spread


@dataclass(frozen=True)
class CautiousProblem(BudgetProblem):
    """A budget problem whose objective is the CVaR of the gain over current spend."""

    worst_share: float = field(kw_only=True)  # of the draws

    def best_plan(self) -> np.ndarray:
        return self._best_plan

    @cached_property
    def _best_plan(self) -> np.ndarray:
        return cautious_plan(self, self.worst_share)


def worst_mean(draws: np.ndarray, share: float) -> float:
    """The conditional value at risk: the mean of the worst `share` of `draws`."""
    weights = np.clip(share * len(draws) - np.arange(len(draws)), 0, 1)
    return float(np.average(np.sort(draws), weights=weights))


def cautious_plan(problem: BudgetProblem, share: float) -> np.ndarray:
    today = problem.net_response(problem.current)
    parent, low, high = problem.limits.tree(problem.budget)

    def feasible(spend: np.ndarray) -> np.ndarray:
        desired = np.append(spend, high[-1] - spend.sum())
        return within_limits(desired, parent, low, high)[: len(spend)]

    def cvar(spend: np.ndarray) -> float:
        return worst_mean(problem.net_response(spend) - today, share)

    some_curves = np.ascontiguousarray(problem.curves[:: len(today) // DRAWS_TRIED + 1])
    optima = problem.solve(some_curves, problem.expected_plan)
    starts = [feasible(problem.current), problem.expected_plan]
    starts += sorted(optima, key=cvar)[-DRAWS_REFINED:]
    spread = max(float((problem.net_response(spend) - today).std()) for spend in starts)
    if spread <= 1e-9 * np.abs(today).mean():
        return problem.expected_plan
    refined = [feasible(_maximise(problem, start, share, spread)) for start in starts]
    return max([*starts, *refined], key=cvar)


def _maximise(problem: BudgetProblem, start: np.ndarray, share: float, spread: float) -> np.ndarray:
    """A local maximum from `start`. Spend and gain are rescaled, so the currency is irrelevant."""
    today, unit = problem.net_response(problem.current), problem.limits.budgets[1]

    def loss(point: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        spend, at_risk = point[:-1] * unit, point[-1]
        shortfall = (at_risk - (problem.net_response(spend) - today) / spread) / smoothing
        weights = expit(shortfall) / (share * len(today))
        slopes = weights @ (problem.slopes(spend) - problem.price) * unit / spread
        value = smoothing * np.logaddexp(0, shortfall).mean() / share - at_risk
        return value, np.append(-slopes, weights.sum() - 1)

    options = np.arange(len(start) + 1)
    sums = [(np.isin(options, list(g.options)), *g.ends) for g in problem.limits.groups]
    if problem.budget is not None:
        sums.append((options < len(start), problem.budget, problem.budget))
    constraints = [
        scipy.optimize.LinearConstraint(row * 1.0, low / unit, high / unit)
        for row, low, high in sums
    ]
    lower, upper = problem.lower / unit, problem.upper / unit
    bounds = scipy.optimize.Bounds(np.append(lower, -np.inf), np.append(upper, np.inf))

    point = np.append(
        start / unit, np.quantile(problem.net_response(start) - today, share) / spread
    )
    for smoothing in SMOOTHING:
        point = scipy.optimize.minimize(
            loss, point, (smoothing,), "SLSQP", jac=True, bounds=bounds, constraints=constraints
        ).x
    return point[:-1] * unit
