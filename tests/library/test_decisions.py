import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from liftline.config.plan import Plan
from liftline.decisions.budget import BudgetProblem
from liftline.decisions.plan import allocation_table, budget_problem, plan_summary_table
from liftline.results.health import reference_finding
from tests.helpers import dataset, known_state

SEEDS = st.integers(0, 10_000)


def random_problem(seed, currency=1.0):
    """Three Hill curves, some S-shaped, in twenty draws."""
    rng = np.random.default_rng(seed)
    current, bounds = rng.lognormal(0, 1, 3), rng.uniform(0.1, 1, 3)
    lower, upper = current * (1 - bounds), current * (1 + bounds)
    power, half = rng.uniform(0.7, 4, (3, 1)), (current * rng.lognormal(0, 0.5, 3))[:, None]
    grid = np.linspace(lower, upper, 25, axis=-1)
    curves = half * rng.lognormal(0, 0.5, (20, 3, 1)) * grid**power / (grid**power + half**power)
    return BudgetProblem(*(currency * values for values in (current, lower, upper, curves)))


def value(problem, spend):
    return problem.response(spend).sum(axis=1).mean()


@given(SEEDS)
def test_the_plan_is_feasible_and_as_good_as_brute_force(seed):
    problem = random_problem(seed)
    plan = problem.best_plan()
    assert plan.sum() == pytest.approx(problem.current.sum(), rel=1e-9)
    assert ((problem.lower <= plan) & (plan <= problem.upper)).all()

    first, second = np.meshgrid(*np.linspace(problem.lower[:2], problem.upper[:2], 40, axis=-1))
    rivals = np.c_[first.ravel(), second.ravel(), plan.sum() - (first + second).ravel()]
    rivals = rivals[(problem.lower[2] <= rivals[:, 2]) & (rivals[:, 2] <= problem.upper[2])]
    best_rival = max(value(problem, rival) for rival in [problem.current, *rivals])
    assert value(problem, plan) >= best_rival * (1 - 1e-6)


@given(SEEDS, st.sampled_from([1e-6, 1e9]))
def test_the_size_of_the_currency_changes_nothing(seed, currency):
    problem, converted = random_problem(seed), random_problem(seed, currency)
    plan = problem.best_plan()
    assert converted.best_plan() / currency == pytest.approx(plan, abs=1e-4 * plan.sum())
    assert converted.evpi(plan * currency) / currency == pytest.approx(problem.evpi(plan), abs=1e-6)


def test_certainty_has_no_value_of_information():
    state = known_state(dataset(np.ones((2, 20))), [[3, 2]] * 5, half_saturation=1)
    problem = budget_problem(state, Plan(extrapolate=True))
    assert problem.evpi(problem.best_plan()) == pytest.approx(0, abs=1e-9)


def plan_for(spend, effect, plan, **options):
    state = known_state(dataset(spend), effect, **options)
    problem = budget_problem(state, plan)
    return allocation_table(problem, state.history.data), plan_summary_table(problem, plan).iloc[0]


def test_a_flighted_channel_counts_dark_weeks_and_saturates_in_its_flights():
    spend = [[0] * 9 + [130] * 4, [40] * 13]
    state = known_state(dataset(spend), [2, 2], half_saturation=1)
    problem = budget_problem(state, Plan(extrapolate=True))
    assert list(problem.current) == [40, 40]
    assert problem.response(problem.upper)[0, 0] == pytest.approx(4 / 13 * 520 * 195 / 325)


def test_a_plan_rides_on_the_tail_of_the_last_burst():
    def planned_response(last_week):
        spend = np.full((1, 60), 100.0)
        spend[0, -1] = last_week
        state = known_state(dataset(spend), 2, retention=0.7, half_saturation=1)
        problem = budget_problem(state, Plan(reference="same_period_last_year"))
        return problem.response(problem.current).item()

    assert planned_response(5000) < 0.8 * planned_response(100)


def test_fixed_bounds_keep_the_plan_and_gain_nothing():
    table, summary = plan_for(np.full((2, 20), 50), [5, 1], Plan(bounds=0))
    assert list(table["recommended_spend"]) == [50, 50]
    assert (summary.gain, summary.gain_upper, summary.chance_of_gain) == (0, 0, 0)


def test_plans_stay_within_seen_spend_and_leave_dormant_channels_dark():
    spend = np.full((3, 20), 100.0)
    spend[0, 0], spend[2, 5:] = 120, 0
    table, summary = plan_for(spend, [5, 1, 9], Plan(), retention=0.5)
    assert list(table["recommended_spend"]) == pytest.approx([120, 80, 0], abs=1e-3)
    assert list(table["binding_limit"]) == ["max", "none", "fixed"]
    assert summary.gain == pytest.approx(20 * (5 - 1), abs=1e-2)  # carry-over past the horizon too
    told_otherwise, _ = plan_for(spend, [5, 1, 9], Plan(extrapolate=True))
    assert list(told_otherwise["recommended_spend"]) == pytest.approx([150, 50, 0], abs=1e-3)


def test_a_reference_far_from_last_year_is_warned_of():
    data = dataset([300] * 13 + [100] * 39)
    assert reference_finding(data, Plan()).status == "warn"
    assert reference_finding(data, Plan(reference="same_period_last_year")).status == "pass"
