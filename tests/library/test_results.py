import numpy as np
import pandas as pd
import pytest

from liftline.config.model import Gates
from liftline.diagnostics.gates import judge_fit
from liftline.diagnostics.warnings import bias_findings
from liftline.inference.convergence import Diagnostics
from liftline.results.contributions import contributions_table
from liftline.results.curves import response_curves_table
from liftline.results.returns import returns_tables
from tests.helpers import dataset, known_state

CONVERGED = Diagnostics(max_rhat=1.01, min_ess=400, divergences=19, draws=4000, attempts=1)


def test_a_linear_channel_returns_its_effect_with_all_carry_over_and_no_bias():
    spend = np.random.default_rng(0).gamma(2, 50, (2, 60))
    spend[1, -13:] = 0
    state = known_state(dataset(spend), [3, 1], retention=0.8, bias=2)
    returns, totals = returns_tables(state)
    returns = returns.set_index(["channel", "window"])
    assert returns.loc["a", ["roas", "marginal_roas"]].to_numpy() == pytest.approx(3)
    assert returns["spend"]["a", "52w"] == pytest.approx(spend[0, -52:].sum())
    assert returns["incremental"]["b", "13w"] == 0
    assert np.isnan(returns["roas"]["b", "13w"])
    assert totals["incremental"].iloc[-1] == pytest.approx(3 * spend[0].sum() + spend[1].sum())


def test_total_intervals_come_from_summed_draws():
    shift = np.linspace(-1, 1, 101)
    state = known_state(dataset(np.ones((2, 20))), np.c_[2 + shift, 2 - shift])
    returns, totals = returns_tables(state)
    assert list(returns.loc[0, ["roas_lower", "roas_upper"]]) == pytest.approx([1.1, 2.9])
    assert list(totals.loc[0, ["roas_lower", "roas_upper"]]) == pytest.approx([2, 2])


def test_contributions_recover_each_part_and_put_bias_in_the_baseline():
    rng = np.random.default_rng(0)
    spend, price = rng.gamma(2, 50, 104), rng.normal(20, 1, 104)
    spend[:20] = 0
    data = dataset(spend, 5000 + 4 * spend - 80 * price, [price])
    state = known_state(data, np.full((200, 1), 3), bias=1)
    parts = contributions_table(state, rng).pivot(index="date", columns="component", values="mean")
    np.testing.assert_allclose(parts["a"], 3 * spend)  # exactly zero while it was dark
    np.testing.assert_allclose(parts["z0"], -80 * (price - price.mean()), atol=1)
    np.testing.assert_allclose(parts["baseline"], 5000 - 80 * price.mean() + spend, atol=1)
    np.testing.assert_allclose(parts.sum(axis=1), data.target[0], atol=1)


def test_response_curves_are_in_business_units():
    state = known_state(dataset([[50, 100, 200], [0, 0, 0]]), [2, 2], half_saturation=1)
    curves = response_curves_table(state)
    curve = curves.query("channel == 'a'")
    np.testing.assert_allclose(curve["mean"], 400 * curve.weekly_spend / (curve.weekly_spend + 100))
    assert list(curve.query("in_observed_range")["weekly_spend"].iloc[[0, -1]]) == [50, 200]
    assert list(curves.query("channel == 'b'")["mean"]) == [0]


@pytest.mark.parametrize(
    ("spend", "effect", "failed"),
    [(100, 3, set()), (100, 11, {"baseline_is_positive"}), (1, 40, {"returns_are_plausible"})],
)
def test_plausibility_gates(spend, effect, failed):
    run = judge_fit(known_state(dataset(np.full(55, spend)), effect), CONVERGED, Gates())
    assert {name for name, value in run.items() if value is False} - {"passed"} == failed
    assert run["passed"] == (not failed)


@pytest.mark.parametrize(
    "miss", [{"max_rhat": 1.011}, {"max_rhat": np.nan}, {"min_ess": 399}, {"divergences": 20}]
)
def test_convergence_gates(miss):
    assert CONVERGED.converged(Gates())
    assert not Diagnostics(**vars(CONVERGED) | miss).converged(Gates())


def test_a_large_bias_is_warned_of_unless_a_study_vouches_for_it():
    state = known_state(dataset(np.ones((3, 20))), [1, 1, 9], bias=2)
    studies = pd.DataFrame({"channel": ["a", "b"], "weight": [1, 0]})
    assert [finding.subject for finding in bias_findings(state, studies)] == ["b"]
