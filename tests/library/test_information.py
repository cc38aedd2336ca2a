"""The value of information, and the choice of the next test."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm

from liftline.config.plan import Designs, Plan
from liftline.decisions.advice import Advice
from liftline.decisions.designs import CandidateTests
from liftline.decisions.experiments import Precision
from liftline.decisions.information import Preposterior, channel_evpi, evpi, evsi
from liftline.decisions.plan import budget_problem
from liftline.report.decisions import next_test_verdict
from liftline.results.replay import replayed_lift
from tests.helpers import dataset, known_state, study

FLAT = np.full((2, 20), 100.0)
NORMAL = norm.ppf((np.arange(1000) + 0.5) / 1000)


def doubtful_state(drift=0.0):
    """Linear channels that return 2 each, the first with an SD of 0.5."""
    state = known_state(dataset(FLAT), np.c_[2 + 0.5 * NORMAL, np.full(1000, 2)], max_lag_weeks=0)
    drift_sd = np.full((1000, 2), drift)
    return replace(state, parameters=state.parameters._replace(drift_sd=drift_sd))


def advice_for(state, margin=0.5, audit=True, **tests):
    plan = Plan(margin=margin, extrapolate=True, tests={"se": 10} | tests)
    return Advice(budget_problem(state, plan), plan, drift_audit_passed=audit)


def test_only_the_doubtful_channel_is_worth_knowing():
    # 50 moves one way or the other, for 50 |a - 2|.
    value = 50 * 0.5 * np.sqrt(2 / np.pi)
    table = advice_for(doubtful_state()).information_value
    assert list(table["evpi"]) == pytest.approx([value, value, 0], rel=2e-3, abs=1e-6)
    assert list(table["evpi_profit"]) == list(0.5 * table["evpi"])


def test_certainty_has_no_value_of_information():
    advice = advice_for(known_state(dataset(FLAT), [[3, 2]] * 5, half_saturation=1))
    assert list(advice.information_value["evpi"]) == pytest.approx([0] * 3, abs=1e-9)
    assert not advice.experiment_plan["evsi"].any()


def test_a_holdouts_net_benefit_matches_the_closed_form():
    design = {"kinds": "holdout", "weeks": 4, "shares": 0.2, "fixed_cost": 7, "se": 30}
    advice = advice_for(doubtful_state(), margin=0.8, **design)
    test = advice.experiment_plan.iloc[0]
    withheld = 0.2 * advice.problem.best_plan()[0]
    assert (test.channel, test.spend_change, test.se) == pytest.approx(("a", -withheld, 30))
    sd = 0.5 * 4 * withheld
    assert test.evsi == pytest.approx(25 * np.sqrt(2 / np.pi) * sd / np.hypot(sd, 30), rel=0.02)
    assert test.cost == pytest.approx(7 + 4 * withheld * (0.8 * 2 - 1))
    assert test.enbs == pytest.approx(0.8 * (52 - 6) * test.evsi - test.cost)


def test_even_an_exact_test_is_blurred_by_the_spread_between_studies():
    state = doubtful_state()
    spread = state.parameters._replace(between_sd=np.full((1000, 2), 0.2))
    advice = advice_for(replace(state, parameters=spread), kinds="holdout", weeks=4, se=1e-6)
    resolved = 0.5 / np.hypot(0.5, 0.2 * np.hypot(2, 0.5))
    expected = 25 * np.sqrt(2 / np.pi) * resolved
    assert advice.experiment_plan["evsi"][0] == pytest.approx(expected, rel=0.02)


def test_drift_shortens_the_weeks_that_a_result_serves():
    steady, drifting = (
        advice_for(doubtful_state(drift), kinds="up", weeks=4).experiment_plan.iloc[0]
        for drift in (0, 0.05)
    )
    # Each week adds 0.05^2 to a relative variance of 0.25^2; the test's middle is week 2.
    assert steady.effective_weeks == 46
    expected = (1 / (1 + 0.04 * np.arange(4, 50))).sum()
    assert drifting.effective_weeks == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("options", "verdict", "words"),
    [
        ({"audit": False}, "run", "Run this test"),
        ({"fixed_cost": 1e4}, "none_pays", "No test pays"),
        ({"se": 1e6}, "none_pays", "No test pays"),
        ({"fixed_cost": 1e4, "audit": False}, "withheld", "drift audit"),
        ({"margin": None}, "needs_margin", "set plan.margin"),
    ],
)
def test_the_verdict(options, verdict, words):
    tests = advice_for(doubtful_state(), **options).experiment_plan
    assert set(tests["verdict"]) == {verdict}
    assert set(tests["kind"]) == {"holdout", "down", "up", "paired", "contrast"}
    assert tests["evsi" if verdict == "needs_margin" else "enbs"].is_monotonic_decreasing
    assert words in next_test_verdict(tests)
    assert tests["recommended"].any() == tests["recommended"][0] == (verdict == "run")


def test_a_second_test_of_one_question_adds_only_its_precision():
    def worth(precision):
        return 25 * np.sqrt(2 / np.pi) * 0.5 / np.sqrt(0.5**2 + 1 / precision)

    outcomes = Preposterior.untested(advice_for(doubtful_state()).problem)
    outcomes, first = outcomes.with_test(0.5 * NORMAL, se=1)
    _, second = outcomes.with_test(0.5 * NORMAL, se=0.5)
    assert first == pytest.approx(worth(1), rel=0.02)
    assert second == pytest.approx(worth(1 + 4) - worth(1), rel=0.15)  # 96 outcomes


@pytest.mark.parametrize(
    ("is_one_doubt", "at_once", "n_tests"), [(False, None, 2), (False, 1, 1), (True, None, 1)]
)
def test_tests_are_recommended_together_if_each_still_pays(is_one_doubt, at_once, n_tests):
    other = -NORMAL if is_one_doubt else np.random.default_rng(0).permutation(NORMAL)
    state = known_state(dataset(FLAT), 2 + 0.5 * np.c_[NORMAL, other], max_lag_weeks=0)
    design = {"kinds": ["up", "holdout"], "se": 1, "fixed_cost": 20, "at_once": at_once}
    tests = advice_for(state, **design).experiment_plan
    assert (tests["enbs"] > 0).all()
    assert tests.query("recommended")["channel"].nunique() == tests["recommended"].sum() == n_tests
    assert ("these still pay" in next_test_verdict(tests)) == (n_tests > 1)


def test_a_standard_error_comes_from_the_user_or_past_tests_or_the_noise():
    state = doubtful_state()
    noise = 1e-3 * state.history.scales.target.item()
    assert Precision.of(state, [], Designs()).se(4, 0.2) == pytest.approx(noise * 2 * 0.5)
    past = [study(5, 4, spend_change=10, share=0.2, se=se) for se in (30, 40, 9000)]
    assert Precision.of(state, past, Designs()).se(16, 0.5) == pytest.approx(40 * 2 * 2)
    assert Precision.of(state, past, Designs(se=5)).se(6, 0.2) == pytest.approx(5)


def test_a_design_measures_what_the_model_would_later_replay():
    state = known_state(dataset(FLAT), [[3, 2], [2, 2]], retention=0.6, half_saturation=1)
    problem = budget_problem(
        state, Plan(channels={"a": {"min": 100}, "b": {"min": 100}}, bounds=1, extrapolate=True)
    )
    tests = CandidateTests(
        problem, Designs(kinds=["holdout", "up", "contrast"], weeks=4, sizes=0.5)
    )
    designs = list(tests.designs(np.ones(2)))
    assert len(designs) == 5
    for design, lifts in zip(designs, tests.lifts(designs)[0].T, strict=True):
        arms = [
            {"channel": "ab"[arm.channel], "spend": 100, "spend_change": 100 * arm.change}
            for arm in design.arms
        ]
        kind = "contrast" if len(arms) > 1 else "secant"
        run = study(20, 4, kind=kind, arms=arms, cooldown_weeks=2)
        assert lifts == pytest.approx(replayed_lift(state, run))


def test_a_flighted_channel_is_tested_once_it_is_on_air():
    spend = [[0] * 9 + [130] * 4, [40] * 13]
    advice = advice_for(known_state(dataset(spend), [[3, 2], [1, 2]]), kinds="holdout", weeks=4)
    test = advice.experiment_plan.set_index("channel").loc["a"]
    assert (test.start - advice.week).days == 70
    assert test.spend == pytest.approx(test.share * advice.problem.best_plan()[0] * 13 / 4)


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_evsi_lies_between_nil_and_evpi_and_grows_with_precision(seed):
    rng = np.random.default_rng(seed)
    shape = {"half_saturation": 1, "hill_exponent": rng.uniform(0.7, 3), "max_lag_weeks": 0}
    effect = rng.lognormal(0, 0.3, 3) * rng.lognormal(0, 0.5, (200, 3))
    problem = budget_problem(
        known_state(dataset(np.ones((3, 14))), effect, **shape), Plan(extrapolate=True)
    )
    values = evsi(problem, effect, np.tile([1e9, 1, 0.3, 1e-9], (3, 1)))
    assert values[:, 0] == pytest.approx(0, abs=1e-6)
    assert (values >= 0).all()
    assert (np.diff(values) >= -1e-9).all()
    assert max(values.max(), channel_evpi(problem).max()) <= evpi(problem)


def test_evsi_of_a_real_fit_agrees_with_nested_sampling(fitted):
    problem = budget_problem(fitted[0], Plan())
    tests = CandidateTests(problem, Designs(kinds="holdout", weeks=4))
    lifts = tests.lifts(list(tests.designs(np.ones(4))))[0]
    se, rng = lifts.std(axis=0), np.random.default_rng(0)
    nested = []
    for lift, error in zip(lifts.T, se, strict=True):
        results = np.sort(np.tile(lift, 10) + error * rng.standard_normal(10 * len(lift)))[25::50]
        weights = softmax(norm.logpdf(results[:, None], lift, error), axis=1)
        curves = np.tensordot(weights, problem.curves, 1)
        plans = problem.solve(curves, problem.expected_plan)
        gain = problem.values(curves, plans) - problem.values(curves, problem.expected_plan)
        nested.append(gain.sum(axis=1).mean())
    ours = evsi(problem, lifts, se[:, None])[:, 0]
    assert ours == pytest.approx(nested, rel=0.2, abs=0.03 * evpi(problem))
