"""The coming weeks' budget problem, from a stored state, and the tables of its plan.

A channel keeps the flight pattern of the reference period, and is scaled up or down.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from liftline.config.plan import Plan
from liftline.decisions.bounds import limits_of
from liftline.decisions.budget import BudgetProblem
from liftline.decisions.cautious import CautiousProblem, worst_mean
from liftline.decisions.comparison import channel_rows, extrapolation, gain_row
from liftline.decisions.goals import with_goal
from liftline.decisions.limits import CAP, FLOOR, Limit
from liftline.decisions.planned_response import PlannedResponse
from liftline.errors import InputError
from liftline.model.dataset import Dataset
from liftline.model.state import State
from liftline.results.summary import summarise
from liftline.weeks import WEEKS_PER_QUARTER, WEEKS_PER_YEAR

# Curves that run from near zero need more points than those that stay near current spend.
FEW_POINTS, MANY_POINTS, NARROW_RATIO = 13, 41, 3.5
AT_LIMIT = 1e-5  # as a share of the budget
FRONTIER_POINTS = 11
MOST_CAUTIOUS_OPTIONS = 300  # its solver's time grows with their cube


def budget_problem(
    state: State, plan: Plan, reference: np.ndarray | None = None, seed: int = 0
) -> BudgetProblem:
    """`reference` (channel, cell, week) is the spend in the file, if `plan.reference` is one."""
    if reference is None:
        if not isinstance(plan.reference, str):
            raise ValueError("plan.reference is a file: pass the spend that it holds.")
        reference = reference_spend(state.history.data, plan)
    response = PlannedResponse.of(state, reference, plan, seed)
    limits, current = limits_of(response, plan), response.by_option(response.current)

    # A little past current spend, so that a channel that cannot move has a slope too.
    first, last = np.minimum(limits.lower, 0.9 * current), np.maximum(limits.upper, 1.1 * current)
    n_points = FEW_POINTS if (last <= NARROW_RATIO * first).all() else MANY_POINTS
    typical = response.by_option(state.history.typical_spend[: len(reference)])
    last = np.where(last > 0, last, 0.1 * typical)
    grid = np.linspace(np.sqrt(first), np.sqrt(last), n_points, axis=-1) ** 2
    if plan.cautious and len(grid) > MOST_CAUTIOUS_OPTIONS:
        raise InputError(
            f"A cautious plan takes at most {MOST_CAUTIOUS_OPTIONS} channels times cells, and this "
            f"has {len(grid):,}. Switch `cautious` off, or merge cells."
        )
    curves = response.option_curves(grid)
    if plan.cautious:
        cautious = CautiousProblem(
            response, limits, grid, curves, None, worst_share=plan.worst_share
        )
        return with_goal(cautious, plan)
    return with_goal(BudgetProblem(response, limits, grid, curves, None), plan)


def reference_spend(data: Dataset, plan: Plan) -> np.ndarray:
    """(channel, cell, week) of the reference period; beside a file, of the last 13 weeks.

    Weeks from before a cell started are not dark ones: its latest weeks stand in for them, and it
    takes today's share of national media.
    """
    weeks = np.arange(data.n_weeks)[-WEEKS_PER_QUARTER:]
    if plan.reference == "same_period_last_year":
        weeks = np.arange(data.n_weeks)[-WEEKS_PER_YEAR:][: plan.horizon_weeks]
    spend, is_unseen = data.spend[..., weeks], ~data.is_seen[:, weeks]
    is_national, totals = np.isin(data.channels, data.national), spend.sum(axis=1)
    for cell in np.flatnonzero(is_unseen.any(axis=1)).tolist():
        latest = data.spend[:, cell, data.seen(cell)][:, -WEEKS_PER_QUARTER:]
        spend[:, cell, is_unseen[cell]] = latest.take(range(is_unseen[cell].sum()), 1, mode="wrap")
    for channel in np.flatnonzero(is_national & is_unseen.any() & totals.any(axis=1)):
        last_on_air = data.spend[channel, :, data.spend[channel].any(axis=0)][-1]
        spend[channel] = np.outer(last_on_air / last_on_air.sum(), totals[channel])
    return spend


def allocation_table(problem: BudgetProblem, data: Dataset) -> pd.DataFrame:
    plan, response = problem.best_plan(), problem.planned_response
    spends = {
        "current_spend": problem.current,
        "recommended_spend": plan,
        "min_spend": problem.lower,
        "max_spend": problem.upper,
        "optimum": problem.draw_optima,
    }
    amounts = {name: response.by_cell(values) for name, values in spends.items()}
    amounts |= {"observed": response.observed_range, "gain": _gains_by_cell(problem)}
    slopes = problem.slopes(plan).mean(axis=0)[response.options]
    groups = list(_binding_groups(problem))
    rows = []
    for row, (channel, cells), sums in channel_rows(
        response, amounts, amounts["recommended_spend"], slopes
    ):
        spend, options = sums["recommended_spend"], set(response.options[channel, cells].tolist())
        tolerance = AT_LIMIT * plan.sum() * len(options) / len(data.cells)
        at_min = spend - sums["min_spend"] <= tolerance
        at_max = sums["max_spend"] - spend <= tolerance
        reasons = problem.limits.channels[channel].reasons
        reasons = problem.limits.reasons[min(options)] if len(options) == 1 else reasons
        held_by = next((reason for group, reason in groups if options <= group.options), None)
        if at_min or at_max:
            limit = "fixed" if at_min and at_max else "min" if at_min else "max"
            held_by = reasons[CAP if at_max else FLOOR]
        else:
            limit = "group" if held_by else "none"
        optimum = summarise(sums.pop("optimum"))
        row |= {
            "binding_limit": limit,
            "limit_reason": held_by,
            "optimum_lower": optimum["lower"],
            "optimum_upper": optimum["upper"],
            "extrapolation": extrapolation(spend, sums.pop("observed")),
        }
        rows.append(row | sums)
    return pd.DataFrame(rows)


def plan_summary_table(problem: BudgetProblem, plan: Plan) -> pd.DataFrame:
    spend = problem.best_plan()
    row = _gain_row(problem, spend, plan.margin)
    gain = (problem.response(spend) - problem.response(problem.current)).sum(axis=1)
    row |= {
        "question": plan.question,
        "cautious": plan.cautious,
        "horizon_weeks": plan.horizon_weeks,
        "total_budget": spend.sum() * plan.horizon_weeks,
        "worst_case_gain": worst_mean(gain, plan.worst_share),
        "marginal_roas": problem.shadow_price,
    }
    return pd.DataFrame([row])


def frontier_table(problem: BudgetProblem, plan: Plan) -> pd.DataFrame:
    """The best plan at budgets from the least that the limits allow to the most."""
    least, most = problem.limits.budgets
    budgets = np.linspace(least, most, FRONTIER_POINTS if most - least > AT_LIMIT * most else 1)
    plans = (problem.with_budget(budget).best_plan() for budget in budgets)
    return pd.DataFrame([_gain_row(problem, spend, plan.margin) for spend in plans])


def _gains_by_cell(problem: BudgetProblem) -> np.ndarray:
    """(draw, channel, cell). The problem has only a national channel's sum."""
    plan, response = problem.best_plan(), problem.planned_response
    by_option = problem.response(plan) - problem.response(problem.current)
    gains = by_option[:, response.options]
    levels = response.by_cell(np.stack([problem.current, plan]))
    for channel, cell in np.ndindex(response.options.shape):
        if response.data.channels[channel] in response.data.national:
            today, planned = response.incremental(channel, cell, levels[:, channel, cell]).T
            gains[:, channel, cell] = planned - today
    return gains


def _gain_row(problem: BudgetProblem, spend: np.ndarray, margin: float | None) -> dict:
    planned, today = (problem.response(one).sum(axis=1) for one in (spend, problem.current))
    return gain_row(spend.sum(), planned, problem.current.sum(), today, margin)


def _binding_groups(problem: BudgetProblem) -> Iterator[tuple[Limit, str]]:
    plan = problem.best_plan()
    for group in problem.limits.groups:
        for end, name in zip(group.ends, ("min", "max"), strict=True):
            if abs(plan[list(group.options)].sum() - end) <= AT_LIMIT * plan.sum():
                yield group, f"the {name} of {group.name}"
