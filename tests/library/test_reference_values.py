"""Closed forms, reached through the code that the pipeline runs."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from liftline.config.plan import Plan
from liftline.decisions.information import evsi, information_value_table
from liftline.decisions.plan import allocation_table, budget_problem
from liftline.model.baseline import Baseline
from liftline.model.state import effective_sample_size
from liftline.results.calibration import bracketed_tangents, calibration_effects_table
from liftline.results.returns import returns_tables
from tests.helpers import dataset, known_state, lift_of, log_likelihood, study

WHOLE_BUDGET = Plan(bounds=1, extrapolate=True)
STANDARD_NORMAL = norm.ppf((np.arange(2000) + 0.5) / 2000)
RIDGE = norm.ppf((np.arange(1000) + 0.5) / 1000)  # as many draws as a plan keeps


def root_state(spend, theta, **options):
    """S = theta sqrt(x), so the return on a typical spend x is theta / sqrt(x)."""
    theta = np.atleast_2d(theta)
    data = dataset(np.full((theta.shape[1], 20), spend))
    return known_state(data, theta / np.sqrt(spend), hill_exponent=0.5, **options)


@pytest.mark.parametrize(
    ("lift", "weight", "mean", "sd"),
    [
        (2, 1, 2, 0.185695),
        (3, 1, 2.86207, 0.185695),
        (3, 0.2, 23 / 9, 1 / 3),  # precision 4 + 0.2 x 25
    ],
)
def test_secant_updates_the_curve_scale(lift, weight, mean, sd):
    theta = np.linspace(0, 5, 1001)
    state = root_state(4, theta[:, None], max_lag_weeks=0)
    secant = study(10, spend=4, spend_change=5, lift=lift, se=0.2)
    posterior = softmax(norm.logpdf(theta, 2, 0.5) + log_likelihood(state, secant, weight=weight))
    assert posterior @ theta == pytest.approx(mean, abs=1e-5)
    assert np.sqrt(posterior @ (theta - mean) ** 2) == pytest.approx(sd, abs=1e-6)


def test_conflict_z():
    state = root_state(4, 2 + 0.5 * STANDARD_NORMAL[:, None])
    held_out = study(10, spend=4, spend_change=5, lift=3, se=0.2, credibility=0)
    z = calibration_effects_table(state, [held_out], seed=0)["conflict_z"].item()
    assert z == pytest.approx(1.85695, rel=1e-3)  # 2,000 quantiles miss the far tails


def test_a_study_is_a_rank_one_update():
    axis = np.linspace(-8, 8, 81)
    effects = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    state = known_state(dataset(np.ones((2, 20))), effects, max_lag_weeks=0)
    of_first_effect = study(10, spend=1, spend_change=1, se=3**-0.5)
    prior = -0.5 * np.einsum("di,ij,dj->d", effects, [[1, 0.9], [0.9, 1]], effects)
    posterior = softmax(prior + log_likelihood(state, of_first_effect))
    expected = [[0.313480, -0.282132], [-0.282132, 1.25392]]
    np.testing.assert_allclose(np.cov(effects.T, aweights=posterior, ddof=0), expected, atol=1e-5)


def test_paired_secants_bracket_the_tangent():
    state = root_state(9, 2.0)
    pair = [study(10, id=str(change), pair="p", spend=9, spend_change=change) for change in (4, -4)]
    exact = [replace(test, lift=lift_of(state, test)) for test in pair]
    slopes = [test.lift / test.extra_spend for test in exact]
    assert slopes == pytest.approx([0.302776, 0.381966], abs=1e-6)
    assert bracketed_tangents(exact) == {"p": pytest.approx(0.342371, abs=1e-6)}
    tangent = study(10, kind="tangent", spend=9, spend_change=4)
    assert lift_of(state, tangent) == pytest.approx(4 / 3, abs=1e-5)
    assert returns_tables(state)[0]["marginal_roas"][0] == pytest.approx(1 / 3, abs=1e-4)


def ridge_state(sd):
    return root_state(4.5, [2, 1] + np.outer(sd * RIDGE, [1, -1]) / np.sqrt(2))


@pytest.mark.parametrize(("sd", "evpi"), [(0.45, 0.120368), (0.225, 0.0304473)])
def test_plan_and_evpi_on_a_ridge(sd, evpi):
    state = ridge_state(sd)
    problem = budget_problem(state, WHOLE_BUDGET)
    plan = allocation_table(problem, state.history.data)
    assert list(plan["recommended_spend"]) == pytest.approx([7.2, 1.8], abs=1e-5)
    assert problem.response(problem.best_plan()).sum(1).mean() == pytest.approx(6.70820, abs=1e-4)
    assert list(plan["marginal_roas"]) == pytest.approx([0.372678] * 2, abs=1e-4)
    assert problem.shadow_price == pytest.approx(0.372678, abs=1e-5)
    # On a ridge, either channel tells all. 1,000 quantiles miss the far tails.
    values = information_value_table(problem, WHOLE_BUDGET)["evpi"]
    assert list(values) == pytest.approx([evpi] * 3, rel=5e-3)


def test_evsi_of_a_contrast_on_the_ridge():
    problem = budget_problem(ridge_state(0.45), WHOLE_BUDGET)
    values = evsi(problem, 0.45 * RIDGE[:, None], np.array([[0.1, 0.259808, 1]]))
    assert list(values[0]) == pytest.approx([0.114788, 0.0906314, 0.0205350], rel=5e-3)


def test_s_curves_take_the_whole_budget_in_one_channel():
    # Hill with K = 1 and exponent 3 gives 1/9 at the typical spend of 1/2.
    data = dataset(np.full((2, 20), 0.5))
    state = known_state(data, [2 / 9, 2 / 9], half_saturation=2, hill_exponent=3)
    problem = budget_problem(state, WHOLE_BUDGET)
    assert 2 * problem.planned_response.incremental(0, 0, [0.5]).item() == pytest.approx(
        0.222222, abs=1e-6
    )
    assert sorted(problem.best_plan()) == pytest.approx([0, 1], abs=1e-6)
    assert problem.response(problem.best_plan()).sum() == pytest.approx(0.5, abs=1e-6)


def test_a_short_window_holds_part_of_the_steady_lift():
    state = root_state(4, 2.0, retention=0.7, max_lag_weeks=60)
    assert lift_of(state, study(10, 4, spend=4, spend_change=5)) == pytest.approx(4.79267, abs=1e-5)


def test_effective_sample_size():
    assert effective_sample_size(np.log([4, 2, 1, 1])) == pytest.approx(2.90909, abs=1e-5)


def test_local_level_reaches_its_steady_filtered_variance():
    baseline = Baseline.decompose(np.ones((300, 1)), np.ones(1))
    _, ahead = baseline.predict(np.zeros((1, 300)), np.ones(1), np.full(1, 0.1), np.ones((1, 1)))
    assert ahead.item() - 0.01 - 1 == pytest.approx(0.0951249, abs=1e-7)


def test_a_lift_near_nothing_conflicts_with_a_return_that_is_skewed():
    """Log-normal draws with a log SD of 1 have their mean only 0.76 SDs above nil."""
    state = root_state(4, np.exp(STANDARD_NORMAL)[:, None])
    held_out = study(10, spend=4, spend_change=5, lift=np.exp(-2.8), se=0.002, credibility=0)
    z = calibration_effects_table(state, [held_out], seed=0)["conflict_z"].item()
    assert z == pytest.approx(-2.8, abs=0.05)
