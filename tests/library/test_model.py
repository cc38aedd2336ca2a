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
from liftline.model.baseline import Baseline
from liftline.model.compiled import compiled_model
from liftline.model.design import design_of, structure_of
from liftline.model.drift import extend_knots, knot_basis
from liftline.model.fit import state_from
from liftline.model.forecast import forecast
from liftline.model.history import History
from liftline.model.parameters import parameters_from
from liftline.model.scales import Scales
from liftline.model.transforms import adstock, geometric_weights, hill, lag_matrix
from tests.helpers import MONDAY, dataset, day, known_state, lift_of, study

VARIANTS = [ModelSettings(), ModelSettings(drift=False, bias=False, hill_exponent=0.5)]


@given(st.floats(0, 0.99), st.integers(0, 12))
def test_adstock_spreads_spend_without_changing_its_total(retention, max_lag):
    burst = np.pad([5.0], max_lag)
    weights = geometric_weights(np.array(retention), np.arange(max_lag + 1))
    carried = adstock(lag_matrix(burst, max_lag), weights)
    assert carried.sum() == pytest.approx(5)
    np.testing.assert_allclose(carried[1:], retention * carried[:-1], atol=1e-12)


@given(st.floats(0.05, 20), st.floats(0.25, 5))
def test_hill_is_half_way_at_half_saturation(half, exponent):
    none, typical, at_half, ceiling = hill(np.array([0, 1, half, 1e50]), half, exponent)
    assert none == 0
    assert typical == pytest.approx(1)
    assert at_half == pytest.approx(ceiling / 2)


def test_scales_are_max_abs_and_population_sd():
    data = dataset([[1, 4], [0, 0]], target=[-8, 2], controls=[[1, 5], [0.1 + 0.2, 0.3]])
    table = Scales.measure(data).to_table(data).set_index("variable")
    assert table["scale"].to_dict() == {"revenue": 8, "a": 4, "b": 1, "z0": 2, "z1": 1}
    assert table["centre"]["z0"] == 3
    restored = Scales.from_table(table.reset_index(), data)
    np.testing.assert_array_equal(restored.scale_controls(data.controls)[0, 0], [-1, 1])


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
    structure, priors, data = structure_of(history), history.model.priors, history.data
    names = [name for name in ("strength", "split") if name in structure.free_variables]
    free = structure.split(position[None], design.sizes)

    def coordinates(**changed):
        found = parameters_from(free | changed, structure, design, np)[0]
        return found, np.array([np.log(found.effect[0, :, 0]), found.bias[0]])[: len(names)]

    parameters, base = coordinates()
    slopes = np.array([(coordinates(**{n: free[n] + 1e-7})[1] - base) / 1e-7 for n in names])
    density = np.linalg.slogdet(slopes.T)[1].sum()
    density += sum(stats.norm.logpdf(free[name]).sum() for name in free if name not in names)
    pooled = priors.typical_return_log_sd**2 + priors.channel_log_sd**2 * np.eye(2)
    density += stats.multivariate_normal.logpdf(
        base[0] - np.log(history.yardsticks.typical_return), cov=pooled
    )
    if structure.bias:
        scale = priors.bias_scale * history.yardsticks.typical_return
        density += stats.t.logpdf(parameters.bias, 4, scale=scale).sum()

    residual, power = data.target[0].copy(), structure.hill_exponent
    for j, spend in enumerate(data.spend[:, 0]):
        typical, weights = np.median(spend[spend > 0]), parameters.retention[0, j] ** np.arange(13)
        carried = np.convolve(
            np.r_[[spend[:4].min()] * 12, spend], weights / weights.sum(), "valid"
        )
        half = (parameters.half_saturation[0, j] * typical) ** power
        shape = carried**power / (carried**power + half) * (typical**power + half) / typical**power
        effect = parameters.effect[0, j] @ knot_basis(data.first_week, data.n_weeks)
        residual -= (effect + parameters.bias[0, j]) * typical * shape
    baseline, sds = history.baselines[0], (parameters.noise_sd.item(), parameters.level_sd.item())
    covariance = dense_covariance(baseline.terms, baseline.relative_variance, *sds)
    density += stats.multivariate_normal.logpdf(residual / data.target.max(), cov=covariance)

    expected = lift_of(state_from(history, parameters, 1, np.random.default_rng(0)), tested.study)
    return density + tested.weight * stats.norm.logpdf(tested.study.lift, expected, tested.study.se)


@pytest.mark.parametrize("model", VARIANTS, ids=["default", "static"])
def test_compiled_density_and_gradient_match_the_plain_model(model):
    history = awkward_history(model)
    row = {"channel": "b", "spend_change": 30, "lift": 150, "se": 20, "credibility": 0.6}
    tested = weigh(study(40, 4, cooldown_weeks=2, **row), history.data, model)
    design = design_of(history, [tested])
    compiled = compiled_model(structure_of(history), design)
    positions = np.random.default_rng(2).normal(size=(4, compiled.n_dim))

    offsets = [
        evaluate(compiled, x)[0] - plain_density(history, design, tested, x) for x in positions
    ]
    assert np.ptp(offsets) < 1e-4  # equal up to a constant

    steps = 1e-6 * np.eye(compiled.n_dim)
    rises = [
        evaluate(compiled, positions[0] + h)[0] - evaluate(compiled, positions[0] - h)[0]
        for h in steps
    ]
    np.testing.assert_allclose(
        evaluate(compiled, positions[0])[1], np.array(rises) / 2e-6, atol=1e-4
    )
    for extreme in (-8.0, 8.0):
        assert np.isfinite(evaluate(compiled, np.sign(positions[1]) * extreme / 4)[1]).all()


def test_one_step_forecasts_match_dense_conditioning():
    longer = awkward_history(ModelSettings()).data
    state = known_state(longer.head(50), [0, 0])
    mean, sd = forecast(state, longer, np.random.default_rng(0)).one_step(longer.target[:, 50:])

    terms, prior = state.history.terms(longer, 0), state.history.baselines[0].relative_variance
    covariance = dense_covariance(terms, prior, 1e-3, 1e-4) * state.history.scales.target**2
    gain = np.linalg.solve(covariance[:55, :55], covariance[:55, 55])
    assert mean[0, 0, -1] == pytest.approx(gain @ longer.target[0, :55])
    assert sd[0, 0, -1] ** 2 == pytest.approx(covariance[55, 55] - gain @ covariance[:55, 55])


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
    np.testing.assert_allclose(short.covariance, long.covariance[..., :4, :4], rtol=1e-6)


def test_resampling_follows_the_weights():
    state = known_state(dataset(np.ones(10)), np.arange(8.0)[:, None])
    weighted = replace(state, log_weights=np.log([4, 2, 1, 1, 1e-9, 1e-9, 1e-9, 1e-9]))
    assert list(weighted.resampled().current_effect[:, 0]) == pytest.approx(
        [0, 0, 0, 0, 1, 1, 2, 3]
    )


def test_a_data_set_knows_its_weeks():
    assert dataset(np.ones(3)).head(2).weeks == [MONDAY, day(1)]
