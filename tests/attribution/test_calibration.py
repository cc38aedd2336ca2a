"""Whole calibrations, against simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.attribution import SOUND, VIOLATIONS, warnings
from liftline.attribution.calibration import calibrate
from liftline.attribution.curve import attributed_curves
from liftline.config.attribution import Attribution
from liftline.simulator.attribution import PlatformWorld, simulate_platform
from liftline.tables.attribution import ATTRIBUTION_CALIBRATION
from tests.attribution.helpers import calibrated, checks_of, holdout, steady, tables_of
from tests.helpers import day

HOLDOUTS = [holdout(week, value) for week, value in [(5, 0.5), (20, 0.65), (35, 0.45)]]


@pytest.fixture(scope="module")
def platform():
    return simulate_platform(SOUND, np.random.default_rng(1))


@pytest.fixture(scope="module")
def tables(platform):
    return tables_of(platform.signal, platform.studies)


def test_weekly_results_recover_the_truth(platform, tables):
    weeks, truth = tables["calibration"], platform.incremental
    assert np.mean(np.abs(weeks["attributed"] / truth - 1)) > 0.3
    assert np.mean(np.abs(weeks["incremental"] / truth - 1)) < 0.1
    assert 0.75 < np.mean((weeks["lower"] < truth) & (truth < weeks["upper"])) < 0.99
    assert weeks["roas"].to_numpy() == pytest.approx(weeks["incremental"] / weeks["spend"])
    assert weeks["cost_per_result_lower"].to_numpy() == pytest.approx(45 / weeks["roas_upper"])
    assert tables["summary"]["multiplier"].item() == weeks["multiplier"].iloc[-1]


def test_the_dynamic_method_wins_where_return_and_bias_both_move(tables):
    elpd = tables["folds"].groupby("model")["log_density"].sum()
    assert elpd["dynamic"] > elpd["experiments_only"] > elpd["naive"]
    assert tables["summary"]["method"].item() == "dynamic"


def test_reports_that_are_mostly_noise_are_set_aside():
    platform = simulate_platform(PlatformWorld(), np.random.default_rng(1))
    tables = tables_of(platform.signal, platform.studies)
    assert tables["summary"]["method"].item() == "experiments_only"
    assert "experiments alone, leads" in tables["summary"]["reason"].item()
    assert tables["calibration"]["roas"].to_numpy() == pytest.approx(3, rel=0.15)


def test_intervals_widen_away_from_holdouts():
    weeks = tables_of(steady(), HOLDOUTS)["calibration"]
    width = np.log(weeks["upper"] / weeks["lower"])
    assert width[20] < width[22] < width[27]
    assert width[35] < width[40] < width[59]
    assert list(np.flatnonzero(weeks["anchored"])) == [5, 20, 35]


def test_a_static_multiplier_grows_doubtful_after_the_last_holdout():
    weeks = tables_of(steady(), HOLDOUTS, method="static")["calibration"]
    width = weeks["upper"] - weeks["lower"]
    assert weeks["multiplier"][:35].to_numpy() == pytest.approx(1.6 / 3, rel=0.02)
    assert width[10] == width[35] < width[59] / 1.5


def test_a_new_week_leaves_the_earlier_ones_as_they_were():
    before, after = (calibrated(steady(n_weeks), HOLDOUTS).incremental for n_weeks in (60, 61))
    np.testing.assert_allclose(after[:, :60], before, rtol=1e-9)


def test_restated_reports_are_learned_again():
    restated = calibrated(steady(attributed=np.full(60, 8000.0)), HOLDOUTS)
    assert np.median(restated.multiplier[:, 35]) == pytest.approx(0.45 / 2, rel=0.02)


def test_the_currencys_size_does_not_matter():
    small = steady(spend=np.full(60, 1e-3), attributed=np.full(60, 4e-3))
    studies = [
        holdout(5 + 15 * index, tested.lift / 400e6, se=1e-8, spend=1e-4)
        for index, tested in enumerate(HOLDOUTS)
    ]
    assert np.median(calibrated(small, studies).multiplier[:, 35]) == pytest.approx(0.45, rel=0.02)


def test_a_declared_tracking_change_is_a_step():
    signal = steady(changes=(day(30),))
    signal.attributed[30:] /= 2
    studies = [holdout(week, 0.5) for week in (5, 15, 25, 45, 55)]
    weeks = tables_of(signal, studies)["calibration"]
    assert list(weeks["multiplier"][[29, 30]]) == pytest.approx([0.5, 1], rel=0.05)

    untested = tables_of(signal, studies[:3])
    assert "since tracking changed" in checks_of(untested)["message"]["anchors"]
    today = untested["summary"].iloc[0]
    assert today["multiplier_lower"] < 0.5 and today["multiplier_upper"] > 1


def test_a_sharp_channel_lends_its_level_to_a_vague_one():
    vague = holdout(10, 0.6, se=5, channel="b", id="vague")
    sharp = [holdout(week, 0.1, se=0.002) for week in (1, 2, 3)]
    settings = Attribution(drift="random_walk", weekly_drift=1e-6)
    _, pooled = calibrate([steady(), steady(channel="b")], [*sharp, vague], settings, 0)
    # The levels' prior correlation is a half, so it moves half way in logs.
    assert np.median(pooled.multiplier) == pytest.approx(np.sqrt(0.1 * 0.6), rel=0.15)


def test_a_small_channels_intervals_allow_for_its_few_results():
    counts = np.random.default_rng(0).poisson(10, 200)
    signal = steady(200, attributed=400.0 * counts, value_per_unit=400.0)
    weeks = tables_of(signal, [holdout(week, 0.5) for week in range(5, 200, 40)], method="dynamic")
    covered = (weeks["calibration"]["lower"] < 2000) & (weeks["calibration"]["upper"] > 2000)
    assert covered.mean() > 0.85


def test_weeks_without_tracking_are_not_calibrated_to_zero():
    signal = steady()
    signal.attributed[18:22] = 0
    tables = tables_of(signal, HOLDOUTS)
    assert list(np.flatnonzero(tables["calibration"]["incremental"].isna())) == [18, 19, 20, 21]
    assert list(tables["returns"]["calibrated_roas"].isna()) == [False, True, True]
    assert checks_of(tables)["value"]["reports"] == 4
    assert "'week-20' is not used" in checks_of(tables)["message"]["anchors"]


@pytest.mark.parametrize("rate", [0.2, 1, 3])
@pytest.mark.parametrize("value_per_unit", [1, 33.3], ids=["revenue", "counts"])
def test_rare_results_are_not_taken_for_missing_ones(rate, value_per_unit):
    reports = 33.3 * np.random.default_rng(0).poisson(rate, 200)
    assert not steady(200, attributed=reports, value_per_unit=value_per_unit).unreported.any()


@pytest.mark.parametrize("studies", [[], [holdout(5, 0.5, credibility=0)]])
def test_without_an_anchor_no_number_is_invented(studies):
    tables = tables_of(steady(), studies)
    weeks = tables["calibration"]
    assert (weeks["attributed"] == 4000).all() and (weeks["method"] == "uncalibrated").all()
    estimates = [column.name for column in ATTRIBUTION_CALIBRATION.columns if column.nullable]
    assert weeks[estimates].isna().all(axis=None)
    assert tables["returns"][["calibrated_roas", "disagree"]].isna().all(axis=None)
    assert checks_of(tables)["message"].item().startswith("Uncalibrated")


@pytest.mark.parametrize("n_anchors", [1, 2])
def test_one_or_two_anchors_give_wide_intervals_and_no_verdicts(n_anchors):
    tables = tables_of(steady(), HOLDOUTS[:n_anchors])
    assert set(tables["checks"]["status"]) == {"unknown"}
    today = tables["summary"].iloc[0]
    assert today["multiplier_upper"] > 2 * today["multiplier_lower"]


def test_a_fold_sees_nothing_reported_after_its_origin():
    late = replace(HOLDOUTS[1], reported_on=day(40))
    reports = np.random.default_rng(0).normal(4000, 200, 60)
    signal = steady(attributed=reports, spend=np.linspace(500, 1500, 60))
    studies = [HOLDOUTS[0], late, HOLDOUTS[2], holdout(50, 2)]
    known_then = calibrated(signal.through(day(35)), [HOLDOUTS[0], HOLDOUTS[2]]).folds
    known_now = calibrated(signal, studies).folds.query("id == 'week-35'")
    pd.testing.assert_frame_equal(known_now.reset_index(drop=True), known_then)
    assert set(known_then["horizon_weeks"]) == {30}


@pytest.mark.parametrize(("mix_model", "status"), [(1.8, "pass"), (9.0, "warn")])
def test_a_mix_model_that_disagrees_is_flagged(mix_model, status):
    roas = {"roas": mix_model, "roas_lower": mix_model - 0.2, "roas_upper": mix_model + 0.2}
    returns = pd.DataFrame([{"channel": "a", "cell": "all", "window": "13w"} | roas])
    tables = tables_of(steady(), HOLDOUTS, returns)
    recent = tables["returns"].iloc[0]
    assert (recent["reported_roas"], recent["disagree"]) == (4, status == "warn")
    assert checks_of(tables)["status"]["agrees"] == status


def test_a_slip_of_units_is_pointed_out():
    tables = tables_of(steady(), [holdout(5, 45, se=4)])
    assert "Check `value_per_unit`" in checks_of(tables)["message"]["anchors"]


def test_a_sound_world_raises_no_warning(tables):
    assert "warn" not in set(tables["checks"]["status"])


@pytest.mark.parametrize("check", [check for check in VIOLATIONS if check != "nyquist"])
def test_each_diagnostic_fires_on_a_world_built_to_violate_it(check):
    assert warnings(VIOLATIONS[check], 1)[check]


def test_a_declared_half_life_implies_a_bandwidth():
    # Three holdouts in the 55 weeks since the first, against twice the bandwidth.
    checks = checks_of(tables_of(steady(), HOLDOUTS, half_life_weeks=4))
    bandwidth = np.log(2) / 4 / (2 * np.pi) * np.tan(0.45 * np.pi)
    assert checks["value"]["nyquist"] == pytest.approx(3 / 55 / (2 * bandwidth))
    assert checks["status"]["nyquist"] == "warn"


def test_the_attributed_curve_is_recovered():
    def truth(spend):
        return 2000 * spend**1.5 / (1000**1.5 + spend**1.5)

    rng = np.random.default_rng(0)
    spend = rng.uniform(100, 3000, 150)
    signal = steady(spend=spend, attributed=7.0 * rng.poisson(truth(spend)))
    curve = attributed_curves([signal], rng).query("in_observed_range")
    assert curve["mean"].to_numpy() == pytest.approx(7 * truth(curve["weekly_spend"]), rel=0.04)
