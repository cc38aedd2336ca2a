from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftline.config.plan import Plan
from liftline.decisions.advice import Advice
from liftline.decisions.cautious import worst_mean
from liftline.decisions.comparison import evaluation_tables
from liftline.decisions.information import evpi
from liftline.decisions.plan import budget_problem
from liftline.diagnostics.warnings import reference_finding
from liftline.errors import InputError
from liftline.report.decisions import plan_answer
from liftline.results.returns import returns_over
from tests.helpers import dataset, known_state

SEEDS = st.integers(0, 10_000)
FLAT = np.full((2, 20), 100.0)


def random_problem(seed, currency=1.0, **plan):
    """Three channels in twenty draws, often S-shaped, two of them under a group limit."""
    rng = np.random.default_rng(seed)
    spend = currency * rng.lognormal(0, 1, (3, 1)) * np.ones(14)
    effect = rng.lognormal(0.3, 0.5, 3) * rng.lognormal(0, 0.4, (20, 3))
    shape = {"half_saturation": rng.lognormal(0, 0.5), "hill_exponent": rng.uniform(0.7, 4)}
    state = known_state(dataset(spend), effect, max_lag_weeks=0, **shape)
    channels = {name: {"bounds": rng.uniform(0.1, 1)} for name in "abc"}
    least, most = rng.choice([0, 5, 20, 100], 2)
    groups = {"ab": {"channels": ["a", "b"], "min": f"-{least}%", "max": f"+{most}%"}}
    return budget_problem(state, Plan(extrapolate=True, channels=channels, groups=groups, **plan))


def is_feasible(problem, plans):
    (least, most), slack = problem.limits.groups[0].ends, 1e-9 * problem.current.sum()
    group = plans[..., :2].sum(axis=-1)
    within = (problem.lower - slack <= plans) & (plans <= problem.upper + slack)
    on_budget = problem.budget is None or abs(plans.sum(axis=-1) - problem.budget) <= slack
    return within.all(axis=-1) & (least - slack <= group) & (group <= most + slack) & on_budget


def alternatives(problem):
    """Current spend, and every feasible plan on a grid."""
    n_free = 3 if problem.budget is None else 2
    axes = np.linspace(problem.lower, problem.upper, 60 // n_free, axis=-1)[:n_free]
    plans = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, n_free)
    if problem.budget is not None:
        plans = np.c_[plans, problem.budget - plans.sum(axis=1)]
    return np.vstack([problem.current, plans[is_feasible(problem, plans)]])


@given(SEEDS, st.sampled_from([{}, {"marginal_return": 1.0}]))
def test_the_plan_is_feasible_and_as_good_as_brute_force(seed, question):
    problem = random_problem(seed, **question)
    assert is_feasible(problem, problem.best_plan())
    assert is_feasible(problem, problem.draw_optima).all()
    worth, scale = problem.net_response_of_each(alternatives(problem)), problem.current.sum()
    assert (
        problem.net_response(problem.best_plan()).mean() >= worth.mean(axis=0).max() - 1e-6 * scale
    )
    assert (problem.net_response(problem.draw_optima) >= worth.max(axis=1) - 5e-3 * scale).all()


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([{}, {"marginal_return": 1.0}]))
def test_the_cautious_plan_is_feasible_and_as_good_as_brute_force(seed, question):
    problem = random_problem(seed, cautious=True, **question)
    assert is_feasible(problem, problem.best_plan())
    worth = problem.net_response_of_each(np.vstack([problem.best_plan(), alternatives(problem)]))
    ours, *others = (worst_mean(gain, 0.2) for gain in (worth - worth[:, [1]]).T)
    assert ours >= max(others) - 1e-3 * problem.current.sum()
    assert ours >= -1e-9


@given(SEEDS, st.sampled_from([1e-6, 1e9]))
def test_the_size_of_the_currency_changes_nothing(seed, currency):
    problem, converted = random_problem(seed), random_problem(seed, currency)
    plan = problem.best_plan()
    assert converted.best_plan() / currency == pytest.approx(plan, abs=1e-4 * plan.sum())
    assert evpi(converted) / currency == pytest.approx(evpi(problem), abs=1e-4 * plan.sum())


def advice_for(spend, effect, options=(), **plan):
    state = known_state(dataset(spend), effect, **dict(options))
    return Advice(budget_problem(state, Plan(**plan)), Plan(**plan))


def roots(**plan):
    """20 sqrt(a) + 10 sqrt(b). A budget B is best split 4 to 1, and brings sqrt(500 B)."""
    return advice_for(FLAT, [2, 1], {"hill_exponent": 0.5}, bounds=3, extrapolate=True, **plan)


@pytest.mark.parametrize(
    ("question", "budget"),
    [
        ({}, 200),
        ({"budget": 300}, 300),
        ({"budget": "-25%"}, 150),
        ({"total_budget": 1200, "horizon_weeks": 4}, 300),
        ({"maximise_profit": True, "margin": 0.8}, 80),
        ({"marginal_return": 0.625}, 320),
        ({"target_return": 2}, 125),
        ({"goal": 400}, 320),
        ({"goal": "+0%"}, 180),
        ({"goal": 400, "cautious": True}, 320),
    ],
)
def test_each_question_finds_its_budget(question, budget):
    advice = roots(**question)
    assert list(advice.problem.best_plan()) == pytest.approx([0.8 * budget, 0.2 * budget], rel=1e-4)
    summary = advice.plan_summary.iloc[0]
    assert summary.gain == pytest.approx(np.sqrt(500 * budget) - 300, abs=1e-3)
    assert summary.marginal_roas == pytest.approx(np.sqrt(125 / budget), rel=1e-3)


@pytest.mark.parametrize(("margin", "is_doubted"), [(None, False), (2, False), (40, True)])
def test_a_margin_typed_as_a_percentage_is_doubted(margin, is_doubted):
    advice = roots(margin=margin)
    text = plan_answer("revenue", advice.allocation, advice.plan_summary).text
    assert ("For 40%, write 0.4" in text) == ("margin" in text) == is_doubted


def test_the_frontier_follows_the_closed_form():
    frontier = roots(margin=0.5).budget_frontier.query("budget <= 500")
    np.testing.assert_allclose(
        frontier["incremental"], np.sqrt(500 * frontier["budget"]), atol=1e-3
    )
    profit = 0.5 * frontier["incremental"] - frontier["budget"]
    np.testing.assert_allclose(frontier["profit_gain"], profit + 50, atol=1e-3)


def test_caution_stops_where_the_worst_draw_stops_gaining():
    # The worse draw is 12 sqrt(a) + 10 sqrt(b), whose own best is in the ratio 144 to 100.
    advice = advice_for(
        FLAT, [[1.2, 1], [5, 1]], {"hill_exponent": 0.5}, bounds=1, extrapolate=True, cautious=True
    )
    assert advice.problem.best_plan()[0] == pytest.approx(200 * 144 / 244, rel=1e-3)
    assert advice.problem.expected_plan[0] > 180


def test_locks_and_nested_groups_hold_and_are_named():
    groups = {
        "outer": {"channels": ["a", "b", "c"], "max": 330},
        "inner": {"channels": ["A", "b"], "max": "+10%"},
    }
    limits = {"channels": {"e": {"locked": True}}, "groups": groups, "extrapolate": True}
    table = advice_for(np.full((5, 20), 100), [5, 4, 3, 2, 1], **limits).allocation
    assert list(table["recommended_spend"]) == pytest.approx([150, 70, 110, 70, 100], abs=1e-3)
    assert list(table["binding_limit"]) == ["max", "group", "group", "none", "fixed"]
    reasons = ["bounds 0.5", "the max of inner", "the max of outer", "locked"]
    assert list(table["limit_reason"].dropna()) == reasons
    assert list(table["marginal_roas"]) == pytest.approx([5, 4, 3, 2, 1])


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (
            {"budget": 100_000, "channels": {"a": {"max": 50_000}, "b": {"max": 30_000}}},
            r"100,000 a week, is more than the caps, which add up to 80,000: a 50,000 \(its max\)",
        ),
        ({"budget": "+30%"}, r"a 40,000 \(its biggest week\).*`extrapolate`"),
        ({"budget": 30_000}, r"less than the floors, which add up to 40,000: a 20,000 \(bounds"),
        ({"budget": 13 * 70_000}, "it is a total budget"),
        ({"groups": {"g": {"channels": ["a"], "max": 25_000}}}, r"65,000: g 25,000 \(its max\), b"),
        (
            {"groups": {"g": {"channels": ["a"], "max": 5}}},
            r"max of g, 5 a week.*: a 20,000 \S+ 0.5\)\.",
        ),
        ({"channels": {"a": {"min": 9, "max": 8}}}, "The min of a, 9, is above its max, 8"),
        ({"channels": {"aa": {"min": 9}}}, "no channel 'aa'. Did you mean 'a'"),
        ({"channels": {"c": {"min": 9}}}, "c has no spend in the data"),
        ({"channels": {"a": {"min": 1e9}}}, "over 20 times"),
        ({"groups": {"g": {"channels": ["a", "b"]}, "h": {"channels": ["b", "c"]}}}, "overlap"),
        ({"goal": 1e6}, "out of reach: at their caps, media cause 120,000"),
        ({"target_return": 3}, "No budget within the limits returns 3; the most is 1.67"),
    ],
)
def test_an_infeasible_request_is_refused_by_name(plan, message):
    with pytest.raises(InputError, match=message):
        advice_for(np.outer([40_000, 40_000, 0], np.ones(20)), [2, 1, 1], **plan)


def test_a_flighted_channel_counts_dark_weeks_and_saturates_in_its_flights():
    spend, bend = [[0] * 9 + [130] * 4], {"half_saturation": 1}
    for budget in ({"budget": "+30%"}, {"budget": 52}, {"total_budget": 676}):
        advice = advice_for(spend, 2, bend, extrapolate=True, **budget)
        row, summary = advice.allocation.iloc[0], advice.plan_summary.iloc[0]
        assert (row.current_spend, row.recommended_spend) == pytest.approx((40, 52))
        assert (summary.total_budget, row.extrapolation) == (pytest.approx(676), "above")
        assert summary.incremental == pytest.approx(4 / 13 * 520 * 169 / 299, rel=1e-5)


def test_a_plan_rides_on_the_tail_of_the_last_burst():
    def planned_response(last_week):
        spend = np.full((1, 60), 100.0)
        spend[0, -1] = last_week
        shape = {"retention": 0.7, "half_saturation": 1}
        advice = advice_for(spend, 2, shape, reference="same_period_last_year")
        return advice.plan_summary["incremental"].item()

    assert planned_response(5000) < 0.8 * planned_response(100)


def test_drift_widens_the_outcome_with_the_horizon():
    state = known_state(dataset(FLAT[:1]), np.ones((1000, 1)))
    drifting = state.parameters._replace(drift_sd=np.full((1000, 1), 0.02))
    problem = budget_problem(replace(state, parameters=drifting), Plan(horizon_weeks=52))
    # The mean of a walk over n weeks has a third of its last week's variance. It starts at the
    # next knot, up to 13 weeks on, which takes up to 35% off.
    spread = np.log(problem.response(problem.current)).std() / (0.02 * np.sqrt(52 / 3))
    assert 0.6 < spread < 1.1


def test_fixed_bounds_keep_the_plan_and_gain_nothing():
    advice = advice_for(FLAT / 2, [[5, 1], [1, 5]], bounds=0, margin=0.5)
    assert list(advice.allocation["recommended_spend"]) == [50, 50]
    summary = advice.plan_summary.iloc[0]
    assert (summary.gain, summary.gain_upper, summary.chance_of_gain) == (0, 0, 0)
    assert (len(advice.budget_frontier), len(advice.experiment_plan)) == (1, 0)
    assert not advice.information_value["evpi"].any()


def test_plans_stay_within_seen_spend_and_leave_dormant_channels_dark():
    spend = np.full((3, 20), 100.0)
    spend[0, 0], spend[2, 5:] = 120, 0

    def planned(**plan):
        return advice_for(spend, [5, 1, 9], {"retention": 0.5}, **plan).allocation

    table = planned()
    assert list(table["recommended_spend"]) == pytest.approx([120, 80, 0], abs=1e-3)
    assert list(table["limit_reason"].dropna()) == ["its biggest week", "dormant"]
    assert list(table["extrapolation"]) == ["none", "below", "none"]
    assert table["gain"].sum() == pytest.approx(20 * (5 - 1), abs=1e-2)  # carry-over included
    told_otherwise = planned(extrapolate=True)["recommended_spend"]
    assert list(told_otherwise) == pytest.approx([150, 50, 0], abs=1e-3)
    woken = planned(channels={"c": {"max": 40}})["recommended_spend"]
    assert list(woken) == pytest.approx([110, 50, 40], abs=1e-3)


def test_the_chance_of_gain_and_the_spread_of_optima_count_draws():
    advice = advice_for(FLAT, [[3, 2]] * 8 + [[1, 2]] * 2, extrapolate=True)
    summary, first = advice.plan_summary.iloc[0], advice.allocation.iloc[0]
    assert (summary.chance_of_gain, summary.gain, summary.worst_case_gain) == pytest.approx(
        (0.8, 30, -50)
    )
    assert (first.optimum_lower, first.optimum_upper) == pytest.approx((50, 150))


def test_a_panel_shares_limits_among_cells_and_adds_them_up():
    spend = np.array([[30.0, 90], [50, 50]])[..., None] * np.ones(20)
    panel = {"cells": ("north", "south"), "controls": np.zeros((0, 2, 20)), "spend": spend}
    data = replace(dataset(FLAT), target=np.tile(dataset(FLAT).target, (2, 1)), **panel)
    plan = Plan(channels={"a": {"max": 160}}, margin=0.5)
    advice = Advice(budget_problem(known_state(data, [[3, 1], [2, 1], [2.5, 4]]), plan), plan)
    first = advice.allocation.query("channel == 'a'").set_index("cell")["recommended_spend"]
    assert first.to_dict() == pytest.approx({"north": 40, "south": 120, "all": 160})
    assert list(advice.information_value["scope"]) == ["all", "a", "b"]
    holdout = advice.experiment_plan.query("kind == 'holdout' and channel == 'a'").iloc[0]
    assert holdout.spend_change == pytest.approx(-160 * holdout.share)


def test_a_users_plan_is_judged_on_its_own_flights():
    planned_response = roots(horizon_weeks=4).problem.planned_response
    schedule = np.array([[[400.0, 0, 0, 0]], [[25] * 4]])
    by_channel, summary = evaluation_tables(planned_response, schedule, margin=0.5)
    assert list(by_channel["gain"]) == pytest.approx([100 - 200, 50 - 100])
    assert list(by_channel["marginal_roas"]) == pytest.approx([0.5, 1], rel=1e-3)
    assert list(by_channel["extrapolation"]) == ["above", "below"]
    assert summary["profit_gain"].item() == pytest.approx(-75 + 75, abs=1e-6)


def test_a_past_periods_return_is_the_target_with_its_spend_less_that_without():
    spend = np.random.default_rng(0).gamma(2, 50, (1, 80))
    state = known_state(dataset(spend), 2, retention=0.7, half_saturation=1)
    curve = state.curve(0, 0)
    without = curve.media.copy()
    without[-60:-20] = 0
    caused = 2 * (curve.response(curve.media) - curve.response(without)).sum()
    by_channel, totals = returns_over(state, {"then": range(20, 60)})
    assert by_channel["incremental"].item() == pytest.approx(caused)
    assert totals["roas"].item() == pytest.approx(caused / spend[0, 20:60].sum())


def test_a_reference_far_from_last_year_is_warned_of():
    data = dataset([300] * 13 + [100] * 39)
    assert reference_finding(data, Plan()).status == "warn"
    assert reference_finding(data, Plan(reference="same_period_last_year")).status == "pass"
