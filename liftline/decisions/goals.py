"""How much to spend: the budget that answers a plan's question."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from liftline.config.plan import Plan, amount_of
from liftline.decisions.budget import BudgetProblem
from liftline.decisions.limits import TOLERANCE, exact
from liftline.errors import InputError

SCAN_POINTS = 17  # S-shaped curves can meet a target more than once, so a scan comes first
HALVINGS = 20


def with_goal(problem: BudgetProblem, plan: Plan) -> BudgetProblem:
    """The problem with the budget, or the price of spend, that the plan's question implies."""
    current = float(problem.current.sum())
    if plan.maximise_profit and plan.margin:
        return replace(problem, budget=None, price=1 / plan.margin)
    if plan.marginal_return:
        return replace(problem, budget=None, price=plan.marginal_return)
    if plan.target_return:
        return problem.with_budget(_most_that_returns(problem, plan.target_return))
    if plan.goal is not None:
        goal = amount_of(plan.goal, problem.mean_response(problem.current))
        return problem.with_budget(_least_that_reaches(problem, goal))

    budget = current if plan.budget is None else amount_of(plan.budget, current)
    if plan.total_budget is not None:
        budget = amount_of(plan.total_budget, current * plan.horizon_weeks) / plan.horizon_weeks
    least, most = problem.limits.budgets
    try:
        problem.limits.require(budget)
    except InputError as error:
        if plan.budget and least <= budget / plan.horizon_weeks <= most:
            raise InputError(f"{error} If it covers all the weeks, it is a total budget.") from None
        raise
    return problem.with_budget(budget)


def _response(problem: BudgetProblem, budget: float) -> float:
    return problem.mean_response(problem.with_budget(budget).best_plan())


def _most_that_returns(problem: BudgetProblem, target: float) -> float:
    least, most = problem.limits.budgets
    if most == 0:
        return 0
    budgets = np.linspace(most, max(least, 1e-3 * most), SCAN_POINTS)
    budget, best = _first_to_reach(lambda b: _response(problem, b) / b, target, budgets)
    if budget is None:
        raise InputError(
            f"No budget within the limits returns {target:g}; the most is {best:.3g}. "
            "Lower the target return, or lower the floors with `bounds` or `min`."
        )
    return budget


def _least_that_reaches(problem: BudgetProblem, goal: float) -> float:
    budgets = np.linspace(*problem.limits.budgets, SCAN_POINTS)
    budget, best = _first_to_reach(lambda b: _response(problem, b), goal, budgets)
    if budget is None:
        raise InputError(
            f"The goal of {exact(goal)} a week is out of reach: at their caps, media cause "
            f"{exact(best)}. A goal counts what media cause, without the baseline. "
            "Lower it, or raise the caps with `bounds`, `max` or `extrapolate`."
        )
    return budget


def _first_to_reach(
    measure: Callable[[float], float], target: float, budgets: np.ndarray
) -> tuple[float | None, float]:
    """The first budget at which `measure` reaches `target`, by a scan and then bisection.

    It is None if there is none. Also returns the highest value that fell short.
    """
    missed, best = budgets[0], -np.inf
    for met in budgets:
        if (value := measure(met)) >= target * (1 - TOLERANCE):
            break
        missed, best = met, max(best, value)
    else:
        return None, best
    for _ in range(HALVINGS if met != missed else 0):
        middle = (met + missed) / 2
        met, missed = (middle, missed) if measure(middle) >= target else (met, middle)
    return float(met), best
