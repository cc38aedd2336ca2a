"""What studies change in whole fits. Channel a truly returns 3, and b returns 1."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from liftline.diagnostics.identification import identification_table, ridges_table
from liftline.diagnostics.warnings import conflict_findings
from liftline.results import calibration
from liftline.results.calibration import calibration_effects_table
from tests.helpers import dataset, known_state, quick_fit, study

RNG = np.random.default_rng(0)
# Spend that never varies says nothing of its return, which leaves the studies to speak alone.
SILENT = dataset(np.full((2, 60), 100), RNG.normal(5000, 20, 60))
NO_CARRY_OVER = {"max_lag_weeks": 0}


def holdout(name, roas, roas_se, **row):
    return study(
        55, 4, id=name, kind="holdout", spend=100, lift=400 * roas, se=400 * roas_se, **row
    )


def return_of_a(*studies):
    effect = quick_fit(SILENT, studies, **NO_CARRY_OVER).current_effect[:, 0]
    return effect.mean(), effect.std()


def test_conflicting_studies_are_pooled_and_agreeing_ones_add_up():
    one, agreeing, conflicting = (
        return_of_a(*(holdout(str(index), roas, 0.3) for index, roas in enumerate(returns)))
        for returns in ([3], [3, 3, 3, 3], [1, 2, 4, 5])
    )
    assert agreeing[1] < 0.75 * one[1]
    assert conflicting[0] == pytest.approx(3, abs=0.5)
    assert conflicting[1] > 2.5 * agreeing[1]


@pytest.mark.parametrize("family", ["normal", "student_t", "gamma"])
def test_every_family_leads_to_the_studys_return(family):
    assert return_of_a(holdout("t", 3, 0.1, likelihood=family))[0] == pytest.approx(3, abs=0.2)


def test_a_null_result_pulls_the_return_down():
    assert return_of_a(holdout("null", -0.05, 0.3))[0] < 0.5 < 1 < return_of_a()[0]


def test_a_contrast_pins_the_gap_between_channels():
    arms = [{"channel": "a", "spend_change": 10}, {"channel": "b", "spend_change": -10}]
    contrast = study(55, 4, kind="contrast", arms=arms, lift=40, se=2)
    state = quick_fit(SILENT, [contrast], **NO_CARRY_OVER)
    effects = calibration_effects_table(state, [contrast], seed=0).set_index("channel")
    assert effects["mean_with"]["a"] == pytest.approx(40, abs=1)
    assert effects["roas_with"]["a"] > effects["roas_with"]["b"] + 0.5


def test_effects_show_the_posterior_without_and_with_each_study():
    studies = [holdout("sharp", 3, 0.1), holdout("far", 30, 1, channel="b", credibility=0)]
    effects = calibration_effects_table(quick_fit(SILENT, studies, **NO_CARRY_OVER), studies, 0)
    sharp = effects.set_index("id").loc["sharp"]
    assert (sharp.mean_with, sharp.sd_with) == pytest.approx((1200, 40), abs=10)
    assert sharp.roas_with == pytest.approx(3, abs=0.15)
    assert sharp.sd_without > 10 * sharp.sd_with
    assert sharp.precision_share > 0.99
    assert [finding.subject for finding in conflict_findings(effects)] == ["far"]


def test_a_weak_study_is_taken_out_exactly_by_reweighting(monkeypatch):
    # N(2, 0.5^2) and a study of 3 +- 1.5 give N(2.1, 0.225).
    draws = 2.1 + np.sqrt(0.225) * norm.ppf((np.arange(2000) + 0.5) / 2000)
    state = known_state(SILENT, np.c_[draws, draws], **NO_CARRY_OVER)
    monkeypatch.delattr(calibration, "quick_state")
    weak = calibration_effects_table(state, [holdout("weak", 3, 1.5)], seed=0).iloc[0]
    assert (weak.roas_without, weak.roas_sd_without) == pytest.approx((2, 0.5), abs=0.005)
    assert weak.precision_share == pytest.approx(0.1, abs=0.002)


def test_identification_names_what_each_channel_rests_on():
    rng = np.random.default_rng(0)
    spend = np.vstack([np.full(80, 100), 100 * (rng.random(80) < 0.5), np.full(80, 100)])
    spend[0, 0] = 300
    data = dataset(spend, 5000 + 5 * spend[1] + rng.normal(0, 60, 80))
    studies = [holdout("t", 3, 0.2)]
    table = identification_table(quick_fit(data, studies), studies, seed=0)
    assert list(table["rests_on"]) == ["experiments", "weekly_data", "prior"]
    assert list(table.filter(like="_share").sum(axis=1)) == pytest.approx([1, 1, 1])
    assert list(table["untested_spend"]) == ["100 to 300", "0 to 100", "0 to 100"]


def test_a_study_that_exposes_a_flattered_channel_gets_the_credit():
    rng = np.random.default_rng(0)
    spend = rng.gamma(4, 25, 60)
    spend[55:59] = 100
    data, studies = (
        dataset(spend, 5000 + 3 * spend + rng.normal(0, 60, 60)),
        [holdout("t", 0.3, 0.2)],
    )
    table = identification_table(quick_fit(data, studies, **NO_CARRY_OVER), studies, seed=0)
    assert table["rests_on"].item() == "experiments"


def test_a_bracket_is_exact_for_a_parabola_and_needs_both_tests_in_use():
    # S = 3x - x^2 / 400 has a slope of 2.5 at 100.
    pair = [
        study(55, id=str(d), pair="p", spend=100, spend_change=d, lift=2.5 * d - d**2 / 400, se=20)
        for d in (100, -20)
    ]
    state = quick_fit(SILENT, pair, **NO_CARRY_OVER)
    effects = calibration_effects_table(state, pair, seed=0)
    assert list(effects["slope"]) == pytest.approx([2.25, 2.55])
    assert list(effects["bracketed_tangent"]) == pytest.approx([2.5, 2.5])
    doubted = calibration_effects_table(state, [pair[0], replace(pair[1], credibility=0)], seed=0)
    assert doubted["bracketed_tangent"].isna().all()


def test_studies_pin_only_as_many_directions_as_they_differ_in():
    state = known_state(SILENT, [[3, 1], [3.1, 1.1]], retention=0.4, half_saturation=1)

    def pinned(*designs):
        studies = [
            study(20, 4, id=str(index), spend=100, spend_change=change, cooldown_weeks=wait, se=1)
            for index, (change, wait) in enumerate(designs)
        ]
        return identification_table(state, studies, seed=0)["directions_pinned"][0]

    assert pinned((-100, 0), (-100, 0), (-100, 0)) == 1
    assert pinned((-100, 0), (200, 0)) == 2
    assert pinned((-100, 0), (200, 0), (-100, 6)) == 3


def test_the_ridge_is_the_trade_off_between_two_channels():
    correlation = [[1, -0.9, 0], [-0.9, 1, 0], [0, 0, 1]]
    draws = np.random.default_rng(0).multivariate_normal([5, 5, 5], correlation, 2000) * [1, 9, 99]
    ridge = ridges_table(known_state(dataset(np.ones((3, 20))), draws)).query("rank == 1")
    assert list(ridge["loading"] * np.sign(ridge["loading"][0])) == pytest.approx(
        [0.707, -0.707, 0], abs=0.05
    )
    assert ridge["variance"][0] == pytest.approx(1.9, abs=0.02)
