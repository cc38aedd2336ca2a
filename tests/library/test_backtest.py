from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from liftline.backtest import folds as folds_module
from liftline.backtest.folds import backtest_folds
from liftline.backtest.scores import backtest_scores, coverage_verdict
from liftline.config.settings import Settings
from liftline.simulator.advertiser import simulate
from tests.helpers import SMALL_WORLD, as_arrays

DATA, STUDIES = as_arrays(simulate(SMALL_WORLD, np.random.default_rng(5)))
REQUIRED = {"sources": ["unread.csv"], "date": "week", "target": "revenue", "channels": ["a"]}
SETTINGS = Settings(**REQUIRED, backtest={"folds": 20})


@pytest.fixture(scope="module")
def folds():
    return backtest_folds(DATA, STUDIES, SETTINGS).reset_index(drop=True)


def test_the_model_beats_seasonal_naive_and_covers(folds):
    scores = backtest_scores(folds).set_index("model")
    assert list(scores["folds"]) == [20, 20]
    assert scores["elpd_difference"]["seasonal_naive"] < 0
    assert scores["picp"]["liftline"] >= 0.8  # 95% intervals fall short of it once in 400
    assert scores["elpd"]["liftline"] == folds.query("model == 'liftline'")["log_density"].sum()


def test_seasonal_naive_is_last_year_with_its_past_errors(folds):
    target = DATA.target[0]
    sd = np.sqrt(np.mean((target[52:69] - target[:17]) ** 2))
    last = folds.query("model == 'seasonal_naive'").iloc[-1]
    assert last["log_density"] == pytest.approx(norm.logpdf(target[69], target[17], sd))
    assert last["upper_95"] == pytest.approx(target[17] + 1.959964 * sd)


def test_nothing_after_its_origin_reaches_a_fold(folds):
    target, spend = DATA.target.copy(), DATA.spend.copy()
    target[:, 60:] *= 3  # the week that the last compared fold predicts, and all after it
    spend[..., 61:] *= 50
    late = replace(STUDIES[0], id="late", lift=1e6, reported_on=DATA.weeks[60])
    changed = backtest_folds(replace(DATA, target=target, spend=spend), [*STUDIES, late], SETTINGS)

    def predictions(table):
        return table.loc[table["date"] <= DATA.weeks[60], ["mean", "lower_95", "upper_95"]]

    np.testing.assert_array_equal(predictions(changed), predictions(folds))
    assert changed["mean"].iloc[-2] != folds["mean"].iloc[-2]


def test_folds_are_reused_only_while_their_inputs_stand(folds, monkeypatch):
    fitted_weeks, sample = [], folds_module.quick_state

    def counting(history, *arguments):
        fitted_weeks.append(history.data.n_weeks)
        return sample(history, *arguments)

    monkeypatch.setattr(folds_module, "quick_state", counting)
    pd.testing.assert_frame_equal(
        backtest_folds(DATA, STUDIES, SETTINGS, folds).reset_index(drop=True), folds
    )
    assert fitted_weeks == []

    target = DATA.target.copy()
    target[0, 66] += 1000
    restated = backtest_folds(replace(DATA, target=target), STUDIES, SETTINGS, folds)
    assert list(restated["inputs"].isin(folds["inputs"])) == [True] * 32 + [False] * 8
    assert min(fitted_weeks) > 66 - 13


def test_a_short_history_gets_fewer_folds():
    assert backtest_folds(DATA.head(52), [], Settings(**REQUIRED))["origin"].nunique() == 13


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
