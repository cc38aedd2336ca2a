"""The parts of the calibration, against algebra and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from liftline.attribution.anchors import Anchors, sort_holdouts
from liftline.attribution.baselines import naive_return, static_multiplier
from liftline.attribution.cadence import bandwidth_of, forecast_variance
from liftline.attribution.folds import choose
from liftline.attribution.process import LEVEL_SD, Process
from liftline.attribution.sequential import filter_anchors
from liftline.config.attribution import Attribution
from tests.attribution.helpers import REPORTED, calibrated, holdout, steady
from tests.helpers import day, study

RIGID = {"drift": "random_walk", "weekly_drift": 1e-6}


@pytest.mark.parametrize(("multiplier", "se"), [(0.4, 0.05), (-0.1, 0.2)])
def test_one_holdout_matches_quadrature(multiplier, se):
    m = np.linspace(-9, 5, 4001)
    mass = stats.norm.pdf(m, np.log(0.6), LEVEL_SD) * stats.norm.pdf(multiplier, np.exp(m), se)
    mean = np.average(m, weights=mass)
    sd = np.sqrt(np.average((m - mean) ** 2, weights=mass))
    path = calibrated(steady(), [holdout(10, multiplier, se)], **RIGID).path
    draws = path.log_multiplier[:, -1]
    assert draws.mean() == pytest.approx(mean, abs=4 * sd / np.sqrt(path.ess))
    assert draws.std() == pytest.approx(sd, rel=0.15)


def test_between_exact_holdouts_the_path_is_a_brownian_bridge():
    signal, n_draws = steady(41), 20_000
    anchors = Anchors.of(signal, [holdout(10, 1), holdout(30, 1)])
    process, rng = Process.of(signal, anchors, Attribution()), np.random.default_rng(0)
    ends = np.tile([0.0, 1.0], (n_draws, 1))
    path = process.path(1, 0.1 * rng.normal(size=(n_draws, 41)), np.zeros((n_draws, 2)), ends)
    # A quarter of the way: variance 0.01 * 5 * 15 / 20. Ten weeks past the end: 0.01 * 10.
    assert path[:, [15, 40]].mean(axis=0) == pytest.approx([0.25, 1], abs=0.01)
    assert path[:, [15, 40]].var(axis=0) == pytest.approx([0.0375, 0.1], rel=0.04)


def test_reverting_drift_is_stationary_from_the_first_week():
    signal = steady()
    process = Process.of(signal, Anchors.of(signal, [holdout(0, 1), holdout(8, 1)]), Attribution())
    loadings = process.loadings(0.9)
    expected = np.array([[1, 0.9**8], [0.9**8, 1]]) / (1 - 0.9**2)
    assert loadings @ loadings.T == pytest.approx(expected)


def test_without_drift_the_filter_averages_its_holdouts():
    signal = steady()
    anchors = Anchors.of(signal, [holdout(week, 0.5, se=0.01) for week in range(0, 50, 10)])
    forecast = filter_anchors(Process.of(signal, anchors, Attribution(**RIGID))).forecasts[4]
    # Four readings, each with a relative SE of 2%.
    assert forecast.mean == pytest.approx(np.log(0.5), abs=1e-3)
    assert forecast.variance == pytest.approx(0.02**2 / 4, rel=0.05)
    expected = stats.norm.logpdf(0, scale=REPORTED * 0.01 * np.sqrt(1 + 1 / 4))
    assert forecast.log_density(anchors.reading(4), REPORTED) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("row", "are_counts", "expected"),
    [
        ({}, False, stats.norm.logpdf(210, 180, 70)),
        ({"likelihood": "student_t"}, False, stats.t.logpdf(210, 4, 180, 70)),
        # 30 results worth 7 each. An SE of 10 results is a shape of 30^2 / (10^2 - 30).
        ({}, True, stats.nbinom.logpmf(30, 90 / 7, 90 / (90 + 180)) - np.log(7)),
        ({"se": 1}, True, stats.poisson.logpmf(30, 180 / 7) - np.log(7)),
    ],
    ids=["normal", "student_t", "negative_binomial", "poisson"],
)
def test_a_holdouts_density(row, are_counts, expected):
    tested = replace(holdout(5, 0), **{"lift": 210, "se": 70} | row)
    reading = Anchors.of(steady(), [tested], are_counts).reading(0)
    assert reading.log_density(180.0, np) == pytest.approx(expected, abs=1e-4)


def test_a_window_follows_the_days_of_its_holdout():
    tested = holdout(0, 1, start=day(3, 5), end=day(5, 1))  # 2, 7 and 2 days of three weeks
    anchors = Anchors.of(steady(), [tested])
    assert anchors.weights[0, 3:6] == pytest.approx(np.array([2, 7, 2]) / 11)
    assert anchors.reported == pytest.approx(REPORTED * 11 / 7)


def test_earlier_weeks_stand_in_when_the_whole_market_goes_dark():
    signal = steady()
    signal.spend[20], signal.attributed[20] = 0, 300  # late conversions
    anchors = Anchors.of(signal, [holdout(20, 1, spend=1000)])
    assert anchors.reported == pytest.approx(4000)
    assert anchors.planned_spend(signal) == pytest.approx(1000)


def test_a_platforms_own_test_leaves_spend_as_recorded():
    anchors = Anchors.of(steady(), [holdout(20, 1, spend=900, share=0.9)])
    assert anchors.planned_spend(steady()) == pytest.approx(1000)


def test_only_a_switch_off_within_the_data_is_an_anchor():
    off = study(4, id="off", spend=100, spend_change=-100, lift=-200)
    others = [study(8, spend=100, spend_change=-50), holdout(9, 1, channel="b"), holdout(-3, 1)]
    usable, unusable = sort_holdouts(steady(), [off, *others])
    assert (usable, list(unusable)) == ([off], ["week--3"])
    assert Anchors.of(steady(), usable).readings.lift == [200]


def test_the_static_multiplier_weighs_by_precision():
    anchors = Anchors.of(steady(), [holdout(5, 0.5, se=0.1), holdout(15, 0.6, se=0.2)])
    mean, sd = static_multiplier(anchors, np.array([4000.0]), regime=0)
    assert (mean.item(), sd.item()) == pytest.approx((0.52, 125**-0.5))


def test_many_holdouts_give_a_rising_static_calibration():
    reports = np.linspace(1000, 9000, 20)
    signal = steady(20, attributed=reports)
    studies = [holdout(week, 0, lift=np.sqrt(reports[week])) for week in range(20)]
    anchors = Anchors.of(signal, [replace(tested, share=0.1) for tested in studies])
    mean, _ = static_multiplier(anchors, reports, regime=0)
    assert mean * reports / 10 == pytest.approx(np.sqrt(reports))


def test_enough_reports_overwhelm_the_naive_models_experiment():
    signal = steady(2000, attributed=np.random.default_rng(0).normal(4000, 100, 2000))
    anchors = Anchors.of(steady(2000), [holdout(5, 0.5)])
    assert naive_return(signal, anchors, 2000)[0] == pytest.approx(4, abs=0.02)


def test_the_settled_forecast_variance_matches_the_local_level_model():
    # Unit noise and drift variance 0.01 leave a filtered variance of 0.0951249.
    variance = forecast_variance(np.array([1]), np.array([0.1]), np.array([1.0]), test_sd=1)
    assert variance.item() == pytest.approx(0.0951249 + 0.01)


def test_the_bandwidth_holds_nine_tenths_of_the_spectrum():
    spectrum = stats.cauchy(scale=0.1 / (2 * np.pi))
    assert 2 * spectrum.cdf(bandwidth_of(0.1)) - 1 == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("static_lead", "method"),
    [([1] * 5, "static"), ([1] * 4, "dynamic"), ([0.1] * 9, "dynamic"), ([9, -6] * 3, "dynamic")],
    ids=["clear", "too_few", "immaterial", "erratic"],
)
def test_only_a_clear_lead_unseats_the_dynamic_method(static_lead, method):
    density = np.array([[0, lead, -1] for lead in static_lead], float)
    assert choose(density, Attribution()).method == method
