"""The plan whose gain over current spend is highest in the worst cases.

    CVaR(gain) = max over v of  v - mean(max(v - gain, 0)) / share   (Rockafellar and Uryasev)

That is not separable. So the hinge is smoothed, less at each pass, and climbed from several
starts: the plan for the mean, current spend, and the most cautious of the draws' own optima.
"""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize
from scipy.special import expit

from liftline.decisions.budget import BudgetProblem, worst_mean
from liftline.decisions.optimiser import within_limits

DRAWS_TRIED = 60
DRAWS_CLIMBED = 2
SMOOTHING = (0.1, 0.01, 0.001)  # as shares of the gain's spread


def cautious_plan(problem: BudgetProblem, share: float) -> np.ndarray:
    today = problem.worth(problem.current)
    parent, low, high = problem.limits.tree(problem.budget)

    def feasible(spend: np.ndarray) -> np.ndarray:
        wish = np.append(spend, high[-1] - spend.sum())
        return within_limits(wish, parent, low, high)[: len(spend)]

    def caution(spend: np.ndarray) -> float:
        return worst_mean(problem.worth(spend) - today, share)

    some_curves = np.ascontiguousarray(problem.curves[:: len(today) // DRAWS_TRIED + 1])
    optima = problem.solve(some_curves, problem.expected_plan)
    starts = [feasible(problem.current), problem.expected_plan]
    starts += sorted(optima, key=caution)[-DRAWS_CLIMBED:]
    spread = max(float((problem.worth(spend) - today).std()) for spend in starts)
    if spread <= 1e-9 * np.abs(today).mean():
        return problem.expected_plan
    climbed = [feasible(_climb(problem, start, share, spread)) for start in starts]
    return max([*starts, *climbed], key=caution)


def _climb(problem: BudgetProblem, start: np.ndarray, share: float, spread: float) -> np.ndarray:
    """Spend is in shares of the largest budget and gain in `spread`, whatever the currency."""
    today, unit = problem.worth(problem.current), problem.limits.budgets[1]

    def loss(point: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        spend, at_risk = point[:-1] * unit, point[-1]
        shortfall = (at_risk - (problem.worth(spend) - today) / spread) / smoothing
        weights = expit(shortfall) / (share * len(today))
        slopes = weights @ (problem.slopes(spend) - problem.price) * unit / spread
        value = smoothing * np.logaddexp(0, shortfall).mean() / share - at_risk
        return value, np.append(-slopes, weights.sum() - 1)

    options = np.arange(len(start) + 1)
    sums = [(np.isin(options, list(g.options)), *g.ends) for g in problem.limits.groups]
    if problem.budget is not None:
        sums.append((options < len(start), problem.budget, problem.budget))
    constraints = [LinearConstraint(row * 1.0, low / unit, high / unit) for row, low, high in sums]
    lower, upper = problem.lower / unit, problem.upper / unit
    bounds = Bounds(np.append(lower, -np.inf), np.append(upper, np.inf))

    point = np.append(start / unit, np.quantile(problem.worth(start) - today, share) / spread)
    for smoothing in SMOOTHING:
        point = minimize(
            loss, point, (smoothing,), "SLSQP", jac=True, bounds=bounds, constraints=constraints
        ).x
    return point[:-1] * unit
