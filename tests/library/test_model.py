"""The model's parts, each against a plain statement of the same thing."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from liftline.config.model import ModelSettings
from liftline.evidence.store import weigh
from liftline.inference.coordinates import parameters_from
from liftline.inference.design import design_of
from liftline.inference.fit import density_of
from liftline.model.baseline import Baseline, rotated_variance
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.forecast import forecast
from liftline.model.history import History
from liftline.model.scales import Scales
from liftline.model.vector_math import vector_exp, vector_log
from liftline.sampling.nuts import nutpie_model
from tests.helpers import MONDAY, dataset, day, known_state, lift_of, state_of, study

OWN_CHOICES = {
    "a": {"adstock": "delayed", "hill_exponent": "learned", "prior": {"coefficient": [0.1, 0.4]}},
    "b": {"adstock": "binomial", "saturation": "logistic", "prior": {"roas": [1, 3]}},
}
VARIANTS = {
    "default": ModelSettings(),
    "static": ModelSettings(drift=False, bias=False, moving_level=False, hill_exponent=0.5),
    "own choices": ModelSettings(drift_rate=0.03, channels=OWN_CHOICES),
}
LAGS = np.arange(13)


def plain_weights(adstock, retention, delay):
    weights = {
        "geometric": retention**LAGS,
        "delayed": retention ** ((LAGS - delay) ** 2),
        "binomial": (1 - LAGS / 13) ** (1 / retention - 1),
    }[adstock]
    return weights / weights.sum()


def plain_share(saturation, spend, half, exponent):
    if saturation == "logistic":
        return 2 / (1 + np.exp(-np.log(3) * spend / half)) - 1
    return spend**exponent / (spend**exponent + half**exponent)


@pytest.mark.parametrize("adstock", ["geometric", "delayed", "binomial"])
@given(st.floats(0.01, 0.99), st.floats(0.1, 8))
def test_adstock_spreads_spend_without_changing_its_total(adstock, retention, delay):
    state = known_state(dataset(np.ones(9)), 1, retention, delay=delay, adstock=adstock)
    adstocked = state.curve(0, 0).adstocked(np.pad([5.0], 12))[0]
    np.testing.assert_allclose(adstocked, 5 * plain_weights(adstock, retention, delay), atol=1e-12)


@pytest.mark.parametrize("saturation", ["hill", "logistic"])
@given(st.floats(0.05, 20), st.floats(0.25, 5))
def test_a_curve_is_half_way_at_half_saturation(saturation, half, exponent):
    shape = {"half_saturation": half, "saturation": saturation, "hill_exponent": exponent}
    curve = known_state(dataset(np.ones(9)), 1, **shape).curve(0, 0)
    none, typical, at_half, ceiling = curve.saturated(np.array([0, 1, half, 1e50]))[0]
    assert none == 0
    assert typical == pytest.approx(1)
    assert at_half == pytest.approx(ceiling / 2)


def test_scales_are_max_abs_and_population_sd():
    data = dataset([[1, 4], [0, 0]], target=[-8, 2], controls=[[1, 5], [0.1 + 0.2, 0.3]])
    table = Scales.measure(data).to_table(data).set_index("variable")
    assert table["scale"].to_dict() == {"revenue": 8, "a": 4, "b": 1, "z0": 2, "z1": 1}
    assert table["centre"]["z0"] == 3
    np.testing.assert_array_equal(Scales.measure(data).scale_controls(data.controls, 0)[0], [-1, 1])


@given(st.integers(1, 40), st.integers(0, 30))
def test_knots_stay_put_as_history_grows(n_weeks, more):
    short, long = knot_basis(MONDAY, n_weeks), knot_basis(MONDAY, n_weeks + more)
    np.testing.assert_allclose(long[: len(short), :n_weeks], short)
    np.testing.assert_allclose(long.sum(axis=0), 1)


def test_future_knots_follow_the_weekly_drift():
    rng = np.random.default_rng(0)
    knots = extend_knots(np.ones((20_000, 1, 1)), np.full((20_000, 1), 0.02), 5, rng)
    assert np.log(knots[:, 0, -1]).std() == pytest.approx(0.02 * np.sqrt(52), rel=0.02)


def dense_covariance(terms, relative_variance, noise_sd, level_sd):
    weeks = np.arange(len(terms))
    with_noise = np.eye(len(terms)) + terms * relative_variance @ terms.T
    return noise_sd**2 * with_noise + level_sd**2 * np.minimum.outer(weeks, weeks)


def test_integrated_parts_are_drawn_back_from_their_exact_posterior():
    rng, n_draws = np.random.default_rng(0), 40_000
    terms, residual, prior = rng.normal(size=(12, 2)), rng.normal(size=12), np.array([4.0, 0.5])
    sds = np.full(n_draws, 0.5), np.full(n_draws, 0.3)
    drawn = Baseline.decompose(terms, prior).draw(np.tile(residual, (n_draws, 1)), *sds, rng)
    drawn = np.hstack([drawn[0], np.diff(drawn[1])])

    # Bayesian regression on the terms and the level's eleven steps.
    design = np.hstack([terms, np.tri(12)[:, 1:]])
    precision = design.T @ design / 0.25 + np.diag(1 / np.r_[0.25 * prior, [0.09] * 11])
    covariance = np.linalg.inv(precision)
    np.testing.assert_allclose(drawn.mean(0), covariance @ design.T @ residual / 0.25, atol=0.006)
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.003)


def awkward_history(model):
    """Leading zeros, and a gap longer than the lag."""
    rng = np.random.default_rng(1)
    spend = rng.gamma(4, 25, (2, 56))
    spend[0, :20] = spend[0, 30:45] = 0
    target = 1000 + 2 * spend.sum(0) + rng.normal(0, 30, 56)
    return History.of(dataset(spend, target, rng.normal(size=(1, 56))), model)


def evaluate(compiled, position):
    gradient, density = np.empty_like(position), np.empty(1)
    pointers = [
        a.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for a in (position, gradient, density)
    ]
    call = compiled.compiled_logp_func.ctypes
    assert call(len(position), *pointers, compiled.user_data.ctypes.data) == 0
    return density.item(), gradient


def plain_density(history, design, tested, position):
    """The model as the docs state it, with dense matrices and a numerical Jacobian."""
    model, priors, data = history.model, history.priors, history.data
    names = ["strength", "split"] if model.bias else ["strength"]
    everything = np.zeros((1, len(design.is_sampled())))
    everything[0, design.is_sampled()] = position
    free = design.split(everything)

    def coordinates(**changed):
        found = parameters_from(free | changed, design, np)[0]
        return found, np.array([np.log(found.effect[0, :, 0]), found.bias[0]])[: len(names)]

    parameters, base = coordinates()
    slopes = np.array([(coordinates(**{n: free[n] + 1e-7})[1] - base) / 1e-7 for n in names])
    density = np.linalg.slogdet(slopes.T)[1].sum()
    density += sum(stats.norm.logpdf(free[name]).sum() for name in free if name not in names)
    if model.bias:
        density += stats.t.logpdf(parameters.bias, 4, scale=priors.bias_scale).sum()

    residual, log_returns = data.target[0].copy(), base[0].copy()
    for j, (spend, own) in enumerate(zip(data.spend[:, 0], history.channel_models, strict=True)):
        retention, delay, half, exponent = (values[0, j] for values in parameters.shape_parameters)
        typical, weights = np.median(spend[spend > 0]), plain_weights(own.adstock, retention, delay)
        adstocked = np.convolve(np.r_[[spend[:4].min()] * 12, spend], weights, "valid")
        ceiling = 1 / plain_share(own.saturation, 1, half, exponent)
        shape = ceiling * plain_share(own.saturation, adstocked / typical, half, exponent)
        effect = parameters.effect[0, j] @ history.basis
        residual -= (effect + parameters.bias[0, j]) * typical * shape
        log_returns[j] += np.log(ceiling) if own.prior.coefficient else 0
    mean, sd = priors.log_return
    shared = priors.is_pooled * model.priors.typical_return_log_sd * free["shared_return"][0]
    density += stats.norm.logpdf(log_returns, mean + shared, sd).sum()

    baseline, sds = history.baselines[0], (parameters.noise_sd.item(), parameters.level_sd.item())
    covariance = dense_covariance(baseline.terms, baseline.relative_variance, *sds)
    density += stats.multivariate_normal.logpdf(residual / data.target.max(), cov=covariance)

    expected = lift_of(state_of(history, parameters.completed()), tested.study)
    return density + tested.weight * stats.norm.logpdf(tested.study.lift, expected, tested.study.se)


@pytest.mark.parametrize("model", VARIANTS.values(), ids=VARIANTS)
def test_compiled_density_and_gradient_match_the_plain_model(model):
    history = awkward_history(model)
    row = {"channel": "b", "spend_change": 30, "lift": 150, "se": 20, "credibility": 0.6}
    tested = weigh(study(40, 4, cooldown_weeks=2, **row), history.data, model)
    design = design_of(history, [tested])
    compiled = nutpie_model(density_of(design))
    positions = np.random.default_rng(2).normal(size=(4, compiled.n_dim))

    def plain(position):
        return plain_density(history, design, tested, position)

    # Equal up to a constant, and to the single precision in which the residual is rotated.
    assert np.ptp([evaluate(compiled, x)[0] - plain(x) for x in positions]) < 2e-3
    x = positions[0]
    slopes = [(plain(x + step) - plain(x - step)) / 2e-3 for step in 1e-3 * np.eye(len(x))]
    np.testing.assert_allclose(evaluate(compiled, x)[1], slopes, atol=2e-3, rtol=1e-3)
    for extreme in (-2.0, 2.0):
        assert np.isfinite(evaluate(compiled, np.sign(positions[1]) * extreme)[1]).all()


def test_the_integrated_baseline_is_the_plain_pymc_models_marginal():
    """By Bayes' rule, p(data) = p(data, baseline) / p(baseline | data) at any baseline."""
    import pymc as pm

    rng = np.random.default_rng(0)
    terms, residual, prior = rng.normal(size=(12, 2)), rng.normal(size=12), np.array([4.0, 0.5])
    with pm.Model() as model:
        coefficients = pm.Normal("coefficients", 0, 0.5 * np.sqrt(prior))
        level = pm.math.concatenate([[0], pm.Normal("steps", 0, 0.3, shape=11).cumsum()])
        pm.Normal("residual", terms @ coefficients + level, 0.5, observed=residual)
    joint = model.compile_logp(mode="FAST_COMPILE")(
        {"coefficients": np.zeros(2), "steps": np.zeros(11)}
    )
    design = np.hstack([terms, np.tri(12)[:, 1:]])
    covariance = np.linalg.inv(
        design.T @ design / 0.25 + np.diag(1 / np.r_[prior / 4, [0.09] * 11])
    )
    given_data = stats.multivariate_normal(covariance @ design.T @ residual / 0.25, covariance)

    baseline = Baseline.decompose(terms, prior)
    sd = np.sqrt(rotated_variance(np.array(0.5), np.array(0.3), baseline.eigenvalues))
    ours = stats.norm.logpdf(residual @ baseline.rotation, 0, sd).sum()
    ours += np.linalg.slogdet(baseline.rotation)[1]
    assert ours == pytest.approx(joint - given_data.logpdf(np.zeros(13)))


def test_one_step_forecasts_match_dense_conditioning():
    longer = awkward_history(ModelSettings()).data
    state = known_state(longer.head(50), [0, 0])
    predicted = forecast(state, longer, np.random.default_rng(0))
    *_, (before, _, density) = predicted.steps(longer.target[:, 50:])
    mean, variance = before.mean, before.own_variance

    terms, prior = (
        replace(state.history, data=longer).terms(0),
        state.history.baselines[0].relative_variance,
    )
    covariance = dense_covariance(terms, prior, 1e-3, 1e-4) * state.history.scales.target**2
    gain = np.linalg.solve(covariance[:55, :55], covariance[:55, 55])
    assert mean[0, 0, -1] == pytest.approx(gain @ longer.target[0, :55])
    assert variance.item() == pytest.approx(covariance[55, 55] - gain @ covariance[:55, 55])
    assert density == pytest.approx(
        stats.norm.logpdf(longer.target[0, 55], mean, variance**0.5).item()
    )


def test_a_forecast_carries_the_last_burst_through_frozen_scales():
    spend = np.zeros(56)
    spend[51], spend[54] = 100, 900  # the second is nine times the stored scale
    weights = 0.5 ** np.arange(13) / (0.5 ** np.arange(13)).sum()
    media = 3 * np.convolve(spend, weights)[:56]
    longer = dataset(spend, 1000 + media)
    state = known_state(longer.head(52), 3, retention=0.5)
    predicted = forecast(state, longer, np.random.default_rng(0)).mean[0, 0]
    np.testing.assert_allclose(predicted, 1000 + media[52:], rtol=1e-3)


def test_short_and_long_forecasts_agree(fitted):
    state = fitted[0].resampled(50)
    data = state.history.data
    repeat = {n: np.tile(getattr(data, n), 2) for n in ("target", "spend", "controls")}
    short, long = (
        forecast(state, replace(data, **repeat).head(data.n_weeks + n), np.random.default_rng(0))
        for n in (4, 30)
    )
    np.testing.assert_allclose(short.mean, long.mean[..., :4])
    np.testing.assert_allclose(short.factor, long.factor[..., :4, :4], rtol=1e-6)


def test_resampling_follows_the_weights():
    state = known_state(dataset(np.ones(10)), np.arange(8.0)[:, None])
    weighted = replace(state, log_weights=np.log([4, 2, 1, 1, 1e-9, 1e-9, 1e-9, 1e-9]))
    assert list(weighted.resampled().current_effect[:, 0]) == pytest.approx(
        [0, 0, 0, 0, 1, 1, 2, 3]
    )


def test_a_data_set_knows_its_weeks():
    assert dataset(np.ones(3)).head(2).weeks == [MONDAY, day(1)]


@given(st.floats(1e-300, 1e300), st.floats(-700, 700))
def test_the_vector_log_and_exp_match_numpys(positive, power):
    assert vector_log(positive) == pytest.approx(np.log(positive), rel=1e-14, abs=1e-15)
    assert vector_exp(power) == pytest.approx(np.exp(power), rel=1e-12, abs=0)
