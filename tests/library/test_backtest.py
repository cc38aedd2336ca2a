from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import binomtest, norm

from liftline.backtest import experiments, target
from liftline.backtest.experiments import experiment_folds
from liftline.backtest.mixture import mixture_scores
from liftline.backtest.scores import (
    backtest_scores,
    coverage_verdict,
    error_of_sum,
    exact_interval,
    experiment_scores,
)
from liftline.backtest.target import backtest_folds
from liftline.simulator.advertiser import simulate
from liftline.storage.fit_cache import FitFolder
from tests.helpers import SMALL_WORLD, as_arrays, settings_with

DATA, STUDIES = as_arrays(simulate(SMALL_WORLD, np.random.default_rng(5)))
SETTINGS = settings_with(backtest={"folds": 20})


@pytest.fixture(scope="module")
def fit_cache(tmp_path_factory):
    return FitFolder(tmp_path_factory.mktemp("fits"))


@pytest.fixture(scope="module")
def folds(fit_cache):
    return backtest_folds(DATA, STUDIES, SETTINGS, fit_cache=fit_cache)


def test_the_model_beats_its_baselines_and_covers(folds):
    scores = backtest_scores(folds).set_index(["horizon_weeks", "model"])
    models = ["liftline", "no_media", "seasonal_naive", "static", "uncalibrated"]
    assert scores["folds"].unstack().to_dict("list") == {model: [20, 17, 8] for model in models}
    assert (scores.loc[1].loc[["seasonal_naive", "no_media"], "elpd_difference"] < 0).all()
    assert scores["picp"][1, "liftline"] >= 0.8  # 95% intervals fall short of it once in 400
    own = folds.query("model == 'liftline'")
    assert scores["elpd"][4, "liftline"] == own.query("horizon_weeks == 4")["log_density"].sum()
    widths = (own["upper_95"] - own["lower_95"]).groupby(own["horizon_weeks"]).median()
    assert widths.is_monotonic_increasing


def test_seasonal_naive_is_last_year_with_its_past_errors(folds):
    sales = DATA.target[0]
    sd = np.sqrt(np.mean((sales[52:66] - sales[:14]) ** 2))
    last = folds.query("model == 'seasonal_naive' and horizon_weeks == 4").iloc[-1]
    assert last["log_density"] == pytest.approx(norm.logpdf(sales[69], sales[17], sd))
    assert last["upper_95"] == pytest.approx(sales[17] + 1.959964 * sd)


def test_nothing_after_its_origin_reaches_a_fold(folds, tmp_path):
    sales, spend = DATA.target.copy(), DATA.spend.copy()
    sales[:, 56:] *= 1.1  # every week after the last origin that is compared
    spend[..., 69] *= 50  # after the last week that those predict
    late = replace(STUDIES[0], id="late", lift=1e4, reported_on=DATA.weeks[56])
    changed = backtest_folds(
        replace(DATA, target=sales, spend=spend),
        [*STUDIES, late],
        SETTINGS,
        None,
        FitFolder(tmp_path),
    )

    def predictions(table):
        return table.loc[table["origin"] <= DATA.weeks[55], ["mean", "lower_95", "upper_95"]]

    assert len(predictions(folds)) == 7 * 3 * 5
    np.testing.assert_array_equal(predictions(changed), predictions(folds))
    assert changed["mean"].iloc[-1] != folds["mean"].iloc[-1]


def test_folds_and_fits_are_reused_only_while_their_inputs_stand(folds, fit_cache, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(target, "backtest_fit", lambda *_: pytest.fail("refitted"))
        last_week = folds[folds["date"] < DATA.last_week]
        again = backtest_folds(DATA, STUDIES, SETTINGS, last_week, fit_cache)
        pd.testing.assert_frame_equal(again, folds, check_exact=True)
        patch.setattr(target, "forecast", lambda *_: pytest.fail("predicted again"))
        backtest_folds(DATA, STUDIES, SETTINGS, folds)

    sales = DATA.target.copy()
    sales[0, 66] += 1000
    restated = backtest_folds(replace(DATA, target=sales), STUDIES, SETTINGS, folds, fit_cache)
    assert (restated["inputs"].isin(folds["inputs"]) == (folds["date"] < DATA.weeks[66])).all()


def test_a_short_history_gets_fewer_folds():
    assert backtest_folds(DATA.head(52), [], settings_with())["origin"].nunique() == 13


def test_studies_are_held_out_in_the_order_that_they_became_known(monkeypatch):
    first = STUDIES[1]
    first = replace(first, se=first.se / 3, lift=3 * first.lift)
    repeat = replace(first, id="repeat", reported_on=first.reported_on + timedelta(days=1))
    folds = experiment_folds(DATA, [repeat, first], SETTINGS)
    by_study = folds.set_index(["id", "model"]).sort_index()
    assert list(by_study["studies_seen"][:, "liftline"][[first.id, "repeat"]]) == [0, 1]
    assert by_study["mean"][first.id, "liftline"] == by_study["mean"][first.id, "uncalibrated"]
    assert by_study["mean"]["repeat", "liftline"] == pytest.approx(first.lift, abs=2 * first.se)
    scores = experiment_scores(folds).set_index("model")
    assert scores["elpd_difference"]["uncalibrated"] < -1

    monkeypatch.setattr(experiments, "backtest_fit", lambda *_: pytest.fail("refitted"))
    pd.testing.assert_frame_equal(experiment_folds(DATA, [repeat, first], SETTINGS, folds), folds)


def test_scores_of_a_mixture_match_their_definitions():
    mean, sd, weights = np.array([0.0, 3.0]), np.array([1.0, 0.5]), np.array([0.75, 0.25])
    scores = mixture_scores(1.0, mean, sd, np.log(7 * weights))

    def cdf(value):
        return weights @ norm.cdf(value, mean, sd)

    crps = quad(lambda x: cdf(x) ** 2, -9, 1)[0] + quad(lambda x: (1 - cdf(x)) ** 2, 1, 9)[0]
    assert scores["crps"] == pytest.approx(crps)
    assert scores["pit"] == pytest.approx(cdf(1))
    assert scores["log_density"] == pytest.approx(np.log(weights @ norm.pdf(1, mean, sd)))
    assert [cdf(scores["lower_95"]), cdf(scores["upper_95"])] == pytest.approx([0.025, 0.975])


def test_the_error_of_a_sum_grows_where_folds_overlap():
    noise = np.random.default_rng(0).normal(size=2003)
    assert error_of_sum(noise, 0) == pytest.approx(noise.std(ddof=1) * np.sqrt(2003))
    # Autocovariances of 4, 3, 2 and 1 under weights of 1, 3/4, 1/2 and 1/4 add up to 11.
    overlapping = np.convolve(noise, np.ones(4), "valid")
    assert error_of_sum(overlapping, 3) == pytest.approx(np.sqrt(11 * 2000), rel=0.05)


@pytest.mark.parametrize("covered", [0, 17, 20])
def test_the_coverage_interval_is_exact(covered):
    assert exact_interval(covered, 20) == pytest.approx(binomtest(covered, 20).proportion_ci())


@pytest.mark.parametrize(
    ("covered", "n_folds", "verdict"),
    [
        (5, 9, "unknown"),
        (17, 20, "calibrated"),  # 85%, which chance explains
        (44, 52, "overconfident"),
        (52, 52, "calibrated"),
        (104, 104, "underconfident"),
    ],
)
def test_coverage_verdict(covered, n_folds, verdict):
    assert coverage_verdict(covered, n_folds) == verdict
