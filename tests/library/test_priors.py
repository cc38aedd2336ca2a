"""The modeller's controls, and the warnings about priors and spend."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import norm

from benchmarks.calibration import ranks, uniformity
from liftline.config.model import Gates, ModelSettings, Sampler
from liftline.diagnostics.gates import judge_fit
from liftline.diagnostics.prior_dominance import dominance_findings, power_scaling_shift
from liftline.diagnostics.spend_patterns import collinearity_findings, spike_findings
from liftline.inference.convergence import Diagnostics
from liftline.inference.prior_draws import prior_draws_of
from liftline.results.curves import response_curves_table
from liftline.results.priors import priors_table
from liftline.results.returns import returns_tables
from tests.helpers import dataset, known_state, quick_fit, settings_with

RNG = np.random.default_rng(0)
SPEND = RNG.lognormal(np.log(100), 0.6, (2, 104))
SILENT = dataset(np.full((2, 60), 100), RNG.normal(5000, 20, 60))


def saturating(spend):
    return 200 * spend / (spend + 100)


def warnings_of(findings):
    return {finding.check: finding.message for finding in findings if finding.status == "warn"}


def test_simulation_based_calibration():
    table = uniformity(ranks(52, 2, 40, Sampler(chains=2, draws=60, tune=80)))
    assert table["p of uniform ranks"].min() > 0.001  # ten quantities: a 1% false alarm
    assert table["90% intervals cover"].mean() == pytest.approx(0.9, abs=0.05)


def test_given_priors_read_back_in_business_terms_and_hold_where_the_data_is_silent():
    channels = {
        "A": {"prior": {"roas": [2, 4], "half_saturation": [50, 80], "retention": [0.5, 0.6]}},
        "b": {"prior": {"coefficient": [0.05, 0.1], "scaled_half_saturation": [0.99, 1.01]}},
    }
    state = quick_fit(SILENT, drift=False, channels=channels)
    table = priors_table(state).set_index(["channel", "parameter"])
    expected = {
        ("a", "roas"): [2, 4],
        ("a", "half_saturation"): [50, 80],
        ("a", "retention"): [0.5, 0.6],
        ("b", "coefficient"): [0.05, 0.1],
        ("b", "half_saturation"): [99, 101],
        # Half of the ceiling, over the 100 that it takes.
        ("b", "roas"): np.array([0.05, 0.1]) * SILENT.target.max() / 200,
    }
    for key, interval in expected.items():
        assert list(table.loc[key, ["prior_lower", "prior_upper"]]) == pytest.approx(interval, 0.04)
        assert list(table.loc[key, ["lower", "upper"]]) == pytest.approx(interval, 0.08)
    assert set(table.query("source == 'settings'").index) == set(expected) - {("b", "roas")}


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ({"aa": {}}, "Did you mean 'a'"),
        ({"a": {"prior": {"roas": [3, 1]}}}, "lower below upper"),
        ({"a": {"prior": {"roas": [1, 3], "coefficient": [1, 2]}}}, "not both"),
        ({"a": {"prior": {"delay_weeks": [1, 3]}}}, "set its adstock to delayed"),
    ],
)
def test_a_prior_that_could_not_take_effect_is_refused(channels, message):
    with pytest.raises(ValidationError, match=message):
        settings_with(model={"channels": channels})


def test_a_delayed_peak_and_an_s_curve_are_recovered():
    weights = 0.6 ** ((np.arange(13) - 3) ** 2)
    late = np.convolve(np.r_[[SPEND[0, :4].min()] * 12, SPEND[0]], weights / weights.sum(), "valid")
    media = 3 * saturating(late) + 600 * SPEND[1] ** 2.5 / (SPEND[1] ** 2.5 + 100**2.5)
    data = dataset(SPEND, np.random.default_rng(1).normal(5000 + media, 10))
    channels = {"a": {"adstock": "delayed"}, "b": {"hill_exponent": "learned"}}
    parameters = quick_fit(data, channels=channels).parameters
    assert parameters.delay[:, 0].mean() == pytest.approx(3, abs=0.2)
    assert parameters.exponent[:, 1].mean() == pytest.approx(2.5, abs=0.4)


def test_a_spend_spike_moves_no_curve():
    spiked = SPEND.copy()
    spiked[0, 50] = 30 * 100
    noise = np.random.default_rng(1).normal(5000, 30, 104)
    usual, with_spike = (
        response_curves_table(quick_fit(dataset(spend, noise + [3, 1] @ saturating(spend))))
        for spend in (SPEND, spiked)
    )
    np.testing.assert_array_equal(with_spike["weekly_spend"], usual["weekly_spend"])
    assert (abs(with_spike["mean"] - usual["mean"]) <= (usual.upper - usual.lower) / 4).all()
    assert [finding.subject for finding in spike_findings(dataset(spiked))] == ["a"]
    assert not list(spike_findings(dataset(SPEND)))


def test_collinear_channels_are_named():
    follower = SPEND[0] + np.random.default_rng(1).gamma(2, 10, 104)
    findings = list(collinearity_findings(dataset([*SPEND, follower, 0 * follower])))
    assert [finding.subject for finding in findings] == ["a", "c"]
    assert "above all c" in findings[0].message
    assert not list(collinearity_findings(dataset(RNG.gamma(2, 1, (6, 52)))))


def test_power_scaling_matches_the_conjugate_normal():
    # A N(0, 1) prior on the log return, to the power a, and data of N(1, 1) give
    # N(m, v) with m = v = 1 / (1 + a). The return's log mean, m + v / 2, has slope -3/8 at a = 1.
    draws = np.exp(norm.ppf((np.arange(20_000) + 0.5) / 20_000, 0.5, np.sqrt(0.5)))
    prior = {"roas": list(np.exp(norm.ppf([0.05, 0.95])))}
    options = {"max_lag_weeks": 0, "half_saturation": 1, "channels": {"a": {"prior": prior}}}
    state = known_state(dataset(np.ones(20)), draws[:, None], 0.3, **options)
    assert power_scaling_shift(state).item() == pytest.approx(3 / 8 * np.log(2), rel=0.02)


def test_the_signs_of_prior_dominance_show_in_noisy_data_and_not_in_clear():
    rng = np.random.default_rng(1)
    clear, noisy = (
        dataset(SPEND, rng.normal(5000 + [8, 5] @ saturating(SPEND), sd)) for sd in (10, 25_000)
    )
    assert not warnings_of(dominance_findings(quick_fit(clear)))
    assert set(warnings_of(dominance_findings(quick_fit(noisy)))) == {
        "curves_are_learned",
        "predictions_are_sharp",
        "returns_are_learned",
        "priors_are_mild",
    }


def test_a_curve_that_speeds_up_past_the_data_is_warned_of():
    state = quick_fit(SILENT, hill_exponent=3, channels={"b": {"hill_exponent": 1}})
    far = state.parameters._replace(half_saturation=10 + state.parameters.half_saturation)
    assert (
        ": a. "
        in warnings_of(dominance_findings(replace(state, parameters=far)))["curves_are_plausible"]
    )


def test_an_excellent_fit_to_spend_that_follows_demand_fails_its_gates():
    rng = np.random.default_rng(0)
    demand = rng.lognormal(0, 0.3, 55)
    spend = demand * rng.lognormal(0, 0.02, (6, 55))
    state = quick_fit(dataset(spend, 240 * demand**1.3 + rng.normal(0, 1, 55)))
    run = judge_fit(state, Diagnostics(1, 1000, 0, 1000, 1), Gates())
    assert (run["baseline_is_positive"], run["returns_are_plausible"]) == (False, False)


def test_more_weeks_of_stationary_data_move_returns_little():
    data = dataset(SPEND, np.random.default_rng(1).normal(5000 + [3, 1] @ saturating(SPEND), 40))
    before, *later = (
        returns_tables(quick_fit(data.head(n)))[0].query("window == '52w'") for n in (91, 93, 104)
    )
    for after in later:
        assert (abs(after.roas - before.roas) < (before.roas_upper - before.roas_lower) / 3).all()
        assert (after.roas_lower > 0.2).all()


def test_choices_by_channel_override_the_models():
    model = ModelSettings(adstock="Binomial", channels={"Paid Search": {"adstock": "geometric"}})
    assert [model.of_channel(name).adstock for name in ("paid_search", "tv")] == [
        "geometric",
        "binomial",
    ]


def test_the_prior_is_drawn_once_for_a_history_and_anew_for_another():
    data = dataset(np.random.default_rng(0).gamma(4, 25, (2, 40)))
    state, without_bias = known_state(data, np.ones((4, 2))), ModelSettings(bias=False)
    draws = prior_draws_of(state.history)
    assert prior_draws_of(state.resampled(2).history) is draws
    assert draws.bias.any()
    assert not prior_draws_of(replace(state.history, model=without_bias)).bias.any()
