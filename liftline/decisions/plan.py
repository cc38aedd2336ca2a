"""Next quarter's budget problem, from a stored state.

A channel keeps the flight pattern of the reference period and is scaled up or down. Its value is
all that the horizon's spend causes at today's effects: on top of the carry-over from weeks past,
and including its own carry-over beyond the horizon.
"""

import numpy as np
import pandas as pd

from liftline.config.plan import Plan
from liftline.decisions.budget import BudgetProblem
from liftline.model.dataset import WHOLE_BUSINESS, Dataset
from liftline.model.state import Curve, State
from liftline.results.summary import summarise, with_whole_business
from liftline.weeks import WEEKS_PER_QUARTER, WEEKS_PER_YEAR

CURVE_POINTS = 49
AT_LIMIT = 1e-5  # as a share of the budget


def budget_problem(state: State, plan: Plan) -> BudgetProblem:
    state = state.resampled()
    data = state.history.data
    reference = reference_spend(data, plan)
    current = reference.mean(axis=-1)
    lower, upper = current * max(1 - plan.bounds, 0), current * (1 + plan.bounds)
    if not plan.extrapolate:
        supported = data.spend.max(axis=-1) * (reference > 0).mean(axis=-1)
        upper = np.clip(supported, current, upper)

    curves = []
    for curve in state.curves():
        option = curve.channel, curve.cell
        levels = np.linspace(lower[option], upper[option], CURVE_POINTS)
        pattern = _flight_pattern(reference[option], plan.horizon_weeks)
        effect = state.current_effect[:, curve.channel, None]
        curves.append(effect * _weekly_response(curve, pattern, levels))
    return BudgetProblem(current.ravel(), lower.ravel(), upper.ravel(), np.stack(curves, axis=1))


def allocation_table(problem: BudgetProblem, data: Dataset) -> pd.DataFrame:
    plan = problem.best_plan()
    gain = (problem.response(plan) - problem.response(problem.current)).mean(axis=0)
    columns = {
        "current_spend": problem.current,
        "recommended_spend": plan,
        "min_spend": problem.lower,
        "max_spend": problem.upper,
        "gain": gain,
    }
    amounts = np.stack(list(columns.values()), axis=-1).reshape(*data.spend.shape[:2], -1)
    slopes = problem.marginal_return(plan).reshape(data.spend.shape[:2])
    rows = []
    for channel, by_cell, cell_slopes in zip(data.channels, amounts, slopes, strict=True):
        slope = dict(zip(data.cells, cell_slopes, strict=True))
        rows += [
            {"channel": channel, "cell": cell, "marginal_roas": slope.get(cell, np.nan)}
            | dict(zip(columns, values, strict=True))
            for cell, values in with_whole_business(data.cells, by_cell)
        ]
    table = pd.DataFrame(rows)
    tolerance = AT_LIMIT * plan.sum()
    at_min = table["recommended_spend"] - table["min_spend"] <= tolerance
    at_max = table["max_spend"] - table["recommended_spend"] <= tolerance
    limit = np.select([at_min & at_max, at_min, at_max], ["fixed", "min", "max"], "none")
    return table.assign(binding_limit=limit)


def plan_summary_table(problem: BudgetProblem, plan: Plan) -> pd.DataFrame:
    gain = (problem.response(problem.best_plan()) - problem.response(problem.current)).sum(axis=1)
    summary = summarise(gain)
    row = {
        "horizon_weeks": plan.horizon_weeks,
        "budget": problem.current.sum(),
        "gain": summary["mean"],
        "gain_lower": summary["lower"],
        "gain_upper": summary["upper"],
        "chance_of_gain": (gain > 0).mean(),
    }
    return pd.DataFrame([row])


def information_value_table(problem: BudgetProblem, plan: Plan) -> pd.DataFrame:
    evpi = problem.evpi(problem.best_plan())
    profit = evpi * plan.margin if plan.margin else np.nan
    return pd.DataFrame([{"scope": WHOLE_BUSINESS, "evpi": evpi, "evpi_profit": profit}])


def reference_spend(data: Dataset, plan: Plan) -> np.ndarray:
    if plan.reference == "same_period_last_year":
        return data.spend[..., -WEEKS_PER_YEAR:][..., : plan.horizon_weeks]
    return data.spend[..., -WEEKS_PER_QUARTER:]


def _flight_pattern(reference: np.ndarray, horizon_weeks: int) -> np.ndarray:
    """(week,) with a mean of 1; flat where the reference has no spend to follow."""
    pattern = np.resize(reference, horizon_weeks)
    return pattern / pattern.mean() if pattern.any() else np.ones(horizon_weeks)


def _weekly_response(curve: Curve, pattern: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(draw, level): what each mean weekly spend causes per planned week, at a return of 1."""
    tail = curve.history.adstock_tail[curve.channel, curve.cell]
    carried_in = curve.carried(np.pad(tail, (0, len(pattern) + len(tail))))
    per_unit = curve.carried(np.pad(pattern, len(tail)))
    totals = [curve.saturated(carried_in + level * per_unit).sum(axis=1) for level in (0, *levels)]
    return (np.stack(totals[1:], axis=1) - totals[0][:, None]) / len(pattern)
