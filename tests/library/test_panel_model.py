"""Panels, exposure, frequency and signed controls, against plain statements of the same things."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag

from liftline.config.model import ModelSettings
from liftline.evidence.store import weigh
from liftline.filter.update import absorb_week
from liftline.inference.coordinates import PRIOR_ON_TRANSFORMED
from liftline.inference.design import design_of
from liftline.inference.fit import density_of, parameters_at
from liftline.model.forecast import forecast
from liftline.model.history import History
from liftline.sampling.nuts import nutpie_model
from tests.helpers import known_state, lift_of, panel_dataset, state_of, study
from tests.library.test_model import dense_covariance, evaluate, plain_share, plain_weights

RNG = np.random.default_rng(4)
N_WEEKS, START = 30, 8
SIZES = np.c_[[1.0, 3.0, 0.5]]
SPEND = RNG.gamma(4, 25, (2, 3, N_WEEKS)) * SIZES
ROWS = {
    ("target", "revenue"): SIZES * RNG.normal(1000, 40, (3, N_WEEKS)) + 2 * SPEND.sum(axis=0),
    ("spend", "a"): SPEND[0],
    ("spend", "b"): SPEND[1],
    ("reach", "b"): SPEND[1] * RNG.uniform(20, 40, (3, N_WEEKS)),
    ("frequency", "b"): RNG.uniform(1, 5, (3, N_WEEKS)),
    ("organic", "mail"): RNG.gamma(2, 50, (3, N_WEEKS)),
    ("control", "price"): RNG.normal(size=(3, N_WEEKS)),
    ("control", "rain"): RNG.normal(size=(3, N_WEEKS)),
}
DATA = panel_dataset(ROWS, starts=[0, 0, START])
MODEL = ModelSettings(
    harmonics=1, signs={"Price": "negative"}, cells={"Y": {"channels": {"a": {"roas": [2, 4]}}}}
)


def joint_covariance(history, parameters, seen):
    """Of the scaled residuals of all cells over all their weeks, shared effects aside."""
    blocks = []
    for cell, sds in enumerate(zip(parameters.noise_sd[0], parameters.level_sd[0], strict=True)):
        terms = history.terms(cell)[seen[cell]]
        blocks.append(dense_covariance(terms, history.baselines[cell].relative_variance, *sds))
    return block_diag(*blocks)


def plain_explained(history, parameters):
    """(cell, week) in business units."""
    total = np.zeros(DATA.target.shape)
    for j, cell in np.ndindex(3, 3):
        retention, delay, half, exponent = (values[0, j] for values in parameters.shape_parameters)
        units = DATA.media[j, cell]
        media = np.r_[[units[:4].min()] * 12, units] * history.prior_scales.unit_cost[j]
        if j == 1:
            usual = history.prior_scales.typical_frequency[1]
            seen = np.where(units > 0, DATA.series["frequency", "b"][cell], usual)
            bend = usual * parameters.frequency_half[0, 1], parameters.frequency_exponent[0, 1]
            per_impression = plain_share("hill", seen, *bend) / seen
            media[12:] *= per_impression / (plain_share("hill", usual, *bend) / usual)
        adstocked = np.convolve(media, plain_weights("geometric", retention, delay), "valid")
        typical = history.typical_spend[j, cell]
        shape = plain_share("hill", adstocked / typical, half, exponent)
        shape /= plain_share("hill", 1, half, exponent)
        apparent = parameters.effect[0, j] @ history.basis + parameters.bias[0, j]
        total[cell] += apparent * parameters.cell_multiple[0, j, cell] * typical * shape
    price = np.array([history.terms(cell)[:, -2] for cell in range(3)])
    return total + history.scales.target[:, None] * parameters.signed[0, 0, :, None] * price


def plain_density(history, design, tested, position):
    """The model as the docs state it, in its own parameters, with a numerical Jacobian."""
    priors, is_sampled = history.priors, design.is_sampled()
    everything = np.zeros(len(is_sampled))
    everything[is_sampled] = position
    index = design.split(np.arange(len(is_sampled)))
    bent = np.concatenate([index[name].ravel() for name in PRIOR_ON_TRANSFORMED])
    nudged = np.vstack([everything, everything + 1e-6 * np.eye(len(is_sampled))[bent]])
    draws, _ = parameters_at(nudged, design, history)
    parameters = draws._make(values[:1] for values in draws)

    # Only contrasts between cells matter. Their common shift has a stand-in law of its own.
    pooling, free = design.extras.pooling, design.split(everything)
    sd = np.where(pooling.given_precision > 0, 1, parameters.cell_sd[0, :, None])
    precision = sd**-2 + pooling.information + pooling.given_precision
    steps = design.split(nudged)["cell_returns"] / np.sqrt(precision)
    shift = (steps * precision).sum(axis=-1) / np.sqrt(precision.sum(axis=-1))
    logs = np.log(draws.cell_multiple) - pooling.centre
    contrasts = logs[..., 1:] - logs[..., :1]
    own = (
        np.log(draws.effect[..., 0]),
        draws.bias,
        shift,
        contrasts,
        draws.shared_time,
        draws.signed,
    )
    own = np.hstack([values.reshape(len(nudged), -1) for values in own])
    density = np.linalg.slogdet((own[1:] - own[0]) / 1e-6)[1] + stats.norm.logpdf(shift[0]).sum()
    for contrast, sds in zip(contrasts[0], sd, strict=True):
        covariance = np.diag(sds[1:] ** 2) + sds[0] ** 2
        density += stats.multivariate_normal.logpdf(contrast, cov=covariance)

    density += stats.norm.logpdf(np.delete(everything, bent)).sum()
    density += stats.t.logpdf(parameters.bias, 4, scale=priors.bias_scale).sum()
    mean = priors.log_return[0] + [1, 1, 0] * free["shared_return"]
    density += stats.norm.logpdf(own[0, :3], mean, priors.log_return[1]).sum()
    in_y = np.log(parameters.effect[0, 0, 0] * parameters.cell_multiple[0, 0, 1])
    density += stats.norm.logpdf(in_y, np.log(8) / 2, np.log(2) / 2 / stats.norm.ppf(0.95))
    prior_sd = history.prior_scales.term_sd[:, -2]
    density += stats.halfnorm.logpdf(-parameters.signed[0, 0], scale=prior_sd).sum()
    shared = dense_covariance(np.zeros((N_WEEKS, 0)), 1, *parameters.shared_time_sd[0])
    density += stats.multivariate_normal.logpdf(parameters.shared_time[0], cov=shared)

    size = DATA.target.mean(axis=1, where=DATA.is_seen, keepdims=True)
    residual = DATA.target - plain_explained(history, parameters) - size * parameters.shared_time
    residual = (residual / history.scales.target[:, None])[DATA.is_seen]
    covariance = joint_covariance(history, parameters, DATA.is_seen)
    density += stats.multivariate_normal.logpdf(residual, cov=covariance)
    expected = lift_of(state_of(history, parameters), tested.study)
    return density + stats.norm.logpdf(tested.study.lift, expected, tested.study.se)


def test_compiled_density_and_gradient_match_the_plain_model():
    history = History.of(DATA, MODEL)
    row = {"channel": "b", "spend_change": 30, "lift": 150, "se": 20, "cells": "x; z"}
    tested = weigh(study(20, 4, cooldown_weeks=2, **row), DATA, MODEL)
    design = design_of(history, [tested])
    compiled, rng = nutpie_model(density_of(design)), np.random.default_rng(2)
    positions = 0.7 * rng.normal(size=(5, compiled.n_dim))
    plain = [plain_density(history, design, tested, x) for x in positions]
    # Equal up to a constant, and to the single precision in which the residual is rotated.
    assert np.ptp([evaluate(compiled, x)[0] for x in positions] - np.array(plain)) < 5e-3

    x, steps = positions[0], 5e-3 * np.eye(compiled.n_dim)
    slopes = [(evaluate(compiled, x + h)[0] - evaluate(compiled, x - h)[0]) / 1e-2 for h in steps]
    np.testing.assert_allclose(evaluate(compiled, x)[1], slopes, atol=2e-2, rtol=2e-3)


def shared_state(n_weeks, n_draws=1):
    """No media effect, and known shared effects so far."""
    path = np.tile(np.random.default_rng(0).normal(0, 0.02, n_weeks), (n_draws, 1))
    extras = {"shared_time": path, "shared_time_sd": np.tile([2e-3, 1e-3], (n_draws, 1))}
    return known_state(DATA.head(n_weeks), np.zeros((n_draws, 3)), extras=extras, harmonics=1)


def dense_future(state):
    """The mean and covariance of the unseen weeks' targets, cell by cell, then shared effects."""
    history, seen = replace(state.history, data=DATA), state.history.data.n_weeks
    vars(history)["baselines"] = state.history.baselines
    cells, weeks = np.nonzero(DATA.is_seen)
    scale = history.scales.target[cells]
    own = joint_covariance(history, state.parameters, DATA.is_seen) * np.outer(scale, scale)
    size = history.prior_scales.size[cells] * scale
    loading = np.vstack([size[:, None] * np.eye(N_WEEKS)[weeks], np.eye(N_WEEKS)])
    shared = dense_covariance(np.zeros((N_WEEKS, 0)), 1, 2e-3, 1e-3)
    covariance = block_diag(own, 0 * shared) + loading @ shared @ loading.T
    known = np.r_[DATA.target[:, :seen][DATA.is_seen[:, :seen]], state.parameters.shared_time[0]]
    is_past = np.r_[weeks, np.arange(N_WEEKS)] < seen
    return conditioned(np.zeros(len(is_past)), covariance, is_past, known)


def conditioned(mean, covariance, is_known, known):
    cross = covariance[is_known][:, ~is_known]
    gain = np.linalg.solve(covariance[is_known][:, is_known], cross).T
    rest = covariance[~is_known][:, ~is_known] - gain @ cross
    return mean[~is_known] + gain @ (known - mean[is_known]), rest


def test_a_panels_forecast_matches_dense_conditioning():
    state = shared_state(N_WEEKS - 3)
    mean, covariance = dense_future(state)
    predicted, first_two = forecast(state, DATA, np.random.default_rng(0)), DATA.target[:, -3:-1]
    later, density = predicted.given(first_two)

    is_known = np.r_[np.tile([True, True, False], 3), [False] * 3]
    law = stats.multivariate_normal(mean[is_known], covariance[is_known][:, is_known])
    assert density.item() == pytest.approx(law.logpdf(first_two.ravel()), rel=1e-5)
    mean, covariance = conditioned(mean, covariance, is_known, first_two.ravel())
    total, sd = later.total()
    assert total.item() == pytest.approx(mean[:3].sum(), rel=1e-5)
    assert sd.item() ** 2 == pytest.approx(covariance[:3, :3].sum(), rel=1e-4)


def test_an_update_draws_the_new_weeks_shared_effect_from_its_posterior():
    state = shared_state(N_WEEKS - 1, n_draws=2000)
    is_target = np.array([True, True, True, False])
    mean, variance = conditioned(*dense_future(state), is_target, DATA.target[:, -1])
    drawn = absorb_week(state, DATA, np.random.default_rng(0))[0].parameters.shared_time[:, -1]
    assert drawn.mean() == pytest.approx(mean.item(), abs=4 * np.sqrt(variance.item() / 2000))
    assert drawn.var() == pytest.approx(variance.item(), rel=0.12)


def test_scales_are_by_cell_and_ignore_the_weeks_before_it_started():
    table = History.of(DATA, MODEL).scales.to_table(DATA).set_index(["variable", "cell"])
    assert table.loc[("revenue", "y"), "scale"] == ROWS["target", "revenue"][1].max()
    assert table.loc[("a", "z"), "scale"] == SPEND[0, 2, START:].max()
    price = ROWS["control", "price"][2, START:]
    assert table.loc[("price", "z"), "centre"] == pytest.approx(price.mean())
    assert table.loc[("price", "z"), "scale"] == pytest.approx(price.std())
    roles = table.xs("x", level="cell")["role"]
    assert list(roles[["a", "b", "mail"]]) == ["spend", "exposure", "organic"]


@pytest.mark.parametrize("has_population", [True, False])
def test_national_media_is_spread_by_size_and_keeps_its_total(has_population):
    rows = {("target", "revenue"): np.tile(SIZES, N_WEEKS), ("spend", "tv"): SPEND[0, 0]}
    if has_population:
        rows["population", "people"] = np.tile([[2], [2], [4]], N_WEEKS)
    data = panel_dataset(rows, starts=[0, 0, START])
    assert data.national == ("tv",)
    np.testing.assert_allclose(data.spend[0].sum(axis=0), SPEND[0, 0])
    shares = data.spend[0] / SPEND[0, 0]
    np.testing.assert_allclose(shares[:, 0], [0.5, 0.5, 0] if has_population else [0.25, 0.75, 0])
    late = [0.25, 0.25, 0.5] if has_population else SIZES[:, 0] / 4.5
    np.testing.assert_allclose(shares[:, -1], late)


@pytest.mark.parametrize("n_weeks", [START, START + 1, START + 15])
def test_the_past_is_the_same_whether_or_not_later_weeks_were_read(n_weeks):
    rows = ROWS | {("spend", "a"): SPEND[0, 0]}
    then = panel_dataset({key: v[..., :n_weeks] for key, v in rows.items()}, [0, 0, START])
    head = panel_dataset(rows, [0, 0, START]).head(n_weeks)
    assert (head.cells, head.late_starts) == (then.cells, then.late_starts)
    for key, values in then.variables.items():
        np.testing.assert_array_equal(head.variables[key], values)


def test_a_cell_with_one_week_borrows_the_others_noise():
    prior_scales = History.of(panel_dataset(ROWS, [0, 0, N_WEEKS - 1]), MODEL).prior_scales
    relative = prior_scales.noise / prior_scales.size
    assert relative[2] == pytest.approx(relative[:2].mean())


def test_a_study_on_named_cells_measures_their_returns_alone():
    multiples = np.tile([0.5, 1.0, 3.0], (1, 3, 1))
    data = replace(DATA, series={("organic", "mail"): ROWS["organic", "mail"]})
    state = known_state(data, [2, 2, 2], extras={"cell_multiple": multiples})

    def lift(cells):
        tested = weigh(study(20, 2, spend_change=10, cells=cells), data, MODEL).study
        return lift_of(state, tested), tested.share

    before = data.spend[0, :, :20].sum(axis=1)
    assert lift("Z") == pytest.approx((2 * 10 * 2 * 3, before[2] / before.sum()))
    assert lift("x, y")[0] == pytest.approx(40 * np.average([0.5, 1], weights=before[:2]))
    assert lift(None) == pytest.approx((40 * np.average([0.5, 1, 3], weights=before), 1))


def test_a_study_buys_exposure_at_the_price_of_its_own_time():
    spend = np.full((1, 60), 100.0)
    rows = {("target", "revenue"): 1000 + RNG.normal(size=(1, 60)), ("spend", "a"): spend}
    price = np.where(np.arange(60) < 30, 1, 3)  # a mean price of 1.5
    state = known_state(panel_dataset(rows | {("exposure", "a"): spend / price}), 2)
    assert lift_of(state, study(20, spend_change=10)) == pytest.approx(10 * 2 * 1.5)
    assert lift_of(state, study(55, spend_change=10)) == pytest.approx(10 * 2 * 1.5 / 3)


def test_a_study_from_before_its_cell_started_needs_its_spend():
    early = weigh(study(2, 2, spend_change=10, cells="z"), DATA, MODEL)
    assert (early.weight, early.note) == (0, "Not used: it lies outside the data. Give `spend`.")
    unseen = weigh(study(2, 2, spend_change=10, cells="z"), DATA.head(START), MODEL)
    assert (unseen.weight, unseen.note) == (0, "Not used: the cell z has no data yet.")
    with pytest.raises(ValueError, match="`cells` and `share` both say where"):
        study(2, spend_change=10, cells="z", share=0.2)


@pytest.mark.parametrize(
    ("name", "value", "priors", "expected", "money"),
    [
        ("revenue", None, {}, 1.35, 1),
        ("conversion_value", None, {}, 1.35, 1),
        ("conversions", 0.05, {}, 27, 0.05),
        ("conversions", None, {}, 0.2 * 300, 1.35 / 60),
        ("kpi", None, {"media_share": 0.1}, 0.1 * 300, 1),
    ],
)
def test_the_prior_on_returns_suits_the_targets_unit(name, value, priors, expected, money):
    rows = {("target", name): np.full((1, 20), 3000.0), ("spend", "a"): np.full((1, 20), 10.0)}
    if value:
        rows["value_per_unit", "value"] = np.full((1, 20), value)
    prior_scales = History.of(panel_dataset(rows), ModelSettings(priors=priors)).prior_scales
    assert (prior_scales.typical_return, prior_scales.unit_value) == pytest.approx(
        (expected, money)
    )


def test_the_most_specific_prior_holds():
    model = ModelSettings(
        priors={"every_channel": {"roas": [1, 2], "retention": [0.1, 0.2]}},
        channels={"b": {"prior": {"coefficient": [0.1, 0.3]}}},
        cells={"x": {"prior": {"roas": [3, 4]}, "channels": {"B": {"roas": [5, 6]}}}},
    )
    a, b = (model.of_channel(name).prior for name in "ab")
    assert (a.roas, b.roas, b.coefficient, b.retention) == ((1, 2), None, (0.1, 0.3), (0.1, 0.2))
    by_cell = [model.of_cell(*place).roas for place in ("xa", "xb", "ya")]
    assert by_cell == [(3, 4), (5, 6), None]
